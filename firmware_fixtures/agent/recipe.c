/* Makes a buffer's data from a short recipe. The host's wire/_recipes.py does the same in numpy. */
#include "agent.h"

enum layer { SPREAD, CHOICE, LISTED, ADDED, ON_BITS, STRIPED, BOX };
enum { MOST_CHOICES = 8, MOST_AXES = 4, FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };

/* The `count` elements that a layer makes, in a buffer with `room` for so many. */
struct elements {
    uint8_t *data;
    uint32_t count, room;
    uint8_t width;
    bool are_floats;
    struct {
        uint32_t start, stop, period;
    } stripe;
    struct {
        uint32_t offset, rank, lengths[MOST_AXES], strides[MOST_AXES]; /* the last axis first */
    } box;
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
    return (bits ^ bits >> 16) * (seed > 0xFFFF ? seed | 1 : 1);
}

/* NULL for an element that the layer is to leave alone. */
static uint8_t *address_of(const struct elements *to, uint32_t index)
{
    uint32_t place = to->box.offset;

    if (to->stripe.period != 0) {
        const uint32_t phase = index % to->stripe.period;
        if (phase < to->stripe.start || phase >= to->stripe.stop) {
            return NULL;
        }
    }
    for (uint32_t axis = 0; axis < to->box.rank; axis++) {
        place += index % to->box.lengths[axis] * to->box.strides[axis];
        index /= to->box.lengths[axis];
    }
    place += index;
    return place < to->room ? to->data + (size_t)place * to->width : NULL;
}

static void store(const struct elements *to, uint32_t index, uint64_t bits)
{
    uint8_t *element = address_of(to, index);

    for (uint8_t i = 0; element && i < to->width; i++, bits >>= 8) {
        element[i] = (uint8_t)bits;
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

static void add(const struct elements *to, struct npucheck_numbers *recipe)
{
    const uint32_t seed = read_small(recipe);
    const uint32_t share = read_small(recipe);
    const uint64_t low = (uint64_t)npucheck_read_number(recipe);
    const uint64_t reach = (uint64_t)npucheck_read_number(recipe);
    const uint64_t amount = (uint64_t)npucheck_read_number(recipe);

    for (uint32_t i = 0; i < to->count; i++) {
        const uint8_t *element = address_of(to, i);
        uint64_t bits = 0;
        for (uint8_t left = to->width; element && left != 0; left--) {
            bits = bits << 8 | element[left - 1];
        }
        if (bits - low <= reach && (noise(seed, i) & 0xFF) < share) {
            store(to, i, bits + amount);
        }
    }
}

/* Its rows may overlap by half. One that is larger still leaves no elements to make. */
static void enter_box(struct elements *to, struct npucheck_numbers *recipe)
{
    to->box.offset = read_small(recipe);
    to->box.rank = read_small(recipe);
    to->count = to->box.rank <= MOST_AXES;
    for (uint32_t axis = 0; to->count != 0 && axis < to->box.rank; axis++) {
        const uint32_t length = to->box.lengths[axis] = read_small(recipe);
        to->box.strides[axis] = read_small(recipe);
        to->count = length <= 2 * to->room / to->count ? to->count * length : 0;
    }
}

static void lay(struct elements to, uint32_t layer, struct npucheck_numbers *recipe)
{
    if (layer == STRIPED) {
        to.stripe.start = read_small(recipe);
        to.stripe.stop = read_small(recipe);
        to.stripe.period = read_small(recipe);
        layer = read_small(recipe);
    }
    if (layer == ON_BITS) {
        to.are_floats = false;
        layer = read_small(recipe);
    }
    (layer == SPREAD ? spread : layer == CHOICE ? choose : layer == ADDED ? add : list)(&to, recipe);
}

/* A recipe that makes no sense stays inside the buffer, and the check of its digest then fails. */
void npucheck_follow_recipe(struct npucheck_numbers recipe, uint8_t *data, size_t size)
{
    const int64_t width = npucheck_read_number(&recipe);
    struct elements to = {.data = data, .are_floats = width < 0};

    to.width = (uint8_t)(width < 0 ? -width : width);
    to.count = to.room = to.width ? (uint32_t)(size / to.width) : 0;
    while (to.count != 0 && recipe.next < recipe.end) {
        const uint32_t layer = read_small(&recipe);
        if (layer == BOX) {
            enter_box(&to, &recipe);
        } else {
            lay(to, layer, &recipe);
        }
    }
}
