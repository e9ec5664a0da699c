/* The buffers of one call: where each lies in the arena, and the guards around it.
 *
 * They lie well apart, so that a stray access is seldom taken for its neighbour's. Those that may
 * be written lie together, in a window of whole pages. A port that can makes all the rest of the
 * arena read-only, and guards fill the window, so no write goes unseen however far it strays. */
#include <string.h>

#include "agent.h"

enum { GUARD = 32, USUAL_REACH = 512, ROOM_FOR_STRUCTS = 1024, STRUCT_ALIGNMENT = 64 };

/* Far from 0 and from each other, so that a stray write hardly ever matches. Each buffer takes
 * another word of it, so that a copy from one guard to another shows too. */
static const uint8_t guard_pattern[NPUCHECK_MAX_BUFFERS + 8] = {
    0x9D, 0x63, 0xB7, 0x4E, 0xD2, 0x39, 0xA1, 0x5C, 0xE6, 0x2B, 0x93, 0x71, 0xC8, 0x47, 0xAE, 0x35,
    0xDB, 0x69, 0x8F, 0x52, 0xBC, 0x27, 0xE1, 0x76, 0x98, 0x43, 0xC5, 0x2E, 0xAB, 0x5F, 0xD7, 0x31,
};

/* Volatile, or the compiler may call memset, which a sanitizer would check. */
typedef volatile uintptr_t guard_word;

static uintptr_t arena, arena_end;
/* Half of the distance between two buffers. */
static size_t reach;
/* `page` is 0 in a call that is not to be protected. */
static size_t page;
static uintptr_t window, window_end;
static bool is_protected;
static uintptr_t structs, next_struct, structs_end;

static void poison(uintptr_t start, uintptr_t end, bool poisoned)
{
    if (npucheck_the_port()->poison) {
        npucheck_the_port()->poison((const void *)start, end - start, poisoned);
    }
}

void npucheck_arena_init(uint8_t *memory, size_t size)
{
    arena = (uintptr_t)memory;
    arena_end = arena + size;
    npucheck_arena_open(false);
}

void npucheck_arena_open(bool open)
{
    poison(arena, arena_end, !open);
}

bool npucheck_arena_has(uintptr_t address)
{
    return address >= arena && address < arena_end;
}

void npucheck_arena_protect(bool on)
{
    if (page && on != is_protected) {
        const uintptr_t start = on ? window : arena, end = on ? window_end : arena_end;
        npucheck_the_port()->protect((uint8_t *)start, end - start);
        is_protected = on;
    }
}

void npucheck_keep_writable(void)
{
    page = 0;
    structs_end = structs;
}

static bool is_writable(const struct npucheck_place *place)
{
    return !(place->flags & (NPUCHECK_CONSTANT | NPUCHECK_PREPARED));
}

/* Puts a buffer `gap` or a little more from `edge`, and returns where the next may begin. */
static uintptr_t put(struct npucheck_place *place, uintptr_t edge, size_t gap, bool upwards)
{
    const size_t body = place->size + place->slack, mask = place->alignment - 1u;
    uintptr_t start = upwards ? edge + gap + mask : edge - gap - body;

    start -= (start - place->offset) & mask;
    const uintptr_t low = upwards ? edge : start - reach;
    const uintptr_t high = upwards ? start + body + reach : edge;
    place->low = (uint8_t *)low;
    place->data = (uint8_t *)start;
    place->high = (uint8_t *)high;
    return upwards ? high : low;
}

