// Runs npucheck's models in TensorFlow Lite for Microcontrollers (TFLM).
//
// Compile it with the flags that TFLM was compiled with, above all TF_LITE_STATIC_MEMORY. Link with
// -Wl,--wrap=DebugLog, or the report cannot say why a model was refused.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <new>

#include "tensorflow/lite/micro/memory_planner/micro_memory_planner.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"
#include "tensorflow/lite/micro/micro_resource_variable.h"
#include "tensorflow/lite/schema/schema_utils.h"

#include "npucheck_runtime.h"

// Define this to use a resolver of your own, such as one with custom operators.
__attribute__((weak)) const tflite::MicroOpResolver &npucheck_tflm_resolver();

namespace {

#ifndef NPUCHECK_TFLM_RESOLVER
// clang-format off
#define EACH_OPERATOR(X) \
    X(Abs) X(Add) X(AddN) X(ArgMax) X(ArgMin) X(AssignVariable) X(AveragePool2D) X(BatchMatMul) \
    X(BatchToSpaceNd) X(BroadcastArgs) X(BroadcastTo) X(CallOnce) X(Cast) X(Ceil) \
    X(CircularBuffer) X(Concatenation) X(Conv2D) X(Cos) X(CumSum) X(DepthToSpace) \
    X(DepthwiseConv2D) X(Dequantize) X(DetectionPostprocess) X(Div) X(DynamicUpdateSlice) X(Elu) \
    X(EmbeddingLookup) X(Equal) X(EthosU) X(Exp) X(ExpandDims) X(Fill) X(Floor) X(FloorDiv) \
    X(FloorMod) X(FullyConnected) X(Gather) X(GatherNd) X(Greater) X(GreaterEqual) X(HardSwish) \
    X(If) X(L2Normalization) X(L2Pool2D) X(LeakyRelu) X(Less) X(LessEqual) X(Log) X(LogSoftmax) \
    X(LogicalAnd) X(LogicalNot) X(LogicalOr) X(Logistic) X(MaxPool2D) X(Maximum) X(Mean) \
    X(Minimum) X(MirrorPad) X(Mul) X(Neg) X(NotEqual) X(Pack) X(Pad) X(PadV2) X(Prelu) \
    X(Quantize) X(ReadVariable) X(ReduceAll) X(ReduceMax) X(ReduceMin) X(Relu) X(Relu6) \
    X(Reshape) X(ResizeBilinear) X(ResizeNearestNeighbor) X(ReverseV2) X(Round) X(Rsqrt) \
    X(SelectV2) X(Shape) X(Sin) X(Slice) X(Softmax) X(SpaceToBatchNd) X(SpaceToDepth) X(Split) \
    X(SplitV) X(Sqrt) X(Square) X(SquaredDifference) X(Squeeze) X(StridedSlice) X(Sub) X(Sum) \
    X(Svdf) X(Tanh) X(Transpose) X(TransposeConv) X(UnidirectionalSequenceLSTM) X(Unpack) \
    X(VarHandle) X(While) X(ZerosLike)
// clang-format on

// The first overload drops out where this release of TFLM does not have the operator.
#define DEFINE_ADDER(name)                                                             \
    template <class Resolver>                                                          \
    auto Add##name(Resolver &resolver, int)->decltype(resolver.Add##name(), void())    \
    {                                                                                  \
        resolver.Add##name();                                                          \
    }                                                                                  \
    template <class Resolver> void Add##name(Resolver &, long) {}
EACH_OPERATOR(DEFINE_ADDER)

#define CALL_ADDER(name) Add##name(resolver, 0);
#define COUNT_ONE(name) +1
#define NPUCHECK_TFLM_RESOLVER EACH_OPERATOR(CALL_ADDER)
#define NPUCHECK_TFLM_OPERATORS (0 EACH_OPERATOR(COUNT_ONE))
#endif

const tflite::MicroOpResolver &Resolver()
{
    using Listed = tflite::MicroMutableOpResolver<NPUCHECK_TFLM_OPERATORS>;
    alignas(Listed) static unsigned char room[sizeof(Listed)];
    static Listed *listed;

    if (npucheck_tflm_resolver) {
        return npucheck_tflm_resolver();
    }
    if (!listed) {
        using namespace tflite;
        Listed &resolver = *(listed = new (room) Listed());
        NPUCHECK_TFLM_RESOLVER
    }
    return *listed;
}

// Gives each buffer memory of its own with a guard after it, in place of TFLM's own plan.
class GuardingPlanner : public tflite::MicroMemoryPlanner {
public:
    // A layer may have two scratch buffers.
    static bool HasRoomFor(const tflite::Model &model)
    {
        size_t most = 0;
        for (const tflite::SubGraph *graph : *model.subgraphs()) {
            most += graph->inputs() ? graph->inputs()->size() : 0;
            for (size_t i = 0; graph->operators() && i < graph->operators()->size(); i++) {
                most += graph->operators()->Get(i)->outputs()->size() + 2;
            }
        }
        return most <= kMostBuffers;
    }

