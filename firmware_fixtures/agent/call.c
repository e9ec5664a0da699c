/* Runs one call: reads it, has its buffers laid out, calls the binding, and writes the reply. */
#include <string.h>

#include "agent.h"
#include "frame.h"

enum call_flag {
    RESET = 1,
    FENCE_START = 2,
    MEASURE = 4,
    UNFENCED = 8,
    UNPROTECTED = 16,
    TERSE = 32,
    APART = 64,
};
enum reply_flag { MEASURED = 1, NO_ROOM = 2, WRONG_INPUT = 4 };

enum { CALL_HEAD = 5, CALL_TAIL = 8, SETUP_DEADLINE_MS = 2000 };

static struct npucheck_place places[NPUCHECK_MAX_BUFFERS];
static struct npucheck_call call;

static size_t message_room;

static struct npucheck_numbers words;
static bool is_terse;
static uint32_t given[NPUCHECK_MAX_WORDS];
static uint8_t given_count;
static bool struct_changed;
static const char *undefined;

static bool measuring;
static struct npucheck_cost cost, cost_of_nothing;
static size_t heap_used;

static volatile uint32_t deadline_ms, running_ms, longest_ms;

volatile bool npucheck_waits_are_real;
uint8_t npucheck_garbage = 0xFF;
npucheck_function *volatile npucheck_entry;

uint32_t npucheck_take(void)
{
    return is_terse ? (uint32_t)npucheck_read_number(&words) : npucheck_read_word(&words);
}

int32_t npucheck_take_int(void)
{
    return (int32_t)npucheck_take();
}

