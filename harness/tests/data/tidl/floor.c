// C++, as TIDL's .c files are. Raises each element to a floor, through scratch memory.
#include <algorithm>

#include "c7x.h"
#include "itidl_ti.h"
#include "tidl_commonUtils.h"

static int32_t at(const sTIDL_DataParams_t &t, int32_t plane, int32_t y, int32_t x)
{
    const int32_t channels = t.dimValues[TIDL_DIM_NUMCH];
    return plane / channels * t.pitch[TIDL_ROI_PITCH] + plane % channels * t.pitch[TIDL_CHANNEL_PITCH] +
           (t.padH + y) * t.pitch[TIDL_LINE_PITCH] + t.padW + x;
}

extern "C" int32_t TIDL_customLayerProcess(void *, sTIDL_Layer_t *layer, void *inputs[],
                                           void *outputs[], void *block, void *,
                                           const sTIDL_sysMemHandle_t scratch[], int32_t mode)
{
    const sTIDL_DataParams_t &in = layer->inDataPtr[0], &out = layer->outData;
    const sTIDL_CustomParams_t &params = layer->layerParams.customParams;
    const int32_t height = in.dimValues[TIDL_DIM_HEIGHT], width = in.dimValues[TIDL_DIM_WIDTH];
    if (in.elementType != TIDL_SignedChar || params.rsvdPassThroughSize != 1 ||
        (params.forceInPlace && inputs[0] != outputs[0])) {
        return -1;
    }
    int8_t *floor = static_cast<int8_t *>(scratch[0].base) + scratch[0].size - 1;
    *floor = *static_cast<int8_t *>(block);
#ifdef OPTIMIZED_IS_WRONG
    *floor += mode == 2;
#endif
    for (int32_t plane = 0; plane < in.dimValues[TIDL_DIM_BATCH] * in.dimValues[TIDL_DIM_NUMCH]; plane++) {
        for (int32_t y = 0; y < height; y++) {
            for (int32_t x = 0; !TIDL_checkPixelInPadRegion(y, x, 0, width, 0, height); x++) {
                const int8_t value = static_cast<int8_t *>(inputs[0])[at(in, plane, y, x)];
                static_cast<int8_t *>(outputs[0])[at(out, plane, y, x)] = std::max(value, *floor);
            }
        }
    }
    return mode == 2 || mode == 3 ? 0 : -1;
}
