<?xml version="1.0" encoding="utf-8"?>
<testsuites name="sample-with-planted-bugs on qemu-m33" time="56.555" tests="486" failures="7" errors="0">
  <testsuite name="npu_hal" time="7.524" tests="84" failures="1" errors="0" skipped="6">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="7e62129dbd771d05e0c08478259a7723a1224f1a6f6f371874c8b628ecc1e879" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="5ee7ac9cfaf4d5b2" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2027-01-04T13:11:20+00:00" />
      <property name="Effort" value="standard: 39,923 cases in 56.6 s on 2 workers" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00009d347e05e8bc" />
      <property name="Link" value="143,981,110 B sent, 73,622,559 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.178.0, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384, padded_memory = False" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --config reports/planted-bugs/sources --effort standard --seed 1 --corpus none" />
    </properties>
    <testcase classname="npu_hal" name="npu_hal.no-crash" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.no-hang" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.in-bounds" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.inputs-intact" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.repeatable" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.alignment" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.no-leak" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.calling-convention" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.init.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.init.already" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.init.power-on" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.deinit.uninitialises" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.deinit.clears-model" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.deinit.twice" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.get_caps.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_caps.values" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_caps.null" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_caps.before-init" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.get_caps.scratch-size" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.get_state.current" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_state.uninitialised" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.load_model.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.load_model.null" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.load_model.empty" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.load_model.uninitialised" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.load_model.at-limit" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.load_model.too-large" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.load_model.busy" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.load_model.clears-data" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.set_input.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.null" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.empty" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.index" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.no-model" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.at-limit" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.too-large" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.busy" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.copies" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.set_input.replaces" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke.no-model" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke.suspended" group="MUST">
      <failure type="MUST" message="MUST: step 4, invoke: status is OK, expected any error">While SUSPENDED it gives an error.
Bug: syn_hal_npu: step 4, invoke: status is OK, expected any error. It has no condition, since this API's calls have no named numbers.
calls    after init and deinit:
         1. init()
         2. load_model()
         3. suspend()
         4. invoke()
