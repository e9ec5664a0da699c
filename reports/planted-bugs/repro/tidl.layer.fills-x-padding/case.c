/* npucheck: a stand-alone failure of tidl.layer.fills-x-padding. run.sh builds and runs it.
 *
 *   Required: With doesLayerFillOutXPadding, the padding after each active output row is zero.
 *   Seen: box_sum leaves 85 in output[0, 0, 0, 1], the padding after row 0 (1 of 1 cells are not zero)
 */
#include "check.h"

static const struct call calls[] = {
    /* sTIDL_CustomParams_t(layer=box_sum) */
    {(const struct piece[]){
      BYTES("\004\000\001\001\002\001\000\000\000\100\000\000\000\002\315\000\004\000\100\000\000\000\002\315"
        "\000\010\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"name", "computes", NULL}, 0x3},
    /* TIDL_customLayerProcess(layer=box_sum, input=int8[1, 1, 1, 1] {0}, layouts=[{}]) */
    {(const struct piece[]){
      BYTES("\004\001\001\031\002\001\000\000\000\125\000\000\000\100\032\000\000\002\000\000\000\001\000\000"
        "\000\001\000\000\000\001\000\000\000\001\000\000\000\001\000\000\000\010\000\000\000\010\000\000"
        "\000\002\000\000\000\001\000\000\000\001\000\000\000\002\000\000\000\001\000\000\000\001\000\000"
        "\000\001\000\000\000\001\000\000\000\001\000\000\000\010\000\000\000\010\000\000\000\002\000\000"
        "\000\001\000\000\000\001\000\000\000\010\000\000\000\005\315\000\004\000\000\000\000\000\000\000"
        "\000\000\010\000\000\000\002\315\000\010\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"the input", "the output", NULL}, 0x2},
};

static const struct check checks[] = {
    {0, "the output, byte 4", .call = 1, .buffer = 1, .offset = 4, .size = 4,
     .test = NOT_AS_BEFORE, .other = 1798160573u},
    {1, "result 1 of call 1", .call = 1, .buffer = -1, .offset = 0, .size = 4,
     .test = NOT_AS_BEFORE, .other = 558161692u},
};

static const struct check premises[] = {
    {0, "sTIDL_CustomParams_t", .call = 0, .buffer = -1, .offset = 0, .size = 92,
     .test = NOT_AS_BEFORE, .other = 4267152129u},
};

const struct reproducer reproducer = {
    .calls = calls,
    .call_count = 2,
    .first_judged = 1,
    .checks = checks,
    .check_count = 2,
    .premises = premises,
    .premise_count = 1,
    .watched = 0,
    .seconds = 25,
    .registers = (const char *const[]){NULL},
};
