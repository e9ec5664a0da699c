/* A stand-in for Zephyr's utility macros. */
#ifndef NPUCHECK_ZEPHYR_SYS_UTIL_H
#define NPUCHECK_ZEPHYR_SYS_UTIL_H

#define ARG_UNUSED(x) (void)(x)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1UL << (n))
#define CLAMP(x, low, high) ((x) <= (low) ? (low) : (x) < (high) ? (x) : (high))
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define ROUND_UP(n, unit) (DIV_ROUND_UP((unsigned long)(n), (unit)) * (unit))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#ifndef __aligned
#define __aligned(n) __attribute__((aligned(n)))
#endif

#endif
