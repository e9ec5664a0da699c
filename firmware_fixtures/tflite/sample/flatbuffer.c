/* Reads a flatbuffer that is known to be whole. */
#include "interpreter.h"

static int32_t read_int(const uint8_t *at)
{
    int32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static float read_float(const uint8_t *at)
{
    float value;
    memcpy(&value, at, sizeof value);
    return value;
}

static int read_short(const uint8_t *at)
{
    return at[0] | at[1] << 8;
}

static const uint8_t *follow(const uint8_t *offset)
{
    return offset ? offset + read_int(offset) : NULL;
}

static const uint8_t *find_field(table owner, int field)
{
    if (!owner) {
        return NULL;
    }
    const uint8_t *places = owner - read_int(owner);
    const int entry = 4 + 2 * field;
    const int place = entry < read_short(places) ? read_short(places + entry) : 0;
    return place ? owner + place : NULL;
}

table root_table(const void *file)
{
    return follow(file);
}

table table_in(table owner, int field)
{
    return follow(find_field(owner, field));
}

vector vector_in(table owner, int field)
{
    const uint8_t *start = follow(find_field(owner, field));
    return start ? (vector){start + 4, read_int(start)} : (vector){NULL, 0};
}

int32_t byte_in(table owner, int field)
{
    const uint8_t *at = find_field(owner, field);
    return at ? *at : 0;
}

int32_t int_in(table owner, int field, int32_t otherwise)
{
    const uint8_t *at = find_field(owner, field);
    return at ? read_int(at) : otherwise;
}

float float_in(table owner, int field)
{
    const uint8_t *at = find_field(owner, field);
    return at ? read_float(at) : 0;
}

table table_at(vector tables, int32_t index)
{
    return follow(tables.items + 4 * index);
}

int32_t int_at(vector numbers, int32_t index)
{
    return read_int(numbers.items + 4 * index);
}

float float_at(vector numbers, int32_t index)
{
    return read_float(numbers.items + 4 * index);
}
