/* Turns Zephyr's fatal errors into crash reports, before the application's own hook sees them. */
#include <zephyr/logging/log_ctrl.h>

#include "npucheck_binding.h"
#include "port.h"

bool npucheck_has_crashed;
static struct npucheck_crash crash;

void __real_z_fatal_error(unsigned int reason, const struct arch_esf *frame);

static void report(const char *kind, uintptr_t pc, uintptr_t return_address)
{
    (void)irq_lock();
    npucheck_has_crashed = true;
    crash.kind = kind;
    /* After a call through null the program counter is zero, which would end the trace. */
    crash.trace[0] = pc;
    crash.trace[pc != 0] = return_address ? return_address - 2 : 0;
    /* Prints what deferred logging still holds, Zephyr's own account of the fault among it. */
    LOG_PANIC();
    npucheck_crashed(&crash);
}

void npucheck_report_hang(void)
{
#ifdef CONFIG_CPU_CORTEX_M
    const struct arch_esf *frame = (const struct arch_esf *)npucheck_thread_stack_pointer();

    report("hang", frame->basic.pc, frame->basic.lr);
#else
    report("hang", 0, 0);
#endif
}

static const char *words_for(unsigned int reason)
{
    switch (reason) {
    case K_ERR_SPURIOUS_IRQ:
        return "an interrupt had no handler";
    case K_ERR_KERNEL_OOPS:
        return "a kernel oops";
    case K_ERR_KERNEL_PANIC:
        return "a kernel panic";
    default:
        return NULL;
    }
}

void __wrap_z_fatal_error(unsigned int reason, const struct arch_esf *frame)
{
    const char *kind = reason == K_ERR_STACK_CHK_FAIL        ? "stack-overflow"
                       : npucheck_is_stack_guard(crash.address) ? "stack-overflow"
                       : npucheck_is_fence(crash.address)       ? "memory"
                                                                : "crash";
    uintptr_t pc = 0, return_address = 0;

    if (!npucheck_the_port()) {
        __real_z_fatal_error(reason, frame);
        return;
    }
    if (frame) {
#if defined(CONFIG_ARM)
        pc = frame->basic.pc;
        return_address = frame->basic.lr;
#elif defined(CONFIG_RISCV)
        pc = frame->mepc;
        return_address = frame->ra;
#endif
    }
    crash.what = words_for(reason);
    report(kind, pc, return_address);
}

#ifdef CONFIG_ASSERT
void __real_assert_post_action(const char *file, unsigned int line);

/* The compiler may share one call among several assertions, so the line is taken from here. */
void __wrap_assert_post_action(const char *file, unsigned int line)
{
    if (!npucheck_the_port()) {
        __real_assert_post_action(file, line);
        return;
    }
    crash.what = "__ASSERT";
    crash.line = IS_ENABLED(CONFIG_ASSERT_NO_FILE_INFO) ? 0 : line;
    report("assert", 0, (uintptr_t)__builtin_return_address(0));
}
#endif

#ifdef CONFIG_ARMV7_M_ARMV8_M_MAINLINE
#define CFSR REGISTER(0xE000ED28)
#define HFSR REGISTER(0xE000ED2C)
#define MMFAR REGISTER(0xE000ED34)
#define BFAR REGISTER(0xE000ED38)

enum {
    MMFAR_VALID = 1 << 7,
    BFAR_VALID = 1 << 15,
    /* MSTKERR, STKERR and STKOF: the core could not push its frame. */
    STACKING_FAILED = 1 << 4 | 1 << 12 | 1 << 20,
};

void __real_z_arm_fault(uint32_t msp, uint32_t psp, uint32_t exc_return, void *saved);

/* Zephyr clears the fault registers as it reads them. */
void __wrap_z_arm_fault(uint32_t msp, uint32_t psp, uint32_t exc_return, void *saved)
{
    crash.cfsr = CFSR;
    crash.hfsr = HFSR;
    crash.address = crash.cfsr & MMFAR_VALID ? MMFAR : crash.cfsr & BFAR_VALID ? BFAR : 0;
    if (crash.cfsr & STACKING_FAILED && npucheck_the_port()) {
        report("stack-overflow", 0, 0);
    }
    __real_z_arm_fault(msp, psp, exc_return, saved);
    crash = (struct npucheck_crash){0}; /* Zephyr has recovered from it. */
}
#endif
