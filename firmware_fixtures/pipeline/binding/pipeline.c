/* SynapticOS's pipelines and jobs. The other end is apis/pipeline/_wire.py.
 *
 * A whole sequence is one call, since a job may use its input and configs while later steps run.
 *
 * Words in:  the long timeout, the dtype of the model's output, and the geometry of its input.
 * Words out: the statuses of starting the NPU, and of registering and unregistering the model.
 * Buffers:   the steps, their answers, a record for each stage and job, room for the stages' outputs
 *            when they run one by one, and each job's input. */
#include "pipeline-stages.h"

#if NPUCHECK_HAS_syn_pipeline_create && NPUCHECK_HAS_syn_pipeline_add_preprocess &&               \
    NPUCHECK_HAS_syn_pipeline_add_model && NPUCHECK_HAS_syn_pipeline_add_postprocess &&           \
    NPUCHECK_HAS_syn_pipeline_build && NPUCHECK_HAS_syn_pipeline_destroy &&                       \
    NPUCHECK_HAS_syn_infer_submit && NPUCHECK_HAS_syn_infer_wait &&                               \
    NPUCHECK_HAS_syn_infer_get_result && NPUCHECK_HAS_syn_model_register &&                       \
    NPUCHECK_HAS_syn_model_unregister && NPUCHECK_HAS_syn_hal_npu_init &&                         \
    NPUCHECK_HAS_syn_hal_npu_deinit && NPUCHECK_HAS_syn_hal_npu_load_model &&                     \
    NPUCHECK_HAS_syn_hal_npu_set_input && NPUCHECK_HAS_syn_hal_npu_invoke &&                      \
    NPUCHECK_HAS_syn_hal_npu_get_output

#include "pipeline-application.h"

enum step {
    CREATE, ADD_PREPROCESS, ADD_MODEL, ADD_POSTPROCESS, BUILD, DESTROY, CHANGE_CONFIGS,
    SUBMIT, WAIT, CANCEL, GET_RESULT,
};
enum { MARK = DEQUANTIZE + 1, DECODE, NO_STAGE, MODEL };
enum { STEPS, ANSWERS, RECORDS, WORK, FIRST_INPUT };
enum { NULL_TENSOR = 1, NULL_DATA = 2, NO_PARAMS = 4, CALLBACK = 8, SLOW_CALLBACK = 16 };
enum { HAS_CONFIG = 1, HAS_LATER = 2 };
enum { MOST_PIPES = 17, RECORD_BYTES = 144, MODEL_OUTPUT_BYTES = 256, UNKNOWN_ID = 0xDEAD };

union any_config {
    union config built_in;
    struct mark_config mark;
};

struct stage {
    union any_config config, expected, later;
    syn_pipeline_t *pipe; /* NULL if it was refused, or once the pipeline is destroyed */
    struct stage *next;
    syn_preprocess_fn_t function;
    uint8_t kind, flags;
};

/* `id` turns invalid when a later job is given the same one. */
struct job {
    syn_tensor_t input, expected;
    syn_infer_params_t params;
    syn_job_id_t id, first_id;
    bool has_callback, had_result;
};

_Static_assert(sizeof(struct stage) <= RECORD_BYTES && sizeof(struct job) <= RECORD_BYTES,
               "the host allows so much for each record");

struct sequence {
    uint8_t *records;
    struct npucheck_buffer *work, *input;
    syn_model_handle_t model;
    syn_npu_dtype_t model_dtype;
    syn_pipeline_t *pipes[MOST_PIPES];
    struct job *jobs[MOST_JOBS];
    struct stage *stages, **after_stages;
};

static const uint8_t *next_word, *steps_end;
static struct npucheck_buffer *answers;

static uint32_t take(void)
{
    uint32_t word = 0;

    if (next_word < steps_end) {
        memcpy(&word, next_word, sizeof word);
        next_word += sizeof word;
    }
    return word;
}

static void give_bytes(const void *data, size_t size)
{
    if (size > 0 && size <= answers->size - answers->used) {
        memcpy(answers->data + answers->used, data, size);
        answers->used += size;
    }
}