/* The guards of writable buffers grow to fill whole pages, and the others need little. */
static void frame_window(struct npucheck_place *places, size_t count)
{
    struct npucheck_place *lowest = NULL, *highest = NULL;

    for (struct npucheck_place *place = places; place < places + count; place++) {
        uint8_t *const end = place->data + place->size + place->slack;
        if (is_writable(place)) {
            lowest = !lowest || place->low < lowest->low ? place : lowest;
            highest = !highest || place->high > highest->high ? place : highest;
        } else {
            place->low = place->data - place->low > GUARD ? place->data - GUARD : place->low;
            place->high = place->high - end > GUARD ? end + GUARD : place->high;
        }
    }
    window = window_end = arena;
    if (lowest) {
        window = (uintptr_t)lowest->low / page * page;
        window_end = ((uintptr_t)highest->high + page - 1) / page * page;
        lowest->low = (uint8_t *)window;
        highest->high = (uint8_t *)window_end;
    }
}

/* In the middle of what is left of the arena, where no stray access is likely to land. */
static void make_room_for_structs(uintptr_t start, uintptr_t end)
{
    const bool fits = page && end - start > 2 * (page + ROOM_FOR_STRUCTS);

    structs = next_struct = (start + (end - start) / 2) / STRUCT_ALIGNMENT * STRUCT_ALIGNMENT;
    structs_end = structs + (fits ? ROOM_FOR_STRUCTS : 0);
}

