/* Putting pipelines together. */
#include "pipeline.h"

static syn_pipeline_t pipelines[SAMPLE_MAX_PIPELINES];

syn_pipeline_t *syn_pipeline_create(const char *name)
{
    (void)name;
    for (syn_pipeline_t *pipe = pipelines; pipe < pipelines + SAMPLE_MAX_PIPELINES; pipe++) {
        if (pipe->phase == UNUSED) {
            pipe->phase = BEFORE_MODEL;
            pipe->length = 0;
            return pipe;
        }
    }
    return NULL;
}

static int append(syn_pipeline_t *pipe, enum phase phase, struct stage stage)
{
    if (pipe == NULL || stage.run == NULL)
        return -EINVAL;
    if (pipe->phase == BUILT)
        return -EPERM;
    if (pipe->phase != phase)
        return stage.run == sample_run_model ? -EALREADY : -EINVAL;
    if (pipe->length == SAMPLE_MAX_STAGES)
        return -ENOMEM;
    pipe->stages[pipe->length++] = stage;
    return 0;
}

int syn_pipeline_add_preprocess(syn_pipeline_t *pipe, syn_preprocess_fn_t fn, void *config)
{
    return append(pipe, BEFORE_MODEL, (struct stage){fn, config});
}

int syn_pipeline_add_model(syn_pipeline_t *pipe, syn_model_handle_t model)
{
    const syn_model_info_t *info = sample_model(model);

    if (info == NULL)
        return model == SYN_MODEL_INVALID ? -EINVAL : -ENOENT;
    const int status = append(pipe, BEFORE_MODEL, (struct stage){sample_run_model, info});
    if (status == 0)
        pipe->phase = AFTER_MODEL;
    return status;
}

int syn_pipeline_add_postprocess(syn_pipeline_t *pipe, syn_postprocess_fn_t fn, void *config)
{
    return append(pipe, AFTER_MODEL, (struct stage){fn, config});
}

int syn_pipeline_build(syn_pipeline_t *pipe)
{
    if (pipe == NULL || pipe->phase == BEFORE_MODEL)
        return -EINVAL;
    if (pipe->phase == BUILT)
        return -EALREADY;
    pipe->phase = BUILT;
    return 0;
}

void syn_pipeline_destroy(syn_pipeline_t *pipe)
{
    if (pipe != NULL) {
        sample_cancel_jobs_of(pipe);
        pipe->phase = UNUSED;
    }
}