static void give(uint32_t word)
{
    give_bytes(&word, sizeof word);
}

static void take_geometry(syn_tensor_t *tensor, uint32_t (*from)(void))
{
    tensor->size = from();
    tensor->dtype = dtypes[from() % DTYPE_COUNT];
    tensor->ndim = (uint8_t)from();
    for (int axis = 0; axis < tensor->ndim && axis < MAX_DIMENSIONS; axis++)
        tensor->shape[axis] = from();
}

/* The status; and on success the geometry, and as much data as a right result can have. */
static void give_outcome(int status, const syn_tensor_t *tensor, size_t most)
{
    give((uint32_t)status);
    if (status != 0)
        return;
    const size_t size = !tensor->data ? 0 : tensor->size < most ? tensor->size : most;
    give((uint32_t)tensor->size);
    give(dtype_code(tensor->dtype));
    give(tensor->ndim);
    give_bytes(tensor->shape, MAX_DIMENSIONS * sizeof(uint32_t));
    give((uint32_t)size);
    give_bytes(tensor->data, size);
}

static void *new_record(struct sequence *sequence)
{
    sequence->records += RECORD_BYTES;
    return memset(sequence->records - RECORD_BYTES, 0, RECORD_BYTES);
}

/* `result` is the start of an assignment, or nothing. Only a sequence's last step is measured. */
#define CALL(result, function, ...)                                            \
    (npucheck_forget_cost(), npucheck_prepare((npucheck_function *)function), \
     next_word == steps_end ? npucheck_enter() : (void)0,                     \
     result NPUCHECK_CALLEE(function)(__VA_ARGS__), npucheck_leave())

static void take_any_config(uint8_t kind, union any_config *config)
{
    if (kind == MARK) {
        config->mark.tag = (uint8_t)take();
        config->mark.times = (uint8_t)take();
        config->mark.fails = take();
        config->mark.slow = take();
    } else {
        take_config(kind, &config->built_in, take);
    }
}

static void *config_of(struct stage *stage)
{
    return stage->flags & HAS_CONFIG ? &stage->config : NULL;
}

static int add(struct sequence *sequence, uint8_t step, syn_pipeline_t *pipe, uint8_t kind,
               uint8_t flags)
{
    struct stage *stage = *sequence->after_stages = new_record(sequence);
    int status;

    sequence->after_stages = &stage->next;
    stage->kind = kind;
    if (step == ADD_MODEL) {
        const syn_model_handle_t models[] = {sequence->model, SYN_MODEL_INVALID,
                                             sequence->model + 97};
        CALL(status =, syn_pipeline_add_model, pipe, models[flags % 3]);
    } else {
        stage->flags = flags;
        if (!find_stage(kind, &stage->function))
            stage->function = kind == MARK ? mark : kind == DECODE ? decode : NULL;
        if (flags & HAS_CONFIG)
            take_any_config(kind, &stage->config);
        if (flags & HAS_LATER)
            take_any_config(kind, &stage->later);
        memcpy(&stage->expected, &stage->config, sizeof stage->config);
        if (step == ADD_PREPROCESS)
            CALL(status =, syn_pipeline_add_preprocess, pipe, stage->function, config_of(stage));
        else
            CALL(status =, syn_pipeline_add_postprocess, pipe, stage->function, config_of(stage));
    }
    stage->pipe = status == 0 && (stage->function || kind == MODEL) ? pipe : NULL;
    return status;
}

static void change_config(struct stage *stage)
{
    npucheck_expect_unchanged(&stage->config, &stage->expected, sizeof stage->config);
    memcpy(&stage->config, &stage->later, sizeof stage->config);
    memcpy(&stage->later, &stage->expected, sizeof stage->config);
    memcpy(&stage->expected, &stage->config, sizeof stage->config);
}

