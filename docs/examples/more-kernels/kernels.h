#include <stddef.h>
#include <stdint.h>

typedef struct {
    const int16_t *taps;
    size_t count;
    int16_t *line;
} fir_t;

/* `line` has room for `count - 1` samples more than the longest block. Returns 0 on success. */
int fir_init(fir_t *fir, const int16_t *taps, size_t count, int16_t *line);
void fir_run(fir_t *fir, const int16_t *x, int16_t *y, size_t n);

typedef struct {
    uint16_t scale; /* a float16 */
    int8_t weights[6];
} group_t;

/* `x` has six bfloat16 values for each group. */
float dot_groups(const group_t *groups, const uint16_t *x, size_t count);

/* Returns how many it kept. The rest of `kept` is spoilt. */
uint32_t keep_above(const int16_t *x, int16_t *kept, size_t n, int16_t threshold);
