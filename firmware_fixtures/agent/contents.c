/* What a buffer holds, on the wire: its data, or a recipe or digest that stands for it. */
#include <string.h>

#include "agent.h"
#include "frame.h"

enum { BUFFER_HEAD = 9 };

uint32_t npucheck_read_word(struct npucheck_numbers *from)
{
    if (from->end - from->next < 4) {
        return 0;
    }
    from->next += 4;
    return npucheck_load32(from->next - 4);
}

uint32_t npucheck_place_digest(const struct npucheck_place *place)
{
    return npucheck_crc32(0, place->data, place->size);
}

/* What follows a buffer's head. `kept` is the last call's data for it, if that is as long. */
static bool parse_contents(struct npucheck_place *place, struct npucheck_numbers *from,
                           const uint8_t *kept)
{
    size_t length = place->flags & NPUCHECK_SENT ? place->size : 0;

    place->expected = place->flags & NPUCHECK_EXPECTED ? npucheck_read_word(from) : 0;
    place->has_digest = place->flags & (NPUCHECK_RECIPE | NPUCHECK_KEPT);
    place->digest = place->has_digest ? npucheck_read_word(from) : 0;
    length = place->flags & NPUCHECK_RECIPE ? (size_t)npucheck_read_number(from) : length;
    if (length > (size_t)(from->end - from->next)) {
        return false;
    }
    if (place->flags & NPUCHECK_RECIPE) {
        place->recipe = (struct npucheck_numbers){from->next, from->next + length};
    } else if (place->flags & (NPUCHECK_SENT | NPUCHECK_KEPT)) {
        place->sent = place->flags & NPUCHECK_KEPT ? kept : from->next;
    }
    from->next += length;
    return place->sent || place->has_digest || !(place->flags & NPUCHECK_CONSTANT);
}

bool npucheck_places_read(struct npucheck_place *places, size_t count, struct npucheck_numbers from)
{
    for (struct npucheck_place *place = places; place < places + count; place++) {
        const uint8_t *head = from.next;
        if (from.end - head < BUFFER_HEAD) {
            return false;
        }
        const uint8_t *kept = place->size == npucheck_load32(head) ? place->kept : NULL;
        *place = (struct npucheck_place){
            .size = npucheck_load32(head),
            .flags = head[4],
            .fill = head[5],
            .slack = head[6],
            .alignment = head[7],
            .offset = head[8],
        };
        from.next += BUFFER_HEAD;
        if (place->alignment == 0 || !parse_contents(place, &from, kept)) {
            return false;
        }
    }
    return from.next == from.end;
}

bool npucheck_places_are_right(struct npucheck_place *places, size_t count)
{
    bool are_right = true;

    for (struct npucheck_place *place = places; place < places + count; place++) {
        are_right &= !place->has_digest || place->digest == npucheck_place_digest(place);
        place->has_digest &= (place->flags & NPUCHECK_CONSTANT) != 0;
    }
    return are_right;
}

void npucheck_places_keep(struct npucheck_place *places, size_t count, uint8_t *low, uint8_t *top)
{
    for (struct npucheck_place *place = places; place < places + count; place++) {
        if (place->flags & NPUCHECK_CONSTANT && place->size <= (size_t)(top - low)) {
            top -= place->size;
            place->kept = memcpy(top, place->data, place->size);
        }
    }
}

/* An output with the expected digest gives another in its place, which only its data can give.
 * The host may expect the whole buffer, or the part that is used. */
uint8_t *npucheck_place_write(const struct npucheck_place *place, size_t used, uint8_t *next)
{
    used = used < place->size ? used : place->size;
    const bool is_expected = place->flags & NPUCHECK_EXPECTED;
    const bool is_whole = is_expected && place->expected == npucheck_place_digest(place);

    if (is_whole || (is_expected && place->expected == npucheck_crc32(0, place->data, used))) {
        uint32_t backwards = 0;
        for (size_t i = is_whole ? place->size : used; i-- != 0;) {
            backwards = npucheck_crc32(backwards, place->data + i, 1);
        }
        return npucheck_store32(npucheck_store32(next, UINT32_MAX), backwards);
    }
    next = npucheck_store32(next, (uint32_t)used);
    memcpy(next, place->data, used);
    return next + used;
}
