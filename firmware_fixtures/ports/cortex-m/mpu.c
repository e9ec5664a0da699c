/* Ranges that fault when touched. They never move, since reprogramming the MPU is slow in QEMU. */
#include "bare_metal.h"

#define MPU_TYPE REGISTER(0xE000ED90)
#define MPU_CTRL REGISTER(0xE000ED94)
#define MPU_RNR REGISTER(0xE000ED98)
#define MPU_RBAR REGISTER(0xE000ED9C)
#define MPU_RASR_OR_RLAR REGISTER(0xE000EDA0)

enum { ENABLE = 1, DEFAULT_MAP = 4, REGIONS_NEEDED = 6 };

static uint32_t next_region;

static void add_region(uint32_t base, uint32_t attributes)
{
    MPU_RNR = next_region++;
    MPU_RBAR = base;
    MPU_RASR_OR_RLAR = attributes | ENABLE;
}

/* `size` is a power of two, and `start` a multiple of it. */
static void forbid(uintptr_t start, uint32_t size)
{
#if __ARM_ARCH >= 8
    /* Armv8-M has no "no access" setting, but an address that lies in two regions faults. */
    add_region(start, start + size - 32);
    add_region(start, start + size - 32);
#else
    add_region(start, 1u << 28 | (uint32_t)(__builtin_ctz(size) - 1) << 1);
#endif
}

bool npucheck_close_fences(uintptr_t below, uintptr_t above)
{
#if __ARM_ARCH >= 8
    __asm__ volatile("msr msplim, %0" ::"r"(npucheck_stack_bottom));
#endif
    if ((MPU_TYPE >> 8 & 0xFF) < REGIONS_NEEDED) {
        return false;
    }
    forbid(below, FENCE_SIZE);
    forbid(above, FENCE_SIZE);
    /* The core reads a vector table here without asking the MPU. */
    forbid(0, FENCE_SIZE);
#if __ARM_ARCH < 8
    /* There is no stack limit register. */
    forbid((uintptr_t)npucheck_stack_bottom - STACK_GUARD_SIZE, STACK_GUARD_SIZE);
#endif
    MPU_CTRL = ENABLE | DEFAULT_MAP;
    barrier();
    return true;
}
