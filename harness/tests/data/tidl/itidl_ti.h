/* Our stand-in for TI's header: the names that a custom layer uses, as release 12.00 has them. */
#pragma once
#include <stdint.h>

enum { TIDL_DIM_BATCH, TIDL_DIM_NUMCH = 3, TIDL_DIM_HEIGHT, TIDL_DIM_WIDTH, TIDL_DIM_MAX };
enum { TIDL_ROI_PITCH, TIDL_CHANNEL_PITCH = 3, TIDL_LINE_PITCH };
enum { TIDL_SYSMEM_MAX = 4, TIDL_CustomLayer = 30, TIDL_SignedChar = 1 };

typedef struct {
    int32_t customLayerType, padW, padH, memOverlapType, forceInPlace, doesLayerChangePadding;
    int32_t doesLayerFillOutXPadding, rsvdPassThrough, rsvdPassThroughSize;
} sTIDL_CustomParams_t;

typedef struct {
    int32_t elementType, numDim, padW, padH, pitch[TIDL_DIM_MAX - 1], dimValues[TIDL_DIM_MAX];
    float tensorScale;
} sTIDL_DataParams_t;

typedef struct {
    union {
        sTIDL_CustomParams_t customParams;
    } layerParams;
    int32_t layerType, numInBufs, numOutBufs;
    sTIDL_DataParams_t outData, *inDataPtr;
} sTIDL_Layer_t;

typedef struct {
    void *base;
    int32_t size, offset;
} sTIDL_sysMemHandle_t;
