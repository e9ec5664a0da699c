/* npucheck: a stand-alone failure of process.resize.signed. run.sh builds and runs it.
 *
 *   Required: An int8 image is refused, or read as signed.
 *   Seen: out[0, 0, 1, 0] is -128, expected -0.5 +- 2 (1 of 3 differ)
 */
#include "check.h"

static const int8_t in_1[] = {-1, 0};

static const struct call calls[] = {
    /* syn_preprocess_image_resize(in=int8[1, 1, 2, 1] {-1, 0}, config={w=3, h=1}, capacity=3) */
    {(const struct piece[]){
      BYTES("\001\002\001\025\002\045\327\320\155\000\000\000\000\000\000\000\000\003\000\000\000\001\000\000"
        "\000\000\000\000\000\001\000\000\000\004\000\000\000\000\000\000\000\000\000\000\000\000\000\000"
        "\000\002\000\000\000\004\000\000\000\001\000\000\000\001\000\000\000\002\000\000\000\001\000\000"
        "\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\000\002\000\000\000\005\315\000"
        "\004\000"),
      ARRAY(in_1),
      BYTES("\003\000\000\000\002\315\000\010\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"in", "out", NULL}, 0x2},
};

static const struct check checks[] = {
    {0, "out, byte 0", .call = 0, .buffer = 1, .offset = 0, .size = 3,
     .test = NOT_AS_BEFORE, .other = 2052748724u},
    {1, "result 2 of call 1", .call = 0, .buffer = -1, .offset = 4, .size = 4,
     .test = NOT_AS_BEFORE, .other = 871461106u},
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
