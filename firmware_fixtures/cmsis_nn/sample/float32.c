/* The float32 kernels, which are off by default, as Arm's are. */
#include "arithmetic.h"

#if ARM_NN_ENABLE_F32
#define ARM_NN_REAL float
#define ARM_NN_TYPED(name, rest) name##_f32##rest
#include "float_layers.h"
#include "float_layout.h"
#endif
