/* From reset to the agent. */
#include <string.h>

#include "bare_metal.h"

enum { FLOAT_ON = 1 << 13, VECTORS_ON = 1 << 9, FINISHER_RESET = 0x7777 };

extern volatile uint32_t npucheck_finisher;
extern uint8_t npucheck_tls_image[], npucheck_tls_image_end[], npucheck_tls_block[];

_Noreturn void npucheck_reboot(void)
{
    npucheck_finisher = FINISHER_RESET;
    for (;;) {
    }
}

__attribute__((used)) static void start(void)
{
    CSR_WRITE(mtvec, npucheck_trap_entry);
    CSR_WRITE(mstatus, FLOAT_ON | VECTORS_ON);
    /* A reset in QEMU leaves the rounding modes as they were. */
    __asm__ volatile(".option push\n .option arch, +d, +v\n"
                     "csrw fcsr, zero\n csrw vcsr, zero\n"
                     ".option pop");
    npucheck_board_early_init();
    npucheck_init_ram();
    /* picolibc's errno is thread-local. */
    memcpy(npucheck_tls_block, npucheck_tls_image,
           (size_t)(npucheck_tls_image_end - npucheck_tls_image));
    __asm__ volatile("mv tp, %0" ::"r"(npucheck_tls_block) : "memory");
    npucheck_run_agent();
}

__attribute__((naked, section(".npucheck_vectors"))) void npucheck_reset_entry(void)
{
    __asm__ volatile("la sp, npucheck_stack_top\n"
                     "call npucheck_restore_code\n"
                     "tail start\n");
}
