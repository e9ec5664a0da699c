/* What an application brings to a pipeline: a model, stages of its own, and a callback. */
#include <errno.h>
#include <string.h>

#include <synaptic/syn_infer.h>
#include <synaptic/syn_process.h>
#include <zephyr/kernel.h>

/* A slow stage outlasts a wait of 1 ms, even where the clock ticks 100 times a second. */
enum { MOST_JOBS = 12, CLASSES = 10, SLOW_US = 30000, PATIENCE_MS = 500 };

/* Both released backends take any bytes as a model. */
static inline int start_npu(void)
{
    static const uint8_t blob[16] = "any bytes";

    syn_hal_npu_init();
    syn_hal_npu_deinit();
    const int status = syn_hal_npu_init();
    return status ? status : syn_hal_npu_load_model(blob, sizeof blob);
}

static inline int register_model(syn_model_handle_t *model, const syn_tensor_t *input,
                                 syn_npu_dtype_t output_dtype)
{
    syn_model_info_t info = {
        .name = "npucheck",
        .version = "1.0.0",
        .input_size = (uint32_t)input->size,
        .output_size = CLASSES,
        .input_dtype = input->dtype,
        .output_dtype = output_dtype,
        .output_shape = {1, 1, 1, CLASSES},
    };
    for (int axis = 0; axis < 4; axis++)
        info.input_shape[axis] = (uint8_t)(axis < input->ndim ? input->shape[axis] : 1);
    return syn_model_register(&info, model);
}

static inline uint32_t mixed(uint32_t digest, uint32_t value)
{
    return (digest ^ value) * 16777619u;
}

/* Axes of length 1 do not count, since the rank of a model's output is left open. */
static inline uint32_t digest_of(const syn_tensor_t *tensor)
{
    uint32_t digest = mixed(1, tensor->dtype);

    for (int axis = 0; axis < tensor->ndim && axis < 4; axis++)
        digest = tensor->shape[axis] == 1 ? digest : mixed(digest, tensor->shape[axis]);
    for (size_t i = 0; i < tensor->size; i++)
        digest = mixed(digest, ((const uint8_t *)tensor->data)[i]);
    return digest;
}

struct mark_config {
    uint8_t tag, times;
    bool fails, slow;
};

/* Gives `times` as many bytes as it gets. Each depends on the whole input, and on `tag`. */
static inline int mark(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    const struct mark_config plain = {.times = 1}, *own = config ? config : &plain;
    const size_t size = in->size * own->times;

    if (own->slow)
        k_busy_wait(SLOW_US);
    if (own->fails || out->size < size)
        return own->fails ? -EIO : -ENOMEM;
    uint32_t digest = digest_of(in);
    for (size_t i = 0; i < size; i++) {
        digest = mixed(digest, own->tag + 1u);
        ((uint8_t *)out->data)[i] = (uint8_t)(digest >> 16);
    }
    out->size = size;
    out->dtype = SYN_NPU_DTYPE_INT8;
    out->ndim = 2;
    out->shape[0] = own->times;
    out->shape[1] = (uint32_t)in->size;
    return 0;
}

/* Makes a row of overlapping boxes, one for every two float32 scores, with their sum. */
static inline int decode(const syn_tensor_t *in, syn_tensor_t *out, const void *config)
{
    const size_t count = in->size / (2 * sizeof(float));
    const float *scores = in->data;

    (void)config;
    if (out->size < count * sizeof(syn_bbox_t))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        ((syn_bbox_t *)out->data)[i] = (syn_bbox_t){
            .x1 = 2.0f * i, .x2 = 2.0f * i + 8, .y2 = 8, .score = scores[2 * i] + scores[2 * i + 1]};
    }
    out->size = count * sizeof(syn_bbox_t);
    out->dtype = SYN_NPU_DTYPE_FLOAT32;
    out->ndim = 2;
    out->shape[0] = (uint32_t)count;
    out->shape[1] = 6;
    return 0;
}

/* A callback may come from another thread, and even after its sequence has ended. So each job's
 * `user_data` is a ticket that no other job has, and a report counts only marks that bear it. */
static volatile struct report {
    uintptr_t ticket, called, called_again, returned;
    uint32_t id, digest;
    bool slow;
} reports[MOST_JOBS];

static inline void *new_ticket(int job, bool slow)
{
    static uintptr_t tickets;

    reports[job].slow = slow;
    reports[job].ticket = ++tickets;
    return (void *)tickets;
}

static inline void on_done(syn_job_id_t job, const syn_tensor_t *output, void *user_data)
{
    const uintptr_t ticket = (uintptr_t)user_data;

    for (volatile struct report *report = reports; report < reports + MOST_JOBS; report++) {
        if (report->ticket == ticket) {
            report->id = job;
            report->digest = output && output->data ? digest_of(output) : 0;
            report->called_again = report->called == ticket ? ticket : 0;
            report->called = ticket;
            if (report->slow)
                k_busy_wait(SLOW_US);
            report->returned = ticket;
        }
    }
}

/* 2 stands for two or more. */
static inline int calls_of(const volatile struct report *report)
{
    return (report->called == report->ticket) + (report->called_again == report->ticket);
}

/* Gives the scheduler a millisecond. Once patience has run out there is none until the next boot:
 * by then a requirement has failed. */
static inline bool be_patient(int *waited)
{
    static bool ran_out;

    ran_out = ran_out || ++*waited > PATIENCE_MS;
    if (!ran_out)
        k_msleep(1);
    return !ran_out;
}

/* Leaves nothing of a job behind, in whatever state it is. Says whether it had a result. */
static inline bool finish(syn_job_id_t job, uint32_t timeout_ms)
{
    syn_tensor_t result;
    int status, waited = 0;

    syn_infer_wait(job, timeout_ms);
    while ((status = syn_infer_get_result(job, &result)) == -EBUSY && be_patient(&waited)) {
    }
    return status == 0;
}

static inline void await_callback(const volatile struct report *report, bool is_due)
{
    int waited = 0;

    while ((is_due || calls_of(report)) && report->returned != report->ticket &&
           be_patient(&waited)) {
    }
}
