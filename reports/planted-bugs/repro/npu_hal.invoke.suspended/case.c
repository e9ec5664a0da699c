/* npucheck: a stand-alone failure of npu_hal.invoke.suspended. run.sh builds and runs it.
 *
 *   Required: While SUSPENDED it gives an error.
 *   Seen: step 4, invoke: status is OK, expected any error
 */
#include "check.h"

static const struct call calls[] = {
    /* after init and deinit:
     * 1. init()
     * 2. load_model()
     * 3. suspend()
     * 4. invoke() */
    {(const struct piece[]){
      BYTES("\000\013\001\000\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){NULL}, 0x0},
    {(const struct piece[]){
      BYTES("\000\000\000\000\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){NULL}, 0x0},
    {(const struct piece[]){
      BYTES("\000\004\000\002\001\000\000\000\002\020\000\000\000\020\000\000\000\001\315\000\004\000\141\156"
        "\171\040\142\171\164\145\163\056\056\056\056\056\056\056\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"data", NULL}, 0x0},
    {(const struct piece[]){
      BYTES("\000\011\000\000\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){NULL}, 0x0},
    {(const struct piece[]){
      BYTES("\000\006\000\000\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){NULL}, 0x0},
};

static const struct check checks[] = {
    {0, "result 1 of call 5", .call = 4, .buffer = -1, .offset = 0, .size = 4,
     .test = BETWEEN, .type = SIGNED, .low = -2147483648.0L, .high = -1},
};

const struct reproducer reproducer = {
    .calls = calls,
    .call_count = 5,
    .first_judged = 0,
    .checks = checks,
    .check_count = 1,
    .watched = 0,
    .seconds = 25,
    .registers = (const char *const[]){NULL},
};
