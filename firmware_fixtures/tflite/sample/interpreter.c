/* Loads a model, plans its memory and runs its layers.
 *
 * The arena holds the table of tensors, the scratch that the layers share, and then the tensors'
 * values. Two tensors share memory if no layer needs both. */
#include "interpreter.h"

enum { MODEL_CODES = 1, MODEL_GRAPHS = 2, MODEL_BUFFERS = 4 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_LAYERS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_QUANTIZATION = 4, TENSOR_IS_VARIABLE };
enum { LAYER_CODE, LAYER_INPUTS, LAYER_OUTPUTS, LAYER_OPTIONS = 4 };
enum { CODE_OLD = 0, CODE_NEW = 3, QUANTIZATION_SCALES = 2, QUANTIZATION_ZERO_POINTS = 3 };
enum { GUARD_BYTES = 16, GUARD_VALUE = 0xB6 };

static struct {
    vector codes, layers, inputs, outputs;
    tensor *tensors;
    int32_t tensor_count;
    uint8_t *scratch;
    size_t used, guard;
} graph;

static const char *reason;
static bool guard_next;

static int refuse(int status, const char *why)
{
    reason = why;
    return status;
}

static int32_t element_size(int32_t type)
{
    return type == TYPE_INT8 ? 1 : type == TYPE_INT16 ? 2 : 4 * (type == TYPE_INT32 || !type);
}

static tensor read_tensor(table source, vector buffers)
{
    const table quantization = table_in(source, TENSOR_QUANTIZATION);
    const vector zero_points = vector_in(quantization, QUANTIZATION_ZERO_POINTS);
    const vector stored = vector_in(table_at(buffers, int_in(source, TENSOR_BUFFER, 0)), 0);
    tensor read = {
        .shape = vector_in(source, TENSOR_SHAPE),
        .scales = vector_in(quantization, QUANTIZATION_SCALES),
        .data = stored.length ? (void *)stored.items : NULL,
        .type = byte_in(source, TENSOR_TYPE),
        .zero_point = zero_points.length ? int_at(zero_points, 0) : 0,
        .count = 1,
        .born = -1,
        .dies = -1,
        .is_constant = stored.length > 0,
        .is_state = byte_in(source, TENSOR_IS_VARIABLE),
    };
    for (int32_t axis = 0; axis < read.shape.length; axis++) {
        read.count *= int_at(read.shape, axis);
    }
    read.bytes = read.count * element_size(read.type);
    return read;
}

/* With no scratch yet, that only checks it. */
static const char *run_layer(int32_t number, layer *each)
{
    const table source = table_at(graph.layers, number);
    const table code = table_at(graph.codes, int_in(source, LAYER_CODE, 0));
    const int32_t old_code = byte_in(code, CODE_OLD), new_code = int_in(code, CODE_NEW, 0);
    operator_function *const function = find_operator(old_code > new_code ? old_code : new_code);
    const vector inputs = vector_in(source, LAYER_INPUTS);

    if (!function || inputs.length > MOST_INPUTS) {
        return function ? "too many inputs" : "no such operator";
    }
    *each = (layer){.input_count = inputs.length, .scratch = graph.scratch};
    each->options = table_in(source, LAYER_OPTIONS);
    each->output = &graph.tensors[int_at(vector_in(source, LAYER_OUTPUTS), 0)];
    for (int32_t i = 0; i < inputs.length; i++) {
        each->inputs[i] = int_at(inputs, i) < 0 ? NULL : &graph.tensors[int_at(inputs, i)];
    }
    return function(each);
}

static void note_lifetimes(const layer *each, int32_t number)
{
    each->output->born = each->output->dies = number;
    for (int32_t i = 0; i < each->input_count; i++) {
        if (each->inputs[i]) {
            each->inputs[i]->dies = each->inputs[i]->is_state ? INT32_MAX : number;
        }
    }
}

static size_t room_for(const tensor *each)
{
    return aligned((size_t)each->bytes) + graph.guard;
}

/* The lowest place from `start` on that no earlier tensor takes while this one lives. */
static uintptr_t free_place(const tensor *wanted, uintptr_t start)
{
    for (const tensor *other = graph.tensors; other != wanted; other++) {
        const uintptr_t taken = (uintptr_t)other->data;
        const bool meet = graph.guard || (other->born <= wanted->dies && wanted->born <= other->dies);
        const bool overlap = taken < start + room_for(wanted) && start < taken + room_for(other);
        if (!other->is_constant && meet && overlap) {
            return free_place(wanted, taken + room_for(other));
        }
    }
    return start;
}

