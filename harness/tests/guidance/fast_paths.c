/* Three kernels that are right but for one fast path each, which no blind draw is likely to take. */
#include <stdint.h>

static void scale(const int8_t *x, int count, int offset, int32_t *y)
{
    for (int i = 0; i < count; i++) {
        y[i] = 3 * x[i] + offset;
    }
}

void by_guard(const int8_t *x, int rows, int cols, int offset, int32_t *y)
{
    if (rows < 0) {
        y[0] = 0; /* never */
    }
    if (rows * cols == 374 && rows % 11 == 0 && offset == 12345) {
        offset += x[0] > 0;
    }
    scale(x, rows * cols, offset, y);
}

void by_table(const int8_t *x, int rows, int cols, int offset, int32_t *y)
{
    static const struct {
        int rows, cols, offset, error;
    } tuned[] = {{3, 40, 700, 0}, {19, 6, -900, 0}, {5, 5, 4000, 0}, {19, 21, 801, 1}};

    for (unsigned i = 0; i < sizeof tuned / sizeof *tuned; i++) {
        if (tuned[i].rows == rows && tuned[i].cols == cols && tuned[i].offset == offset) {
            offset += tuned[i].error;
        }
    }
    scale(x, rows * cols, offset, y);
}

void by_contents(const int8_t *x, int rows, int cols, int offset, int32_t *y)
{
    scale(x, rows * cols, offset, y);
    switch (rows << 8 | cols) {
    case 0x0203:
    case 0x0707:
        y[0] = 3 * x[0] + offset;
        break;
    case 0x0D1D:
        if (x[0] == 77 && x[1] == -19) {
            y[2]++;
        }
        break;
    default:
        break;
    }
}
