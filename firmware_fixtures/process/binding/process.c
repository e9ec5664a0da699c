/* The nine SynapticOS processors. The other end is apis/process/_client.py.
 *
 * Words in:  null pointers, dtype, ndim, each dimension, each field of the config.
 * Words out: status; and on success size, dtype, each dimension.
 * Buffers:   the input and the output. */
#include "npucheck_stages.h"

#define UNSET_DIMENSION 0xEEEEEEEEu

enum { NULL_IN = 1, NULL_IN_DATA = 2, NULL_OUT = 4, NULL_OUT_DATA = 8, NULL_CONFIG = 16 };

/* Records travel as the content of a tensor, so their layout has to be the document's. */
_Static_assert(sizeof(syn_classification_t) == 8, "a classification is an index and a score");
_Static_assert(sizeof(syn_bbox_t) == 24, "a box is six floats");

static void give_geometry(const syn_tensor_t *out)
{
    npucheck_give(out->size < UINT32_MAX ? (uint32_t)out->size : UINT32_MAX);
    npucheck_give(dtype_code(out->dtype));
    for (int axis = 0; axis < out->ndim && axis < MAX_DIMENSIONS; axis++)
        npucheck_give(out->shape[axis]);
    /* An ndim that is too large has to show, though the shape has no more to give. */
    if (out->ndim > MAX_DIMENSIONS)
        npucheck_give(UNSET_DIMENSION);
}

bool npucheck_bind_process(struct npucheck_call *call)
{
    syn_preprocess_fn_t stage;
    if (!find_stage(call->operation, &stage) || call->buffer_count != 2)
        return false;
    struct npucheck_buffer *input = &call->buffers[0], *output = &call->buffers[1];
    const uint32_t nulls = npucheck_take();

    /* memset and memcpy, so that padding compares equal afterwards. */
    syn_tensor_t in, in_before;
    memset(&in, 0, sizeof in);
    in.data = nulls & NULL_IN_DATA ? NULL : input->data;
    in.size = input->size;
    in.dtype = dtypes[npucheck_take() % DTYPE_COUNT];
    in.ndim = (uint8_t)npucheck_take();
    in.lifetime = SYN_MEM_EPHEMERAL;
    for (int axis = 0; axis < in.ndim && axis < MAX_DIMENSIONS; axis++)
        in.shape[axis] = npucheck_take();
    memcpy(&in_before, &in, sizeof in);

    union config config, config_before;
    memset(&config, 0, sizeof config);
    take_config(call->operation, &config, npucheck_take);
    memcpy(&config_before, &config, sizeof config);

    /* No stage gives this dtype or shape, so whatever it fails to set shows. */
    syn_tensor_t out = {
        .data = nulls & NULL_OUT_DATA ? NULL : output->data,
        .size = output->size,
        .dtype = SYN_NPU_DTYPE_FLOAT16,
        .shape = {UNSET_DIMENSION, UNSET_DIMENSION, UNSET_DIMENSION, UNSET_DIMENSION},
        .lifetime = SYN_MEM_EPHEMERAL,
    };

    const syn_tensor_t *source = nulls & NULL_IN ? NULL : npucheck_read_only(&in, sizeof in);
    const void *settings = nulls & NULL_CONFIG ? NULL : npucheck_read_only(&config, sizeof config);
    const int status = NPUCHECK_ENTER(stage)(source, nulls & NULL_OUT ? NULL : &out, settings);
    npucheck_leave();

    npucheck_expect_unchanged(&in, &in_before, sizeof in);
    npucheck_expect_unchanged(&config, &config_before, sizeof config);
    npucheck_give((uint32_t)status);
    if (status != 0) {
        output->used = 0;
        return true;
    }
    give_geometry(&out);
    output->used = out.size < output->size ? out.size : output->size;
    return true;
}
