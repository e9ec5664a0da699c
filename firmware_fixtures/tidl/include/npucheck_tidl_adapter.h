/* Checks layers that are written for TIDL_customLayerProcess. One file of yours includes this,
 * lists the layers in an array, and ends with NPUCHECK_TIDL_ADAPT(array). */
#ifndef NPUCHECK_TIDL_ADAPTER_H
#define NPUCHECK_TIDL_ADAPTER_H

#ifndef NPUCHECK_TIDL_VENDOR_HEADER
#error "put NPUCHECK_TIDL_VENDOR_HEADER in `defines`, and the folder of itidl_ti.h in `include`"
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npucheck_tidl.h"

#ifdef __cplusplus
extern "C"
#endif
int32_t TIDL_customLayerProcess(void *, sTIDL_Layer_t *, void *[], void *[], void *, void *,
                                const sTIDL_sysMemHandle_t[TIDL_SYSMEM_MAX], int32_t);

/* Each is 1 << execMode, so that `|` makes a set of them. */
enum {
    NPUCHECK_TIDL_STATISTICS = 1 << 0,
    NPUCHECK_TIDL_OPTIMIZED = 1 << 2,
    NPUCHECK_TIDL_REFERENCE = 1 << 3
};

struct npucheck_tidl_custom_layer {
    struct npucheck_tidl_layer layer; /* without `process` */
    uint32_t modes;
    const void *block; /* the parameters that the layer gets as `params` */
    int32_t block_size;
};

#define NPUCHECK_TIDL_BLOCK(variable) .block = &(variable), .block_size = sizeof(variable)

/* The bytes of scratch memory in L1, L2, L3 and DDR. Too small a heap gives none. */
#ifndef NPUCHECK_TIDL_SCRATCH
#define NPUCHECK_TIDL_SCRATCH 16 << 10, 256 << 10, 256 << 10, 0
#endif

#define NPUCHECK_TIDL_ADAPT(layers)                                                   \
    const struct npucheck_tidl_layer *npucheck_tidl_layers(void)                      \
    {                                                                                 \
        return npucheck_tidl_adapt(layers, sizeof(layers) / sizeof *(layers));        \
    }

/* The rest is the adapter's own. Each layer becomes one entry for each of its modes. */

enum { NPUCHECK_TIDL_MOST_ENTRIES = 64 };

static struct {
    const struct npucheck_tidl_custom_layer *custom;
    int32_t mode;
    char name[65]; /* one byte more than npucheck takes, so that it refuses a longer one */
} npucheck_tidl_entries[NPUCHECK_TIDL_MOST_ENTRIES];

static sTIDL_sysMemHandle_t npucheck_tidl_scratch[TIDL_SYSMEM_MAX];

static void npucheck_tidl_describe(sTIDL_DataParams_t *data, const struct npucheck_tidl_tensor *t)
{
    size_t axis;

    memset(data, 0, sizeof *data);
    /* A later release has two more axes between the batch and the channels. */
    for (axis = 0; axis < (size_t)TIDL_DIM_NUMCH; axis++) {
        data->dimValues[axis] = axis == 0 ? t->batch : 1;
        data->pitch[axis] = axis == 0 ? t->batch_pitch : t->channels * t->channel_pitch;
    }
    data->dimValues[TIDL_DIM_NUMCH] = t->channels;
    data->dimValues[TIDL_DIM_HEIGHT] = t->height;
    data->dimValues[TIDL_DIM_WIDTH] = t->width;
    data->pitch[TIDL_CHANNEL_PITCH] = t->channel_pitch;
    data->pitch[TIDL_LINE_PITCH] = t->line_pitch;
    data->numDim = TIDL_DIM_MAX;
    data->elementType = __builtin_ctz(t->type);
    data->padW = t->pad_w;
    data->padH = t->pad_h;
    data->tensorScale = 1;
}

static int32_t npucheck_tidl_call(size_t index, void *input, void *output,
                                  const struct npucheck_tidl_tensor *in,
                                  const struct npucheck_tidl_tensor *out,
                                  sTIDL_CustomParams_t *params)
{
    /* Release 12.00 ends the struct with the block's size. */
    const size_t size_at = offsetof(sTIDL_CustomParams_t, rsvdPassThrough) + sizeof(int32_t);
    const size_t size_bytes = sizeof *params > size_at ? sizeof(int32_t) : 0;
    const struct npucheck_tidl_custom_layer *custom = npucheck_tidl_entries[index].custom;
    static sTIDL_Layer_t layer;
    char *given = (char *)&layer.layerParams.customParams;
    sTIDL_DataParams_t in_data;
    int32_t status;

    memset(&layer, 0, sizeof layer);
    layer.layerType = TIDL_CustomLayer;
    layer.numInBufs = layer.numOutBufs = 1;
    layer.inDataPtr = &in_data;
    npucheck_tidl_describe(&in_data, in);
    npucheck_tidl_describe(&layer.outData, out);
    layer.layerParams.customParams = *params;
    memcpy(given + size_at, &custom->block_size, size_bytes);

    status = TIDL_customLayerProcess(NULL, &layer, &input, &output,
                                     (void *)(uintptr_t)custom->block, NULL, npucheck_tidl_scratch,
                                     npucheck_tidl_entries[index].mode);

    /* The caller sees whatever the layer changed. */
    memcpy(params, given, size_at);
    if (memcmp(given + size_at, &custom->block_size, size_bytes) != 0) {
        memset((char *)params + size_at, 0xFF, size_bytes);
    }
    return status;
}

