/* Ranges that fault when touched, which never move, and those that are read-only for one call. */
#include "bare_metal.h"

#define CCR REGISTER(0xE000ED14)
#define MPU_TYPE REGISTER(0xE000ED90)
#define MPU_CTRL REGISTER(0xE000ED94)
#define MPU_RNR REGISTER(0xE000ED98)
#define MPU_RBAR REGISTER(0xE000ED9C)
#define MPU_RASR_OR_RLAR REGISTER(0xE000EDA0)
#define MPU_MAIR0 REGISTER(0xE000EDC0)

enum { ENABLE = 1, DEFAULT_MAP = 4, REGIONS_NEEDED = 8, UNALIGN_TRP = 1 << 3 };

static uintptr_t arena, arena_end;

static void set_region(uint32_t number, uint32_t base, uint32_t attributes)
{
    MPU_RNR = number;
    MPU_RBAR = base;
    MPU_RASR_OR_RLAR = attributes;
}

static void clear_region(uint32_t number)
{
    MPU_RNR = number;
    MPU_RASR_OR_RLAR = 0;
}

#if __ARM_ARCH >= 8

enum { MOVING_REGIONS = 2, READ_ONLY = 3 << 1, NORMAL_MEMORY = 0xFF };

static uint32_t next_region = MOVING_REGIONS;

/* Armv8-M has no "no access" setting, but an address that lies in two regions faults. */
static void forbid(uintptr_t start, uint32_t size)
{
    set_region(next_region++, start, (start + size - 32) | ENABLE);
    set_region(next_region++, start, (start + size - 32) | ENABLE);
}

static void open_only(uintptr_t start, uintptr_t end)
{
    if (start != arena) {
        set_region(0, arena | READ_ONLY, (start - 32) | ENABLE);
    }
    if (end != arena_end) {
        set_region(1, end | READ_ONLY, (arena_end - 32) | ENABLE);
    }
}

#else

enum {
    MOVING_REGIONS = 4,
    NO_EXECUTE = 1 << 28,
    READ_ONLY = 6 << 24,
    READ_WRITE = 3 << 24,
    NORMAL_MEMORY = 1 << 19,
};

static uint32_t next_region = MOVING_REGIONS;

static uint32_t size_field(uint32_t size)
{
    return (uint32_t)(__builtin_ctz(size) - 1) << 1;
}

/* `size` is a power of two, and `start` a multiple of it. */
static void forbid(uintptr_t start, uint32_t size)
{
    set_region(next_region++, start, NO_EXECUTE | size_field(size) | ENABLE);
}

/* A region is a power of two, in eight parts that can each be left out. Two of them cover any
 * range: exactly up to eight pages, and a longer one with up to a quarter more. */
static void cover(uint32_t number, uintptr_t start, uintptr_t end, uint32_t access)
{
    uint32_t part = FENCE_SIZE;

    while ((end + part - 1) / part - start / part > 8) {
        part *= 2;
    }
    for (uintptr_t base = start & -(8 * part); base < end; base += 8 * part) {
        uint32_t left_out = 0;
        for (uint32_t i = 0; i < 8; i++) {
            left_out |= (uint32_t)(base + (i + 1) * part <= start || base + i * part >= end) << i;
        }
        set_region(number++, base,
                   access | NORMAL_MEMORY | left_out << 8 | size_field(8 * part) | ENABLE);
    }
}

/* A higher region wins. Below the arena lie the messages, which nothing writes during a call. */
static void open_only(uintptr_t start, uintptr_t end)
{
    cover(0, arena, arena_end, READ_ONLY);
    cover(2, start, end, READ_WRITE);
}

#endif

static void protect(uint8_t *start, size_t size)
{
    if (size == arena_end - arena) {
        for (uint32_t number = 0; number < MOVING_REGIONS; number++) {
            clear_region(number);
        }
    } else {
        open_only((uintptr_t)start, (uintptr_t)start + size);
    }
    barrier();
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
#if __ARM_ARCH >= 8
    MPU_MAIR0 = NORMAL_MEMORY;
#else
    /* There is no stack limit register. */
    forbid((uintptr_t)npucheck_stack_bottom - STACK_GUARD_SIZE, STACK_GUARD_SIZE);
#endif
    arena = below + FENCE_SIZE;
    arena_end = above;
    protect((uint8_t *)arena, arena_end - arena);
    MPU_CTRL = ENABLE | DEFAULT_MAP;
    barrier();
    return true;
}

#ifndef __ARM_FEATURE_UNALIGNED
static void trap_unaligned(bool on)
{
    CCR = on ? CCR | UNALIGN_TRP : CCR & ~(uint32_t)UNALIGN_TRP;
    barrier();
}
#endif

void npucheck_protection_init(struct npucheck_port *port)
{
    port->protect = protect;
#ifndef __ARM_FEATURE_UNALIGNED
    port->trap_unaligned = trap_unaligned;
#endif
}
