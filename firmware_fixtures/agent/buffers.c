/* The buffers of one call: where each lies in the arena, and the guards around it. */
#include <string.h>

#include "agent.h"

enum { GUARD = 32, UNFENCED_MARGIN = 1024 };

/* Far from 0 and from each other, so that a stray write hardly ever matches. */
static const uint8_t guard_pattern[GUARD + 8] = {
    0x9D, 0x63, 0xB7, 0x4E, 0xD2, 0x39, 0xA1, 0x5C, 0xE6, 0x2B, 0x93, 0x71, 0xC8, 0x47,
    0xAE, 0x35, 0xDB, 0x69, 0x8F, 0x52, 0xBC, 0x27, 0xE1, 0x76, 0x98, 0x43, 0xC5, 0x2E,
    0xAB, 0x5F, 0xD7, 0x31, 0x8A, 0x6D, 0xB3, 0x4A, 0xE9, 0x24, 0x96, 0x58,
};

static uint8_t *arena;
static size_t arena_size;

static void poison(const uint8_t *start, const uint8_t *end, bool poisoned)
{
    if (npucheck_the_port()->poison) {
        npucheck_the_port()->poison(start, (size_t)(end - start), poisoned);
    }
}

void npucheck_arena_init(uint8_t *memory, size_t size)
{
    arena = memory;
    arena_size = size;
    npucheck_arena_open(false);
}

void npucheck_arena_open(bool open)
{
    poison(arena, arena + arena_size, !open);
}

/* Distances are from the arena's start, which like its size is a multiple of 8. */
static bool lay_out(struct npucheck_place *places, size_t count, size_t fenced, bool from_start,
                    size_t margin)
{
    size_t low = margin, high = arena_size;

    for (size_t turn = 0; turn < count; turn++) {
        struct npucheck_place *place = &places[(fenced + turn) % count];
        size_t outer = turn == 0 && npucheck_the_port()->fenced && margin == 0 ? 0 : GUARD;
        size_t body = place->size + place->slack, mask = place->alignment - 1u;
        if (low > high || place->size > arena_size || outer + body + mask + GUARD > high - low) {
            return false;
        }
        size_t start = from_start ? low + outer + mask : high - outer - body;
        start -= ((uintptr_t)arena + start - place->offset) & mask;
        size_t first = start < low + GUARD ? low : (start - GUARD) / 8 * 8;
        size_t end = start + body + GUARD > high ? high : (start + body + GUARD + 7) / 8 * 8;
        place->low = arena + first;
        place->data = arena + start;
        place->high = arena + end;
        if (from_start) {
            low = end;
        } else {
            high = first;
        }
    }
    return true;
}

static void fill(const struct npucheck_place *place)
{
    uint8_t *after = place->data + place->size + place->slack;
    size_t sent = place->sent ? place->size : 0;

    poison(place->low, place->high, false);
    memcpy(place->low, guard_pattern, (size_t)(place->data - place->low));
    if (sent) {
        memcpy(place->data, place->sent, sent);
    }
    memset(place->data + sent, place->fill, place->size + place->slack - sent);
    npucheck_follow_recipe(place->recipe, place->data, place->size);
    memcpy(after, guard_pattern, (size_t)(place->high - after));
    npucheck_place_open(place, false);
    poison(place->data, after, false);
}

bool npucheck_places_fill(struct npucheck_place *places, size_t count, size_t fenced,
                          enum npucheck_fence fence)
{
    if (!(fence == NPUCHECK_FENCE_NONE && lay_out(places, count, fenced, true, UNFENCED_MARGIN)) &&
        !lay_out(places, count, fenced, fence == NPUCHECK_FENCE_START, 0)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        fill(&places[i]);
    }
    return true;
}

void npucheck_place_open(const struct npucheck_place *place, bool open)
{
    poison(place->low, place->high, !open);
}

bool npucheck_guards_are_intact(const struct npucheck_place *place)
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
