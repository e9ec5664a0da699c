/* npucheck's version of the SynapticOS header: the nine built-in stages, pipelines and jobs. */
#ifndef SYNAPTIC_SYN_INFER_H
#define SYNAPTIC_SYN_INFER_H

#include <synaptic/syn_mem.h>
#include <synaptic/syn_model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* On entry `out->data` is the caller's buffer and `out->size` its capacity. A stage returns 0 once
 * it has set the size, dtype, ndim and shape of `out`, and otherwise a negative errno. */
typedef int (*syn_preprocess_fn_t)(const syn_tensor_t *in, syn_tensor_t *out, const void *config);
typedef int (*syn_postprocess_fn_t)(const syn_tensor_t *in, syn_tensor_t *out, const void *config);

typedef struct {
    uint16_t w, h;
} syn_resize_config_t;

/* These are variables that hold a function's address, not functions. */
extern syn_preprocess_fn_t syn_preprocess_image_resize;
extern syn_preprocess_fn_t syn_preprocess_image_normalize;
extern syn_preprocess_fn_t syn_preprocess_quantize_int8;
extern syn_preprocess_fn_t syn_preprocess_audio_mfcc;
extern syn_postprocess_fn_t syn_postprocess_softmax;
extern syn_postprocess_fn_t syn_postprocess_argmax;
extern syn_postprocess_fn_t syn_postprocess_top_k;
extern syn_postprocess_fn_t syn_postprocess_nms;
extern syn_postprocess_fn_t syn_postprocess_dequantize;

/* Stages are added in the order in which they run: preprocessors, one model, postprocessors. The
 * pipeline keeps each `config` pointer, and does not copy what it points to. */
typedef struct syn_pipeline syn_pipeline_t;

syn_pipeline_t *syn_pipeline_create(const char *name);
int syn_pipeline_add_preprocess(syn_pipeline_t *pipe, syn_preprocess_fn_t fn, void *config);
int syn_pipeline_add_model(syn_pipeline_t *pipe, syn_model_handle_t model);
int syn_pipeline_add_postprocess(syn_pipeline_t *pipe, syn_postprocess_fn_t fn, void *config);
int syn_pipeline_build(syn_pipeline_t *pipe);
void syn_pipeline_destroy(syn_pipeline_t *pipe);

/* A job is one input on its way through a built pipeline. */
typedef uint32_t syn_job_id_t;
#define SYN_JOB_INVALID ((syn_job_id_t)0)

typedef enum {
    SYN_PRIORITY_BEST_EFFORT,
    SYN_PRIORITY_NORMAL,
    SYN_PRIORITY_REALTIME,
} syn_priority_t;

typedef void (*syn_infer_cb_t)(syn_job_id_t job, const syn_tensor_t *output, void *user_data);

typedef struct {
    syn_priority_t priority;
    uint32_t deadline_us;
    bool preemptible;
    syn_infer_cb_t callback;
    void *user_data;
} syn_infer_params_t;

/* `input` has to outlast the job. `params` need not, and may be NULL. */
syn_job_id_t syn_infer_submit(syn_pipeline_t *pipe, const syn_tensor_t *input,
                              const syn_infer_params_t *params);
int syn_infer_wait(syn_job_id_t job, uint32_t timeout_ms);
int syn_infer_cancel(syn_job_id_t job);
int syn_infer_get_result(syn_job_id_t job, syn_tensor_t *output);

#ifdef __cplusplus
}
#endif

#endif
