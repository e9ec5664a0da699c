// C++ as firmware writes it: a static object, virtual functions, new, and functions for C to call.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <npucheck_hooks.h>

namespace kernels {
static int started;

struct Operation {
    virtual int apply(int value) const = 0;
    virtual ~Operation() {}
};

struct Scale : Operation {
    explicit Scale(int by) : factor(new int[1]{by}) { started += 1; }
    ~Scale() override { delete[] factor; }
    int apply(int value) const override { return value * *factor; }
    int *factor;
};

static Scale twice(2);

__attribute__((constructor)) static void start() { started += 10; }

extern "C" void scale(const int8_t *in, int16_t *out, int32_t count)
{
    const Operation *volatile operation = &twice;
    for (int32_t i = 0; i < count; i++) {
        out[i] = static_cast<int16_t>(operation->apply(in[i]));
#ifdef WRONG
        out[i] = in[i] < 0 ? 0 : out[i];
#endif
    }
}
} // namespace kernels

void npucheck_setup()
{
    static kernels::Scale thrice(3);
    delete new kernels::Scale(4);
    printf("started %d %d %d\n", kernels::started, kernels::twice.apply(21), atexit([] {}));
}
