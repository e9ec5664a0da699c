/* The float16 kernels, which are off by default, as Arm's are. */
#include "arithmetic.h"

#if ARM_NN_ENABLE_F16
#define ARM_NN_REAL float16_t
#define ARM_NN_TYPED(name, rest) name##_f16##rest
#include "float_layers.h"
#include "float_layout.h"
#endif