    TfLiteStatus AddBuffer(int size, int, int) override
    {
        if (count_ == kMostBuffers) {
            return kTfLiteError;
        }
        starts_[count_ + 1] = starts_[count_] + size + kGuard;
        ends_[count_] = starts_[count_] + size;
        count_++;
        return kTfLiteOk;
    }
    TfLiteStatus AddBuffer(int size, int first, int last, int) override
    {
        return AddBuffer(size, first, last);
    }
    size_t GetMaximumMemorySize() override { return starts_[count_]; }
    int GetBufferCount() override { return count_; }
    TfLiteStatus GetOffsetForBuffer(int index, int *offset) override
    {
        *offset = starts_[index];
        return kTfLiteOk;
    }
    bool preserves_all_tensors() const { return true; }

    // TFLM rounds a buffer's size up, and what it adds to an output is guarded too.
    void FillGuards(uint8_t *arena, tflite::MicroInterpreter &interpreter)
    {
        arena_ = arena;
        memset(arena, PatternAfter(-1), kGuard);
        for (int i = 0; i < count_; i++) {
            for (size_t number = 0; number < interpreter.outputs_size(); number++) {
                const TfLiteTensor *output = interpreter.output(number);
                if (output->data.uint8 == arena + starts_[i]) {
                    ends_[i] = starts_[i] + static_cast<int>(output->bytes);
                }
            }
            memset(arena + ends_[i], PatternAfter(i), starts_[i + 1] - ends_[i]);
        }
    }

    size_t CountChanged() const
    {
        size_t changed = 0;
        for (int i = -1; i < count_; i++) {
            for (int at = i < 0 ? 0 : ends_[i]; at < starts_[i + 1]; at++) {
                changed += arena_[at] != PatternAfter(i);
            }
        }
        return changed;
    }

private:
    enum { kMostBuffers = 128, kGuard = 64 };
    // Each buffer has its own, so that a copy from one guard to another shows.
    static uint8_t PatternAfter(int buffer) { return static_cast<uint8_t>(0x96 + buffer % 64); }

    const uint8_t *arena_ = nullptr;
    int count_ = 0;
    int starts_[kMostBuffers + 1] = {kGuard}, ends_[kMostBuffers] = {};

