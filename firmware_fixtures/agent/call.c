/* Runs one call: reads it, has its buffers laid out, calls the binding, and writes the reply. */
#include <string.h>

#include "agent.h"
#include "frame.h"
#include "npucheck_hooks.h"

enum buffer_flag {
    SENT = 1,
    RETURNED = 2,
    CONSTANT = 4,
    QUERIED = 8,
    RECIPE = 16,
    KEPT = 32,
    EXPECTED = 64,
};
enum call_flag { RESET = 1, FENCE_START = 2, MEASURE = 4, UNFENCED = 8, PLACED = 16, TERSE = 32 };
enum reply_flag { MEASURED = 1, NO_ROOM = 2, WRONG_INPUT = 4 };

enum {
    CALL_HEAD = 6,
    BUFFER_HEAD = 7,
    /* What a PLACED call has in addition, at its end and in each buffer's head. */
    PLACED_TAIL = 6,
    PLACED_BUFFER_HEAD = 2,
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

static uint32_t read_fixed(struct npucheck_numbers *from)
{
    if (from->end - from->next < 4) {
        return 0;
    }
    from->next += 4;
    return npucheck_load32(from->next - 4);
}

uint32_t npucheck_take(void)
{
    return is_terse ? (uint32_t)npucheck_read_number(&words) : read_fixed(&words);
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

static uint32_t digest_of(const struct npucheck_place *place)
{
    return npucheck_crc32(0, place->data, place->size);
}

void npucheck_freeze(size_t buffer)
{
    places[buffer].digest = digest_of(&places[buffer]);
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
    /* Judged before adding, since the first period began before the call did. */
    if (running_ms > deadline_ms) {
        deadline_ms = 0;
        return true;
    }
    running_ms += elapsed_ms;
    longest_ms = running_ms > longest_ms ? running_ms : longest_ms;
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

/* What follows a buffer's head. `kept` is the last call's data for it, if that is as long. */
static bool parse_contents(struct npucheck_place *place, struct npucheck_numbers *from,
                           const uint8_t *kept)
{
    size_t length = place->flags & SENT ? place->size : 0;

    place->expected = place->flags & EXPECTED ? read_fixed(from) : 0;
    place->has_digest = place->flags & (RECIPE | KEPT);
    place->digest = place->has_digest ? read_fixed(from) : 0;
    length = place->flags & RECIPE ? (size_t)npucheck_read_number(from) : length;
    if (length > (size_t)(from->end - from->next)) {
        return false;
    }
    if (place->flags & RECIPE) {
        place->recipe = (struct npucheck_numbers){from->next, from->next + length};
    } else {
        place->sent = place->flags & SENT ? from->next : place->flags & KEPT ? kept : NULL;
    }
    from->next += length;
    return place->sent || place->has_digest || !(place->flags & CONSTANT);
}

static bool parse_buffers(struct npucheck_numbers from, bool placed)
{
    const ptrdiff_t head_size = BUFFER_HEAD + (placed ? PLACED_BUFFER_HEAD : 0);

    for (struct npucheck_place *place = places; place < places + call.buffer_count; place++) {
        const uint8_t *head = from.next;
        if (from.end - head < head_size) {
            return false;
        }
        const uint8_t *kept = place->size == npucheck_load32(head) ? place->kept : NULL;
        *place = (struct npucheck_place){
            .size = npucheck_load32(head),
            .flags = head[4],
            .fill = head[5],
            .slack = head[6],
            .alignment = placed ? head[7] : place == places ? 4 : 8,
            .offset = placed ? head[8] : 0,
        };
        from.next += head_size;
        if (place->alignment == 0 || !parse_contents(place, &from, kept)) {
            return false;
        }
    }
    return from.next == from.end;
}

/* Data that did not cross the link is only used if it is what the host means. */
static bool inputs_are_right(void)
{
    bool are_right = true;

    for (struct npucheck_place *place = places; place < places + call.buffer_count; place++) {
        are_right &= !place->has_digest || place->digest == digest_of(place);
        place->has_digest &= (place->flags & CONSTANT) != 0;
    }
    return are_right;
}

/* At the far end of the message's memory, which a call that leaves them out does not reach. */
static void keep_inputs(uint8_t *message, size_t reply_size)
{
    size_t top = message_room;

    for (struct npucheck_place *place = places; place < places + call.buffer_count; place++) {
        if (place->flags & CONSTANT && place->size + reply_size <= top) {
            top -= place->size;
            npucheck_place_open(place, true);
            place->kept = memcpy(message + top, place->data, place->size);
            npucheck_place_open(place, false);
        }
    }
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
        if (places[i].flags & QUERIED) {
            places[i].size = call.buffers[i].size;
        }
    }
}

/* An output with the expected digest gives another in its place, which only its data can give. */
static uint8_t *write_output(uint8_t *next, const struct npucheck_place *place, size_t used)
{
    if (place->flags & EXPECTED && place->expected == digest_of(place)) {
        uint32_t backwards = 0;
        for (size_t i = place->size; i-- != 0;) {
            backwards = npucheck_crc32(backwards, place->data + i, 1);
        }
        return npucheck_store32(npucheck_store32(next, UINT32_MAX), backwards);
    }
    used = used < place->size ? used : place->size;
    next = npucheck_store32(next, (uint32_t)used);
    memcpy(next, place->data, used);
    return next + used;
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
        if (place->has_digest
                ? place->digest != digest_of(place)
                : place->flags & CONSTANT && memcmp(place->data, place->sent, place->size) != 0) {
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
        if (place->flags & RETURNED) {
            next = write_output(next, place, call.buffers[i].used);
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
    if (!parse_buffers(buffers, placed) || !set_buffers_up(fenced, fence)) {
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

    uint8_t obstacle = inputs_are_right() ? 0 : WRONG_INPUT;
    running_ms = longest_ms = 0;
    deadline_ms = placed ? npucheck_load32(tail + 2) : 100u * message[0];
#if NPUCHECK_HAS_npucheck_reset
    if (flags & RESET) {
        npucheck_reset();
    }
#endif
    bool known = true, queried = false;
    for (size_t i = 0; i < call.buffer_count; i++) {
        queried |= (places[i].flags & QUERIED) != 0;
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
        keep_inputs(message, reply_size);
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
