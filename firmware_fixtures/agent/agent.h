/* What the agent's own files share. */
#ifndef NPUCHECK_AGENT_H
#define NPUCHECK_AGENT_H

#include "npucheck_binding.h"

/* Numbers of any length, seven bits to a byte. Past `end` they are all 0. */
struct npucheck_numbers {
    const uint8_t *next, *end;
};

/* recipe.c */
int64_t npucheck_read_number(struct npucheck_numbers *from);
void npucheck_follow_recipe(struct npucheck_numbers recipe, uint8_t *data, size_t size);

enum npucheck_buffer_flag {
    NPUCHECK_SENT = 1,
    NPUCHECK_RETURNED = 2,
    NPUCHECK_CONSTANT = 4,
    NPUCHECK_QUERIED = 8,
    NPUCHECK_RECIPE = 16,
    NPUCHECK_KEPT = 32,
    NPUCHECK_EXPECTED = 64,
    NPUCHECK_PREPARED = 128, /* the binding fills it, and the function under test only reads it */
};

/* A buffer's share of the arena: guard, data, slack, guard. Its address is `offset` past a multiple
 * of `alignment`, which is a power of two. It starts as what was `sent`, as its `recipe` makes it,
 * or else full of `fill`. */
struct npucheck_place {
    uint8_t *low, *data, *high;
    size_t size, slack;
    const uint8_t *sent;
    struct npucheck_numbers recipe;
    const uint8_t *kept; /* a copy for the next call, which that call's message may overwrite */
    uint32_t digest;     /* the CRC-32 of what it holds before the call, if it `has_digest` */
    uint32_t expected;   /* the same after the call, if the host says */
    bool has_digest;
    uint8_t flags, fill, alignment, offset;
};

enum npucheck_fence { NPUCHECK_FENCE_END, NPUCHECK_FENCE_START, NPUCHECK_FENCE_NONE };

/* Buffer number `fenced` goes next to the `fence`, and the others follow it inwards. */
struct npucheck_layout {
    enum npucheck_fence fence;
    uint8_t fenced;
    bool is_protected;
    bool is_apart; /* as far from each other as the arena allows */
};

/* buffers.c. To open memory is to let the sanitizer allow it. */
void npucheck_arena_init(uint8_t *memory, size_t size);
void npucheck_arena_open(bool open);
void npucheck_arena_protect(bool on);
bool npucheck_arena_has(uintptr_t address);
bool npucheck_is_a_struct(uintptr_t address);
/* False if they do not fit. Their data stays open until they are closed. */
bool npucheck_places_fill(struct npucheck_place *places, size_t count,
                          struct npucheck_layout layout);
void npucheck_places_close(const struct npucheck_place *places, size_t count);
/* The changed guard byte that is nearest to a buffer, or 0. */
uintptr_t npucheck_places_damage(const struct npucheck_place *places, size_t count);
/* The buffer that `address` is in, or so close to that no other can be meant. Otherwise -1. */
int npucheck_place_beside(const struct npucheck_place *places, size_t count, uintptr_t address);

/* contents.c */
uint32_t npucheck_read_word(struct npucheck_numbers *from);
uint32_t npucheck_place_digest(const struct npucheck_place *place);
/* False unless `from` is exactly `count` buffers. */
bool npucheck_places_read(struct npucheck_place *places, size_t count, struct npucheck_numbers from);
/* Whether all data that did not cross the link has come out as the host means it. */
bool npucheck_places_are_right(struct npucheck_place *places, size_t count);
/* Copy the inputs to between `low` and `top`, so that the next call may leave them out. */
void npucheck_places_keep(struct npucheck_place *places, size_t count, uint8_t *low, uint8_t *top);
/* Put an output in the reply, and return where that goes on. */
uint8_t *npucheck_place_write(const struct npucheck_place *place, size_t used, uint8_t *next);

/* convention.c. Registers go by their place in `npucheck_registers`, from 1. */
enum { NPUCHECK_NO_REGISTER = 0, NPUCHECK_EVERY_REGISTER = 255 };
extern const char npucheck_registers[];
/* For the calls of one request: the register to put garbage in, and the seed of the interrupts. */
void npucheck_convention_init(uint8_t unsettled, uint8_t interrupts);
/* Returns what to call in place of `function`. */
npucheck_function *npucheck_convention_enter(npucheck_function *function);
void npucheck_convention_leave(void);
bool npucheck_wants_interrupts(void);
/* Fills the stack first, since that would use the early ones up. */
void npucheck_start_interrupts(void);
/* The first register that a call of this request did not restore. */
uint8_t npucheck_spoiled_register(void);

/* built_with.c */
typedef bool npucheck_binder(struct npucheck_call *);
/* Its lines of the handshake. */
const volatile char *npucheck_identity(void);
/* NULL past the last API. */
npucheck_binder *npucheck_binder_of(size_t api);
void npucheck_setup_if_there(void);
void npucheck_reset_if_there(void);

/* call.c */
void npucheck_call_init(uint8_t *arena, size_t size, size_t message_capacity);
/* Run the call in `message` and put the reply in its place. Returns its size; 0 is a refusal. */
size_t npucheck_call_run(uint8_t *message, size_t size);
/* The buffers of the running call. */
const struct npucheck_place *npucheck_call_places(size_t *count);

/* describe.c: lines of key=value. Each returns the size of the text. */
size_t npucheck_describe_agent(char *text, size_t frame_size, size_t arena_size);
size_t npucheck_describe_crash(char *text, const struct npucheck_crash *crash);
/* What a call that returned did besides its answer. Mostly nothing. */
size_t npucheck_describe_effects(char *text, uintptr_t damage, const char *undefined);

#endif
