/* Runs one call: reads it, has its buffers laid out, calls the binding, and writes the reply. */
#include <string.h>

#include "agent.h"
#include "frame.h"
#include "npucheck_hooks.h"

enum call_flag { RESET = 1, FENCE_START = 2, MEASURE = 4, UNFENCED = 8, PLACED = 16, TERSE = 32 };
enum reply_flag { MEASURED = 1, NO_ROOM = 2, WRONG_INPUT = 4 };

enum {
    CALL_HEAD = 6,
    /* What a PLACED call has in addition, at its end. */
    PLACED_TAIL = 6,
    /* A call that is not PLACED has a byte for its buffers' bits, and the last is the structs'. */
    MOST_PLAIN_BUFFERS = 7,
    SETUP_DEADLINE_MS = 2000,
};

#define BINDING(api) npucheck_bind_##api,
static bool (*const bindings[])(struct npucheck_call *) = {NPUCHECK_APIS(BINDING)};

static struct npucheck_place places[NPUCHECK_MAX_BUFFERS];
static struct npucheck_call call;

static size_t message_room;

static struct npucheck_numbers words;
static bool is_terse;
static uint32_t given[NPUCHECK_MAX_WORDS];
static uint8_t given_count;
static bool struct_changed;

static bool measuring;
static struct npucheck_cost cost, cost_of_nothing;
static size_t heap_used;

static volatile uint32_t deadline_ms, running_ms, longest_ms;

volatile bool npucheck_waits_are_real;
uint8_t npucheck_garbage = 0xFF;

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

void npucheck_freeze(size_t buffer)
{
    places[buffer].digest = npucheck_place_digest(&places[buffer]);
    places[buffer].has_digest = true;
}

void npucheck_enter(void)
{
    if (measuring) {
        npucheck_the_port()->cost_start();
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
    }
}

static void start_measuring(void)
{
    cost = cost_of_nothing = (struct npucheck_cost){0};
    npucheck_enter();
    npucheck_leave();
    cost_of_nothing = cost;
    cost = (struct npucheck_cost){0};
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
#if NPUCHECK_HAS_npucheck_setup
    npucheck_setup();
#endif
    deadline_ms = 0;
    heap_growth();
}

