/* What npucheck calls to run a .tflite model. docs/apis/tflite.md has a worked example. */
#ifndef NPUCHECK_RUNTIME_H
#define NPUCHECK_RUNTIME_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What each of the first four functions returns. */
enum {
    NPUCHECK_RUNTIME_OK = 0,
    NPUCHECK_RUNTIME_UNSUPPORTED = 1,
    NPUCHECK_RUNTIME_OUT_OF_MEMORY = 2,
    NPUCHECK_RUNTIME_ERROR = 3
};

/* Resets all state. The model is read-only, `memory` is the arena, full of garbage, and both
 * are aligned to 16.
 * By the time of this call the earlier model and its arena are gone, and must not be touched. */
int npucheck_runtime_load(const void *model, size_t size, void *memory, size_t memory_size);

/* Every input is set before every invoke. `size` is the tensor's exact size in bytes. */
int npucheck_runtime_set_input(unsigned index, const void *data, size_t size);
int npucheck_runtime_invoke(void);
int npucheck_runtime_get_output(unsigned index, void *data, size_t size);

/* The rest are optional. */

/* Follows every load, even one that failed, while the model and the arena are still in place. */
void npucheck_runtime_unload(void);

/* Why the last call failed. Its first line is shown in the report. */
const char *npucheck_runtime_reason(void);

/* After a load: about how much of the arena is in use. The search for the smallest starts there. */
size_t npucheck_runtime_arena_used(void);

/* Define both of these, or neither. The first comes before a load, and asks for that model's
 * tensors to lie apart, with guards between them. The second counts the guard bytes that changed. */
void npucheck_runtime_guard_tensors(void);
size_t npucheck_runtime_guards_changed(void);

#ifdef __cplusplus
}
#endif

#endif