static void plan_tensors(uintptr_t arena, size_t start)
{
    for (int32_t i = 0; i < graph.outputs.length; i++) {
        graph.tensors[int_at(graph.outputs, i)].dies = INT32_MAX;
    }
    graph.used = start;
    for (tensor *each = graph.tensors; each != graph.tensors + graph.tensor_count; each++) {
        if (!each->is_constant) {
            each->data = (void *)free_place(each, arena + start);
            const size_t end = (uintptr_t)each->data + room_for(each) - arena;
            graph.used = end > graph.used ? end : graph.used;
        }
    }
}

/* Each tensor has its own, so that a copy from one guard to another shows. */
static uint8_t guard_of(const tensor *each)
{
    return (uint8_t)(GUARD_VALUE + (each - graph.tensors));
}

static void reset_tensor(const tensor *each)
{
    if (each->is_state) {
        memset(each->data, each->type == TYPE_INT8 ? each->zero_point : 0, (size_t)each->bytes);
    }
    memset((uint8_t *)each->data + each->bytes, guard_of(each), graph.guard);
}

int npucheck_runtime_load(const void *model, size_t size, void *arena, size_t arena_size)
{
    const table root = root_table(model), source = table_at(vector_in(root, MODEL_GRAPHS), 0);
    const vector tensors = vector_in(source, GRAPH_TENSORS);
    const size_t table_bytes = aligned((size_t)tensors.length * sizeof(tensor));
    size_t scratch_bytes = 0;

    (void)size;
    graph.codes = vector_in(root, MODEL_CODES);
    graph.layers = vector_in(source, GRAPH_LAYERS);
    graph.inputs = vector_in(source, GRAPH_INPUTS);
    graph.outputs = vector_in(source, GRAPH_OUTPUTS);
    graph.tensors = arena;
    graph.tensor_count = tensors.length;
    graph.scratch = NULL;
    graph.guard = guard_next ? GUARD_BYTES : 0;
    guard_next = false;
    if (table_bytes > arena_size) {
        return refuse(NPUCHECK_RUNTIME_OUT_OF_MEMORY, "no room for the table of tensors");
    }
    for (int32_t i = 0; i < tensors.length; i++) {
        graph.tensors[i] = read_tensor(table_at(tensors, i), vector_in(root, MODEL_BUFFERS));
    }
    for (int32_t number = 0; number < graph.layers.length; number++) {
        layer each;
        const char *objection = run_layer(number, &each);
        if (objection) {
            return refuse(NPUCHECK_RUNTIME_UNSUPPORTED, objection);
        }
        note_lifetimes(&each, number);
        scratch_bytes = each.scratch_taken > scratch_bytes ? each.scratch_taken : scratch_bytes;
    }
    plan_tensors((uintptr_t)arena, table_bytes + scratch_bytes);
    if (graph.used > arena_size) {
        return refuse(NPUCHECK_RUNTIME_OUT_OF_MEMORY, "no room for the tensors");
    }
    graph.scratch = (uint8_t *)arena + table_bytes;
    for (int32_t i = 0; i < tensors.length; i++) {
        if (!graph.tensors[i].is_constant) {
            reset_tensor(&graph.tensors[i]);
        }
    }
    return NPUCHECK_RUNTIME_OK;
}

static const tensor *one_of(vector listed, unsigned index, size_t size)
{
    if (index >= (unsigned)listed.length) {
        return NULL;
    }
    const tensor *found = &graph.tensors[int_at(listed, (int32_t)index)];
    return (size_t)found->bytes == size ? found : NULL;
}

int npucheck_runtime_set_input(unsigned index, const void *data, size_t size)
{
    const tensor *input = one_of(graph.inputs, index, size);
    if (!input) {
        return refuse(NPUCHECK_RUNTIME_ERROR, "no such input");
    }
    memcpy(input->data, data, size);
    return NPUCHECK_RUNTIME_OK;
}

int npucheck_runtime_invoke(void)
{
    for (int32_t number = 0; number < graph.layers.length; number++) {
        layer each;
        run_layer(number, &each);
    }
    return NPUCHECK_RUNTIME_OK;
}

int npucheck_runtime_get_output(unsigned index, void *data, size_t size)
{
    const tensor *output = one_of(graph.outputs, index, size);
    if (!output) {
        return refuse(NPUCHECK_RUNTIME_ERROR, "no such output");
    }
    memcpy(data, output->data, size);
    return NPUCHECK_RUNTIME_OK;
}

const char *npucheck_runtime_reason(void)
{
    return reason;
}

size_t npucheck_runtime_arena_used(void)
{
    return graph.used;
}

void npucheck_runtime_guard_tensors(void)
{
    guard_next = true;
}

size_t npucheck_runtime_guards_changed(void)
{
    size_t changed = 0;
    for (const tensor *each = graph.tensors; each != graph.tensors + graph.tensor_count; each++) {
        for (size_t i = 0; i < graph.guard && !each->is_constant; i++) {
            changed += ((const uint8_t *)each->data + each->bytes)[i] != guard_of(each);
        }
    }
    return changed;
}