static bool set_buffers_up(size_t fenced, enum npucheck_fence fence)
{
    if (!npucheck_places_fill(places, call.buffer_count, fenced, fence)) {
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
    bindings[api](&call);
    call.is_query = false;
    words = all_words;
    for (size_t i = 0; i < call.buffer_count; i++) {
        npucheck_place_open(&places[i], false);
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
static size_t write_reply(uint8_t *message, bool placed, uint8_t obstacle)
{
    uint32_t overrun = 0, changed = 0;

    /* All checks come first, since the reply overwrites what was sent. */
    for (size_t i = 0; i < call.buffer_count; i++) {
        const struct npucheck_place *place = &places[i];
        npucheck_place_open(place, true);
        if (!npucheck_guards_are_intact(place)) {
            overrun |= UINT32_C(1) << i;
        }
        if (has_changed(place)) {
            changed |= UINT32_C(1) << i;
        }
    }
    changed |= (uint32_t)struct_changed << (placed ? NPUCHECK_MAX_BUFFERS : MOST_PLAIN_BUFFERS);

    uint8_t *next = message;
    *next++ = given_count;
    if (placed) {
        next = npucheck_store32(npucheck_store32(next, overrun), changed);
        next = npucheck_store32(npucheck_store32(next, heap_growth()), longest_ms);
    } else {
        *next++ = (uint8_t)overrun;
        *next++ = (uint8_t)changed;
    }
    *next++ = obstacle ? obstacle : measuring ? MEASURED : 0;
    for (size_t i = 0; i < given_count; i++) {
        next = npucheck_store32(next, given[i]);
    }
    for (size_t i = 0; i < call.buffer_count; i++) {
        const struct npucheck_place *place = &places[i];
        if (place->flags & NPUCHECK_RETURNED) {
            next = npucheck_place_write(place, call.buffers[i].used, next);
        }
        npucheck_place_open(place, false);
    }
    if (measuring) {
        next = npucheck_store32(next, (uint32_t)cost.count);
        next = npucheck_store32(next, (uint32_t)(cost.count >> 32));
        next = npucheck_store32(next, cost.stack_bytes);
        next = npucheck_store32(next, cost_of_nothing.stack_bytes);
    }
    return (size_t)(next - message);
}

size_t npucheck_call_run(uint8_t *message, size_t size)
{
    if (size < CALL_HEAD) {
        return 0;
    }
    const uint8_t api = message[1], flags = message[3];
    const bool placed = flags & PLACED;
    const size_t tail_size = placed ? PLACED_TAIL : 0;
    if (api >= sizeof bindings / sizeof *bindings || tail_size > size - CALL_HEAD ||
        message[5] > (placed ? NPUCHECK_MAX_BUFFERS : MOST_PLAIN_BUFFERS)) {
        return 0;
    }
    const uint8_t *tail = message + size - tail_size;
    const size_t fenced = placed ? tail[0] : 0;
    const enum npucheck_fence fence = flags & UNFENCED      ? NPUCHECK_FENCE_NONE
                                      : flags & FENCE_START ? NPUCHECK_FENCE_START
                                                            : NPUCHECK_FENCE_END;
    call.operation = message[2];
    call.buffer_count = message[5];
    is_terse = flags & TERSE;
    words = (struct npucheck_numbers){message + CALL_HEAD, tail};
    for (size_t i = 0; i < message[4]; i++) {
        npucheck_take();
    }
    const struct npucheck_numbers buffers = words;
    words = (struct npucheck_numbers){message + CALL_HEAD, buffers.next};
    if (!npucheck_places_read(places, call.buffer_count, buffers, placed) ||
        !set_buffers_up(fenced, fence)) {
        call.buffer_count = 0;
        return 0;
    }
    npucheck_garbage = placed ? tail[1] : 0xFF;
    given_count = 0;
    struct_changed = false;
    measuring = flags & MEASURE && npucheck_the_port()->cost_unit;
    if (measuring) {
        start_measuring();
    }

    uint8_t obstacle = npucheck_places_are_right(places, call.buffer_count) ? 0 : WRONG_INPUT;
    running_ms = longest_ms = 0;
    deadline_ms = placed ? npucheck_load32(tail + 2) : 100u * message[0];
#if NPUCHECK_HAS_npucheck_reset
    if (flags & RESET) {
        npucheck_reset();
    }
#endif
    bool known = true, queried = false;
    for (size_t i = 0; i < call.buffer_count; i++) {
        queried |= (places[i].flags & NPUCHECK_QUERIED) != 0;
    }
    if (queried && !obstacle) {
        query_sizes(api);
        obstacle = set_buffers_up(fenced, fence) ? 0 : NO_ROOM;
    }
    if (!obstacle) {
        if (fence == NPUCHECK_FENCE_NONE) {
            npucheck_arena_open(true);
        }
        known = bindings[api](&call);
    } else {
        call.buffer_count = 0;
    }
    deadline_ms = 0;

    size_t reply_size = write_reply(message, placed, obstacle);
    if (is_terse) {
        /* At the far end of the message's memory, which a call without them does not reach. */
        npucheck_places_keep(places, call.buffer_count, message + reply_size,
                             message + message_room);
    }
    if (fence == NPUCHECK_FENCE_NONE) {
        npucheck_arena_open(false);
    }
    return known ? reply_size : 0;
}

int npucheck_call_locate(uintptr_t address, intptr_t *offset)
{
    int nearest = -1;
    uintptr_t least = 4096;

    for (size_t i = 0; i < call.buffer_count; i++) {
        uintptr_t start = (uintptr_t)places[i].data, end = start + places[i].size;
        uintptr_t distance = address < start ? start - address : address < end ? 0 : address - end;
        if (distance < least) {
            least = distance;
            nearest = (int)i;
            *offset = (intptr_t)(address - start);
        }
    }
    return nearest;
}
