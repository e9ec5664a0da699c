/* Jobs, with no thread: whoever waits does the work, and a stage counts as a millisecond. */
#include <zephyr/sys/util.h>

#include "pipeline.h"

enum state { FREE, QUEUED, RUNNING, ENDED };
enum { LEAST_ROOM = 64, MOST_GROWTH = 4 };

/* `tensor` is the input at first, and then the latest stage's output. */
struct job {
    enum state state;
    syn_job_id_t id;
    const syn_pipeline_t *pipe;
    int next_stage;
    syn_tensor_t tensor;
    syn_infer_params_t params;
    int status;
};

static struct job jobs[SAMPLE_MAX_JOBS];
#define EACH_JOB(job) (struct job *job = jobs; job < jobs + SAMPLE_MAX_JOBS; job++)

/* Holds the stages' outputs, until a job is submitted while no other exists. */
static uint32_t pool[SAMPLE_POOL_BYTES / sizeof(uint32_t)];
static size_t words_used;

static void *allocate(size_t size)
{
    const size_t first = words_used;

    if (size > sizeof pool - first * sizeof *pool)
        return NULL;
    words_used += DIV_ROUND_UP(size, sizeof *pool);
    return pool + first;
}

static struct job *find(syn_job_id_t id)
{
    for EACH_JOB(job) {
        if (job->state != FREE && job->id == id)
            return job;
    }
    return NULL;
}

static size_t room_for(const struct stage *stage, const syn_tensor_t *in)
{
    size_t room = MOST_GROWTH * in->size;

    if (stage->run == sample_run_model) {
        room = ((const syn_model_info_t *)stage->config)->output_size;
    } else if (stage->run == syn_preprocess_quantize_int8) {
        room = in->size / sizeof(float);
    } else if (stage->run == syn_preprocess_image_resize && stage->config != NULL) {
        const syn_resize_config_t *resize = stage->config;
        room = (size_t)resize->w * resize->h * in->shape[3];
    } else if (stage->run == syn_postprocess_top_k) {
        room = in->size * sizeof(syn_classification_t);
    }
    return room < LEAST_ROOM ? LEAST_ROOM : room;
}

static void end(struct job *job, int status)
{
    job->status = status;
    job->state = ENDED;
}

static void run_a_stage(struct job *job)
{
    const struct stage *stage = &job->pipe->stages[job->next_stage++];
    syn_tensor_t out = {.size = room_for(stage, &job->tensor), .lifetime = SYN_MEM_EPHEMERAL};
    out.data = allocate(out.size);
    const int status = out.data ? stage->run(&job->tensor, &out, stage->config) : -ENOMEM;

    job->tensor = out;
    job->state = RUNNING;
    if (status != 0 || job->next_stage == job->pipe->length) {
        end(job, status);
        if (job->params.callback != NULL)
            job->params.callback(job->id, status ? NULL : &job->tensor, job->params.user_data);
    }
}

syn_job_id_t syn_infer_submit(syn_pipeline_t *pipe, const syn_tensor_t *input,
                              const syn_infer_params_t *params)
{
    static syn_job_id_t last_id;
    bool is_idle = true;

    if (pipe == NULL || pipe->phase != BUILT || input == NULL || input->data == NULL)
        return SYN_JOB_INVALID;
    for EACH_JOB(job)
        is_idle = is_idle && job->state == FREE;
    if (is_idle)
        words_used = 0;
    for EACH_JOB(job) {
        if (job->state == FREE) {
            *job = (struct job){.state = QUEUED, .id = ++last_id, .pipe = pipe, .tensor = *input};
            if (params != NULL)
                job->params = *params;
            return job->id;
        }
    }
    return SYN_JOB_INVALID;
}

int syn_infer_wait(syn_job_id_t id, uint32_t timeout_ms)
{
    struct job *job = find(id);

    if (job == NULL)
        return -ENOENT;
    for (uint32_t spent = 0; job->state != ENDED && spent < timeout_ms; spent++)
        run_a_stage(job);
    return job->state == ENDED ? job->status : -EAGAIN;
}

int syn_infer_cancel(syn_job_id_t id)
{
    struct job *job = find(id);

    if (job == NULL)
        return -ENOENT;
    if (job->state != QUEUED)
        return job->state == RUNNING ? -EBUSY : -EALREADY;
    end(job, -ECANCELED);
    return 0;
}

void sample_cancel_jobs_of(const syn_pipeline_t *pipe)
{
    for EACH_JOB(job) {
        if (job->pipe == pipe && (job->state == QUEUED || job->state == RUNNING))
            end(job, -ECANCELED);
    }
}

int syn_infer_get_result(syn_job_id_t id, syn_tensor_t *output)
{
    struct job *job = find(id);

    if (output == NULL)
        return -EINVAL;
    if (job == NULL)
        return -ENOENT;
    if (job->state != ENDED)
        return -EBUSY;
    *output = job->tensor;
    job->state = FREE;
    return job->status;
}
