/* The vector table. The build finds the handlers that the code under test has, in its archives too,
 * and lists them in NPUCHECK_HANDLERS. Weak defaults here would keep the linker from looking. */
#include <string.h>

#include "bare_metal.h"

#ifndef NPUCHECK_HANDLERS
#define NPUCHECK_HANDLERS(X)
#endif

#define ICSR REGISTER(0xE000ED04)
#define VTOR REGISTER(0xE000ED08)
#define NVIC_ICER(word) REGISTER(0xE000E180 + 4 * (word))
#define NVIC_ICPR(word) REGISTER(0xE000E280 + 4 * (word))
#define NVIC_IPR(word) REGISTER(0xE000E400 + 4 * (word))

enum {
    NMI = 2,
    SVC = 11,
    DEBUG_MONITOR = 12,
    PEND_SV = 14,
    SYSTICK = 15,
    FIRST_INTERRUPT = 16,
    /* More than any of our chips has. The table then fills the kilobyte that is closed at 0. */
    INTERRUPTS = 240,
    VECTORS = FIRST_INTERRUPT + INTERRUPTS,
    ACTIVE_VECTOR = 0x1FF,
    CLEAR_PEND_SV = 1 << 27,
    /* In each byte, the step after SysTick's, so that the watchdog sees a hang in a handler. */
    SECOND_PRIORITY = 0x20202020,
};

typedef void (*handler_t)(void);

#define DECLARE(vector, name) void name(void);
NPUCHECK_HANDLERS(DECLARE)

static void unhandled_entry(void);

/* The reserved words stay zero: NXP's boot ROM reads some of them as an image header. VTOR needs the
 * table aligned to its size. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define ENTRY(vector, name) [vector] = name,
__attribute__((section(".npucheck_vectors"), used, aligned(4 * VECTORS)))
static const handler_t vectors[VECTORS] = {
    [0] = (handler_t)npucheck_stack_top,
    [1] = npucheck_reset_entry,
    [NMI] = unhandled_entry,
    [3 ... 7] = npucheck_fault_entry,
    [SVC ... DEBUG_MONITOR] = unhandled_entry,
    [PEND_SV] = unhandled_entry,
    [FIRST_INTERRUPT ... VECTORS - 1] = unhandled_entry,
    NPUCHECK_HANDLERS(ENTRY)
    [SYSTICK] = npucheck_systick_entry,
};

#define IF_SYSTICK(vector, name) vector == SYSTICK ? name :
const handler_t npucheck_their_systick_handler = NPUCHECK_HANDLERS(IF_SYSTICK) NULL;

/* A boot ROM or a debugger starts the image with no reset of the NVIC. */
void npucheck_vectors_init(void)
{
    for (unsigned word = 0; word * 32 < INTERRUPTS; word++) {
        NVIC_ICER(word) = UINT32_MAX;
        NVIC_ICPR(word) = UINT32_MAX;
    }
    for (unsigned word = 0; word * 4 < INTERRUPTS; word++) {
        NVIC_IPR(word) = SECOND_PRIORITY;
    }
    ICSR = CLEAR_PEND_SV;
    VTOR = (uintptr_t)vectors;
}

static const char *const system_names[FIRST_INTERRUPT] = {
    [NMI] = "NMI", [SVC] = "SVC", [DEBUG_MONITOR] = "DebugMon", [PEND_SV] = "PendSV"};

static const char *const chip_names[] = {
#if __has_include("interrupt_names.h")
#include "interrupt_names.h"
#endif
    NULL};

static char *put(char *next, const char *text)
{
    return strcpy(next, text) + strlen(text);
}

static char *put_first_word(char *next, const char *text)
{
    while (*text && *text != ' ') {
        *next++ = *text++;
    }
    return next;
}

static char *put_number(char *next, uint32_t number)
{
    next = number < 10 ? next : put_number(next, number / 10);
    *next = (char)('0' + number % 10);
    return next + 1;
}

__attribute__((used)) static void on_unhandled(const struct exception_frame *frame)
{
    static char what[96];
    const uint32_t vector = ICSR & ACTIVE_VECTOR, number = vector - FIRST_INTERRUPT;
    const bool is_system = vector < FIRST_INTERRUPT;
    char *next = put(what, is_system ? "exception " : "interrupt ");

    next = put(put_number(next, is_system ? vector : number), " has no handler: define ");
    if (is_system) {
        put(put(next, system_names[vector]), "_Handler");
    } else if (number < sizeof chip_names / sizeof *chip_names && chip_names[number]) {
        put(put_first_word(next, chip_names[number]), "_IRQHandler");
    } else {
        put(put_number(put(next, "Interrupt"), number), "_Handler");
    }
    npucheck_report_crash_at(&(struct npucheck_crash){.kind = "crash", .what = what}, frame->pc,
                             frame->lr);
}

__attribute__((naked)) static void unhandled_entry(void)
{
    __asm__ volatile("mov r0, sp\n"
                     "bl on_unhandled\n");
}
