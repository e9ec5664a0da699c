/* Phase 2: pool.
 *
 * All three types are a sign followed by a magnitude, so elements are compared as integers, with
 * the 16-bit ones moved to the top of a word. */
#include <stdlib.h>
#include <string.h>

#include "executor.h"

#define SIGN 0x80000000u
#define LANES 16 /* channels to a word of the bit mask */

struct cell {
    size_t row;
    size_t column;
};

/* The nearest FLOAT that FLOAT16 can hold, with ties to even. */
static uint32_t round_to_float16(uint32_t bits)
{
    uint32_t magnitude = bits & ~SIGN;
    float value;
    memcpy(&value, &magnitude, sizeof value);
    if (value < 0x1p-14f) {
        /* FLOAT16's subnormals are as far apart as the FLOATs just above one half. */
        float shifted = value + 0.5f;
        value = shifted - 0.5f;
        memcpy(&magnitude, &value, sizeof value);
    } else {
        magnitude = (magnitude + 0xFFFu + (magnitude >> 13 & 1u)) & ~0x1FFFu;
    }
    return (bits & SIGN) | magnitude;
}

static uint32_t rank_of(uint32_t bits)
{
    return bits & SIGN ? ~bits : bits | SIGN;
}

static size_t locate(const struct view *view, size_t batch, size_t channel, struct cell cell)
{
    return view->offset + batch * view->batch_step + channel * view->channel_step +
           cell.row * view->row_step + cell.column * view->column_step;
}

static uint32_t load(const aclOpExecutor *plan, size_t index)
{
    if (plan->half_width) {
        return (uint32_t)((const uint16_t *)plan->self.storage)[index] << 16;
    }
    uint32_t bits = ((const uint32_t *)plan->self.storage)[index];
    return plan->narrow ? round_to_float16(bits) : bits;
}

static void store(const aclOpExecutor *plan, size_t index, uint32_t bits)
{
    if (plan->half_width) {
        ((uint16_t *)plan->out.storage)[index] = (uint16_t)(bits >> 16);
    } else {
        ((uint32_t *)plan->out.storage)[index] = bits;
    }
}

static void gather_plane(const aclOpExecutor *plan, size_t batch, size_t channel, uint32_t *plane)
{
    for (size_t row = 0; row < (size_t)plan->vertical.size; row++) {
        for (size_t column = 0; column < (size_t)plan->horizontal.size; column++) {
            *plane++ = load(plan, locate(&plan->self, batch, channel, (struct cell){row, column}));
        }
    }
}

/* The part of a window that lies inside the plane, along one axis. `origin` may be negative. */
struct span {
    int64_t origin;
    size_t first;
    size_t end;
};

static struct span span_of(const struct sweep *sweep, size_t window)
{
    int64_t origin = (int64_t)window * sweep->stride - sweep->padding;
    int64_t end = origin + sweep->kernel;
    return (struct span){
        .origin = origin,
        .first = (size_t)(origin < 0 ? 0 : origin),
        .end = (size_t)(end > sweep->size ? sweep->size : end),
    };
}

static size_t first_maximum(const uint32_t *plane, size_t width, struct span rows,
                            struct span columns)
{
    size_t best = rows.first * width + columns.first;
    for (size_t row = rows.first; row < rows.end; row++) {
        for (size_t column = columns.first; column < columns.end; column++) {
            size_t position = row * width + column;
            if (rank_of(plane[position]) >= rank_of(plane[best])) {
                best = position;
            }
        }
    }
    return best;
}

static void pool_plane(const aclOpExecutor *plan, size_t batch, size_t channel,
                       const uint32_t *plane)
{
    size_t width = (size_t)plan->horizontal.size;
    size_t outputs = (size_t)(plan->vertical.count * plan->horizontal.count);
    size_t block_bytes =
        (size_t)(plan->vertical.kernel * plan->horizontal.kernel) * plan->mask_row_bytes;
    size_t blocks = (plan->channels + LANES - 1) / LANES;
    uint8_t *block = plan->mask + (batch * blocks + channel / LANES) * block_bytes;
    size_t lane = channel % LANES;
    if (plan->bit_mask && lane == 0) {
        memset(block, 0, block_bytes);
    }
    for (size_t output = 0; output < outputs; output++) {
        size_t across = (size_t)plan->horizontal.count;
        struct cell at = {output / across, output % across};
        struct span rows = span_of(&plan->vertical, at.row);
        struct span columns = span_of(&plan->horizontal, at.column);
        size_t best = first_maximum(plane, width, rows, columns);
        store(plan, locate(&plan->out, batch, channel, at), plane[best]);
        if (plan->bit_mask) {
            int64_t down = (int64_t)(best / width) - rows.origin;
            int64_t right = (int64_t)(best % width) - columns.origin;
            size_t place = (size_t)(down * plan->horizontal.kernel + right);
            block[place * plan->mask_row_bytes + 2 * output + lane / 8] |= 1u << lane % 8;
        } else {
            size_t slot = (batch * plan->channels + channel) * outputs + output;
            ((int32_t *)plan->mask)[slot] = (int32_t)best;
        }
    }
}

static void run(const aclOpExecutor *plan, uint32_t *plane)
{
    for (size_t batch = 0; batch < plan->batches; batch++) {
        for (size_t channel = 0; channel < plan->channels; channel++) {
            gather_plane(plan, batch, channel, plane);
            pool_plane(plan, batch, channel, plane);
        }
    }
}

aclnnStatus aclnnMaxPool2dWithMask(void *workspace, uint64_t workspaceSize,
                                   aclOpExecutor *executor, aclrtStream stream)
{
    (void)stream;
    if (!executor) {
        return ACLNN_ERR_PARAM_NULLPTR;
    }
    aclnnStatus status = ACLNN_ERR_PARAM_NULLPTR;
    if (workspace || workspaceSize == 0) {
        run(executor, workspace);
        status = ACLNN_SUCCESS;
    }
    free(executor);
    return status;
}
