/* From reset to the agent. */
#include "bare_metal.h"

#define AIRCR REGISTER(0xE000ED0C)
#define CCR REGISTER(0xE000ED14)
#define CPACR REGISTER(0xE000ED88)

_Noreturn void npucheck_reboot(void)
{
    barrier();
    AIRCR = 0x05FA0004;
    for (;;) {
        barrier();
    }
}

/* It calls only other files, so that nothing runs before the FPU is on. */
__attribute__((used)) static void start(void)
{
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    CPACR |= 0xFu << 20;
#endif
    /* Trap an integer division by zero, as the host and Zephyr do. It would otherwise give 0. */
    CCR |= 1u << 4;
    barrier();
    npucheck_vectors_init();
    barrier();
    npucheck_board_early_init();
    npucheck_init_ram();
    npucheck_run_agent();
}

/* A boot ROM may have left a stack limit of its own, so nothing is pushed until that is cleared. */
__attribute__((naked)) BOOT_CODE void npucheck_reset_entry(void)
{
#if __ARM_ARCH >= 8
    __asm__ volatile("movs r0, #0\n"
                     "msr msplim, r0\n");
#endif
    __asm__ volatile("bl npucheck_restore_code\n"
                     "bl start\n");
}