float npucheck_take_float(void)
{
    uint32_t bits = npucheck_take();
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

void npucheck_give(uint32_t word)
{
    if (given_count < NPUCHECK_MAX_WORDS) {
        given[given_count++] = word;
    }
}

void npucheck_expect_unchanged(const void *now, const void *before, size_t size)
{
    if (memcmp(now, before, size) != 0) {
        struct_changed = true;
    }
}

/* So that the measuring costs the same in this file as it does in a binding. */
#ifdef __GNUC__
#define NEVER_INLINE __attribute__((noinline))
#else
#define NEVER_INLINE
#endif

void npucheck_undefined_behaviour(const char *what)
{
    undefined = what;
}

/* From the first call of the code under test on, what the binding has prepared is an input. */
static void freeze_inputs(void)
{
    for (struct npucheck_place *place = places; place < places + call.buffer_count; place++) {
        if (place->flags & NPUCHECK_PREPARED && !place->has_digest) {
            place->digest = npucheck_place_digest(place);
            place->has_digest = true;
        }
    }
    npucheck_arena_protect(true);
}

void npucheck_prepare(npucheck_function *function)
{
    freeze_inputs();
    if (!measuring && npucheck_the_port()->trap_unaligned) {
        npucheck_the_port()->trap_unaligned(true);
    }
    npucheck_entry = measuring ? function : npucheck_convention_enter(function);
}

/* Each of these is its last act, so that it has no frame of its own by then. */
NEVER_INLINE void npucheck_enter(void)
{
    if (measuring) {
        npucheck_the_port()->cost_start();
    } else if (npucheck_wants_interrupts()) {
        npucheck_start_interrupts();
    } else if (npucheck_the_port()->fill_stack) {
        npucheck_the_port()->fill_stack(npucheck_garbage);
    }
}

NEVER_INLINE void npucheck_leave(void)
{
    if (measuring) {
        struct npucheck_cost spent = {0};
        npucheck_the_port()->cost_stop(&spent);
        if (spent.count > cost_of_nothing.count) {
            cost.count += spent.count - cost_of_nothing.count;
        }
        /* No more than the measuring itself takes cannot be told from none. */
        if (spent.stack_bytes > cost_of_nothing.stack_bytes && spent.stack_bytes > cost.stack_bytes) {
            cost.stack_bytes = spent.stack_bytes;
        }
        return;
    }
    npucheck_convention_leave();
    if (npucheck_the_port()->trap_unaligned) {
        npucheck_the_port()->trap_unaligned(false);
    }
}

void npucheck_forget_cost(void)
{
    cost = (struct npucheck_cost){0};
}

static void start_measuring(void)
{
    cost = cost_of_nothing = (struct npucheck_cost){0};
    npucheck_enter();
    (void)npucheck_entry;
    npucheck_leave();
    cost_of_nothing = cost;
    npucheck_forget_cost();
}

void npucheck_still_alive(void)
{
    running_ms = 0;
}

bool npucheck_overdue(uint32_t elapsed_ms)
{
    if (deadline_ms == 0) {
        return false;
    }
    /* Judged and noted before adding, since the first period began before the call did. */
    if (running_ms > deadline_ms) {
        deadline_ms = 0;
        return true;
    }
    longest_ms = running_ms > longest_ms ? running_ms : longest_ms;
    running_ms += elapsed_ms;
    if (npucheck_the_port()->heartbeat) {
        npucheck_the_port()->write((const uint8_t *)"", 1);
    }
    return false;
}

static uint32_t heap_growth(void)
{
    size_t before = heap_used;

    if (npucheck_the_port()->heap_used) {
        heap_used = npucheck_the_port()->heap_used();
    }
    return (uint32_t)(heap_used - before);
}

void npucheck_call_init(uint8_t *arena, size_t size, size_t message_capacity)
{
    message_room = message_capacity;
    npucheck_arena_init(arena, size);
    deadline_ms = SETUP_DEADLINE_MS;
    if (npucheck_the_port()->construct) {
        npucheck_the_port()->construct();
    }
    npucheck_setup_if_there();
    deadline_ms = 0;
    heap_growth();
}

static bool set_buffers_up(struct npucheck_layout layout)
{
    if (!npucheck_places_fill(places, call.buffer_count, layout)) {
        return false;
    }
    for (size_t i = 0; i < call.buffer_count; i++) {
        call.buffers[i] = (struct npucheck_buffer){places[i].data, places[i].size, places[i].size};
    }
    return true;
}

/* Has the binding ask the code under test how large its scratch buffers are to be. */
static void query_sizes(uint8_t api)
{
    const struct npucheck_numbers all_words = words;

    call.is_query = true;
    npucheck_binder_of(api)(&call);
    call.is_query = false;
    words = all_words;
    npucheck_places_close(places, call.buffer_count);
    for (size_t i = 0; i < call.buffer_count; i++) {
        if (places[i].flags & NPUCHECK_QUERIED) {
            places[i].size = call.buffers[i].size;
        }
    }
}

/* newlib's memcmp goes a byte at a time unless both are aligned, which they seldom are. */
static bool differ(const uint8_t *one, const uint8_t *other, size_t size)
{
    size_t difference = 0;

    for (size_t a, b; size >= sizeof a; one += sizeof a, other += sizeof a, size -= sizeof a) {
        memcpy(&a, one, sizeof a);
        memcpy(&b, other, sizeof b);
        difference |= a ^ b;
    }
    return difference != 0 || memcmp(one, other, size) != 0;
}

static bool has_changed(const struct npucheck_place *place)
{
    if (place->has_digest) {
        return place->digest != npucheck_place_digest(place);
    }
    return place->flags & NPUCHECK_CONSTANT && differ(place->data, place->sent, place->size);
}

/* `obstacle` is why the call was not made, or 0. */
static size_t write_reply(uint8_t *message, uint8_t obstacle)
{
    uint32_t changed = (uint32_t)struct_changed << NPUCHECK_MAX_BUFFERS;

    /* This comes first, since the reply overwrites what was sent. */
    for (size_t i = 0; i < call.buffer_count; i++) {
        changed |= (uint32_t)has_changed(&places[i]) << i;
    }
    uint8_t *next = message;
    *next++ = given_count;
    next = npucheck_store32(npucheck_store32(next, changed), heap_growth());
    next = npucheck_store32(next, longest_ms);
    *next++ = obstacle ? obstacle : measuring ? MEASURED : 0;
    for (size_t i = 0; i < given_count; i++) {
        next = npucheck_store32(next, given[i]);
    }
    for (size_t i = 0; i < call.buffer_count; i++) {
        if (places[i].flags & NPUCHECK_RETURNED) {
            next = npucheck_place_write(&places[i], call.buffers[i].used, next);
        }
    }
    if (measuring) {
        next = npucheck_store32(next, (uint32_t)cost.count);
        next = npucheck_store32(next, (uint32_t)(cost.count >> 32));
        next = npucheck_store32(next, cost.stack_bytes);
        next = npucheck_store32(next, cost_of_nothing.stack_bytes);
    }
    next += npucheck_describe_effects(
        (char *)next, npucheck_places_damage(places, call.buffer_count), undefined);
    return (size_t)(next - message);
}

static bool has_queried_sizes(void)
{
    for (size_t i = 0; i < call.buffer_count; i++) {
        if (places[i].flags & NPUCHECK_QUERIED) {
            return true;
        }
    }
    return false;
}

/* Reads the words and the buffers, which lie between the call's head and its `tail`. */
static bool read_call(const uint8_t *message, const uint8_t *tail)
{
    call.operation = message[1];
    is_terse = message[2] & TERSE;
    words = (struct npucheck_numbers){message + CALL_HEAD, tail};
    for (size_t i = 0; i < message[3]; i++) {
        npucheck_take();
    }
    const struct npucheck_numbers buffers = words;
    words = (struct npucheck_numbers){message + CALL_HEAD, buffers.next};
    call.buffer_count = message[4];
    return npucheck_places_read(places, call.buffer_count, buffers);
}

size_t npucheck_call_run(uint8_t *message, size_t size)
{
    if (size < CALL_HEAD + CALL_TAIL || !npucheck_binder_of(message[0]) ||
        message[4] > NPUCHECK_MAX_BUFFERS) {
        return 0;
    }
    const uint8_t api = message[0], flags = message[2], *tail = message + size - CALL_TAIL;
    const struct npucheck_layout layout = {
        .fence = flags & UNFENCED      ? NPUCHECK_FENCE_NONE
                 : flags & FENCE_START ? NPUCHECK_FENCE_START
                                       : NPUCHECK_FENCE_END,
        .fenced = tail[0],
        .is_protected = !(flags & UNPROTECTED),
        .is_apart = flags & APART,
    };
    if (!read_call(message, tail) || !set_buffers_up(layout)) {
        call.buffer_count = 0;
        return 0;
    }
    npucheck_garbage = tail[1];
    npucheck_convention_init(tail[2], tail[3]);
    given_count = 0;
    struct_changed = false;
    undefined = NULL;
    measuring = flags & MEASURE && npucheck_the_port()->cost_unit;
    if (measuring) {
        start_measuring();
    }

    uint8_t obstacle = npucheck_places_are_right(places, call.buffer_count) ? 0 : WRONG_INPUT;
    running_ms = longest_ms = 0;
    deadline_ms = npucheck_load32(tail + 4);
    if (flags & RESET) {
        npucheck_reset_if_there();
    }
    if (obstacle) {
        npucheck_places_close(places, call.buffer_count);
    } else if (has_queried_sizes()) {
        query_sizes(api);
        obstacle = set_buffers_up(layout) ? 0 : NO_ROOM;
    }
    call.buffer_count = obstacle ? 0 : call.buffer_count;
    if (layout.fence == NPUCHECK_FENCE_NONE) {
        npucheck_arena_open(true);
    }
    const bool known = obstacle || npucheck_binder_of(api)(&call);
    npucheck_arena_protect(false);
    deadline_ms = 0;

    size_t reply_size = write_reply(message, obstacle);
    if (is_terse) {
        /* At the far end of the message's memory, which a call without them does not reach. */
        npucheck_places_keep(places, call.buffer_count, message + reply_size,
                             message + message_room);
    }
    npucheck_places_close(places, call.buffer_count);
    if (layout.fence == NPUCHECK_FENCE_NONE) {
        npucheck_arena_open(false);
    }
    return known ? reply_size : 0;
}

const struct npucheck_place *npucheck_call_places(size_t *count)
{
    *count = call.buffer_count;
    return places;
}
