/* Ranges that fault when touched. In machine mode an entry counts only once it is locked. */
#include "bare_metal.h"

enum { READ = 1, EXECUTE = 4, POWER_OF_TWO = 3 << 3, LOCKED = 1 << 7 };

extern const uint8_t npucheck_flash_start[], npucheck_flash_end[];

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
    CSR_WRITE(pmpcfg0, closed * 0x01010101u);
    CSR_WRITE(pmpcfg1, closed | READ | EXECUTE);
    __asm__ volatile("sfence.vma" ::: "memory");
    return CSR_READ(pmpcfg0) != 0;
}