static bool lay_out(struct npucheck_place *places, size_t count, struct npucheck_layout layout)
{
    size_t spare = arena_end - arena;

    for (size_t i = 0; i < count; i++) {
        const size_t taken = places[i].size + places[i].slack + places[i].alignment + 2 * GUARD;
        if (places[i].size > spare || taken > spare) {
            return false;
        }
        spare -= taken;
    }
    /* Only `fenced` is whole pages. Elsewhere the window would reach into the agent's memory. */
    const struct npucheck_port *port = npucheck_the_port();
    page = layout.is_protected && port->protect && port->fenced ? port->page_size : 0;
    page = count && page <= spare ? page : 0;
    spare -= page;
    reach = GUARD + spare / (2 * count + 2);
    reach = layout.is_apart || reach < USUAL_REACH ? reach : USUAL_REACH;
    spare -= 2 * count * (reach - GUARD);

    const bool upwards = layout.fence != NPUCHECK_FENCE_END;
    const bool is_unfenced = layout.fence == NPUCHECK_FENCE_NONE;
    uintptr_t edge = is_unfenced ? arena + spare / 2 : upwards ? arena : arena_end;
    size_t gap = npucheck_the_port()->fenced && !is_unfenced ? 0 : reach;
    /* First those of the fenced buffer's kind, and then the others. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t turn = 0; turn < count; turn++) {
            struct npucheck_place *place = &places[(layout.fenced + turn) % count];
            if ((is_writable(place) != is_writable(&places[layout.fenced % count])) == pass) {
                edge = put(place, edge, gap, upwards);
                gap = reach;
            }
        }
        if (pass == 0) {
            edge = upwards ? edge + page : edge - page;
        }
    }
    make_room_for_structs(upwards ? edge : arena, upwards ? arena_end : edge);
    if (page) {
        frame_window(places, count);
    }
    return true;
}

static uintptr_t word_of(const uint8_t *pattern)
{
    uintptr_t word;

    memcpy(&word, pattern, sizeof word);
    return word;
}

static void fill_guard(volatile uint8_t *next, const uint8_t *end, const uint8_t *pattern)
{
    const uintptr_t word = word_of(pattern);

    for (; next != end && (uintptr_t)next % sizeof word; next++) {
        *next = pattern[(uintptr_t)next % sizeof word];
    }
    for (; (size_t)(end - next) >= 4 * sizeof word; next += 4 * sizeof word) {
        guard_word *words = (guard_word *)next;
        words[0] = word, words[1] = word, words[2] = word, words[3] = word;
    }
    for (; next != end; next++) {
        *next = pattern[(uintptr_t)next % sizeof word];
    }
}

/* The first byte from `next` on that has changed, or `end`. */
static const uint8_t *first_damage(const uint8_t *next, const uint8_t *end, const uint8_t *pattern)
{
    const uintptr_t word = word_of(pattern);

    while (next != end) {
        const guard_word *words = (const guard_word *)next;
        if ((uintptr_t)next % sizeof word == 0 && (size_t)(end - next) >= 4 * sizeof word &&
            !((words[0] ^ word) | (words[1] ^ word) | (words[2] ^ word) | (words[3] ^ word))) {
            next += 4 * sizeof word;
        } else if (*next == pattern[(uintptr_t)next % sizeof word]) {
            next++;
        } else {
            break;
        }
    }
    return next;
}

static void fill(const struct npucheck_place *place, const uint8_t *pattern)
{
    uint8_t *after = place->data + place->size + place->slack;
    size_t sent = place->sent ? place->size : 0;

    fill_guard(place->low, place->data, pattern);
    fill_guard(after, place->high, pattern);
    poison((uintptr_t)place->data, (uintptr_t)after, false);
    if (sent) {
        memcpy(place->data, place->sent, sent);
    }
    memset(place->data + sent, place->fill, place->size + place->slack - sent);
    npucheck_follow_recipe(place->recipe, place->data, place->size);
}

bool npucheck_places_fill(struct npucheck_place *places, size_t count,
                          struct npucheck_layout layout)
{
    if (!lay_out(places, count, layout)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        fill(&places[i], guard_pattern + i);
    }
    return true;
}

void npucheck_places_close(const struct npucheck_place *places, size_t count)
{
    for (const struct npucheck_place *place = places; place < places + count; place++) {
        const uintptr_t start = (uintptr_t)place->data;
        poison(start / 8 * 8, (start + place->size + place->slack + 7) / 8 * 8, true);
    }
    poison(structs, next_struct, true);
    next_struct = structs;
}

void *npucheck_read_only(void *original, size_t size)
{
    const size_t taken = (size + GUARD + STRUCT_ALIGNMENT) / STRUCT_ALIGNMENT * STRUCT_ALIGNMENT;
    const uintptr_t copy = next_struct;

    if (is_protected || taken > structs_end - copy) {
        return original;
    }
    next_struct += taken;
    poison(copy, copy + size, false);
    return memcpy((void *)copy, original, size);
}

bool npucheck_is_a_struct(uintptr_t address)
{
    return address >= structs && address < next_struct;
}

static size_t distance_from(const struct npucheck_place *place, uintptr_t address)
{
    const uintptr_t start = (uintptr_t)place->data, end = start + place->size;

    return address < start ? start - address : address < end ? 0 : address - end;
}

/* Of one buffer's guards, the changed byte that is nearest to it, or NULL. */
static const uint8_t *damage_beside(const struct npucheck_place *place, const uint8_t *pattern)
{
    const uint8_t *after = place->data + place->size, *before = NULL;

    for (size_t i = 0; i < place->slack; i++, after++) {
        if (*after != place->fill) {
            return after;
        }
    }
    after = first_damage(after, place->high, pattern);
    for (const uint8_t *next = place->low;
         (next = first_damage(next, place->data, pattern)) != place->data;) {
        before = next++;
    }
    if (after == place->high || (before && distance_from(place, (uintptr_t)before) <
                                               distance_from(place, (uintptr_t)after))) {
        return before;
    }
    return after;
}

uintptr_t npucheck_places_damage(const struct npucheck_place *places, size_t count)
{
    uintptr_t nearest = 0;
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < count; i++) {
        const uintptr_t found = (uintptr_t)damage_beside(&places[i], guard_pattern + i);
        if (found && distance_from(&places[i], found) < least) {
            least = distance_from(&places[i], found);
            nearest = found;
        }
    }
    return nearest;
}

int npucheck_place_beside(const struct npucheck_place *places, size_t count, uintptr_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (distance_from(&places[i], address) <= (reach > GUARD ? reach / 16 + GUARD / 2 : 8)) {
            return (int)i;
        }
    }
    return -1;
}
