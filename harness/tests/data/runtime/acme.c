#include "acme.h"

#define npucheck_runtime_load own_load
#define npucheck_runtime_set_input own_set_input
#define npucheck_runtime_invoke own_invoke
#define npucheck_runtime_get_output own_get_output
#define npucheck_runtime_reason own_reason
#define npucheck_runtime_arena_used own_arena_used
#define npucheck_runtime_guard_tensors own_guard_tensors
#define npucheck_runtime_guards_changed own_guards_changed
#include "tflite/interpreter.inc"

acme_result acme_open(acme_net *net, const void *model, size_t size, void *memory, size_t room)
{
    const acme_result result = (acme_result)own_load(model, size, memory, room);
    net->is_open = result == ACME_DONE;
    return result;
}

acme_result acme_write(acme_net *net, unsigned input, const void *data, size_t size)
{
    return net->is_open ? (acme_result)own_set_input(input, data, size) : ACME_FAILED;
}

acme_result acme_run(acme_net *net)
{
    return net->is_open ? (acme_result)own_invoke() : ACME_FAILED;
}

acme_result acme_read(acme_net *net, unsigned output, void *data, size_t size)
{
    return net->is_open ? (acme_result)own_get_output(output, data, size) : ACME_FAILED;
}
