/* Runs one call: lays its buffers out between guards, calls the binding, and checks the guards. */
#include <string.h>

#include "agent.h"
#include "frame.h"
#include "npucheck_hooks.h"

enum buffer_flag { SENT = 1, RETURNED = 2, CONSTANT = 4 };
enum call_flag { RESET = 1, FENCE_START = 2, MEASURE = 4, UNFENCED = 8 };

enum {
    CALL_HEAD = 6,
    BUFFER_HEAD = 7,
    GUARD = 32,
    UNFENCED_MARGIN = 1024,
    STRUCT_CHANGED = 1 << NPUCHECK_MAX_BUFFERS,
    SETUP_DEADLINE_MS = 2000,
};

/* A buffer's share of the arena: guard, data, slack, guard. */
struct place {
    uint8_t *low, *data, *high;
    size_t size, slack;
    const uint8_t *sent;
    uint8_t flags, fill;
};

#define BINDING(api) npucheck_bind_##api,
static bool (*const bindings[])(struct npucheck_call *) = {NPUCHECK_APIS(BINDING)};

/* Far from 0 and from each other, so that a stray write hardly ever matches. */
static const uint8_t guard_pattern[GUARD + 8] = {
    0x9D, 0x63, 0xB7, 0x4E, 0xD2, 0x39, 0xA1, 0x5C, 0xE6, 0x2B, 0x93, 0x71, 0xC8, 0x47,
    0xAE, 0x35, 0xDB, 0x69, 0x8F, 0x52, 0xBC, 0x27, 0xE1, 0x76, 0x98, 0x43, 0xC5, 0x2E,
    0xAB, 0x5F, 0xD7, 0x31, 0x8A, 0x6D, 0xB3, 0x4A, 0xE9, 0x24, 0x96, 0x58,
};

static uint8_t *arena;
static size_t arena_size;
static struct place places[NPUCHECK_MAX_BUFFERS];
static struct npucheck_call call;

static const uint8_t *next_word, *words_end;
static uint32_t given[NPUCHECK_MAX_WORDS];
static uint8_t given_count, changed;

static bool measuring;
static struct npucheck_cost cost, cost_of_nothing;

static volatile uint32_t deadline_ms, running_ms;

volatile bool npucheck_waits_are_real;

uint32_t npucheck_take(void)
{
    if (next_word == words_end) {
        return 0;
    }
    next_word += 4;
    return npucheck_load32(next_word - 4);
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
        changed |= STRUCT_CHANGED;
    }
}

void npucheck_enter(void)
{
    if (measuring) {
        npucheck_the_port()->cost_start();
    }
}

void npucheck_leave(void)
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
    /* Judged before adding, since the first period began before the call did. */
    if (running_ms > deadline_ms) {
        deadline_ms = 0;
        return true;
    }
    running_ms += elapsed_ms;
    return false;
}

static void poison(const uint8_t *start, const uint8_t *end, bool poisoned)
{
    if (npucheck_the_port()->poison) {
        npucheck_the_port()->poison(start, (size_t)(end - start), poisoned);
    }
}

void npucheck_call_init(uint8_t *memory, size_t size)
{
    arena = memory;
    arena_size = size;
    poison(arena, arena + size, true);
#if NPUCHECK_HAS_npucheck_setup
    deadline_ms = SETUP_DEADLINE_MS;
    npucheck_setup();
    deadline_ms = 0;
#endif
}

static bool parse_buffers(const uint8_t *next, const uint8_t *end)
{
    for (struct place *place = places; place < places + call.buffer_count; place++) {
        if (end - next < BUFFER_HEAD) {
            return false;
        }
        *place = (struct place){.size = npucheck_load32(next), .flags = next[4], .fill = next[5],
                                .slack = next[6], .sent = next + BUFFER_HEAD};
        next += BUFFER_HEAD;
        size_t sent = place->flags & SENT ? place->size : 0;
        if (place->size > arena_size || sent > (size_t)(end - next) ||
            (place->flags & CONSTANT && sent != place->size)) {
            return false;
        }
        next += sent;
    }
    return next == end;
}

