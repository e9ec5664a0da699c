/* Opens the device. With a runtime that does not work at all, the operator cannot be tested. */
#include "mask_call.h"

#if MASK_OPERATOR

#define TRY(function, expression)             \
    do {                                      \
        if (error == 0) {                     \
            error = (expression);             \
            expect(it, function, error == 0); \
            npucheck_still_alive();           \
        }                                     \
    } while (0)

int npucheck_mask_open_device(struct invocation *it)
{
    /* CANN may be initialised only once in a process. */
    static bool opened;
    int error = 0;

    if (opened) {
        return 0;
    }
#if NPUCHECK_HAS_aclInit
    TRY(INIT, aclInit(NULL));
#endif
#if NPUCHECK_HAS_aclrtSetDevice
    TRY(SET_DEVICE, aclrtSetDevice(0));
#endif
#if STREAMS
    aclrtStream stream = NULL;
    TRY(STREAM, aclrtCreateStream(&stream));
#if NPUCHECK_HAS_aclrtSynchronizeStream
    TRY(SYNCHRONIZE, aclrtSynchronizeStream(stream));
#endif
    TRY(STREAM, aclrtDestroyStream(stream));
#endif
#if DEVICE_MEMORY
    void *block = NULL;
    TRY(MALLOC, aclrtMalloc(&block, HEADROOM, ACL_MEM_MALLOC_HUGE_FIRST));
    TRY(COPY, aclrtMemcpy(block, HEADROOM, &opened, sizeof opened, ACL_MEMCPY_HOST_TO_DEVICE));
    TRY(FREE, aclrtFree(block));
#endif
    (void)it;
    opened = error == 0;
    return error;
}

#endif