cases    98 of 98 cases failed. Reduced to 4 calls.
replay   npucheck replay reports/planted-bugs/cases/npu_hal.invoke.suspended.jsonl --target qemu-m33 --config reports/planted-bugs/sources
         Run it from the folder in which the run was started.</failure>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.shows-busy" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke.busy" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke.undisturbed" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke.winner" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke.zeros" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.invoke.same-answer" group="MUST">
      <skipped type="not-applicable" message="not-applicable: the profile has no model of its own">A real model gives the same input the same output.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.golden" group="MUST">
      <skipped type="not-applicable" message="not-applicable: the profile has no golden files">Each golden input of the profile gives its output.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.keeps-input" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.invoke.no-input" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.invoke_async.unsupported" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke_async.no-callback" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke_async.busy" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.invoke_async.ok" group="MUST">
      <skipped type="not-applicable" message="not-applicable: the profile has no working async">Where async works, it returns 0 and ends in IDLE.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.callback" group="MUST">
      <skipped type="not-applicable" message="not-applicable: the profile has no working async">Where async works, the callback runs exactly once, with status 0 and its user_data.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.not-ready" group="MUST">
      <skipped type="not-applicable" message="not-applicable: the profile has no working async">Where async works, it gives an error with no model or while SUSPENDED.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_output.size" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_output.null" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_output.index" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_output.uninitialised" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_output.busy" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.get_output.size-zero" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.get_output.keeps-data" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.get_output.size-short" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.get_output.no-output" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.get_output.after-set-input" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.suspend.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.suspend.uninitialised" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.suspend.holds" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.suspend.twice" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.suspend.keeps-data" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.suspend.transfers" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.resume.ok" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.resume.uninitialised" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.resume.not-suspended" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.error.entered" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.error.recovers" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.error.way-out" group="OPEN" />
    <testcase classname="npu_hal" name="npu_hal.sequence.several-errors" group="MUST" />
    <testcase classname="npu_hal" name="npu_hal.sequence.refusal" group="SHOULD" />
    <testcase classname="npu_hal" name="npu_hal.sequence.keeps-data" group="SHOULD" />
  </testsuite>
  <testsuite name="process" time="44.990" tests="258" failures="2" errors="0" skipped="9">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="7e62129dbd771d05e0c08478259a7723a1224f1a6f6f371874c8b628ecc1e879" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="5ee7ac9cfaf4d5b2" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2027-01-04T13:11:20+00:00" />
      <property name="Effort" value="standard: 39,923 cases in 56.6 s on 2 workers" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00009d347e05e8bc" />
      <property name="Link" value="143,981,110 B sent, 73,622,559 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.178.0, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384, padded_memory = False" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --config reports/planted-bugs/sources --effort standard --seed 1 --corpus none" />
    </properties>
    <testcase classname="process" name="process.resize.no-crash" group="MUST" />
    <testcase classname="process" name="process.resize.no-hang" group="MUST" />
    <testcase classname="process" name="process.resize.in-bounds" group="MUST" />
    <testcase classname="process" name="process.resize.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.resize.repeatable" group="MUST" />
    <testcase classname="process" name="process.resize.alignment" group="SHOULD" />
    <testcase classname="process" name="process.resize.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.resize.calling-convention" group="MUST" />
    <testcase classname="process" name="process.resize.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.resize.accepts" group="MUST" />
    <testcase classname="process" name="process.resize.output-size" group="MUST" />
    <testcase classname="process" name="process.resize.output-dtype" group="MUST" />
    <testcase classname="process" name="process.resize.output-shape" group="MUST" />
    <testcase classname="process" name="process.resize.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.resize.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.resize.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.resize.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.resize.config-required" group="MUST" />
    <testcase classname="process" name="process.resize.error-code" group="SHOULD" />
    <testcase classname="process" name="process.resize.close" group="MUST" />
    <testcase classname="process" name="process.resize.exact" group="SHOULD" />
    <testcase classname="process" name="process.resize.signed" group="SHOULD">
      <failure type="SHOULD" message="SHOULD: out[0, 0, 1, 0] is -128, expected -0.5 +- 2 (1 of 3 differ)">An int8 image is refused, or read as signed.
Bug: Wrong output from syn_preprocess_image_resize. It has no condition, since no short one was found.
call     syn_preprocess_image_resize(in=int8[1, 1, 2, 1] {-1, 0}, config={w=3, h=1}, capacity=3)
expected   -1 -0.5    0
actual     -1 -128    0
              ^^^^ at [0, 0, 1, 0]
