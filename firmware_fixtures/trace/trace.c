/* Turns the agent into a tracer. The code under test is built to call the functions below at each
 * branch and comparison, and a call is answered with what they saw in place of its reply.
 *
 * The linker puts the __wrap_ functions between the agent's own files, so the ordinary agent has
 * none of this. docs/protocol.md has the layouts. */
#include <string.h>

#include "agent.h"
#include "frame.h"

enum {
    MOST_BRANCHES = NPUCHECK_CHUNK > 1024 ? 8192 : 256,
    MOST_SITES = NPUCHECK_CHUNK > 1024 ? 2048 : 64,
    MOST_TABLES = 16,
    MOST_ROWS = 64,
    /* Past so many, a site is in an inner loop, and only its relations are noted. */
    HITS_LOOKED_AT = 100,
    /* So many comparisons after a table's own may belong to the same row. */
    ROW_LENGTH = 8,
    TRAILER = 6,
    HEAD = 12,
    MARK = 8,
    OPERANDS = 28,
};

enum relation { LESS, EQUAL, GREATER };
enum kind { BYTES = 15, CONSTANT = 16, REAL = 32, ROW = 64 };
enum pattern { FIRST_MOVES = 1, SECOND_MOVES = 2, IRREGULAR = 4 };

/* One comparison in the code. In a switch or a table, each `row` has a site of its own. */
struct site {
    uint32_t address;
    uint32_t next[3]; /* by relation, the branch that followed; 1 for none */
    uint32_t digests[2]; /* of all its first operands, and of all its second */
    uint16_t slot;
    uint8_t row, kind, hits, pattern;
    bool is_table;
    uint64_t gap;
    int64_t closest[2], last[2], step;
    uint64_t origin; /* the sum of its first pair */
};

static uint32_t branch_slots[2 * MOST_BRANCHES];
static uint16_t branches[MOST_BRANCHES], site_slots[2 * MOST_SITES];
static struct site sites[MOST_SITES + 1]; /* the last takes what there is no room for */
static size_t branch_count, site_count, capacity;
static uint32_t tables[MOST_TABLES];
static size_t table_count;
static uint32_t steps, most_steps, nowhere, *pending = &nowhere;
static uint32_t current_table;
static uint8_t current_row, row_left;

#define CALLER ((uint32_t)(uintptr_t)__builtin_return_address(0))
#define INLINE static inline __attribute__((always_inline))

static __attribute__((noinline)) void add_branch(uint32_t address)
{
    size_t slot = address / 2 % (2 * MOST_BRANCHES);

    while (branch_slots[slot] && branch_slots[slot] != address) {
        slot = (slot + 1) % (2 * MOST_BRANCHES);
    }
    const size_t count = branch_count; /* read once, since the code under test may have threads */
    if (!branch_slots[slot] && count < MOST_BRANCHES) {
        branch_slots[slot] = address;
        branches[count] = (uint16_t)slot;
        branch_count = count + 1;
    }
}

/* A limit in steps, unlike one in seconds, stops the same calls in every run. */
static __attribute__((noinline)) void give_up(void)
{
    most_steps = 0;
    npucheck_crashed(&(struct npucheck_crash){.kind = "hang"});
}

void __sanitizer_cov_trace_pc(void)
{
    const uint32_t address = CALLER;

    *pending = address;
    pending = &nowhere;
    if (++steps == most_steps && most_steps) {
        give_up();
    } else if (branch_slots[address / 2 % (2 * MOST_BRANCHES)] != address) {
        add_branch(address);
    }
}

static struct site *site_at(uint32_t address, uint8_t row)
{
    size_t slot = (address / 2 + 97u * row) % (2 * MOST_SITES);

    for (; site_slots[slot]; slot = (slot + 1) % (2 * MOST_SITES)) {
        struct site *site = &sites[site_slots[slot] - 1];
        if (site->address == address && site->row == row) {
            return site;
        }
    }
    const size_t count = site_count;
    struct site *site = &sites[count];
    if (count < MOST_SITES) {
        site_count = count + 1;
        site_slots[slot] = (uint16_t)(count + 1);
    }
    site->address = address;
    site->next[LESS] = site->next[EQUAL] = site->next[GREATER] = 0;
    site->digests[0] = site->digests[1] = 0;
    site->slot = (uint16_t)slot;
    site->row = row;
    site->hits = site->pattern = 0;
    site->is_table = false;
    for (size_t i = 0; i < table_count && !row; i++) {
        site->is_table |= tables[i] == address;
    }
    return site;
}

/* A search of a table holds one operand still, while the other moves as no counter does. */
static void note_pattern(struct site *site, int64_t first, int64_t second)
{
    const int64_t step =
        (int64_t)((uint64_t)first - (uint64_t)site->last[0] + (uint64_t)second - (uint64_t)site->last[1]);

    site->pattern |= (first != site->last[0] ? FIRST_MOVES : 0) | (second != site->last[1] ? SECOND_MOVES : 0);
    if ((uint64_t)first + (uint64_t)second == site->origin) {
        return; /* an inner loop starts again */
    }
    if (site->step ? step != site->step : step > 4 && site->last[0] && site->last[1]) {
        site->pattern |= IRREGULAR;
    }
    site->step = step;
}

