/* The NPU HAL over a pretend accelerator, which sorts each input into one of ten classes. */
#include <errno.h>
#include <string.h>

#include <synaptic/syn_hal_npu.h>
#include <zephyr/kernel.h>

#include "backend.h"

enum { CLASSES = 10, CERTAIN = 127 };

/* Volatile, since an interrupt may ask for it in the middle of an inference. */
static volatile syn_npu_state_t state;
static bool initialised;
static const uint8_t *model;
static bool fault_is_due;

static uint8_t input[SAMPLE_NPU_INPUT_LIMIT];
static size_t input_size;
static int8_t scores[CLASSES];

int syn_hal_npu_init(void)
{
    if (initialised) {
        return -EALREADY;
    }
    initialised = true;
    state = SYN_NPU_STATE_IDLE;
    return 0;
}

void syn_hal_npu_deinit(void)
{
    initialised = false;
    model = NULL;
}

int syn_hal_npu_get_caps(syn_npu_caps_t *caps)
{
    if (caps == NULL) {
        return -EINVAL;
    }
    caps->name = SAMPLE_NPU_NAME;
    caps->max_ops_per_sec = SAMPLE_NPU_MAX_OPS_PER_SEC;
    caps->scratch_size = sizeof input;
    caps->supported_dtypes = SAMPLE_NPU_SUPPORTED_DTYPES;
    caps->supports_async = SAMPLE_NPU_SUPPORTS_ASYNC;
    return 0;
}

syn_npu_state_t syn_hal_npu_get_state(void)
{
    return state;
}

int syn_hal_npu_load_model(const uint8_t *model_data, size_t model_size)
{
    if (model_data == NULL || model_size == 0) {
        return -EINVAL;
    }
    if (!initialised) {
        return -EPERM;
    }
    if (state == SYN_NPU_STATE_BUSY) {
        return -EBUSY;
    }
    if (model_size > SAMPLE_NPU_MODEL_LIMIT) {
        return -ENOMEM;
    }
    model = model_data;
    return 0;
}

int syn_hal_npu_set_input(uint8_t index, const void *data, size_t size)
{
    if (index != 0 || data == NULL || size == 0) {
        return -EINVAL;
    }
    if (model == NULL) {
        return -EPERM;
    }
    if (state == SYN_NPU_STATE_BUSY) {
        return -EBUSY;
    }
    if (size > sizeof input) {
        return -ENOMEM;
    }
    memcpy(input, data, size);
    input_size = size;
    return 0;
}

static void classify(void)
{
    unsigned winner = 0;

    for (size_t i = 0; i < input_size; i++) {
        winner = (winner + input[i]) % CLASSES;
    }
    memset(scores, 0, sizeof scores);
    scores[winner] = CERTAIN;
}

int syn_hal_npu_invoke(void)
{
    if (model == NULL) {
        return -EPERM;
    }
    if (state == SYN_NPU_STATE_BUSY) {
        return -EBUSY;
    }
    state = SYN_NPU_STATE_BUSY;
    k_busy_wait(SAMPLE_NPU_LATENCY_US);
    if (fault_is_due) {
        fault_is_due = false;
        state = SYN_NPU_STATE_ERROR;
        return -EIO;
    }
    classify();
    state = SYN_NPU_STATE_IDLE;
    return 0;
}

int syn_hal_npu_invoke_async(syn_npu_done_cb_t cb, void *user_data)
{
#if SAMPLE_NPU_ASYNC_WORKS
    /* With no interrupt to wait for, the inference is over before this returns. */
    int status = syn_hal_npu_invoke();

    if (status == 0) {
        cb(status, user_data);
    }
    return status;
#else
    ARG_UNUSED(cb);
    ARG_UNUSED(user_data);
    return -ENOTSUP;
#endif
}

int syn_hal_npu_get_output(uint8_t index, void *data, size_t *size)
{
    if (index != 0 || data == NULL || size == NULL) {
        return -EINVAL;
    }
    if (!initialised) {
        return -EPERM;
    }
    if (state == SYN_NPU_STATE_BUSY) {
        return -EBUSY;
    }
    memcpy(data, scores, sizeof scores);
    *size = sizeof scores;
    return 0;
}

int syn_hal_npu_suspend(void)
{
    if (!initialised) {
        return -EPERM;
    }
    state = SYN_NPU_STATE_SUSPENDED;
    return 0;
}

int syn_hal_npu_resume(void)
{
    if (!initialised) {
        return -EPERM;
    }
    if (state != SYN_NPU_STATE_SUSPENDED) {
        return -EINVAL;
    }
    state = SYN_NPU_STATE_IDLE;
    return 0;
}

/* The hook through which npucheck reaches the ERROR state. */
void npucheck_fail_next_invoke(void)
{
    fault_is_due = true;
}