static int run_model(const syn_tensor_t *in, syn_tensor_t *out, syn_npu_dtype_t dtype)
{
    int status = syn_hal_npu_set_input(0, in->data, in->size);

    status = status ? status : syn_hal_npu_invoke();
    status = status ? status : syn_hal_npu_get_output(0, out->data, &out->size);
    out->dtype = dtype;
    out->ndim = 1;
    out->shape[0] = (uint32_t)out->size;
    return status;
}

/* Calls the stages that `pipe` has accepted, each on the output of the one before. */
static void run_one_by_one(const struct sequence *sequence, const syn_pipeline_t *pipe,
                           syn_tensor_t tensor, size_t most)
{
    size_t used = 0;
    int status = 0;

    for (struct stage *stage = sequence->stages; stage && status == 0; stage = stage->next) {
        if (!pipe || stage->pipe != pipe)
            continue;
        syn_tensor_t out = {.data = sequence->work->data + used, .size = sequence->work->size - used};
        if (used + MODEL_OUTPUT_BYTES > sequence->work->size)
            status = -ENOSPC;
        else if (stage->kind == MODEL)
            status = run_model(&tensor, &out, sequence->model_dtype);
        else
            status = stage->function(&tensor, &out, config_of(stage));
        tensor = out;
        used += (out.size + 7) / 8 * 8;
    }
    give_outcome(status, &tensor, most);
}

static struct job *job_with(const struct sequence *sequence, syn_job_id_t id, uint32_t *number)
{
    for (*number = 0; *number < MOST_JOBS; ++*number) {
        if (sequence->jobs[*number] && sequence->jobs[*number]->id == id)
            return sequence->jobs[*number];
    }
    return NULL;
}

static void submit(struct sequence *sequence, syn_pipeline_t *pipe, uint8_t number, uint8_t flags)
{
    struct job *job = new_record(sequence), *earlier;
    uint32_t earlier_number = MOST_JOBS;

    take_geometry(&job->input, take);
    job->input.data = sequence->input++->data;
    job->input.lifetime = SYN_MEM_SHARED;
    job->params.priority = (syn_priority_t)take();
    const size_t most_one_by_one = take();
    if (most_one_by_one)
        run_one_by_one(sequence, pipe, job->input, most_one_by_one);
    if (flags & NULL_DATA)
        job->input.data = NULL;
    memcpy(&job->expected, &job->input, sizeof job->input);
    job->has_callback = flags & CALLBACK;
    job->params.callback = job->has_callback ? on_done : NULL;
    job->params.user_data = new_ticket(number, flags & SLOW_CALLBACK);

    CALL(job->id =, syn_infer_submit, pipe, flags & NULL_TENSOR ? NULL : &job->input,
         flags & NO_PARAMS ? NULL : &job->params);
    memset(&job->params, 0, sizeof job->params);
    job->first_id = job->id;
    if (job->id != SYN_JOB_INVALID && (earlier = job_with(sequence, job->id, &earlier_number)))
        earlier->id = SYN_JOB_INVALID;
    sequence->jobs[number] = job;
    give(job->id != SYN_JOB_INVALID);
    give(earlier_number);
}

/* A job that was never submitted gets an id that no other has. */
static void use_job(struct sequence *sequence, uint8_t step, struct job *job, uint8_t flags)
{
    syn_job_id_t id = job ? job->id : UNKNOWN_ID;
    const uint32_t argument = take();
    syn_tensor_t result = {.dtype = SYN_NPU_DTYPE_FLOAT16};
    uint32_t number;
    int status = -ENOSYS;

    while (!job && job_with(sequence, id, &number))
        id++;
    if (step == GET_RESULT) {
        CALL(status =, syn_infer_get_result, id, flags & NULL_TENSOR ? NULL : &result);
        give_outcome(status, &result, argument);
    } else {
        if (step == WAIT)
            CALL(status =, syn_infer_wait, id, argument);
#if NPUCHECK_HAS_syn_infer_cancel
        else
            CALL(status =, syn_infer_cancel, id);
#endif
        give((uint32_t)status);
    }
    if (job && step != CANCEL && status == 0)
        job->had_result = true;
}

