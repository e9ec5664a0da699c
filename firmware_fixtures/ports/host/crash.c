/* Turns every way in which a process can go wrong into a crash report. */
#define _GNU_SOURCE

#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "host.h"

enum { MOST_STACK = 8 << 20 };

extern const char __executable_start[], etext[];

/* Null unless the program is linked with a sanitizer. */
__attribute__((weak)) void *__asan_get_report_address(void);
__attribute__((weak)) const char *__asan_get_report_description(void);
__attribute__((weak)) int __asan_get_report_access_type(void);
__attribute__((weak)) size_t __asan_get_report_access_size(void);

static uintptr_t fences_start, fences_size, stack_top;
static bool exit_is_allowed;

static _Noreturn void report(struct npucheck_crash crash, uintptr_t pc)
{
    void *frames[48];
    int count = backtrace(frames, 48), kept = 0;

    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    for (int i = 0; i < count && kept < NPUCHECK_TRACE_DEPTH; i++) {
        uintptr_t frame = (uintptr_t)frames[i];
        if (frame >= (uintptr_t)__executable_start && frame < (uintptr_t)etext) {
            /* A return address may already belong to the next line. */
            crash.trace[kept++] = frame == pc ? frame : frame - 1;
        }
    }
    npucheck_crashed(&crash);
    _Exit(1);
}

static uintptr_t interrupted_pc(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (uintptr_t)context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

static enum npucheck_access access_of(const ucontext_t *context)
{
#if defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_ERR] & 2 ? NPUCHECK_WRITE : NPUCHECK_READ;
#elif defined(__aarch64__)
    /* The kernel adds records to the context, of which one has the fault's syndrome. */
    for (const struct _aarch64_ctx *record = (const void *)context->uc_mcontext.__reserved;
         record->magic; record = (const void *)((const char *)record + record->size)) {
        if (record->magic == ESR_MAGIC) {
            return ((const struct esr_context *)record)->esr & 1 << 6 ? NPUCHECK_WRITE
                                                                      : NPUCHECK_READ;
        }
    }
    return NPUCHECK_UNKNOWN_ACCESS;
#else
    (void)context;
    return NPUCHECK_UNKNOWN_ACCESS;
#endif
}

/* There is nothing to unwind from at a null pointer, so the fault is moved back into the call. */
static void undo_call(ucontext_t *context)
{
#if defined(__x86_64__)
    greg_t *registers = context->uc_mcontext.gregs;

    registers[REG_RIP] = *(const greg_t *)registers[REG_RSP] - 1;
    registers[REG_RSP] += 8;
#elif defined(__aarch64__)
    context->uc_mcontext.pc = context->uc_mcontext.regs[30] - 4;
#else
    (void)context;
#endif
}

static void on_fault(int signal_number, siginfo_t *info, void *context)
{
    struct npucheck_crash crash = {.kind = "crash", .what = strsignal(signal_number)};

    if (signal_number == HOST_HANG_SIGNAL) {
        crash = (struct npucheck_crash){.kind = "hang"};
    } else if (signal_number == SIGSEGV || signal_number == SIGBUS) {
        crash.address = (uintptr_t)info->si_addr;
        if (crash.address == 0 && interrupted_pc(context) == 0) {
            undo_call(context);
        } else if (crash.address - fences_start < fences_size) {
            crash.kind = "memory";
            crash.access = access_of(context);
            crash.what = NULL;
        } else if (stack_top - crash.address < 8u * MOST_STACK) {
            crash.kind = "stack-overflow";
            crash.what = NULL;
        }
    }
    report(crash, interrupted_pc(context));
}

static void on_exit_call(void)
{
    if (!exit_is_allowed) {
        report((struct npucheck_crash){.kind = "crash", .what = "exit() was called"}, 0);
    }
}

/* overrides.ld gives the next four the names that assert and the sanitizers call. */
_Noreturn void npucheck_assert_failed(const char *condition, const char *file, unsigned line,
                                      const char *function)
{
    (void)function;
    report((struct npucheck_crash){.kind = "assert", .what = condition, .file = file, .line = line},
           0);
}

void npucheck_on_asan_error(void)
{
    static char what[96];
    const char *problem = __asan_get_report_description();
    size_t size = __asan_get_report_access_size();
    enum npucheck_access access = NPUCHECK_UNKNOWN_ACCESS;

    if (size == 0) {
        snprintf(what, sizeof what, "%s", problem);
    } else {
        /* Around our own buffers the sanitizer's names for the trouble only mislead. */
        bool ours = (uintptr_t)__asan_get_report_address() - fences_start < fences_size;
        access = __asan_get_report_access_type() ? NPUCHECK_WRITE : NPUCHECK_READ;
        snprintf(what, sizeof what, "%s of %zu byte%s%s%s",
                 access == NPUCHECK_WRITE ? "write" : "read", size, size == 1 ? "" : "s",
                 ours ? "" : ", ", ours ? "" : problem);
    }
    report((struct npucheck_crash){.kind = "memory", .what = what, .access = access,
                                   .address = (uintptr_t)__asan_get_report_address()},
           0);
}

const char *npucheck_asan_options(void)
{
    return "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0:"
           "allocator_may_return_null=1:symbolize=0:verify_asan_link_order=0:"
           "quarantine_size_mb=16:malloc_context_size=0";
}

const char *npucheck_ubsan_options(void)
{
    return "abort_on_error=1:print_summary=0";
}

void npucheck_catch_crashes(const void *fences, size_t size)
{
    static uint8_t handler_stack[256 * 1024];
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP,
                                 HOST_HANG_SIGNAL};
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    struct rlimit stack;
    void *frame;

    fences_start = (uintptr_t)fences;
    fences_size = size;
    stack_top = (uintptr_t)__builtin_frame_address(0);
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur > MOST_STACK) {
        stack.rlim_cur = MOST_STACK;
        setrlimit(RLIMIT_STACK, &stack);
    }
    /* The first backtrace loads a library, which a signal handler must not do. */
    backtrace(&frame, 1);

    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigaction(faults[i], &action, NULL);
    }
    atexit(on_exit_call);
}

void npucheck_allow_exit(void)
{
    exit_is_allowed = true;
}
