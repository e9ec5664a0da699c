/* Notes signed overflow and oversized shifts in every call. The sanitizer's own handlers speak only
 * once of each place, so the linker sends its calls here first. */
#include <inttypes.h>
#include <stdio.h>

#include "host.h"

#define WRAPPER __attribute__((weak)) void

/* What gcc and clang pass to a handler. A value of up to 64 bits is passed as it is. */
struct type {
    uint16_t kind;
    uint16_t info; /* whether it is signed, and then the logarithm of its bits */
    char name[];
};

struct place {
    const char *file;
    uint32_t line, column;
    const struct type *type;
    const struct type *right_type; /* of a shift only */
};

static unsigned bits_of(const struct type *type)
{
    return 1u << (type->info >> 1);
}

static bool is_signed(const struct type *type)
{
    return type->info & 1;
}

static int64_t value_of(const struct type *type, uintptr_t passed)
{
    const unsigned spare = bits_of(type) < 64 && is_signed(type) ? 64 - bits_of(type) : 0;

    if (bits_of(type) > 8 * sizeof passed) {
        return *(const int64_t *)passed;
    }
    return (int64_t)((uint64_t)passed << spare) >> spare;
}

static void note(const struct place *place, const char *problem, int64_t left, const char *operation,
                 int64_t right)
{
    static char text[200];

    snprintf(text, sizeof text, "%s in %s at %s:%" PRIu32 ": %" PRId64 " %s %" PRId64, problem,
             place->type->name, place->file, place->line, left, operation, right);
    npucheck_undefined_behaviour(text);
}

static void overflow(const struct place *place, uintptr_t left, const char *operation,
                     uintptr_t right)
{
    if (is_signed(place->type)) {
        note(place, "signed overflow", value_of(place->type, left), operation,
             value_of(place->type, right));
    }
}

WRAPPER __wrap___ubsan_handle_add_overflow(const struct place *place, uintptr_t left, uintptr_t right)
{
    overflow(place, left, "+", right);
}

WRAPPER __wrap___ubsan_handle_sub_overflow(const struct place *place, uintptr_t left, uintptr_t right)
{
    overflow(place, left, "-", right);
}

WRAPPER __wrap___ubsan_handle_mul_overflow(const struct place *place, uintptr_t left, uintptr_t right)
{
    overflow(place, left, "*", right);
}

WRAPPER __wrap___ubsan_handle_negate_overflow(const struct place *place, uintptr_t value)
{
    if (is_signed(place->type)) {
        note(place, "signed overflow", 0, "-", value_of(place->type, value));
    }
}

/* On x86 a crash follows. Other hosts carry on. */
WRAPPER __wrap___ubsan_handle_divrem_overflow(const struct place *place, uintptr_t left,
                                              uintptr_t right)
{
    enum { INTEGER = 0 };

    if (place->type->kind == INTEGER) {
        const int64_t divisor = value_of(place->type, right);
        note(place, divisor ? "signed overflow" : "division by zero", value_of(place->type, left),
             "/", divisor);
    }
}

void __real___ubsan_handle_shift_out_of_bounds(const struct place *place, uintptr_t left,
                                               uintptr_t right);

/* gcc and clang define a left shift of any value, so that is left to become a notice. */
WRAPPER __wrap___ubsan_handle_shift_out_of_bounds(const struct place *place, uintptr_t left,
                                                  uintptr_t right)
{
    const int64_t count = value_of(place->right_type, right);

    if (count < 0 || count >= bits_of(place->type)) {
        note(place, "a shift out of range", value_of(place->type, left), "shifted by", count);
    } else {
        __real___ubsan_handle_shift_out_of_bounds(place, left, right);
    }
}
