#include "npucheck_tidl_adapter.h"

static const int8_t zero = 0;

static const struct npucheck_tidl_custom_layer layers[] = {
    {
        .layer = {.name = "floor",
                  .params = {.doesLayerChangePadding = 1},
                  .input_types = NPUCHECK_TIDL_INT8},
        .modes = NPUCHECK_TIDL_REFERENCE | NPUCHECK_TIDL_OPTIMIZED,
        NPUCHECK_TIDL_BLOCK(zero),
    },
    {
        .layer = {.name = "forced",
                  .params = {.forceInPlace = 1},
                  .computes = "relu",
                  .input_types = NPUCHECK_TIDL_INT8},
        .modes = NPUCHECK_TIDL_REFERENCE,
        NPUCHECK_TIDL_BLOCK(zero),
    },
};
NPUCHECK_TIDL_ADAPT(layers)