    TF_LITE_REMOVE_VIRTUAL_DELETE
};

alignas(GuardingPlanner) unsigned char planner_room[sizeof(GuardingPlanner)];
alignas(tflite::MicroInterpreter) unsigned char interpreter_room[sizeof(tflite::MicroInterpreter)];
GuardingPlanner *planner;
tflite::MicroInterpreter *interpreter;
bool guard_next, is_loaded;
char said[256];

int StatusOf(TfLiteStatus status)
{
    if (status == kTfLiteOk) {
        return NPUCHECK_RUNTIME_OK;
    }
    if (strstr(said, "Failed to allocate") || strstr(said, "Failed to resize")) {
        return NPUCHECK_RUNTIME_OUT_OF_MEMORY;
    }
    const bool is_unsupported = strstr(said, "upported") || strstr(said, "Didn't find op");
    return is_unsupported ? NPUCHECK_RUNTIME_UNSUPPORTED : NPUCHECK_RUNTIME_ERROR;
}

int CountVariables(const tflite::Model &model)
{
    int count = 0;
    for (const tflite::SubGraph *graph : *model.subgraphs()) {
        for (size_t i = 0; graph->operators() && i < graph->operators()->size(); i++) {
            const auto *code = model.operator_codes()->Get(graph->operators()->Get(i)->opcode_index());
            count += tflite::GetBuiltinCode(code) == tflite::BuiltinOperator_VAR_HANDLE;
        }
    }
    return count;
}

bool HasSize(const TfLiteTensor *tensor, size_t size)
{
    if (tensor && tensor->bytes != size) {
        snprintf(said, sizeof said, "a tensor has %u bytes, and not %u",
                 static_cast<unsigned>(tensor->bytes), static_cast<unsigned>(size));
    }
    return tensor && tensor->bytes == size;
}

} // namespace

extern "C" void __wrap_DebugLog(const char *format, va_list arguments)
{
    const size_t length = strlen(said);
    vsnprintf(said + length, sizeof said - length, format, arguments);
}

int npucheck_runtime_load(const void *file, size_t, void *arena, size_t arena_size)
{
    const tflite::Model *model = tflite::GetModel(file);
    uint8_t *const bytes = static_cast<uint8_t *>(arena);
    const tflite::MicroOpResolver &resolver = Resolver();

    said[0] = '\0';
    planner = guard_next && GuardingPlanner::HasRoomFor(*model) ? new (planner_room) GuardingPlanner()
                                                                : nullptr;
    guard_next = false;
    tflite::MicroAllocator *allocator =
        planner ? tflite::MicroAllocator::Create(bytes, arena_size, planner)
                : tflite::MicroAllocator::Create(bytes, arena_size);
    if (!allocator) {
        return NPUCHECK_RUNTIME_OUT_OF_MEMORY;
    }
    const int count = CountVariables(*model);
    auto *variables = count ? tflite::MicroResourceVariables::Create(allocator, count) : nullptr;
    interpreter = new (interpreter_room) tflite::MicroInterpreter(model, resolver, allocator, variables);
    const int status = StatusOf(interpreter->AllocateTensors());
    is_loaded = status == NPUCHECK_RUNTIME_OK;
    if (is_loaded && planner) {
        planner->FillGuards(bytes, *interpreter);
    }
    return status;
}

int npucheck_runtime_set_input(unsigned index, const void *data, size_t size)
{
    TfLiteTensor *input = interpreter->input(index);
    if (!HasSize(input, size)) {
        return NPUCHECK_RUNTIME_ERROR;
    }
    memcpy(input->data.raw, data, size);
    return NPUCHECK_RUNTIME_OK;
}

int npucheck_runtime_invoke(void)
{
    said[0] = '\0';
    return StatusOf(interpreter->Invoke());
}

int npucheck_runtime_get_output(unsigned index, void *data, size_t size)
{
    const TfLiteTensor *output = interpreter->output(index);
    if (!HasSize(output, size)) {
        return NPUCHECK_RUNTIME_ERROR;
    }
    memcpy(data, output->data.raw, size);
    return NPUCHECK_RUNTIME_OK;
}

// After a failed load, the destructor would walk through layers that were never set up.
void npucheck_runtime_unload(void)
{
    if (is_loaded) {
        interpreter->~MicroInterpreter();
    }
    is_loaded = false;
}

const char *npucheck_runtime_reason(void)
{
    return said;
}

size_t npucheck_runtime_arena_used(void)
{
    return interpreter->arena_used_bytes();
}

void npucheck_runtime_guard_tensors(void)
{
    guard_next = true;
}

size_t npucheck_runtime_guards_changed(void)
{
    return planner ? planner->CountChanged() : 0;
}