cases    438 of 622 cases failed. Reduced to 2 elements.
replay   npucheck replay reports/planted-bugs/cases/process.resize.signed.jsonl --target qemu-m33 --config reports/planted-bugs/sources
         Run it from the folder in which the run was started.</failure>
    </testcase>
    <testcase classname="process" name="process.resize.zero-size" group="SHOULD" />
    <testcase classname="process" name="process.resize.input-layout" group="SHOULD" />
    <testcase classname="process" name="process.resize.channel-limit" group="MUST" />
    <testcase classname="process" name="process.resize.past-channel-limit" group="OPEN" />
    <testcase classname="process" name="process.resize.int8-input" group="OPEN" />
    <testcase classname="process" name="process.resize.empty-input" group="OPEN" />
    <testcase classname="process" name="process.normalize.no-crash" group="MUST" />
    <testcase classname="process" name="process.normalize.no-hang" group="MUST" />
    <testcase classname="process" name="process.normalize.in-bounds" group="MUST" />
    <testcase classname="process" name="process.normalize.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.normalize.repeatable" group="MUST" />
    <testcase classname="process" name="process.normalize.alignment" group="SHOULD" />
    <testcase classname="process" name="process.normalize.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.normalize.calling-convention" group="MUST" />
    <testcase classname="process" name="process.normalize.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.normalize.accepts" group="MUST" />
    <testcase classname="process" name="process.normalize.output-size" group="MUST" />
    <testcase classname="process" name="process.normalize.output-dtype" group="MUST" />
    <testcase classname="process" name="process.normalize.output-shape" group="SHOULD" />
    <testcase classname="process" name="process.normalize.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.normalize.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.normalize.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.normalize.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.normalize.config-required" group="MUST" />
    <testcase classname="process" name="process.normalize.error-code" group="SHOULD" />
    <testcase classname="process" name="process.normalize.close" group="MUST" />
    <testcase classname="process" name="process.normalize.exact" group="SHOULD" />
    <testcase classname="process" name="process.normalize.channels-match" group="MUST" />
    <testcase classname="process" name="process.normalize.channel-limit" group="MUST" />
    <testcase classname="process" name="process.normalize.zero-std" group="SHOULD" />
    <testcase classname="process" name="process.normalize.input-layout" group="OPEN" />
    <testcase classname="process" name="process.normalize.not-finite" group="OPEN" />
    <testcase classname="process" name="process.normalize.empty-input" group="OPEN" />
    <testcase classname="process" name="process.quantize.no-crash" group="MUST" />
    <testcase classname="process" name="process.quantize.no-hang" group="MUST" />
    <testcase classname="process" name="process.quantize.in-bounds" group="MUST" />
    <testcase classname="process" name="process.quantize.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.quantize.repeatable" group="MUST" />
    <testcase classname="process" name="process.quantize.alignment" group="SHOULD" />
    <testcase classname="process" name="process.quantize.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.quantize.calling-convention" group="MUST" />
    <testcase classname="process" name="process.quantize.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.quantize.accepts" group="MUST" />
    <testcase classname="process" name="process.quantize.output-size" group="MUST" />
    <testcase classname="process" name="process.quantize.output-dtype" group="MUST" />
    <testcase classname="process" name="process.quantize.output-shape" group="SHOULD" />
    <testcase classname="process" name="process.quantize.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.quantize.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.quantize.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.quantize.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.quantize.config-required" group="MUST" />
    <testcase classname="process" name="process.quantize.error-code" group="SHOULD" />
    <testcase classname="process" name="process.quantize.close" group="MUST" />
    <testcase classname="process" name="process.quantize.exact" group="SHOULD">
      <failure type="SHOULD" message="SHOULD: out[0] is 2, expected 3 (1 of 1 differ)">A float32 division, then rounding with halves away from zero.
Bug: Wrong output from syn_preprocess_quantize_int8. It has no condition, since no short one was found.
call     syn_preprocess_quantize_int8(in=float32[1] {0.3125}, config={scale=0.125, zero_point=0}, capacity=1)
expected 3
actual   2
         ^ at [0]
