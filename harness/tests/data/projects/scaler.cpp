// C++ as firmware writes it: a static object, virtual functions, new, and functions for C to call.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <npucheck_hooks.h>

// As <new> has them, which a cross compiler may lack.
namespace std {
struct nothrow_t {};
extern const nothrow_t nothrow;
} // namespace std
void *operator new(size_t size, const std::nothrow_t &) noexcept;

namespace kernels {
static int started;

struct Operation {
    virtual int apply(int value) const = 0;
    virtual ~Operation() {}
};

struct alignas(64) Scale : Operation {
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
    kernels::Scale *volatile aligned = new kernels::Scale(4);
    int *volatile plain = new (std::nothrow) int(0);
    kernels::started += *plain + static_cast<int>(reinterpret_cast<uintptr_t>(aligned) % 64);
    delete aligned;
    delete plain;
    printf("started %d %d %d\n", kernels::started, kernels::twice.apply(21), atexit([] {}));
}
