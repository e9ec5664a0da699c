/* Ranges that fault when touched. In machine mode an entry counts only once it is locked, or while
 * loads and stores are checked as the user's. That is how the arena is read-only for one call. */
#include "bare_metal.h"

enum { READ = 1, WRITE = 2, EXECUTE = 4, UP_TO = 1 << 3, POWER_OF_TWO = 3 << 3, LOCKED = 1 << 7 };
enum { AS_USER = 1 << 17 };

extern const uint8_t npucheck_flash_start[], npucheck_flash_end[];

static size_t arena_size;

/* `size` is a power of two, and `start` a multiple of it. */
static uint32_t range(uintptr_t start, size_t size)
{
    return (start | (size / 2 - 1)) >> 2;
}

bool npucheck_close_fences(uintptr_t below, uintptr_t above)
{
    const uint32_t closed = LOCKED | POWER_OF_TWO;

    CSR_WRITE(pmpaddr0, range(below, FENCE_SIZE));
    CSR_WRITE(pmpaddr1, range(above, FENCE_SIZE));
    CSR_WRITE(pmpaddr2, range(0, FENCE_SIZE));
    CSR_WRITE(pmpaddr3,
              range((uintptr_t)npucheck_stack_bottom - STACK_GUARD_SIZE, STACK_GUARD_SIZE));
    CSR_WRITE(pmpaddr4, range((uintptr_t)npucheck_flash_start,
                              (size_t)(npucheck_flash_end - npucheck_flash_start)));
    /* Entries 5 and 6 are the writable range, 7 and 8 the arena, and 9 everything else. */
    CSR_WRITE(pmpaddr7, (below + FENCE_SIZE) >> 2);
    CSR_WRITE(pmpaddr8, above >> 2);
    CSR_WRITE(pmpaddr9, UINT32_MAX);
    CSR_WRITE(pmpcfg0, closed * 0x01010101u);
    CSR_WRITE(pmpcfg1, closed | READ | EXECUTE | (UP_TO | READ | WRITE) << 16);
    CSR_WRITE(pmpcfg2, UP_TO | READ | (POWER_OF_TWO | READ | WRITE | EXECUTE) << 8);
    arena_size = above - below - FENCE_SIZE;
    __asm__ volatile("sfence.vma" ::: "memory");
    return CSR_READ(pmpcfg0) != 0;
}

static void protect(uint8_t *start, size_t size)
{
    if (size == arena_size) {
        __asm__ volatile(CSR("csrc mstatus, %0")::"r"(AS_USER) : "memory");
    } else {
        CSR_WRITE(pmpaddr5, (uintptr_t)start >> 2);
        CSR_WRITE(pmpaddr6, ((uintptr_t)start + size) >> 2);
        __asm__ volatile(CSR("csrs mstatus, %0")::"r"(AS_USER) : "memory");
    }
    __asm__ volatile("sfence.vma" ::: "memory");
}

void npucheck_protection_init(struct npucheck_port *port)
{
    port->protect = protect;
}