cases    741 of 2,076 cases failed. Reduced to 1 element.
replay   npucheck replay reports/planted-bugs/cases/process.quantize.exact.jsonl --target qemu-m33 --config reports/planted-bugs/sources
         Run it from the folder in which the run was started.</failure>
    </testcase>
    <testcase classname="process" name="process.quantize.saturates" group="SHOULD" />
    <testcase classname="process" name="process.quantize.zero-scale" group="SHOULD" />
    <testcase classname="process" name="process.quantize.negative-scale" group="OPEN" />
    <testcase classname="process" name="process.quantize.not-finite" group="OPEN" />
    <testcase classname="process" name="process.quantize.empty-input" group="OPEN" />
    <testcase classname="process" name="process.mfcc.no-crash" group="MUST" />
    <testcase classname="process" name="process.mfcc.no-hang" group="MUST" />
    <testcase classname="process" name="process.mfcc.in-bounds" group="MUST" />
    <testcase classname="process" name="process.mfcc.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.mfcc.repeatable" group="MUST" />
    <testcase classname="process" name="process.mfcc.alignment" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.calling-convention" group="MUST" />
    <testcase classname="process" name="process.mfcc.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.mfcc.accepts" group="MUST" />
    <testcase classname="process" name="process.mfcc.output-size" group="MUST" />
    <testcase classname="process" name="process.mfcc.output-dtype" group="MUST" />
    <testcase classname="process" name="process.mfcc.output-shape" group="MUST" />
    <testcase classname="process" name="process.mfcc.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.mfcc.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.config-required" group="MUST" />
    <testcase classname="process" name="process.mfcc.error-code" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.values" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.power-of-two" group="MUST" />
    <testcase classname="process" name="process.mfcc.zero-rate" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.zero-count" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.excess-coeffs" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.short-input" group="SHOULD" />
    <testcase classname="process" name="process.mfcc.frame-limit" group="MUST" />
    <testcase classname="process" name="process.mfcc.past-frame-limit" group="OPEN" />
    <testcase classname="process" name="process.mfcc.mel-limit" group="MUST" />
    <testcase classname="process" name="process.mfcc.past-mel-limit" group="OPEN" />
    <testcase classname="process" name="process.mfcc.input-layout" group="OPEN" />
    <testcase classname="process" name="process.mfcc.not-finite" group="OPEN" />
    <testcase classname="process" name="process.mfcc.empty-input" group="OPEN" />
    <testcase classname="process" name="process.softmax.no-crash" group="MUST" />
    <testcase classname="process" name="process.softmax.no-hang" group="MUST" />
    <testcase classname="process" name="process.softmax.in-bounds" group="MUST" />
    <testcase classname="process" name="process.softmax.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.softmax.repeatable" group="MUST" />
    <testcase classname="process" name="process.softmax.alignment" group="SHOULD" />
    <testcase classname="process" name="process.softmax.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.softmax.calling-convention" group="MUST" />
    <testcase classname="process" name="process.softmax.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.softmax.accepts" group="MUST" />
    <testcase classname="process" name="process.softmax.output-size" group="MUST" />
    <testcase classname="process" name="process.softmax.output-dtype" group="SHOULD" />
    <testcase classname="process" name="process.softmax.output-shape" group="SHOULD" />
    <testcase classname="process" name="process.softmax.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.softmax.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.softmax.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.softmax.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.softmax.close" group="MUST" />
    <testcase classname="process" name="process.softmax.exact" group="SHOULD" />
    <testcase classname="process" name="process.softmax.sums-to-one" group="SHOULD" />
    <testcase classname="process" name="process.softmax.not-negative" group="SHOULD" />
    <testcase classname="process" name="process.softmax.uint8-input" group="OPEN" />
    <testcase classname="process" name="process.softmax.float-config" group="OPEN" />
    <testcase classname="process" name="process.softmax.scale-not-positive" group="OPEN" />
    <testcase classname="process" name="process.softmax.far-zero-point" group="OPEN" />
    <testcase classname="process" name="process.softmax.not-finite" group="OPEN" />
    <testcase classname="process" name="process.softmax.empty-input" group="OPEN" />
    <testcase classname="process" name="process.argmax.no-crash" group="MUST" />
    <testcase classname="process" name="process.argmax.no-hang" group="MUST" />
    <testcase classname="process" name="process.argmax.in-bounds" group="MUST" />
    <testcase classname="process" name="process.argmax.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.argmax.repeatable" group="MUST" />
    <testcase classname="process" name="process.argmax.alignment" group="SHOULD" />
    <testcase classname="process" name="process.argmax.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.argmax.calling-convention" group="MUST" />
    <testcase classname="process" name="process.argmax.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.argmax.accepts" group="MUST" />
    <testcase classname="process" name="process.argmax.output-size" group="MUST" />
    <testcase classname="process" name="process.argmax.output-dtype" group="SHOULD" />
    <testcase classname="process" name="process.argmax.output-shape" group="SHOULD" />
    <testcase classname="process" name="process.argmax.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.argmax.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.argmax.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.argmax.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.argmax.highest" group="MUST" />
    <testcase classname="process" name="process.argmax.scores" group="MUST" />
    <testcase classname="process" name="process.argmax.ties" group="SHOULD" />
    <testcase classname="process" name="process.argmax.uint8-input" group="OPEN" />
    <testcase classname="process" name="process.argmax.not-finite" group="OPEN" />
    <testcase classname="process" name="process.argmax.empty-input" group="OPEN" />
    <testcase classname="process" name="process.top-k.no-crash" group="MUST" />
    <testcase classname="process" name="process.top-k.no-hang" group="MUST" />
    <testcase classname="process" name="process.top-k.in-bounds" group="MUST" />
    <testcase classname="process" name="process.top-k.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.top-k.repeatable" group="MUST" />
    <testcase classname="process" name="process.top-k.alignment" group="SHOULD" />
    <testcase classname="process" name="process.top-k.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.top-k.calling-convention" group="MUST" />
    <testcase classname="process" name="process.top-k.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.top-k.accepts" group="MUST" />
    <testcase classname="process" name="process.top-k.output-size" group="MUST" />
    <testcase classname="process" name="process.top-k.output-dtype" group="SHOULD" />
    <testcase classname="process" name="process.top-k.output-shape" group="SHOULD" />
    <testcase classname="process" name="process.top-k.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.top-k.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.top-k.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.top-k.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.top-k.config-required" group="MUST" />
    <testcase classname="process" name="process.top-k.error-code" group="SHOULD" />
    <testcase classname="process" name="process.top-k.highest" group="MUST" />
    <testcase classname="process" name="process.top-k.scores" group="MUST" />
    <testcase classname="process" name="process.top-k.ties" group="SHOULD" />
    <testcase classname="process" name="process.top-k.uint8-input" group="OPEN" />
    <testcase classname="process" name="process.top-k.not-finite" group="OPEN" />
    <testcase classname="process" name="process.top-k.empty-input" group="OPEN" />
    <testcase classname="process" name="process.top-k.order" group="SHOULD" />
    <testcase classname="process" name="process.top-k.k-above-count" group="SHOULD" />
    <testcase classname="process" name="process.top-k.zero-k" group="SHOULD" />
    <testcase classname="process" name="process.top-k.k-limit" group="MUST" />
    <testcase classname="process" name="process.top-k.past-k-limit" group="OPEN" />
    <testcase classname="process" name="process.nms.no-crash" group="MUST" />
    <testcase classname="process" name="process.nms.no-hang" group="MUST" />
    <testcase classname="process" name="process.nms.in-bounds" group="MUST" />
    <testcase classname="process" name="process.nms.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.nms.repeatable" group="MUST" />
    <testcase classname="process" name="process.nms.alignment" group="SHOULD" />
    <testcase classname="process" name="process.nms.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.nms.calling-convention" group="MUST" />
    <testcase classname="process" name="process.nms.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.nms.accepts" group="MUST" />
    <testcase classname="process" name="process.nms.output-size" group="MUST" />
    <testcase classname="process" name="process.nms.output-dtype" group="SHOULD" />
    <testcase classname="process" name="process.nms.output-shape" group="SHOULD" />
    <testcase classname="process" name="process.nms.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.nms.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.nms.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.nms.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.nms.config-required" group="MUST" />
    <testcase classname="process" name="process.nms.error-code" group="SHOULD" />
    <testcase classname="process" name="process.nms.copies" group="MUST" />
    <testcase classname="process" name="process.nms.score-threshold" group="MUST" />
    <testcase classname="process" name="process.nms.suppresses" group="MUST" />
    <testcase classname="process" name="process.nms.per-class" group="MUST" />
    <testcase classname="process" name="process.nms.greedy" group="MUST" />
    <testcase classname="process" name="process.nms.max-boxes" group="MUST" />
    <testcase classname="process" name="process.nms.no-boxes" group="MUST" />
    <testcase classname="process" name="process.nms.equal-score" group="SHOULD" />
    <testcase classname="process" name="process.nms.equal-iou" group="SHOULD" />
    <testcase classname="process" name="process.nms.ties" group="SHOULD" />
    <testcase classname="process" name="process.nms.order" group="SHOULD" />
    <testcase classname="process" name="process.nms.plain-area" group="SHOULD" />
    <testcase classname="process" name="process.nms.no-area" group="SHOULD" />
    <testcase classname="process" name="process.nms.zero-max-boxes" group="SHOULD" />
    <testcase classname="process" name="process.nms.whole-boxes" group="SHOULD" />
    <testcase classname="process" name="process.nms.box-limit" group="MUST" />
    <testcase classname="process" name="process.nms.past-box-limit" group="OPEN" />
    <testcase classname="process" name="process.nms.when-full" group="OPEN" />
    <testcase classname="process" name="process.nms.inverted-box" group="OPEN" />
    <testcase classname="process" name="process.nms.iou-threshold-range" group="OPEN" />
    <testcase classname="process" name="process.nms.not-finite" group="OPEN" />
    <testcase classname="process" name="process.dequantize.no-crash" group="MUST" />
    <testcase classname="process" name="process.dequantize.no-hang" group="MUST" />
    <testcase classname="process" name="process.dequantize.in-bounds" group="MUST" />
    <testcase classname="process" name="process.dequantize.inputs-intact" group="MUST" />
    <testcase classname="process" name="process.dequantize.repeatable" group="MUST" />
    <testcase classname="process" name="process.dequantize.alignment" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.no-leak" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.calling-convention" group="MUST" />
    <testcase classname="process" name="process.dequantize.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="process" name="process.dequantize.accepts" group="MUST" />
    <testcase classname="process" name="process.dequantize.output-size" group="MUST" />
    <testcase classname="process" name="process.dequantize.output-dtype" group="MUST" />
    <testcase classname="process" name="process.dequantize.output-shape" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.exact-capacity" group="MUST" />
    <testcase classname="process" name="process.dequantize.short-capacity" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.null-pointer" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.input-dtype" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.config-required" group="MUST" />
    <testcase classname="process" name="process.dequantize.error-code" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.close" group="MUST" />
    <testcase classname="process" name="process.dequantize.exact" group="SHOULD" />
    <testcase classname="process" name="process.dequantize.scale-not-positive" group="OPEN" />
    <testcase classname="process" name="process.dequantize.far-zero-point" group="OPEN" />
    <testcase classname="process" name="process.dequantize.not-finite" group="OPEN" />
    <testcase classname="process" name="process.dequantize.empty-input" group="OPEN" />
  </testsuite>
  <testsuite name="pooling" time="27.565" tests="62" failures="2" errors="0" skipped="4">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="7e62129dbd771d05e0c08478259a7723a1224f1a6f6f371874c8b628ecc1e879" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="5ee7ac9cfaf4d5b2" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2027-01-04T13:11:20+00:00" />
      <property name="Effort" value="standard: 39,923 cases in 56.6 s on 2 workers" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00009d347e05e8bc" />
      <property name="Link" value="143,981,110 B sent, 73,622,559 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.178.0, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384, padded_memory = False" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --config reports/planted-bugs/sources --effort standard --seed 1 --corpus none" />
    </properties>
    <testcase classname="pooling" name="pooling.maxpool2d.no-crash" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.no-hang" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.in-bounds" group="MUST">
      <failure type="MUST" message="MUST: read at offset 32 of X, which has 4 bytes">Nothing outside the buffers is read or written.
