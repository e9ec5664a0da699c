/* What a reproducer's case.c holds: the calls to make, and how to tell that the bug is gone. */
#ifndef NPUCHECK_CHECK_H
#define NPUCHECK_CHECK_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A call's message is its pieces, joined. They end with an empty one. */
struct piece {
    const void *data;
    size_t size;
};

#define BYTES(text) {text, sizeof text - 1}
#define ARRAY(name) {name, sizeof name}

struct call {
    const struct piece *pieces;
    /* A name for each buffer, and then NULL. */
    const char *const *buffers;
    /* A bit for each buffer that comes back. */
    uint32_t returned;
};

enum type { SIGNED, UNSIGNED, FLOAT, BFLOAT };
enum test { BETWEEN, NOT_AS_BEFORE, LONGER, AS_IN_CALL };
/* In place of a buffer's number: the statuses and other numbers that a call gave. */
enum { NUMBERS = -1 };

/* It looks at `size` bytes of an answer. The bug is gone if all the checks of one `way` hold. */
struct check {
    int way;
    const char *name;
    size_t call;
    int buffer;
    size_t offset, size;
    enum test test;
    /* For BETWEEN. A `low` of NAN asks for NaN. */
    enum type type;
    long double low, high;
    /* For NOT_AS_BEFORE, the CRC-32 of the wrong answer. For AS_IN_CALL, that call's number. */
    uint32_t other;
};

/* What counts as the bug, besides a crash, a hang and the checks. */
enum { STRAY_WRITE = 1, CHANGED_INPUT = 2, SPOILED_REGISTER = 4, UNDEFINED = 8, LEAK = 16 };

struct reproducer {
    const struct call *calls;
    size_t call_count;
    /* The calls before this one only lead up to the bug. */
    size_t first_judged;
    const struct check *checks;
    size_t check_count;
    /* The other calls were made to suit these answers, and are not made once one has changed. */
    const struct check *premises;
    size_t premise_count;
    unsigned watched;
    /* The longest that a call may take. */
    int seconds;
    const char *const *registers;
};

extern const struct reproducer reproducer;

#endif