/* The bits of a double, as an integer that has the same order. */
static int64_t in_order(int64_t bits)
{
    return bits < 0 ? INT64_MIN - bits : bits;
}

static void note(struct site *site, enum relation relation, uint8_t kind, int64_t first, int64_t second)
{
    const uint64_t one = (uint64_t)(kind & REAL ? in_order(first) : first);
    const uint64_t other = (uint64_t)(kind & REAL ? in_order(second) : second);
    const uint64_t gap = relation == LESS ? other - one : one - other;

    if (site->hits < HITS_LOOKED_AT) {
        if (!site->hits || gap < site->gap) {
            site->gap = gap;
            site->closest[0] = first;
            site->closest[1] = second;
        }
        if (!site->hits) {
            site->origin = (uint64_t)first + (uint64_t)second;
            site->step = 0;
        }
        if (site->hits && !(kind & (CONSTANT | REAL))) {
            note_pattern(site, first, second);
        }
        site->last[0] = first;
        site->last[1] = second;
        site->digests[0] = site->digests[0] * 33 + (uint32_t)one + (uint32_t)(one >> 32);
        site->digests[1] = site->digests[1] * 33 + (uint32_t)other + (uint32_t)(other >> 32);
        site->kind = kind;
        site->hits++;
    }
    pending = &site->next[relation];
    *pending = 1;
}

static __attribute__((noinline)) void compare_slowly(uint32_t address, enum relation relation,
                                                     uint8_t kind, int64_t first, int64_t second)
{
    struct site *site = site_at(address, 0);

    /* A later column of the same row may look like a table too. */
    if (site->is_table && site->hits < MOST_ROWS && (!row_left || current_table == address)) {
        current_table = address;
        current_row = ++site->hits;
        row_left = ROW_LENGTH;
        kind |= ROW;
    }
    if (row_left) {
        site = site_at(address, current_row);
        row_left = relation == EQUAL ? row_left - 1 : 0;
    }
    note(site, relation, kind, first, second);
}

INLINE void compare(uint32_t address, enum relation relation, uint8_t kind, int64_t first, int64_t second)
{
    const size_t number = site_slots[address / 2 % (2 * MOST_SITES)];
    struct site *site = &sites[number ? number - 1 : MOST_SITES];

    if (site->address == address && site->hits >= HITS_LOOKED_AT && !site->row) {
        pending = &site->next[relation];
    } else {
        compare_slowly(address, relation, kind, first, second);
    }
}

#define RELATION(first, second) ((first) < (second) ? LESS : (first) == (second) ? EQUAL : GREATER)

/* The host moves its stack and its mappings from run to run, but not their distances. */
static bool is_address(int64_t value, const void *near)
{
    return sizeof near == 8 && (uint64_t)value - (uintptr_t)near + (1ull << 32) < 1ull << 33;
}

static const void *message_memory;

INLINE void compare_integers(uint32_t address, uint8_t kind, int64_t first, int64_t second)
{
    const enum relation relation = RELATION(first, second);

    if ((kind & BYTES) == 8 && (is_address(first, message_memory) || is_address(first, &relation))) {
        const bool are_both = is_address(second, (const void *)(uintptr_t)first);
        first = are_both ? first - second : 1 << 30;
        second = are_both ? 0 : second;
    }
    compare(address, relation, kind, first, second);
}