Bug: Stray read in maxpool2d. When `window_down &lt; 16 and spare_down == 0 and spare_across == 0 and channels % 32 != 0 and (outputs_down + window_down &gt;= stride_down or start_down &gt; 0) and (stride_across &lt;= width or stride_across &lt;= 4 or height &gt; 16)`.
call     maxpool2d(X=int8[1, 1, 4] {0, 0, 0, 0}, y_params={height=1, width=1, channels=4}, pooling_window={shape=[1, 1], start=[0, 0], stride=[1, 1]}) with its buffers at [32, 0] bytes past a multiple of 64
crash    memory in pool_window at pooling/maxpool2d_ext.c:40
fault    DACCVIOL: read or wrote a forbidden address
         FORCED: escalated to a hard fault
cases    28 of 1,960 cases failed. Reduced to 4 elements.
replay   npucheck replay reports/planted-bugs/cases/pooling.maxpool2d.in-bounds.jsonl --target qemu-m33 --config reports/planted-bugs/sources
         Run it from the folder in which the run was started.</failure>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.inputs-intact" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.repeatable" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.alignment" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.no-leak" group="SHOULD" />
    <testcase classname="pooling" name="pooling.maxpool2d.calling-convention" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.saturation" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.maximum" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.dilation-ignored" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d.over-read-ignored" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.no-crash" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.no-hang" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.in-bounds" group="MUST">
      <failure type="MUST" message="MUST: read at offset 32 of X, which has 4 bytes">Nothing outside the buffers is read or written.
