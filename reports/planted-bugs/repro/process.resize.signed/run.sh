#!/bin/sh
# Builds the code under test, and makes the calls of case.c on a Cortex-M33 in QEMU.
# Exits 1 while the bug is there, 0 once it is fixed, and 2 if it cannot tell.
#
#     sh run.sh [FOLDER]
#
# FOLDER is the one that has mask/maxpool.c.
# Set REPRO_CC to use another compiler.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd -P) || exit 2
sources=${1:-"$here"/../../sources}
[ -n "$1" ] || [ -e "$sources"/mask/maxpool.c ] || sources=.
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
trap 'exit 2' HUP INT TERM
harness=$work/harness
count=0

# This C calls the code under test, with memory round its buffers that shows any stray access.
tar -xzf "$here/harness.tar.gz" -C "$work" || exit 2

# Takes the compiler's flags, for the file that $source names.
compile() {
    count=$((count + 1))
    "$compiler" "$@" "$source" -c -o "$work/$side$((10000 + count)).o" || exit 2
}

build() {
    CDPATH= cd -- "$sources" || exit 2
    if [ ! -e mask/maxpool.c ]; then
        echo "$PWD has no "mask/maxpool.c". Give the folder that has: sh run.sh FOLDER" >&2
        exit 2
    fi
    echo "Building the sources in $PWD"

    side=tested
    for source in ../../../firmware_fixtures/mask/sample/descriptors.c mask/maxpool.c \
        ../../../firmware_fixtures/mask/sample/prepare.c \
        ../../../firmware_fixtures/mask/sample/runtime.c npu_hal/npu_hal.c \
        ../../../firmware_fixtures/pooling/sample/avgpool2d_global.c \
        ../../../firmware_fixtures/pooling/sample/avgpool2d_global_ext.c \
        ../../../firmware_fixtures/pooling/sample/maxpool2d.c pooling/maxpool2d_ext.c \
        ../../../firmware_fixtures/process/sample/argmax.c \
        ../../../firmware_fixtures/process/sample/dequantize.c \
        ../../../firmware_fixtures/process/sample/mfcc.c \
        ../../../firmware_fixtures/process/sample/nms.c \
        ../../../firmware_fixtures/process/sample/normalize.c process/quantize.c \
        process/resize.c ../../../firmware_fixtures/process/sample/softmax.c \
        ../../../firmware_fixtures/process/sample/top_k.c \
        ../../../firmware_fixtures/tidl/sample/kernels.c \
        ../../../firmware_fixtures/tidl/sample/layers.c tidl/plane.c; do
        compile -idirafter/usr/include/newlib -I../../../firmware_fixtures/mask/sample \
            -I../../../firmware_fixtures/npu_hal/sample \
            -I../../../firmware_fixtures/pooling/sample \
            -I../../../firmware_fixtures/process/sample -I../../../firmware_fixtures/tidl/sample \
            -idirafter"$harness"/cmsis_nn/include -idirafter"$harness"/dsp/include \
            -idirafter"$harness"/mask/include -idirafter"$harness"/npu_hal/include \
            -idirafter"$harness"/pipeline/include -idirafter"$harness"/pooling/include \
            -idirafter"$harness"/process/include -idirafter"$harness"/tflite/include \
            -idirafter"$harness"/tidl/include -idirafter"$harness"/compat \
            -idirafter"$harness"/agent -g -ffunction-sections -fdata-sections -mthumb \
            -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -std=c11 \
            -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 \
            -Dmain=unused_main_"$count"
    done

    side=harness
    for source in "$harness"/agent/buffers.c; do
        compile -idirafter/usr/include/newlib -I"$harness"/agent -I"$harness"/compat \
            -I"$harness"/ports/common -I"$harness"/ports/bare-metal -I"$harness"/ports/cortex-m \
            -I"$harness"/ports/mcxn947 -I"$harness"/ports/qemu -I"$harness"/ports/mps2-an505 \
            -I"$harness"/generated/headers/0f3b2b5572a4e332f791d758aa8179b4 -g \
            -ffunction-sections -fdata-sections -mthumb -mcpu=cortex-m33 -mfloat-abi=hard \
            -mfpu=fpv5-sp-d16 -mfp16-format=ieee -O2 -std=gnu11 -Wall -Wextra -g1 \
            -DNPUCHECK_BAUD=115200 '-DNPUCHECK_MACHINE="mps2-an505"' -DNPUCHECK_CLOCK_KHZ=20000 \
            -DNPUCHECK_CHUNK=16384 -DNPUCHECK_LIBRARY_HEAP=1
    done
    for source in "$harness"/agent/call.c; do
        compile -idirafter/usr/include/newlib -I"$harness"/agent -I"$harness"/compat \
            -I"$harness"/ports/common -I"$harness"/ports/bare-metal -I"$harness"/ports/cortex-m \
            -I"$harness"/ports/mcxn947 -I"$harness"/ports/qemu -I"$harness"/ports/mps2-an505 \
            -I"$harness"/generated/headers/dbd75751b7e5c99a56a00efa5da3ade8 -g \
            -ffunction-sections -fdata-sections -mthumb -mcpu=cortex-m33 -mfloat-abi=hard \
            -mfpu=fpv5-sp-d16 -mfp16-format=ieee -O2 -std=gnu11 -Wall -Wextra -g1 \
            -DNPUCHECK_BAUD=115200 '-DNPUCHECK_MACHINE="mps2-an505"' -DNPUCHECK_CLOCK_KHZ=20000 \
            -DNPUCHECK_CHUNK=16384 -DNPUCHECK_LIBRARY_HEAP=1
    done
    for source in "$harness"/agent/contents.c "$harness"/agent/convention.c; do
        compile -idirafter/usr/include/newlib -I"$harness"/agent -I"$harness"/compat \
            -I"$harness"/ports/common -I"$harness"/ports/bare-metal -I"$harness"/ports/cortex-m \
            -I"$harness"/ports/mcxn947 -I"$harness"/ports/qemu -I"$harness"/ports/mps2-an505 \
            -I"$harness"/generated/headers/0f3b2b5572a4e332f791d758aa8179b4 -g \
            -ffunction-sections -fdata-sections -mthumb -mcpu=cortex-m33 -mfloat-abi=hard \
            -mfpu=fpv5-sp-d16 -mfp16-format=ieee -O2 -std=gnu11 -Wall -Wextra -g1 \
            -DNPUCHECK_BAUD=115200 '-DNPUCHECK_MACHINE="mps2-an505"' -DNPUCHECK_CLOCK_KHZ=20000 \
            -DNPUCHECK_CHUNK=16384 -DNPUCHECK_LIBRARY_HEAP=1
    done
    for source in "$harness"/agent/describe.c; do
        compile -idirafter/usr/include/newlib -I"$harness"/agent -I"$harness"/compat \
            -I"$harness"/ports/common -I"$harness"/ports/bare-metal -I"$harness"/ports/cortex-m \
            -I"$harness"/ports/mcxn947 -I"$harness"/ports/qemu -I"$harness"/ports/mps2-an505 \
            -I"$harness"/generated/headers/dbd75751b7e5c99a56a00efa5da3ade8 -g \
            -ffunction-sections -fdata-sections -mthumb -mcpu=cortex-m33 -mfloat-abi=hard \
            -mfpu=fpv5-sp-d16 -mfp16-format=ieee -O2 -std=gnu11 -Wall -Wextra -g1 \
            -DNPUCHECK_BAUD=115200 '-DNPUCHECK_MACHINE="mps2-an505"' -DNPUCHECK_CLOCK_KHZ=20000 \
            -DNPUCHECK_CHUNK=16384 -DNPUCHECK_LIBRARY_HEAP=1
    done
    for source in "$harness"/agent/frame.c "$harness"/agent/recipe.c "$harness"/agent/serve.c \
        "$harness"/compat/zephyr.c "$harness"/ports/common/heap.c \
        "$harness"/ports/bare-metal/libc.c "$harness"/ports/bare-metal/run.c \
        "$harness"/ports/bare-metal/semihosting.c "$harness"/ports/cortex-m/fault.c \
        "$harness"/ports/cortex-m/mpu.c "$harness"/ports/cortex-m/newlib.c \
        "$harness"/ports/cortex-m/startup.c "$harness"/ports/cortex-m/systick.c \
        "$harness"/ports/cortex-m/vectors.c "$harness"/ports/qemu/board.c \
        "$harness"/ports/mps2-an505/uart.c; do
        compile -idirafter/usr/include/newlib -I"$harness"/agent -I"$harness"/compat \
            -I"$harness"/ports/common -I"$harness"/ports/bare-metal -I"$harness"/ports/cortex-m \
            -I"$harness"/ports/mcxn947 -I"$harness"/ports/qemu -I"$harness"/ports/mps2-an505 \
            -I"$harness"/generated/headers/0f3b2b5572a4e332f791d758aa8179b4 -g \
            -ffunction-sections -fdata-sections -mthumb -mcpu=cortex-m33 -mfloat-abi=hard \
            -mfpu=fpv5-sp-d16 -mfp16-format=ieee -O2 -std=gnu11 -Wall -Wextra -g1 \
            -DNPUCHECK_BAUD=115200 '-DNPUCHECK_MACHINE="mps2-an505"' -DNPUCHECK_CLOCK_KHZ=20000 \
            -DNPUCHECK_CHUNK=16384 -DNPUCHECK_LIBRARY_HEAP=1
    done
    for source in "$harness"/npu_hal/binding/npu_hal-busy.c "$harness"/npu_hal/binding/npu_hal.c; do
        compile -idirafter/usr/include/newlib \
            -I"$harness"/generated/headers/83fca56eb483808fcc03a3cbb9e21513 \
            -I../../../firmware_fixtures/mask/sample -I../../../firmware_fixtures/npu_hal/sample \
            -I../../../firmware_fixtures/pooling/sample \
            -I../../../firmware_fixtures/process/sample -I../../../firmware_fixtures/tidl/sample \
            -idirafter"$harness"/cmsis_nn/include -idirafter"$harness"/dsp/include \
            -idirafter"$harness"/mask/include -idirafter"$harness"/npu_hal/include \
            -idirafter"$harness"/pipeline/include -idirafter"$harness"/pooling/include \
            -idirafter"$harness"/process/include -idirafter"$harness"/tflite/include \
            -idirafter"$harness"/tidl/include -idirafter"$harness"/compat \
            -idirafter"$harness"/agent -g -ffunction-sections -fdata-sections -Wall -Wextra \
            -mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os \
            -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 -std=gnu11 -fno-var-tracking
    done
    for source in "$harness"/generated/headers/0ded1c352f3f96e69b9d4ae50a60e7ec/process.c \
        "$harness"/generated/headers/ec724f3aee3f759df22460341ec917b9/pooling.c; do
        compile -idirafter/usr/include/newlib \
            -I"$harness"/generated/headers/fcbc9e5a1be3559e96a0d3849e3d60cf -iquote. \
            -I../../../firmware_fixtures/mask/sample -I../../../firmware_fixtures/npu_hal/sample \
            -I../../../firmware_fixtures/pooling/sample \
            -I../../../firmware_fixtures/process/sample -I../../../firmware_fixtures/tidl/sample \
            -idirafter"$harness"/cmsis_nn/include -idirafter"$harness"/dsp/include \
            -idirafter"$harness"/mask/include -idirafter"$harness"/npu_hal/include \
            -idirafter"$harness"/pipeline/include -idirafter"$harness"/pooling/include \
            -idirafter"$harness"/process/include -idirafter"$harness"/tflite/include \
            -idirafter"$harness"/tidl/include -idirafter"$harness"/compat \
            -idirafter"$harness"/agent -g -ffunction-sections -fdata-sections -Wall -Wextra \
            -mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os \
            -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 -std=gnu11 \
            -Werror=incompatible-pointer-types -Werror=int-conversion \
            -Werror=implicit-function-declaration -fno-var-tracking
    done
    for source in "$harness"/mask/binding/mask.c "$harness"/mask/binding/mask_device.c \
        "$harness"/mask/binding/mask_memory.c; do
        compile -idirafter/usr/include/newlib \
            -I"$harness"/generated/headers/acc79332da95d19a0c235f5624cf623d \
            -I"$harness"/mask/include -I../../../firmware_fixtures/mask/sample \
            -I../../../firmware_fixtures/npu_hal/sample \
            -I../../../firmware_fixtures/pooling/sample \
            -I../../../firmware_fixtures/process/sample -I../../../firmware_fixtures/tidl/sample \
            -idirafter"$harness"/cmsis_nn/include -idirafter"$harness"/dsp/include \
            -idirafter"$harness"/npu_hal/include -idirafter"$harness"/pipeline/include \
            -idirafter"$harness"/pooling/include -idirafter"$harness"/process/include \
            -idirafter"$harness"/tflite/include -idirafter"$harness"/tidl/include \
            -idirafter"$harness"/compat -idirafter"$harness"/agent -g -ffunction-sections \
            -fdata-sections -Wall -Wextra -mthumb -mcpu=cortex-m33 -mfloat-abi=hard \
            -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -DSAMPLE_MAX_FRAME_LEN=512 \
            -DSAMPLE_MAX_MEL=32 -std=gnu11 -fno-var-tracking
    done
    for source in "$harness"/tidl/binding/tidl.c; do
        compile -idirafter/usr/include/newlib \
            -I"$harness"/generated/headers/3470ce1fa5a5ce26bb9df60edbf62c28 \
            -I../../../firmware_fixtures/mask/sample -I../../../firmware_fixtures/npu_hal/sample \
            -I../../../firmware_fixtures/pooling/sample \
            -I../../../firmware_fixtures/process/sample -I../../../firmware_fixtures/tidl/sample \
            -idirafter"$harness"/cmsis_nn/include -idirafter"$harness"/dsp/include \
            -idirafter"$harness"/mask/include -idirafter"$harness"/npu_hal/include \
            -idirafter"$harness"/pipeline/include -idirafter"$harness"/pooling/include \
            -idirafter"$harness"/process/include -idirafter"$harness"/tflite/include \
            -idirafter"$harness"/tidl/include -idirafter"$harness"/compat \
            -idirafter"$harness"/agent -g -ffunction-sections -fdata-sections -Wall -Wextra \
            -mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os \
            -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 -std=gnu11 -fno-var-tracking
    done

    "$compiler" -idirafter/usr/include/newlib -mthumb -mcpu=cortex-m33 -mfloat-abi=hard \
        -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -std=c11 -Wall -Wextra \
        -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32 -nostartfiles \
        -Wl,--defsym=NPUCHECK_STACK_SIZE=262144,--defsym=NPUCHECK_HEAP_SIZE=1048576 \
        -L"$harness"/ports/common -L"$harness"/ports/bare-metal -L"$harness"/ports/cortex-m \
        -L"$harness"/ports/mcxn947 -L"$harness"/ports/qemu -L"$harness"/ports/mps2-an505 \
        -T"$harness"/ports/mps2-an505/memory.ld "$harness"/ports/bare-metal/overrides.ld \
        "$harness"/ports/cortex-m/overrides.ld -Wl,--gc-sections,--wrap=malloc \
        "$work"/harness*.o -Wl,--start-group "$work"/tested*.o -Wl,--end-group \
        -Wl,--no-fatal-warnings -L/usr/lib/gcc/arm-none-eabi/12.2.1/thumb/v8-m.main+fp/hard \
        -L/usr/lib/gcc/arm-none-eabi/12.2.1/../../../arm-none-eabi/lib/thumb/v8-m.main+fp/hard \
        -L/usr/lib/gcc/arm-none-eabi/12.2.1 \
        -L/usr/lib/gcc/arm-none-eabi/12.2.1/../../../arm-none-eabi/lib -lm -o "$work/image.elf"
}

compiler=${REPRO_CC:-arm-none-eabi-gcc}
(build) || exit 2
cc -I"$harness/agent" -I"$harness/repro" "$here/case.c" "$harness/repro/check.c" \
    "$harness/agent/frame.c" -lm -o "$work/check" || exit 2
"$work/check" qemu-system-arm -machine mps2-an505 -nodefaults -display none -accel tcg,tb-size=64 -icount \
    shift=7,align=off,sleep=off -semihosting-config enable=on,target=native -kernel "$work/image.elf"
