/* Makes a buffer's data from a short recipe. The host's wire/_recipes.py does the same in numpy. */
#include "agent.h"

enum layer { SPREAD, CHOICE, LISTED };
enum { MOST_CHOICES = 8, FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };

struct elements {
    uint8_t *data;
    uint32_t count;
    uint8_t width;
    bool are_floats;
};

int64_t npucheck_read_number(struct npucheck_numbers *from)
{
    uint64_t folded = 0;

    for (int shift = 0; shift < 64 && from->next < from->end; shift += 7) {
        const uint8_t byte = *from->next++;
        folded |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return (int64_t)(folded & 1 ? ~(folded >> 1) : folded >> 1);
}

static uint32_t read_small(struct npucheck_numbers *from)
{
    return (uint32_t)npucheck_read_number(from);
}

static uint32_t noise(uint32_t seed, uint32_t index)
{
    uint32_t bits = (seed & 0xFFFF) + index;

    bits = (bits ^ bits >> 16) * 0x7FEB352Du;
    bits = (bits ^ bits >> 15) * 0x846CA68Bu;
    return (bits ^ bits >> 16) * (seed | 1);
}

static void store(const struct elements *to, uint32_t index, uint64_t bits)
{
    uint8_t *next = to->data + (size_t)index * to->width;

    for (const uint8_t *end = next + to->width; next != end; bits >>= 8) {
        *next++ = (uint8_t)bits;
    }
}

/* whole * 2^exponent, by integer steps, which no floating-point flag or mode can change. */
static uint32_t float_bits(int32_t whole, uint32_t exponent)
{
    uint32_t magnitude = whole < 0 ? 0u - (uint32_t)whole : (uint32_t)whole;

    if (whole == 0) {
        return 0;
    }
    for (; magnitude >> FLOAT_FRACTION_BITS == 0; exponent--) {
        magnitude <<= 1;
    }
    /* The magnitude's leading bit adds the last 1 to the exponent. */
    exponent += FLOAT_FRACTION_BITS + FLOAT_BIAS - 1;
    return ((uint32_t)(whole < 0) << 31) + (exponent << FLOAT_FRACTION_BITS) + magnitude;
}

static void spread(const struct elements *to, struct npucheck_numbers *recipe)
{
    const uint32_t seed = read_small(recipe);
    const uint64_t low = (uint64_t)npucheck_read_number(recipe);
    const uint64_t span = (uint64_t)npucheck_read_number(recipe);
    const int64_t order = npucheck_read_number(recipe);
    const uint32_t exponent = to->are_floats ? read_small(recipe) : 0;
    const uint32_t octaves = to->are_floats ? read_small(recipe) : 0;
    const uint32_t step = UINT32_MAX / to->count;

    for (uint32_t i = 0; i < to->count; i++) {
        uint32_t bits = noise(seed, i);
        if (order != 0) {
            bits = i * step + (uint32_t)((uint64_t)bits * step >> 32);
            bits = order < 0 ? ~bits : bits;
        }
        uint64_t value = low + (bits * span >> 32);
        if (to->are_floats) {
            value = float_bits((int32_t)value, exponent - ((bits & 0xFF) * (octaves + 1) >> 8));
        }
        store(to, i, value);
    }
}

static void choose(const struct elements *to, struct npucheck_numbers *recipe)
{
    const uint32_t seed = read_small(recipe);
    const uint32_t share = read_small(recipe);
    const uint32_t count = read_small(recipe);
    uint64_t values[MOST_CHOICES] = {0};

    if (count > MOST_CHOICES) {
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        values[i] = (uint64_t)npucheck_read_number(recipe);
    }
    for (uint32_t i = 0; i < to->count; i++) {
        const uint32_t bits = noise(seed, i);
        if ((bits & 0xFF) < share) {
            store(to, i, values[(bits >> 8) * count >> 24]);
        }
    }
}

static void list(const struct elements *to, struct npucheck_numbers *recipe)
{
    uint32_t index = read_small(recipe);

    for (uint32_t left = read_small(recipe); left != 0 && index < to->count; left--) {
        store(to, index++, (uint64_t)npucheck_read_number(recipe));
    }
}

/* A recipe that makes no sense stays inside the buffer, and the check of its digest then fails. */
void npucheck_follow_recipe(struct npucheck_numbers recipe, uint8_t *data, size_t size)
{
    const int64_t width = npucheck_read_number(&recipe);
    struct elements to = {data, 0, (uint8_t)(width < 0 ? -width : width), width < 0};

    to.count = to.width ? (uint32_t)(size / to.width) : 0;
    while (to.count != 0 && recipe.next < recipe.end) {
        const uint32_t layer = read_small(&recipe);
        (layer == SPREAD ? spread : layer == CHOICE ? choose : list)(&to, &recipe);
    }
}