Bug: Stray read in maxpool2d_ext. It has no condition, since no short one was found.
call     maxpool2d_ext(X=int8[1, 1, 4] {0, 0, 0, 0}, fill=85, y_params={height=1, width=1, channels=4}, pooling_window={shape=[1, 1], start=[0, 0], stride=[1, 1]}, job_params={start=[0, 0, 0], size=[1, 1, 4]}) with its buffers at [32, 0, 0] bytes past a multiple of 64
crash    memory in pool_window at pooling/maxpool2d_ext.c:40
fault    DACCVIOL: read or wrote a forbidden address
         FORCED: escalated to a hard fault
cases    29 of 2,721 cases failed. Reduced to 4 elements.
replay   npucheck replay reports/planted-bugs/cases/pooling.maxpool2d_ext.in-bounds.jsonl --target qemu-m33 --config reports/planted-bugs/sources
         Run it from the folder in which the run was started.</failure>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.inputs-intact" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.repeatable" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.alignment" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.no-leak" group="SHOULD" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.calling-convention" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.saturation" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.job-region" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.tiling" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.maximum" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.dilation-ignored" group="MUST" />
    <testcase classname="pooling" name="pooling.maxpool2d_ext.over-read-ignored" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.no-crash" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.no-hang" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.in-bounds" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.inputs-intact" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.repeatable" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.alignment" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.no-leak" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.calling-convention" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.saturation" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.average" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.halves-up" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.shift-zero" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.rounding-overflow" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.accumulator-saturation" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global.over-read-ignored" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.no-crash" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.no-hang" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.in-bounds" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.inputs-intact" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.repeatable" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.alignment" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.no-leak" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.calling-convention" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.saturation" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.job-region" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.tiling" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.average" group="MUST" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.halves-up" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.shift-zero" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.rounding-overflow" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.accumulator-saturation" group="SHOULD" />
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.over-read-ignored" group="MUST" />
  </testsuite>
  <testsuite name="mask" time="10.339" tests="60" failures="1" errors="0" skipped="3">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="7e62129dbd771d05e0c08478259a7723a1224f1a6f6f371874c8b628ecc1e879" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="5ee7ac9cfaf4d5b2" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2027-01-04T13:11:20+00:00" />
      <property name="Effort" value="standard: 39,923 cases in 56.6 s on 2 workers" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00009d347e05e8bc" />
      <property name="Link" value="143,981,110 B sent, 73,622,559 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.178.0, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384, padded_memory = False" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --config reports/planted-bugs/sources --effort standard --seed 1 --corpus none" />
    </properties>
    <testcase classname="mask" name="mask.maxpool.no-crash" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.no-hang" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.in-bounds" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.inputs-intact" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.repeatable" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.alignment" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.no-leak" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.calling-convention" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.accepts" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.dtypes" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.unbatched" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.one-value" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.default-stride" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.ceil-mode" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.ceil-drop" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.empty-batch" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.format-pairing" group="OPEN" />
    <testcase classname="mask" name="mask.maxpool.values" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.padding-loses" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.narrowing" group="MUST">
      <skipped type="not-applicable" message="not-applicable: only the training product narrows FLOAT">On the training product FLOAT is rounded to the nearest FLOAT16 first.</skipped>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.self-view" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.out-view" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.out-gaps" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.selects-maximum" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.first-maximum" group="SHOULD">
      <failure type="SHOULD" message="SHOULD: position[0, 0, 1, 0] is 5, expected 4 (2 of 6 differ): both hold the window's maximum">Of equal maxima the mask selects the first in row-major order.
