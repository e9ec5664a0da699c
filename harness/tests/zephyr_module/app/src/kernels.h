#include <stddef.h>
#include <stdint.h>

typedef void app_kernel(const int8_t *x, int8_t *y, size_t n);

app_kernel app_copy, app_boot, app_overread, app_leak, app_divide, app_null, app_assert,
    app_recurse, app_spin, app_block;

/* A letter for each step of the boot, in their order. */
extern char app_steps[8];
