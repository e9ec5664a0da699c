/* XMOS lib_nn pooling. Buffers: X, Y and, for an _ext function, the numbers of its jobs. */
#include <string.h>

#include "nn_pooling.h"
#include "npucheck_binding.h"

enum operation { MAXPOOL, MAXPOOL_EXT, AVERAGE, AVERAGE_EXT };

struct arguments {
    nn_image_t *y;
    const nn_image_t *x;
    nn_image_params_t x_params;
    const int32_t *jobs;
    size_t job_words;
};

static nn_image_params_t take_image(void)
{
    const uint32_t height = npucheck_take();
    const uint32_t width = npucheck_take();
    const uint32_t channels = npucheck_take();
    return (nn_image_params_t){.height = height, .width = width, .channels = channels};
}

#if NPUCHECK_HAS_maxpool2d || NPUCHECK_HAS_maxpool2d_ext
/* Every member is made of 32-bit integers, so there is no padding to upset a comparison. */
struct max_params {
    nn_image_params_t x, y;
    nn_window_params_t window;
    nn_window_op_job_params_t job;
};

static struct max_params take_max_params(const struct arguments *args)
{
    struct max_params params = {.x = args->x_params, .y = take_image()};
    params.window.shape.height = npucheck_take();
    params.window.shape.width = npucheck_take();
    params.window.start.row = npucheck_take_int();
    params.window.start.column = npucheck_take_int();
    params.window.stride.vertical = npucheck_take_int();
    params.window.stride.horizontal = npucheck_take_int();
    params.window.dilation.vertical = npucheck_take_int();
    params.window.dilation.horizontal = npucheck_take_int();
    return params;
}
#endif

#if NPUCHECK_HAS_maxpool2d
static void call_maxpool(const struct arguments *args)
{
    const struct max_params before = take_max_params(args);
    struct max_params params = before;
    const struct max_params *given = npucheck_read_only(&params, sizeof params);
    NPUCHECK_ENTER(maxpool2d)(args->y, args->x, &given->x, &given->y, &given->window);
    npucheck_leave();
    npucheck_expect_unchanged(&params, &before, sizeof params);
}
#endif

#if NPUCHECK_HAS_maxpool2d_ext
static void call_maxpool_ext(const struct arguments *args)
{
    struct max_params before = take_max_params(args);
    for (size_t word = 0; word < args->job_words; word += 6) {
        const int32_t *job = args->jobs + word;
        before.job = (nn_window_op_job_params_t){
            .start = {.rows = job[0], .cols = job[1], .channels = job[2]},
            .size = {.rows = job[3], .cols = job[4], .channels = job[5]},
        };
        struct max_params params = before;
        npucheck_still_alive();
        const struct max_params *given = npucheck_read_only(&params, sizeof params);
        NPUCHECK_ENTER(maxpool2d_ext)(args->y, args->x, &given->x, &given->y, &given->window,
                                      &given->job, MAXPOOL2D_FLAG_NONE);
        npucheck_leave();
        npucheck_expect_unchanged(&params, &before, sizeof params);
    }
}
#endif

#if NPUCHECK_HAS_avgpool2d_global
static void call_average(const struct arguments *args)
{
    const int32_t bias = npucheck_take_int();
    const int8_t scale = (int8_t)npucheck_take_int();
    const uint16_t shift = (uint16_t)npucheck_take();
    nn_image_params_t params = args->x_params;
    const nn_image_params_t *given = npucheck_read_only(&params, sizeof params);
    NPUCHECK_ENTER(avgpool2d_global)(args->y, args->x, bias, scale, shift, given);
    npucheck_leave();
    npucheck_expect_unchanged(&params, &args->x_params, sizeof params);
}
#endif

#if NPUCHECK_HAS_avgpool2d_global_ext
static void call_average_ext(const struct arguments *args)
{
    const int32_t bias = npucheck_take_int();
    const int8_t scale = (int8_t)npucheck_take_int();
    const uint16_t shift = (uint16_t)npucheck_take();
    for (size_t word = 0; word < args->job_words; word += 2) {
        const int32_t *job = args->jobs + word;
        nn_image_params_t params = args->x_params;
        npucheck_still_alive();
        const nn_image_params_t *given = npucheck_read_only(&params, sizeof params);
        NPUCHECK_ENTER(avgpool2d_global_ext)(args->y, args->x, bias, scale, shift, given,
                                             (unsigned)job[0], (unsigned)job[1],
                                             AVGPOOL2D_GLOBAL_FLAG_NONE);
        npucheck_leave();
        npucheck_expect_unchanged(&params, &args->x_params, sizeof params);
    }
}
#endif

bool npucheck_bind_pooling(struct npucheck_call *call)
{
    static void (*const functions[AVERAGE_EXT + 1])(const struct arguments *) = {
#if NPUCHECK_HAS_maxpool2d
        [MAXPOOL] = call_maxpool,
#endif
#if NPUCHECK_HAS_maxpool2d_ext
        [MAXPOOL_EXT] = call_maxpool_ext,
#endif
#if NPUCHECK_HAS_avgpool2d_global
        [AVERAGE] = call_average,
#endif
#if NPUCHECK_HAS_avgpool2d_global_ext
        [AVERAGE_EXT] = call_average_ext,
#endif
    };
    if (call->operation > AVERAGE_EXT || !functions[call->operation]) {
        return false;
    }
    /* Filled here and not by the agent, so that a repeated call starts from the same Y. */
    memset(call->buffers[1].data, npucheck_take_int(), call->buffers[1].size);
    struct arguments args = {
        .y = (nn_image_t *)call->buffers[1].data,
        .x = (const nn_image_t *)call->buffers[0].data,
        .x_params = take_image(),
    };
    if (call->buffer_count > 2) {
        args.jobs = (const int32_t *)(const void *)call->buffers[2].data;
        args.job_words = call->buffers[2].size / sizeof *args.jobs;
    }
    functions[call->operation](&args);
    return true;
}
