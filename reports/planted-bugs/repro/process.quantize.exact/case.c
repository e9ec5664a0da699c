/* npucheck: a stand-alone failure of process.quantize.exact. run.sh builds and runs it.
 *
 *   Required: A float32 division, then rounding with halves away from zero.
 *   Seen: out[0] is 2, expected 3 (1 of 1 differ)
 */
#include "check.h"

static const float in_1[] = {0.3125f};

static const struct call calls[] = {
    /* syn_preprocess_quantize_int8(in=float32[1] {0.3125}, config={scale=0.125, zero_point=0},
     *   capacity=1) */
    {(const struct piece[]){
      BYTES("\001\002\001\025\002\176\341\336\324\000\000\000\000\004\000\000\000\000\000\000\076\000\000\000"
        "\000\000\000\000\000\001\000\000\000\001\000\000\000\000\000\000\000\000\000\000\000\000\000\000"
        "\000\004\000\000\000\001\000\000\000\001\000\000\000\000\000\000\000\000\000\000\000\000\000\000"
        "\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\004\000\000\000\005\315\000"
        "\004\000"),
      ARRAY(in_1),
      BYTES("\001\000\000\000\002\315\000\010\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"in", "out", NULL}, 0x2},
};

static const struct check checks[] = {
    {0, "out, byte 0", .call = 0, .buffer = 1, .offset = 0, .size = 1,
     .test = NOT_AS_BEFORE, .other = 1007455905u},
    {1, "result 2 of call 1", .call = 0, .buffer = -1, .offset = 4, .size = 4,
     .test = NOT_AS_BEFORE, .other = 2583214201u},
    {2, "result 1 of call 1", .call = 0, .buffer = -1, .offset = 0, .size = 4,
     .test = NOT_AS_BEFORE, .other = 558161692u},
};

const struct reproducer reproducer = {
    .calls = calls,
    .call_count = 1,
    .first_judged = 0,
    .checks = checks,
    .check_count = 3,
    .watched = 0,
    .seconds = 25,
    .registers = (const char *const[]){NULL},
};