/* The first buffer touches one of the fences, and the others follow it inwards. */
static bool lay_out(bool from_start, size_t margin)
{
    size_t taken = margin;

    for (struct place *place = places; place < places + call.buffer_count; place++) {
        bool at_fence = place == places && npucheck_the_port()->fenced && margin == 0;
        size_t alignment = at_fence ? 4 : 8;
        size_t body = (place->size + place->slack + alignment - 1) / alignment * alignment;
        size_t outer = at_fence ? 0 : GUARD;
        size_t span = (outer + body + GUARD + 7) / 8 * 8;
        if (span > arena_size - taken) {
            return false;
        }
        place->low = from_start ? arena + taken : arena + arena_size - taken - span;
        place->high = place->low + span;
        place->data = from_start ? place->low + outer : place->high - outer - body;
        taken += span;
    }
    return true;
}

static void prepare(const struct place *place)
{
    uint8_t *after = place->data + place->size + place->slack;
    size_t sent = place->flags & SENT ? place->size : 0;

    poison(place->low, place->high, false);
    memcpy(place->low, guard_pattern, (size_t)(place->data - place->low));
    memcpy(place->data, place->sent, sent);
    memset(place->data + sent, place->fill, place->size + place->slack - sent);
    memcpy(after, guard_pattern, (size_t)(place->high - after));
    poison(place->low, place->high, true);
    poison(place->data, after, false);
}

static bool guards_are_intact(const struct place *place)
{
    const uint8_t *after = place->data + place->size;

    for (size_t i = 0; i < place->slack; i++) {
        if (*after++ != place->fill) {
            return false;
        }
    }
    return memcmp(place->low, guard_pattern, (size_t)(place->data - place->low)) == 0 &&
           memcmp(after, guard_pattern, (size_t)(place->high - after)) == 0;
}

static size_t write_reply(uint8_t *message)
{
    uint8_t overrun = 0;

    /* All checks come first, since the reply overwrites what was sent. */
    for (size_t i = 0; i < call.buffer_count; i++) {
        const struct place *place = &places[i];
        poison(place->low, place->high, false);
        if (!guards_are_intact(place)) {
            overrun |= (uint8_t)(1 << i);
        }
        if (place->flags & CONSTANT && memcmp(place->data, place->sent, place->size) != 0) {
            changed |= (uint8_t)(1 << i);
        }
    }
    uint8_t *next = message;
    *next++ = given_count;
    *next++ = overrun;
    *next++ = changed;
    *next++ = measuring;
    for (size_t i = 0; i < given_count; i++) {
        next = npucheck_store32(next, given[i]);
    }
    for (size_t i = 0; i < call.buffer_count; i++) {
        const struct place *place = &places[i];
        if (place->flags & RETURNED) {
            size_t used = call.buffers[i].used < place->size ? call.buffers[i].used : place->size;
            next = npucheck_store32(next, (uint32_t)used);
            memcpy(next, place->data, used);
            next += used;
        }
        poison(place->low, place->high, true);
    }
    if (measuring) {
        next = npucheck_store32(next, (uint32_t)cost.count);
        next = npucheck_store32(next, (uint32_t)(cost.count >> 32));
        next = npucheck_store32(next, cost.stack_bytes);
    }
    return (size_t)(next - message);
}

size_t npucheck_call_run(uint8_t *message, size_t size)
{
    if (size < CALL_HEAD) {
        return 0;
    }
    uint8_t api = message[1], flags = message[3];
    size_t words_size = 4u * message[4];
    if (api >= sizeof bindings / sizeof *bindings || words_size > size - CALL_HEAD ||
        message[5] > NPUCHECK_MAX_BUFFERS) {
        return 0;
    }
    call = (struct npucheck_call){.operation = message[2], .buffer_count = message[5]};
    next_word = message + CALL_HEAD;
    words_end = next_word + words_size;
    bool unfenced = flags & UNFENCED;
    if (!parse_buffers(words_end, message + size) ||
        !((unfenced && lay_out(true, UNFENCED_MARGIN)) || lay_out(flags & FENCE_START, 0))) {
        call.buffer_count = 0;
        return 0;
    }
    for (size_t i = 0; i < call.buffer_count; i++) {
        prepare(&places[i]);
        call.buffers[i] = (struct npucheck_buffer){places[i].data, places[i].size, places[i].size};
    }
    if (unfenced) {
        poison(arena, arena + arena_size, false);
    }
    given_count = changed = 0;
    measuring = flags & MEASURE && npucheck_the_port()->cost_unit;
    start_measuring();

    running_ms = 0;
    deadline_ms = 100u * message[0];
#if NPUCHECK_HAS_npucheck_reset
    if (flags & RESET) {
        npucheck_reset();
    }
#endif
    bool known = bindings[api](&call);
    deadline_ms = 0;

    size_t reply_size = write_reply(message);
    if (unfenced) {
        poison(arena, arena + arena_size, true);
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
