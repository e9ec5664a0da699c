/* A small .tflite interpreter for int8 models, on top of the sample's CMSIS-NN kernels. */
#ifndef SAMPLE_INTERPRETER_H
#define SAMPLE_INTERPRETER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "npucheck_runtime.h"

enum { TYPE_FLOAT32 = 0, TYPE_INT32 = 2, TYPE_INT16 = 7, TYPE_INT8 = 9 };
enum { MOST_INPUTS = 8 };

/* A table of the flatbuffer, or NULL for one that is absent, and a vector. */
typedef const uint8_t *table;
typedef struct {
    const uint8_t *items;
    int32_t length;
} vector;

table root_table(const void *file);
table table_in(table owner, int field);
vector vector_in(table owner, int field);
int32_t byte_in(table owner, int field);
int32_t int_in(table owner, int field, int32_t otherwise);
float float_in(table owner, int field);
table table_at(vector tables, int32_t index);
int32_t int_at(vector numbers, int32_t index);
float float_at(vector numbers, int32_t index);

typedef struct {
    vector shape, scales;
    void *data;
    int32_t type, zero_point, count, bytes;
    /* The first and the last layer during which it holds a value. */
    int32_t born, dies;
    bool is_constant, is_state;
} tensor;

/* An operator is called once at load, with no `scratch`, to check the layer and to say how much
 * scratch it takes. */
typedef struct {
    tensor *inputs[MOST_INPUTS], *output;
    int32_t input_count;
    table options;
    uint8_t *scratch;
    size_t scratch_taken;
} layer;

/* Returns NULL, or why the layer is not supported. */
typedef const char *operator_function(layer *);
operator_function *find_operator(int32_t code);

static inline size_t aligned(size_t size)
{
    return (size + 7) / 8 * 8;
}

#endif
