/* One right kernel, and one for each way to go wrong. */
#include "kernels.h"

#include <string.h>

#include <zephyr/kernel.h>

static volatile int zero, sink;

void app_copy(const int8_t *x, int8_t *y, size_t n)
{
    memcpy(y, x, n);
}

void app_boot(const int8_t *x, int8_t *y, size_t n)
{
    (void)x;
    strncpy((char *)y, app_steps, n);
}

void app_overread(const int8_t *x, int8_t *y, size_t n)
{
    sink = x[n + 8]; /* overread */
    app_copy(x, y, n);
}

void app_leak(const int8_t *x, int8_t *y, size_t n)
{
    sink = k_malloc(4) != NULL;
    app_copy(x, y, n);
}

void app_divide(const int8_t *x, int8_t *y, size_t n)
{
    printk("about to divide\n");
    sink = x[0] / zero; /* divide */
    app_copy(x, y, n);
}

void app_null(const int8_t *x, int8_t *y, size_t n)
{
    sink = *(const int *)(uintptr_t)zero; /* null */
    app_copy(x, y, n);
}

void app_assert(const int8_t *x, int8_t *y, size_t n)
{
    __ASSERT(zero, "it is not so"); /* assert */
    app_copy(x, y, n);
}

void app_recurse(const int8_t *x, int8_t *y, size_t n)
{
    if (!zero) {
        app_recurse(x, y, n);
    }
    sink++;
}

void app_spin(const int8_t *x, int8_t *y, size_t n)
{
    while (!zero) {} /* spin */
    app_copy(x, y, n);
}

void app_block(const int8_t *x, int8_t *y, size_t n)
{
    static K_SEM_DEFINE(never, 0, 1);

    k_sem_take(&never, K_FOREVER);
    app_copy(x, y, n);
}
