/* npucheck: a stand-alone failure of pooling.maxpool2d.in-bounds. run.sh builds and runs it.
 *
 *   Required: Nothing outside the buffers is read or written.
 *   Seen: read at offset 32 of X, which has 4 bytes
 */
#include "check.h"

static const int8_t X_1[] = {0, 0, 0, 0};

static const struct call calls[] = {
    /* maxpool2d(X=int8[1, 1, 4] {0, 0, 0, 0}, y_params={height=1, width=1, channels=4},
     *   pooling_window={shape=[1, 1], start=[0, 0], stride=[1, 1]}) */
    {(const struct piece[]){
      BYTES("\002\002\001\027\002\263\151\351\142"),
      ARRAY(X_1),
      BYTES("\125\000\000\000\177\000\000\000\001\000\000\000\001\000\000\000\000\000\000\000\000\000\000\000"
        "\000\000\000\000\001\000\000\000\001\000\000\000\001\000\000\000\001\000\000\000\004\000\000\000"
        "\001\000\000\000\001\000\000\000\004\000\000\000\001\000\000\000\001\000\000\000\000\000\000\000"
        "\000\000\000\000\001\000\000\000\001\000\000\000\004\000\000\000\005\177\034\100\040\000\000\000"
        "\000\004\000\000\000\002\125\000\100\000\000\377\377\000\250\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"X", "Y", NULL}, 0x2},
};

const struct reproducer reproducer = {
    .calls = calls,
    .call_count = 1,
    .first_judged = 0,
    .watched = STRAY_WRITE | CHANGED_INPUT,
    .seconds = 25,
    .registers = (const char *const[]){NULL},
};
