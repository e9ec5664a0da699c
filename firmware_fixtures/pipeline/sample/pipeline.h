/* What the sample's pipelines and jobs share. It runs on the samples of npu_hal and process. */
#ifndef SAMPLE_PIPELINE_H
#define SAMPLE_PIPELINE_H

#include <errno.h>
#include <stdbool.h>

#include <synaptic/syn_infer.h>
#include <synaptic/syn_process.h>

#ifndef SAMPLE_MAX_PIPELINES
#define SAMPLE_MAX_PIPELINES 4
#endif
#ifndef SAMPLE_MAX_STAGES
#define SAMPLE_MAX_STAGES 8
#endif
#ifndef SAMPLE_MAX_JOBS
#define SAMPLE_MAX_JOBS 2
#endif
#ifndef SAMPLE_POOL_BYTES
#define SAMPLE_POOL_BYTES 6144
#endif

enum phase { UNUSED, BEFORE_MODEL, AFTER_MODEL, BUILT };

/* The model is a stage like any other, whose config is its entry in the registry. */
struct stage {
    syn_preprocess_fn_t run;
    const void *config;
};

struct syn_pipeline {
    enum phase phase;
    int length;
    struct stage stages[SAMPLE_MAX_STAGES];
};

/* NULL if it is not registered. */
const syn_model_info_t *sample_model(syn_model_handle_t handle);
int sample_run_model(const syn_tensor_t *in, syn_tensor_t *out, const void *config);

void sample_cancel_jobs_of(const syn_pipeline_t *pipe);

#endif
