/* npucheck: a stand-alone failure of pooling.maxpool2d_ext.in-bounds. run.sh builds and runs it.
 *
 *   Required: Nothing outside the buffers is read or written.
 *   Seen: read at offset 32 of X, which has 4 bytes
 */
#include "check.h"

static const int8_t X_1[] = {0, 0, 0, 0};

static const struct call calls[] = {
    /* maxpool2d_ext(X=int8[1, 1, 4] {0, 0, 0, 0}, fill=85, y_params={height=1, width=1,
     *   channels=4}, pooling_window={shape=[1, 1], start=[0, 0], stride=[1, 1]},
     *   job_params={start=[0, 0, 0], size=[1, 1, 4]}) */
    {(const struct piece[]){
      BYTES("\002\002\001\027\003\132\177\130\165"),
      ARRAY(X_1),
      BYTES("\125\000\000\000\177\000\000\000\001\000\000\000\001\000\000\000\000\000\000\000\000\000\000\000"
        "\000\000\000\000\001\000\000\000\001\000\000\000\001\000\000\000\001\000\000\000\004\000\000\000"
        "\001\000\000\000\001\000\000\000\004\000\000\000\001\000\000\000\001\000\000\000\000\000\000\000"
        "\000\000\000\000\001\000\000\000\001\000\000\000\004\000\000\000\005\177\034\100\040\000\000\000"
        "\000\004\000\000\000\002\125\000\100\000\030\000\000\000\005\315\000\100\000\000\000\000\000\000"
        "\000\000\000\000\000\000\000\001\000\000\000\001\000\000\000\004\000\000\000\000\377\377\000\250"
        "\141\000\000"),
      {NULL, 0}},
     (const char *const[]){"X", "Y", "jobs", NULL}, 0x2},
};

const struct reproducer reproducer = {
    .calls = calls,
    .call_count = 1,
    .first_judged = 0,
    .watched = STRAY_WRITE | CHANGED_INPUT,
    .seconds = 25,
    .registers = (const char *const[]){NULL},
};