/* `process` has no argument that tells the entries apart, so each has a function of its own. */
#define NPUCHECK_TIDL_EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define NPUCHECK_TIDL_EACH(X)                                                       \
    NPUCHECK_TIDL_EIGHT(X, 00) NPUCHECK_TIDL_EIGHT(X, 01) NPUCHECK_TIDL_EIGHT(X, 02) \
    NPUCHECK_TIDL_EIGHT(X, 03) NPUCHECK_TIDL_EIGHT(X, 04) NPUCHECK_TIDL_EIGHT(X, 05) \
    NPUCHECK_TIDL_EIGHT(X, 06) NPUCHECK_TIDL_EIGHT(X, 07)
#define NPUCHECK_TIDL_NAME(octal) npucheck_tidl_process_##octal,
#define NPUCHECK_TIDL_DEFINE(octal)                                                           \
    static int32_t npucheck_tidl_process_##octal(                                             \
        void *input, void *output, const struct npucheck_tidl_tensor *in,                     \
        const struct npucheck_tidl_tensor *out, sTIDL_CustomParams_t *params)                 \
    {                                                                                         \
        return npucheck_tidl_call(octal, input, output, in, out, params);                     \
    }
NPUCHECK_TIDL_EACH(NPUCHECK_TIDL_DEFINE)

/* Scratch memory lasts for one call only. */
static void npucheck_tidl_spoil_scratch(void)
{
    static const int32_t sizes[TIDL_SYSMEM_MAX] = {NPUCHECK_TIDL_SCRATCH};
    static void *memory[TIDL_SYSMEM_MAX];
    size_t level;

    for (level = 0; level < TIDL_SYSMEM_MAX; level++) {
        sTIDL_sysMemHandle_t *record = &npucheck_tidl_scratch[level];
        const size_t size = (size_t)sizes[level];
        memory[level] = memory[level] || !size ? memory[level] : malloc(size + 127);
        memset(record, 0, sizeof *record);
        if (memory[level]) {
            record->base = (char *)memory[level] + -(uintptr_t)memory[level] % 128;
            memset(record->base, 0xA5, size);
            record->size = sizes[level];
        }
    }
}

/* npucheck asks for the table before each call. */
static const struct npucheck_tidl_layer *npucheck_tidl_adapt(
    const struct npucheck_tidl_custom_layer *customs, size_t count)
{
    static int32_t (*const functions[])(void *, void *, const struct npucheck_tidl_tensor *,
                                        const struct npucheck_tidl_tensor *,
                                        sTIDL_CustomParams_t *) =
        {NPUCHECK_TIDL_EACH(NPUCHECK_TIDL_NAME)};
    static const char *const mode_names[] = {"statistics", NULL, "optimized", "reference"};
    /* With room for one too many, which npucheck then refuses, and for the end. */
    static struct npucheck_tidl_layer table[NPUCHECK_TIDL_MOST_ENTRIES + 2];
    const struct npucheck_tidl_custom_layer *custom;
    size_t index = 0;
    int32_t mode;

    npucheck_tidl_spoil_scratch();
    for (custom = customs; custom < customs + count && custom->layer.name; custom++) {
        /* The optimized code is what ships. */
        const uint32_t modes = custom->modes ? custom->modes : (uint32_t)NPUCHECK_TIDL_OPTIMIZED;
        for (mode = 3; mode >= 0 && index <= NPUCHECK_TIDL_MOST_ENTRIES; mode--) {
            if (!(modes >> mode & 1 && mode_names[mode])) {
                continue;
            }
            table[index] = custom->layer;
            table[index].process = functions[index % NPUCHECK_TIDL_MOST_ENTRIES];
            if (index < NPUCHECK_TIDL_MOST_ENTRIES) {
                char *name = npucheck_tidl_entries[index].name;
                snprintf(name, sizeof npucheck_tidl_entries->name, "%s@%s", custom->layer.name,
                         mode_names[mode]);
                table[index].name = name;
                npucheck_tidl_entries[index].custom = custom;
                npucheck_tidl_entries[index].mode = mode;
            }
            index++;
        }
    }
    return table;
}

#endif
