/* TIDL custom layers. The host lays the buffers out, and this hands them to a layer. */
#include <string.h>

#include "npucheck_tidl.h"

#include "npucheck_binding.h"

enum operation { DESCRIBE, PROCESS };
/* Those of the output that the host wants. A call may leave this word out. */
enum cells { ALL_CELLS, ACTIVE_CELLS, WITH_X_CELLS };

#if NPUCHECK_HAS_npucheck_tidl_layers
static void give_all(const int32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        npucheck_give((uint32_t)words[i]);
    }
}

static void give_text(struct npucheck_buffer *buffer, const char *text)
{
    for (buffer->used = 0; text && *text && buffer->used < buffer->size; text++) {
        buffer->data[buffer->used++] = (uint8_t)*text;
    }
}

/* Buffers: the name, and that of the built-in function. The entry after the last gives no words. */
static void describe(struct npucheck_call *call, const struct npucheck_tidl_layer *layer)
{
    if (!layer || !layer->name) {
        call->buffers[0].used = call->buffers[1].used = 0;
        return;
    }
    const sTIDL_CustomParams_t *params = &layer->params;
    const int32_t words[] = {
        params->customLayerType, params->padW, params->padH, params->memOverlapType,
        params->doesLayerChangePadding, params->doesLayerFillOutXPadding, params->rsvdPassThrough,
        layer->process != NULL, (int32_t)layer->input_types, (int32_t)layer->output_type,
        layer->max_batch, layer->max_channels, layer->max_height, layer->max_width,
    };
    give_all(words, sizeof words / sizeof *words);
    const struct npucheck_tidl_size sizes[] = {layer->output_channels, layer->output_height,
                                               layer->output_width};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        give_all((const int32_t[]){sizes[i].times, sizes[i].plus, sizes[i].over}, 3);
    }
    if (NPUCHECK_TIDL_FORCES_IN_PLACE(params)) {
        npucheck_give(1);
    }
    give_text(&call->buffers[0], layer->name);
    give_text(&call->buffers[1], layer->computes);
}

static void take_tensor(struct npucheck_tidl_tensor *tensor)
{
    memset(tensor, 0, sizeof *tensor); /* a short enum leaves padding, which is compared too */
    tensor->type = (enum npucheck_tidl_type)npucheck_take();
    tensor->element_size = npucheck_take_int();
    tensor->batch = npucheck_take_int();
    tensor->channels = npucheck_take_int();
    tensor->height = npucheck_take_int();
    tensor->width = npucheck_take_int();
    tensor->batch_pitch = npucheck_take_int();
    tensor->channel_pitch = npucheck_take_int();
    tensor->line_pitch = npucheck_take_int();
    tensor->pad_h = npucheck_take_int();
    tensor->pad_w = npucheck_take_int();
}

/* A layer may leave anything in the other cells, which would change the output's digest. */
static void clear_all_but(enum cells cells, const struct npucheck_buffer *output,
                          const struct npucheck_tidl_tensor *tensor)
{
    const int32_t kept = tensor->width + (cells == WITH_X_CELLS ? tensor->pad_w : 0);
    uint8_t *next = output->data;

    for (int32_t plane = 0; plane < tensor->batch * tensor->channels; plane++) {
        int32_t cell = plane / tensor->channels * tensor->batch_pitch +
                       plane % tensor->channels * tensor->channel_pitch +
                       tensor->pad_h * tensor->line_pitch + tensor->pad_w;
        for (int32_t row = 0; row < tensor->height; row++, cell += tensor->line_pitch) {
            uint8_t *start = output->data + cell * tensor->element_size;
            memset(next, 0, (size_t)(start - next));
            next = start + kept * tensor->element_size;
        }
    }
    memset(next, 0, (size_t)(output->data + output->size - next));
}

/* Buffers: the input and the output, or one that is both. */
static void process(struct npucheck_call *call, const struct npucheck_tidl_layer *layer)
{
    struct npucheck_buffer *output = &call->buffers[call->buffer_count - 1];
    const int32_t fill = npucheck_take_int();
    if (call->buffer_count > 1) {
        /* Filled here and not by the agent, so that a repeated call starts from the same bytes. */
        memset(output->data, fill, output->size);
    }
    sTIDL_CustomParams_t params_before = layer->params;
    params_before.rsvdPassThrough = npucheck_take_int();
    sTIDL_CustomParams_t params = params_before;
    struct npucheck_tidl_tensor tensors[2], tensors_before[2];
    take_tensor(&tensors[0]);
    take_tensor(&tensors[1]);
    const enum cells cells = (enum cells)npucheck_take();
    memcpy(tensors_before, tensors, sizeof tensors);

    const struct npucheck_tidl_tensor *given = npucheck_read_only(tensors, sizeof tensors);
    const int32_t status = NPUCHECK_ENTER(layer->process)(call->buffers[0].data, output->data,
                                                          &given[0], &given[1], &params);
    npucheck_leave();

    if (cells != ALL_CELLS) {
        clear_all_but(cells, output, &tensors_before[1]);
    }
    give_all((const int32_t[]){status, params.rsvdPassThrough}, 2);
    params_before.rsvdPassThrough = params.rsvdPassThrough; /* it has a requirement of its own */
    npucheck_expect_unchanged(&params, &params_before, sizeof params);
    npucheck_expect_unchanged(tensors, tensors_before, sizeof tensors);
}
#endif

bool npucheck_bind_tidl(struct npucheck_call *call)
{
#if NPUCHECK_HAS_npucheck_tidl_layers
    const struct npucheck_tidl_layer *layer = npucheck_tidl_layers();
    for (uint32_t index = npucheck_take(); index > 0 && layer && layer->name; index--) {
        layer++;
    }
    switch (call->operation) {
    case DESCRIBE:
        describe(call, layer);
        return true;
    case PROCESS:
        process(call, layer);
        return true;
    }
#endif
    (void)call;
    return false;
}
