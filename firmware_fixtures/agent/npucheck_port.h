/* What the agent needs from the platform that it runs on. */
#ifndef NPUCHECK_PORT_H
#define NPUCHECK_PORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A binding is built with the user's flags, which may pack structs, and the agent is not. */
#pragma pack(push, 8)

struct npucheck_cost {
    uint64_t count;       /* in the port's cost_unit */
    uint32_t stack_bytes; /* 0 if unknown */
};

/* Only the first group is required. Leave zero whatever the platform cannot do. */
struct npucheck_port {
    const char *name;
    /* Wait for at least one byte and return how many were stored. 0 ends the agent. */
    size_t (*read)(uint8_t *data, size_t capacity);
    /* Send every byte, unchanged. */
    void (*write)(const uint8_t *data, size_t size);
    /* 8 KB or more, aligned to 8. The largest case is a little under half of it. */
    uint8_t *memory;
    size_t memory_size;

    /* Start again as from power-on. */
    void (*reboot)(void);

    /* Memory between two ranges that fault when touched. Buffers then go here, and `memory`
     * need only be 2 KB larger than it. */
    uint8_t *fenced;
    size_t fenced_size;
    /* Make all of `fenced` read-only but this range, which may be all or none of it. Both are
     * whole pages of `page_size`. */
    void (*protect)(uint8_t *start, size_t size);
    size_t page_size;
    /* Tell a sanitizer whether a range may be touched. */
    void (*poison)(const void *start, size_t size, bool poisoned);
    /* Set if the port calls npucheck_undefined_behaviour: the functions in which it cannot. */
    const char *unsanitized;
    /* For a build that must make no unaligned access, on a core that would allow it. */
    void (*trap_unaligned)(bool on);

    /* Call `handler` once from an interrupt, `ticks` from now. Any tick length will do. */
    void (*timer_start)(uint32_t ticks, void (*handler)(void));
    void (*timer_stop)(void);
    /* The same delay always lands on the same instruction, and a tick is no longer than one. */
    bool timer_is_exact;
    /* For the timer's handler: overwrite what lies below the interrupted code's stack pointer. */
    void (*spoil_stack)(void);
    /* Spin with interrupts on. */
    void (*delay)(uint32_t microseconds);

    /* A long range that is safe to read and never changes, which stands in for large models. */
    const uint8_t *readable;
    size_t readable_size;

    const char *cost_unit; /* "instructions" or "cycles" */
    void (*cost_start)(void);
    void (*cost_stop)(struct npucheck_cost *cost);

    /* Overwrite the unused stack below the caller, so that a variable that is never set shows. */
    void (*fill_stack)(uint8_t byte);
    /* The bytes of heap in use, to find leaks. */
    size_t (*heap_used)(void);
    /* Where npucheck_log sends its text, if not through `write`. */
    void (*log)(const char *text, size_t size);
    /* Have npucheck_overdue `write` a zero byte each time, as a sign of life. For an emulator,
     * whose seconds the host cannot count. */
    bool heartbeat;
    /* Run the static constructors. The agent calls it first, once it can log and report a crash. */
    void (*construct)(void);
    /* The core's clock as it is now, for the report to give beside costs in cycles. */
    uint32_t (*hertz)(void);
};

/* Serve the host until `read` returns 0. `port` must stay valid. */
void npucheck_serve(const struct npucheck_port *port);

/* Call this from a periodic interrupt. True means that the code under test is past its deadline:
 * answer with npucheck_crashed. */
bool npucheck_overdue(uint32_t elapsed_ms);

#define NPUCHECK_TRACE_DEPTH 12

enum npucheck_access { NPUCHECK_UNKNOWN_ACCESS, NPUCHECK_READ, NPUCHECK_WRITE };

struct npucheck_crash {
    const char *kind; /* "crash", "memory", "stack-overflow", "unaligned", "assert" or "hang" */
    const char *what; /* may be NULL, like `file` */
    const char *file;
    uint32_t line;
    uintptr_t trace[NPUCHECK_TRACE_DEPTH]; /* the program counter, its callers, then zeros */
    uintptr_t address;                     /* the one that could not be reached */
    uint32_t cfsr, hfsr;                   /* Cortex-M fault status */
    enum npucheck_access access;           /* on a Cortex-M, the agent works it out */
};

#pragma pack(pop)

/* Call this from a fault handler. It reports the crash, and repeats it to every call until the
 * host reboots the device. It returns only when `read` returns 0. */
void npucheck_crashed(const struct npucheck_crash *crash);

/* Note undefined behaviour in the running call. The text must last until that returns. */
void npucheck_undefined_behaviour(const char *what);

/* Send text to the host's device log. */
void npucheck_log(const char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