Bug: Wrong output from aclnnMaxPool2dWithMask. It has no condition, since this API's calls have no named numbers.
call     aclnnMaxPool2dWithMask(self=float32[1, 1, 2, 4] {0.0, -1.0, -8.0, 0.0, 0.0, 0.0, 0.0, 1.0}, kernelSize=[1, 2], stride=[1, 1], padding=[0, 0], dilation=[1, 1], ceilMode=False)
expected 0 1 3 4 5 7
actual   0 1 3 5 6 7
               ^ at [0, 0, 1, 0]
cases    2,154 of 3,863 cases failed. Reduced to 8 elements.
replay   npucheck replay reports/planted-bugs/cases/mask.maxpool.first-maximum.jsonl --target qemu-m33 --config reports/planted-bugs/sources
         Run it from the folder in which the run was started.</failure>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.layout-argmax32" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.layout-bits" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.null-argument" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.null-result" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.kernel-length" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.kernel-positive" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.stride-length" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.stride-positive" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.padding-length" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.padding-range" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.dilation-length" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.dilation-one" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.self-dtype" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.out-dtype" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.indices-dtype" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.same-format" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.private-format" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.rank" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.empty-axis" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.empty-output" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.out-shape" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.indices-shape" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.code-nullptr" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.code-invalid" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.check-order" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.refusal-clean" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.phase1-outputs" group="MUST" />
    <testcase classname="mask" name="mask.maxpool.workspace-bounded" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.workspace-use" group="OPEN" />
    <testcase classname="mask" name="mask.maxpool.null-workspace" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.null-executor" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.executor-lifetime" group="SHOULD" />
    <testcase classname="mask" name="mask.maxpool.several-executors" group="SHOULD">
      <skipped type="not-tested" message="not-tested: its wrong answers may come from the failure of mask.maxpool.first-maximum; fix that first">Two executors may be alive at once, and run in either order. More may be refused, but never give a wrong answer.</skipped>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.support" group="SHOULD" />
  </testsuite>
  <testsuite name="tidl" time="14.382" tests="22" failures="1" errors="0" skipped="1">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="7e62129dbd771d05e0c08478259a7723a1224f1a6f6f371874c8b628ecc1e879" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -mfp16-format=ieee -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="5ee7ac9cfaf4d5b2" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2027-01-04T13:11:20+00:00" />
      <property name="Effort" value="standard: 39,923 cases in 56.6 s on 2 workers" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00009d347e05e8bc" />
      <property name="Link" value="143,981,110 B sent, 73,622,559 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.178.0, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384, padded_memory = False" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --config reports/planted-bugs/sources --effort standard --seed 1 --corpus none" />
    </properties>
    <testcase classname="tidl" name="tidl.layer.no-crash" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.no-hang" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.in-bounds" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.inputs-intact" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.repeatable" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.alignment" group="SHOULD" />
    <testcase classname="tidl" name="tidl.layer.no-leak" group="SHOULD" />
    <testcase classname="tidl" name="tidl.layer.calling-convention" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.no-undefined-behaviour" group="SHOULD">
      <skipped type="not-tested" message="not-tested: only the sim's sanitizer can see it">No call overflows a signed integer, shifts by a type's width or more, or divides by zero.</skipped>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.flags-valid" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.pads-valid" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.reserved-untouched" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.succeeds" group="SHOULD" />
    <testcase classname="tidl" name="tidl.layer.writes-output" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.more-padding" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.channel-pitch" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.batch-pitch" group="SHOULD" />
    <testcase classname="tidl" name="tidl.layer.declared-padding" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.output-padding" group="MUST" />
    <testcase classname="tidl" name="tidl.layer.fills-x-padding" group="MUST">
      <failure type="MUST" message="MUST: box_sum leaves 85 in output[0, 0, 0, 1], the padding after row 0 (1 of 1 cells are not zero)">With doesLayerFillOutXPadding, the padding after each active output row is zero.
Bug: Wrong output from TIDL_customLayerProcess. It has no condition, since this API's calls have no named numbers.
call     TIDL_customLayerProcess(layer=box_sum, input=int8[1, 1, 1, 1] {0}, layouts=[{}])
expected  -  0  0  0  0  0  0  0  0  -
actual    -  0  0  0  0 85  0  0  0  -
                        ^^ at [0, 0, 0, 1]
note     npucheck fills the output with 85 before the call, so a cell that holds 85 was probably not written.
cases    1,390 of 1,390 cases failed. Reduced to 1 element.
replay   npucheck replay reports/planted-bugs/cases/tidl.layer.fills-x-padding.jsonl --target qemu-m33 --config reports/planted-bugs/sources
         Run it from the folder in which the run was started.</failure>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.in-place" group="SHOULD" />
    <testcase classname="tidl" name="tidl.layer.function" group="MUST" />
  </testsuite>
</testsuites>
