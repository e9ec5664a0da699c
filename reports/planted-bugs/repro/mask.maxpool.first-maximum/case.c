/* npucheck: a stand-alone failure of mask.maxpool.first-maximum. run.sh builds and runs it.
 *
 *   Required: Of equal maxima the mask selects the first in row-major order.
 *   Seen: position[0, 0, 1, 0] is 5, expected 4 (2 of 6 differ): both hold the window's maximum
 */
#include "check.h"

static const float self_1[] = {0.0f, -1.0f, -8.0f, 0.0f, 0.0f, 0.0f, 0.0f, 1.0f};

static const struct call calls[] = {
    /* aclnnMaxPool2dWithMask(self=float32[1, 1, 2, 4] {0.0, -1.0, -8.0, 0.0, 0.0, 0.0, 0.0,
     *   1.0}, kernelSize=[1, 2], stride=[1, 1], padding=[0, 0], dilation=[1, 1], ceilMode=False) */
    {(const struct piece[]){
      BYTES("\003\000\001\000\005\040\000\000\000\005\315\000\100\000"),
      ARRAY(self_1),
      BYTES("\030\000\000\000\002\315\000\100\000\200\000\000\000\002\315\000\100\000\240\101\000\000\000\315"
        "\000\100\000\121\000\000\000\005\315\000\010\000\002\060\060\000\000\000\000\000\000\000\004\002"
        "\004\004\002\002\004\000\000\004\002\002\010\002\002\004\010\010\020\020\010\002\010\002\002\004"
        "\010\000\000\000\010\002\002\004\006\010\014\014\006\002\010\002\002\004\006\000\000\000\010\002"
        "\002\004\200\001\010\200\002\200\002\200\001\002\010\002\002\004\200\001\004\000\000\000\377\377"
        "\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"self", "out", "indices", "workspace", "the parameters", NULL}, 0x6},
};

static const struct check checks[] = {
    {0, "indices, byte 20", .call = 0, .buffer = 2, .offset = 20, .size = 4,
     .test = NOT_AS_BEFORE, .other = 3163809701u},
    {1, "indices, byte 16", .call = 0, .buffer = 2, .offset = 16, .size = 4,
     .test = NOT_AS_BEFORE, .other = 70222016u},
    {2, "indices, byte 12", .call = 0, .buffer = 2, .offset = 12, .size = 4,
     .test = NOT_AS_BEFORE, .other = 379203374u},
    {3, "indices, byte 8", .call = 0, .buffer = 2, .offset = 8, .size = 4,
     .test = NOT_AS_BEFORE, .other = 871461106u},
    {4, "indices, byte 4", .call = 0, .buffer = 2, .offset = 4, .size = 4,
     .test = NOT_AS_BEFORE, .other = 2583214201u},
    {5, "indices, byte 0", .call = 0, .buffer = 2, .offset = 0, .size = 4,
     .test = NOT_AS_BEFORE, .other = 558161692u},
    {6, "result 5 of call 1", .call = 0, .buffer = -1, .offset = 16, .size = 4,
     .test = NOT_AS_BEFORE, .other = 558161692u},
    {7, "result 3 of call 1", .call = 0, .buffer = -1, .offset = 8, .size = 4,
     .test = NOT_AS_BEFORE, .other = 558161692u},
    {8, "result 2 of call 1", .call = 0, .buffer = -1, .offset = 4, .size = 4,
     .test = NOT_AS_BEFORE, .other = 558161692u},
    {9, "result 1 of call 1", .call = 0, .buffer = -1, .offset = 0, .size = 4,
     .test = NOT_AS_BEFORE, .other = 2947465613u},
};

const struct reproducer reproducer = {
    .calls = calls,
    .call_count = 1,
    .first_judged = 0,
    .checks = checks,
    .check_count = 10,
    .watched = 0,
    .seconds = 25,
    .registers = (const char *const[]){NULL},
};
