/* The built-in stages, their configs and the dtypes, as they are on the wire. */
#ifndef NPUCHECK_STAGES_H
#define NPUCHECK_STAGES_H

#include <string.h>

#include <synaptic/syn_infer.h>
#include <synaptic/syn_mem.h>
#include <synaptic/syn_process.h>

#include "npucheck_binding.h"

#define MAX_DIMENSIONS 4
#define MAX_CHANNELS 4

enum operation { RESIZE, NORMALIZE, QUANTIZE, MFCC, SOFTMAX, ARGMAX, TOP_K, NMS, DEQUANTIZE };

union config {
    syn_resize_config_t resize;
    syn_normalize_config_t normalize;
    syn_quantize_config_t quantize;
    syn_mfcc_config_t mfcc;
    syn_topk_config_t top_k;
    syn_nms_config_t nms;
    syn_dequantize_config_t dequantize;
};

static const syn_npu_dtype_t dtypes[] = {
    SYN_NPU_DTYPE_INT8,    SYN_NPU_DTYPE_UINT8,   SYN_NPU_DTYPE_INT16,
    SYN_NPU_DTYPE_FLOAT16, SYN_NPU_DTYPE_FLOAT32,
};
#define DTYPE_COUNT (sizeof dtypes / sizeof dtypes[0])

static inline bool find_stage(uint8_t operation, syn_preprocess_fn_t *stage)
{
    switch (operation) {
#if NPUCHECK_HAS_syn_preprocess_image_resize
    case RESIZE:
        *stage = syn_preprocess_image_resize;
        return true;
#endif
#if NPUCHECK_HAS_syn_preprocess_image_normalize
    case NORMALIZE:
        *stage = syn_preprocess_image_normalize;
        return true;
#endif
#if NPUCHECK_HAS_syn_preprocess_quantize_int8
    case QUANTIZE:
        *stage = syn_preprocess_quantize_int8;
        return true;
#endif
#if NPUCHECK_HAS_syn_preprocess_audio_mfcc
    case MFCC:
        *stage = syn_preprocess_audio_mfcc;
        return true;
#endif
#if NPUCHECK_HAS_syn_postprocess_softmax
    case SOFTMAX:
        *stage = syn_postprocess_softmax;
        return true;
#endif
#if NPUCHECK_HAS_syn_postprocess_argmax
    case ARGMAX:
        *stage = syn_postprocess_argmax;
        return true;
#endif
#if NPUCHECK_HAS_syn_postprocess_top_k
    case TOP_K:
        *stage = syn_postprocess_top_k;
        return true;
#endif
#if NPUCHECK_HAS_syn_postprocess_nms
    case NMS:
        *stage = syn_postprocess_nms;
        return true;
#endif
#if NPUCHECK_HAS_syn_postprocess_dequantize
    case DEQUANTIZE:
        *stage = syn_postprocess_dequantize;
        return true;
#endif
    default:
        *stage = NULL;
        return false;
    }
}

static inline float take_float(uint32_t (*take)(void))
{
    const uint32_t bits = take();
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void take_config(uint8_t operation, union config *config, uint32_t (*take)(void))
{
    switch (operation) {
    case RESIZE:
        config->resize.w = (uint16_t)take();
        config->resize.h = (uint16_t)take();
        break;
    case NORMALIZE:
        for (int channel = 0; channel < MAX_CHANNELS; channel++)
            config->normalize.mean[channel] = take_float(take);
        for (int channel = 0; channel < MAX_CHANNELS; channel++)
            config->normalize.std[channel] = take_float(take);
        config->normalize.channels = (uint8_t)take();
        break;
    case QUANTIZE:
        config->quantize.scale = take_float(take);
        config->quantize.zero_point = (int32_t)take();
        break;
    case MFCC:
        config->mfcc.sample_rate_hz = take();
        config->mfcc.frame_len = (uint16_t)take();
        config->mfcc.num_mel = (uint8_t)take();
        config->mfcc.num_coeffs = (uint8_t)take();
        break;
    case TOP_K:
        config->top_k.k = (uint8_t)take();
        break;
    case NMS:
        config->nms.iou_threshold = take_float(take);
        config->nms.score_threshold = take_float(take);
        config->nms.max_boxes = (uint8_t)take();
        break;
    case SOFTMAX:
    case DEQUANTIZE:
        config->dequantize.scale = take_float(take);
        config->dequantize.zero_point = (int32_t)take();
        break;
    }
}

static inline uint32_t dtype_code(syn_npu_dtype_t dtype)
{
    uint32_t code = 0;
    while (code < DTYPE_COUNT && dtypes[code] != dtype)
        code++;
    return code;
}

#endif