/* A step's first word holds four bytes: its kind, its pipeline, its stage or job, and flags. */
static void run_step(struct sequence *sequence)
{
    const uint32_t word = take();
    const uint8_t step = (uint8_t)word, which = (uint8_t)(word >> 16), flags = (uint8_t)(word >> 24);
    syn_pipeline_t **pipe = &sequence->pipes[(uint8_t)(word >> 8) % MOST_PIPES];
    int status;

    npucheck_still_alive();
    if (step == CREATE) {
        CALL(*pipe =, syn_pipeline_create, "npucheck, with a name that is rather long");
        give(*pipe != NULL);
    } else if (step < BUILD) {
        give((uint32_t)add(sequence, step, *pipe, which, flags));
    } else if (step == BUILD) {
        CALL(status =, syn_pipeline_build, *pipe);
        give((uint32_t)status);
    } else if (step < SUBMIT) {
        for (struct stage *stage = sequence->stages; stage && *pipe; stage = stage->next) {
            if (stage->pipe == *pipe && step == DESTROY)
                stage->pipe = NULL;
            if (stage->pipe == *pipe && stage->flags & HAS_LATER)
                change_config(stage);
        }
        if (step == DESTROY) {
            CALL(, syn_pipeline_destroy, *pipe);
            *pipe = NULL;
        }
    } else if (step == SUBMIT) {
        submit(sequence, *pipe, which % MOST_JOBS, flags);
    } else {
        use_job(sequence, step, sequence->jobs[which % MOST_JOBS], flags);
    }
}

/* Ends every job and pipeline, and gives what each job's callback saw. */
static void tidy_up(struct sequence *sequence, uint32_t timeout_ms)
{
    for (int number = 0; number < MOST_JOBS; number++) {
        struct job *job = sequence->jobs[number];
        if (!job)
            continue;
        npucheck_still_alive();
        if (job->id != SYN_JOB_INVALID && finish(job->id, timeout_ms))
            job->had_result = true;
        await_callback(&reports[number], job->has_callback && job->had_result);
        npucheck_expect_unchanged(&job->input, &job->expected, sizeof job->input);
        if (job->has_callback) {
            const int calls = calls_of(&reports[number]);
            give((uint32_t)calls);
            give(calls && reports[number].id == job->first_id);
            give(calls ? reports[number].digest : 0);
        }
    }
    for (int number = 0; number < MOST_PIPES; number++) {
        if (sequence->pipes[number])
            syn_pipeline_destroy(sequence->pipes[number]);
    }
    for (const struct stage *stage = sequence->stages; stage; stage = stage->next)
        npucheck_expect_unchanged(&stage->config, &stage->expected, sizeof stage->config);
}

bool npucheck_bind_pipeline(struct npucheck_call *call)
{
    if (call->operation != 0 || call->buffer_count < FIRST_INPUT)
        return false;
    struct sequence sequence = {
        .records = call->buffers[RECORDS].data,
        .work = &call->buffers[WORK],
        .input = &call->buffers[FIRST_INPUT],
        .after_stages = &sequence.stages,
    };
    const uint32_t timeout_ms = npucheck_take();
    syn_tensor_t model_input = {0};

    npucheck_calls_a_driver();
    next_word = call->buffers[STEPS].data;
    steps_end = next_word + call->buffers[STEPS].size;
    answers = &call->buffers[ANSWERS];
    answers->used = 0;
    sequence.model_dtype = dtypes[npucheck_take() % DTYPE_COUNT];
    take_geometry(&model_input, npucheck_take);
    int status = start_npu();
    npucheck_give((uint32_t)status);
    status = status ? status : register_model(&sequence.model, &model_input, sequence.model_dtype);
    npucheck_give((uint32_t)status);
    if (status == 0) {
        while (next_word < steps_end)
            run_step(&sequence);
        tidy_up(&sequence, timeout_ms);
        status = syn_model_unregister(sequence.model);
    }
    npucheck_give((uint32_t)status);
    syn_hal_npu_deinit();
    return true;
}

#else

bool npucheck_bind_pipeline(struct npucheck_call *call)
{
    (void)call;
    return false;
}

#endif