/* Nothing says whether the operands have a sign. A constant is given first, and noted second. */
#define TRACE_INTEGERS(bytes, bits)                                                         \
    void __sanitizer_cov_trace_cmp##bytes(uint##bits##_t first, uint##bits##_t second)      \
    {                                                                                       \
        compare_integers(CALLER, bytes, (int##bits##_t)first, (int##bits##_t)second);       \
    }                                                                                       \
    void __sanitizer_cov_trace_const_cmp##bytes(uint##bits##_t fixed, uint##bits##_t value) \
    {                                                                                       \
        compare_integers(CALLER, bytes | CONSTANT, (int##bits##_t)value, (int##bits##_t)fixed); \
    }
TRACE_INTEGERS(1, 8)
TRACE_INTEGERS(2, 16)
TRACE_INTEGERS(4, 32)
TRACE_INTEGERS(8, 64)

static int64_t bits_of(double value)
{
    int64_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

void __sanitizer_cov_trace_cmpf(float first, float second)
{
    compare(CALLER, RELATION(first, second), REAL | 4, bits_of((double)first), bits_of((double)second));
}

void __sanitizer_cov_trace_cmpd(double first, double second)
{
    compare(CALLER, RELATION(first, second), REAL | 8, bits_of(first), bits_of(second));
}

/* `cases` starts with their count, and the value's width in bits. */
void __sanitizer_cov_trace_switch(uint64_t value, void *given)
{
    const uint64_t *cases = given;
    const uint32_t address = CALLER;
    const unsigned spare = cases[1] && cases[1] < 64 ? 64 - (unsigned)cases[1] : 0;
    const int64_t first = (int64_t)(value << spare) >> spare;

    for (size_t i = 0; i < cases[0] && i < MOST_ROWS; i++) {
        const int64_t second = (int64_t)(cases[2 + i] << spare) >> spare;
        note(site_at(address, (uint8_t)(i + 1)), RELATION(first, second),
             (uint8_t)((64 - spare + 7) / 8 | CONSTANT | ROW), first, second);
    }
    pending = &nowhere;
}

static void forget(void)
{
    while (branch_count) {
        branch_slots[branches[--branch_count]] = 0;
    }
    while (site_count) {
        site_slots[sites[--site_count].slot] = 0;
    }
    steps = row_left = 0;
    pending = &nowhere;
}

static uint8_t *put_mark(uint8_t *next, const struct site *site, enum relation relation, uint32_t branch)
{
    next = npucheck_store32(next, (uint32_t)site->row << 24 | (uint32_t)relation << 22 | (branch & 0x3FFFFF));
    return npucheck_store32(next, site->address);
}

static size_t write_trace(uint8_t *message, bool with_operands)
{
    const uint8_t *const end = message + capacity;
    uint8_t *next = message + HEAD;

    for (size_t i = 0; i < branch_count && end - next >= MARK; i++) {
        next = npucheck_store32(npucheck_store32(next, 0), branch_slots[branches[i]]);
    }
    for (const struct site *site = sites; site < sites + site_count && end - next >= 3 * MARK; site++) {
        for (enum relation relation = LESS; relation <= GREATER; relation++) {
            if (site->next[relation]) {
                next = put_mark(next, site, relation, site->next[relation] | 1);
            }
        }
    }
    const uint8_t *const searches = next;
    for (const struct site *site = sites; site < sites + site_count && end - next >= MARK; site++) {
        const bool second_moves = site->pattern == (IRREGULAR | SECOND_MOVES);
        if (site->hits <= MOST_ROWS && !site->row && (second_moves || site->pattern == (IRREGULAR | FIRST_MOVES))) {
            const uint32_t entries = site->digests[second_moves] * 0x9E3779B1u >> 18;
            const uint32_t key = (uint32_t)site->last[!second_moves] & 0x3FF;
            next = npucheck_store32(npucheck_store32(next, entries << 10 | key), site->address);
        }
    }
    npucheck_store32(message, steps);
    npucheck_store32(message + 4, (uint32_t)(searches - message - HEAD) / MARK);
    npucheck_store32(message + 8, (uint32_t)(next - searches) / MARK);
    for (const struct site *site = sites; with_operands && site < sites + site_count; site++) {
        if (end - next >= OPERANDS && (site->next[LESS] | site->next[EQUAL] | site->next[GREATER])) {
            next = npucheck_store32(next, (uint32_t)site->row << 24 | (uint32_t)site->kind << 8 | site->hits);
            next = npucheck_store32(npucheck_store32(next, site->address), site->digests[0] * 0x9E3779B1u + site->digests[1]);
            memcpy(next, site->closest, sizeof site->closest);
            next += sizeof site->closest;
        }
    }
    return (size_t)(next - message);
}

void __real_npucheck_call_init(uint8_t *arena, size_t size, size_t message_capacity);
size_t __real_npucheck_call_run(uint8_t *message, size_t size);
size_t __real_npucheck_describe_crash(char *text, const struct npucheck_crash *crash);

void __wrap_npucheck_call_init(uint8_t *arena, size_t size, size_t message_capacity)
{
    capacity = message_capacity;
    __real_npucheck_call_init(arena, size, message_capacity);
}

size_t __wrap_npucheck_call_run(uint8_t *message, size_t size)
{
    if (size < TRAILER || size < TRAILER + 4u * message[size - 1]) {
        return 0;
    }
    const uint8_t *trailer = message + size - TRAILER;
    const bool with_operands = trailer[4];

    forget();
    message_memory = message;
    table_count = trailer[5] < MOST_TABLES ? trailer[5] : MOST_TABLES;
    size -= TRAILER + 4 * table_count;
    memcpy(tables, message + size, 4 * table_count);
    most_steps = npucheck_load32(trailer);
    __real_npucheck_call_run(message, size);
    most_steps = 0;
    return write_trace(message, with_operands);
}

/* Adds the branches that were taken before the crash, as eight hexadecimal digits each. */
size_t __wrap_npucheck_describe_crash(char *text, const struct npucheck_crash *crash)
{
    static const char key[] = "\nbranches=";
    size_t size = __real_npucheck_describe_crash(text, crash);

    memcpy(text + size, key, sizeof key - 1);
    size += sizeof key - 1;
    for (size_t i = 0; i < branch_count && size + 8 <= capacity; i++) {
        for (int shift = 28; shift >= 0; shift -= 4) {
            text[size++] = "0123456789abcdef"[branch_slots[branches[i]] >> shift & 15];
        }
    }
    return size;
}
