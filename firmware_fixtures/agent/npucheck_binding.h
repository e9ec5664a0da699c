/* What a binding sees. A binding unpacks a call, invokes the vendor's symbol and packs the answer;
 * it never computes a result. It includes this after the vendor's headers: from here on, no macro
 * of the user's has any of the binding's own names. */
#ifndef NPUCHECK_BINDING_H
#define NPUCHECK_BINDING_H

/* Generated: NPUCHECK_HAS_<symbol> is 1 or 0 for each symbol that a client lists. */
#include "npucheck_build.h"
#include "npucheck_port.h"

#define NPUCHECK_MAX_WORDS 64
#define NPUCHECK_MAX_BUFFERS 24

#pragma pack(push, 8) /* as in npucheck_port.h */

struct npucheck_buffer {
    uint8_t *data; /* aligned as the host asked; valid for this call only */
    size_t size;
    size_t used; /* how much goes back to the host: all of it, unless the binding lowers this */
};

struct npucheck_call {
    uint8_t operation;
    struct npucheck_buffer buffers[NPUCHECK_MAX_BUFFERS];
    size_t buffer_count;
    /* Set on a first visit, if the host left a buffer's size to the code under test. The binding
     * then only sets that `size`, and is called again with the same words. */
    bool is_query;
};

#pragma pack(pop)

/* Each binding defines `bool npucheck_bind_<api>(struct npucheck_call *)`, which returns false for
 * an operation that it does not have. */
#define NPUCHECK_DECLARE_BINDING(api) bool npucheck_bind_##api(struct npucheck_call *call);
NPUCHECK_APIS(NPUCHECK_DECLARE_BINDING)

/* The call's next word; 0 once they run out. */
uint32_t npucheck_take(void);
int32_t npucheck_take_int(void);
float npucheck_take_float(void);

/* Add a word to the reply. */
void npucheck_give(uint32_t word);

/* Report a parameter struct as changed unless it still equals the copy made before the call. */
void npucheck_expect_unchanged(const void *now, const void *before, size_t size);

/* A copy of a parameter struct that cannot be written once the first call has been entered, or
 * else the struct itself. */
void *npucheck_read_only(void *original, size_t size);

/* For a binding that itself writes to the inputs. It must come before the first call. */
void npucheck_keep_writable(void);

/* Call the vendor's function as `NPUCHECK_ENTER(function)(arguments)`, and npucheck_leave at once
 * after it. That fills its stack and checks its registers, or measures its cost. No compiler can
 * then put a built-in function of the same name in its place, either. */
typedef void npucheck_function(void);
extern npucheck_function *volatile npucheck_entry;
void npucheck_prepare(npucheck_function *function);
void npucheck_enter(void);
void npucheck_leave(void);

#ifdef __GNUC__
#define NPUCHECK_CALLEE(function) ((__typeof__(&*(function)))npucheck_entry)
#else
#define NPUCHECK_CALLEE(function) (function)
#endif
#define NPUCHECK_ENTER(function) \
    (npucheck_prepare((npucheck_function *)(function)), npucheck_enter(), NPUCHECK_CALLEE(function))

/* Measure only the calls that follow. */
void npucheck_forget_cost(void);

/* Spare this request's calls our interrupts, since the code under test may need the timer itself,
 * and leave the floating-point registers alone, since we may be inside an interrupt. */
void npucheck_calls_a_driver(void);

/* Start the hang deadline afresh, in a binding that makes many calls for one request. */
void npucheck_still_alive(void);

const struct npucheck_port *npucheck_the_port(void);

/* The byte that fills the stack and fresh heap during this call. */
extern uint8_t npucheck_garbage;

/* While this is set, the k_busy_wait stand-in really waits. */
extern volatile bool npucheck_waits_are_real;

#endif
