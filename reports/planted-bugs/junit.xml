<?xml version="1.0" encoding="utf-8"?>
<testsuites name="sample-with-planted-bugs on qemu-m33" time="28.782" tests="418" failures="7" errors="0" skipped="6">
  <testsuite name="npu_hal" time="1.688" tests="80" failures="1" errors="0" skipped="5">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="ab375d1126f7a2603a7400106485fd05c6aeddf7339868414a9979ba7eca86e4" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="3dad213e0a7c4d2f" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2026-12-25T16:31:05+00:00" />
      <property name="Effort" value="standard: 32,272 cases in 28.8 s on 1 worker" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00008a9506821864" />
      <property name="Link" value="61,116,351 B sent, 24,377,032 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.177.3, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --effort standard --seed 1" />
    </properties>
    <testcase classname="npu_hal" name="npu_hal.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1918" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1918" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1918" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1918" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="69" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.init.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1778" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.init.already">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="76" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.init.power-on">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="8" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.deinit.uninitialises">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1909" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.deinit.clears-model">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="154" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.deinit.twice">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="31" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_caps.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="92" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_caps.values">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="92" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_caps.null">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="49" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_caps.before-init">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="41" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_caps.scratch-size">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="132" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_state.current">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="89" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_state.uninitialised">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="532" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1651" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.null">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="32" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.empty">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="31" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.uninitialised">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="32" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.at-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.too-large">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="68" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.busy">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.load_model.clears-data">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="24" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1580" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.null">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="27" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.empty">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="24" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.index">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="48" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.no-model">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="23" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.at-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="53" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.too-large">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="63" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.busy">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.copies">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="856" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.set_input.replaces">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="263" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1393" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.no-model">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="246" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.suspended">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="fail" />
        <property name="cases" value="92" />
      </properties>
      <failure type="MUST" message="MUST: step 4, invoke: status is OK, expected any error">While SUSPENDED it gives an error.
calls    after init and deinit:
         1. init()
         2. load_model()
         3. suspend()
         4. invoke()
replay   npucheck replay cases/npu_hal.invoke.suspended.jsonl --target qemu-m33
92 of 92 cases failed. Reduced to 4 calls.</failure>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.shows-busy">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="31" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.busy">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.undisturbed">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="31" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.winner">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1011" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.zeros">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1011" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.same-answer">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="not-applicable" />
        <property name="cases" value="0" />
      </properties>
      <skipped type="not-applicable" message="not-applicable: the profile has no model of its own">A real model gives the same input the same output.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.golden">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="not-applicable" />
        <property name="cases" value="0" />
      </properties>
      <skipped type="not-applicable" message="not-applicable: the profile has no golden files">Each golden input of the profile gives its output.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.keeps-input">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="248" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke.no-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="180" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.unsupported">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="115" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.no-callback">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="118" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.busy">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="not-applicable" />
        <property name="cases" value="0" />
      </properties>
      <skipped type="not-applicable" message="not-applicable: the profile has no working async">Where async works, it returns 0 and ends in IDLE.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.callback">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="not-applicable" />
        <property name="cases" value="0" />
      </properties>
      <skipped type="not-applicable" message="not-applicable: the profile has no working async">Where async works, the callback runs exactly once, with status 0 and its user_data.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.invoke_async.not-ready">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="not-applicable" />
        <property name="cases" value="0" />
      </properties>
      <skipped type="not-applicable" message="not-applicable: the profile has no working async">Where async works, it gives an error with no model or while SUSPENDED.</skipped>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1269" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1294" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.null">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="24" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.index">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="26" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.uninitialised">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="291" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.busy">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.size-zero">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="13" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.keeps-data">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="288" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.size-short">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="51" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.no-output">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="566" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.get_output.after-set-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="52" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.suspend.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="391" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.suspend.uninitialised">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="51" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.suspend.holds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="252" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.suspend.twice">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="73" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.suspend.keeps-data">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="63" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.suspend.transfers">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="55" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.resume.ok">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="219" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.resume.uninitialised">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="41" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.resume.not-suspended">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="92" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.error.entered">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="331" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.error.recovers">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="62" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.error.way-out">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="218" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.sequence.several-errors">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="225" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.sequence.refusal">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="603" />
      </properties>
    </testcase>
    <testcase classname="npu_hal" name="npu_hal.sequence.keeps-data">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1034" />
      </properties>
    </testcase>
  </testsuite>
  <testsuite name="process" time="7.784" tests="220" failures="2" errors="0" skipped="0">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="ab375d1126f7a2603a7400106485fd05c6aeddf7339868414a9979ba7eca86e4" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="3dad213e0a7c4d2f" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2026-12-25T16:31:05+00:00" />
      <property name="Effort" value="standard: 32,272 cases in 28.8 s on 1 worker" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00008a9506821864" />
      <property name="Link" value="61,116,351 B sent, 24,377,032 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.177.3, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --effort standard --seed 1" />
    </properties>
    <testcase classname="process" name="process.resize.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2267" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2267" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2267" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2267" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="114" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2037" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2037" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.output-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2037" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.output-shape">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2037" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1283" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="114" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="26" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="20" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.config-required">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.error-code">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.close">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1836" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.exact">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1836" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.signed">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="fail" />
        <property name="cases" value="366" />
      </properties>
      <failure type="SHOULD" message="SHOULD: out[0, 0, 1, 0] is -128, expected -0.5 +- 2 (1 of 3 differ)">An int8 image is refused, or read as signed.
call     syn_preprocess_image_resize(in=int8[1, 1, 2, 1] {-1, 0}, config={w=3, h=1}, capacity=3)
expected   -1 -0.5    0
actual     -1 -128    0
              ^^^^ at [0, 0, 1, 0]
replay   npucheck replay cases/process.resize.signed.jsonl --target qemu-m33
201 of 366 cases failed. Reduced to 2 elements.</failure>
    </testcase>
    <testcase classname="process" name="process.resize.zero-size">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="18" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.input-layout">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.channel-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="418" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.past-channel-limit">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.int8-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="524" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.resize.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1606" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1606" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1606" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1606" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="70" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1400" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1400" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.output-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1400" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.output-shape">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1400" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="873" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="103" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="23" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="20" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.config-required">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.error-code">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="24" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.close">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1400" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.exact">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1400" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.channels-match">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="30" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.channel-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="231" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.zero-std">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="17" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.input-layout">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.normalize.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2076" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2076" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2076" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2076" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="127" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1852" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1852" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.output-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1852" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.output-shape">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1852" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1122" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="147" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="23" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="24" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.config-required">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.error-code">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.close">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1852" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.exact">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="fail" />
        <property name="cases" value="1852" />
      </properties>
      <failure type="SHOULD" message="SHOULD: out[0] is -28, expected -29 (1 of 1 differ)">A float32 division, then rounding with halves away from zero.
call     syn_preprocess_quantize_int8(in=float32[1] {-17.6529}, config={scale=0.6194, zero_point=0}, capacity=1)
expected -29
actual   -28
         ^^^ at [0]
replay   npucheck replay cases/process.quantize.exact.jsonl --target qemu-m33
582 of 1,852 cases failed. Reduced to 1 element.</failure>
    </testcase>
    <testcase classname="process" name="process.quantize.saturates">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1250" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.zero-scale">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="12" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.negative-scale">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="12" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.quantize.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1273" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1273" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1273" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1273" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="68" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1118" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1118" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.output-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1118" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.output-shape">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1118" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="659" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="80" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="13" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="13" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.config-required">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.error-code">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="8" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.values">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1118" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.power-of-two">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="9" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.zero-rate">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.zero-count">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="9" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.excess-coeffs">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.short-input">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.frame-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="320" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.past-frame-limit">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.mel-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="161" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.past-mel-limit">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.input-layout">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="14" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.mfcc.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1685" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1685" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1685" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1685" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="88" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1497" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1497" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.output-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1497" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.output-shape">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1497" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="902" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="106" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="41" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="18" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.close">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1497" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.exact">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1497" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.uint8-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.float-config">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.scale-not-positive">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.far-zero-point">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="15" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.softmax.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1351" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1351" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1351" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1351" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="74" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1212" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1212" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.output-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1212" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.output-shape">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1212" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="696" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="92" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="21" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="11" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.highest">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1212" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.scores">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1212" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.ties">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="442" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.uint8-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="12" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.argmax.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1919" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1919" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1919" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1919" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="83" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1718" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1358" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.output-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1718" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.output-shape">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1718" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1033" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="124" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="33" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="13" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.config-required">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="11" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.error-code">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="11" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.highest">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1718" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.scores">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1718" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.ties">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="846" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.uint8-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="12" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.order">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1208" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.k-above-count">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="360" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.zero-k">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.k-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="282" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.top-k.past-k-limit">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="9" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2674" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2674" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2674" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2674" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="140" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2405" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2405" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.output-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2405" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.output-shape">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2405" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1397" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="156" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="35" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="37" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.config-required">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="8" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.error-code">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="8" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.copies">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2127" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.score-threshold">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1263" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.suppresses">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="683" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.per-class">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="376" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.greedy">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2127" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.max-boxes">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="378" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.no-boxes">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.equal-score">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="469" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.equal-iou">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="189" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.ties">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="442" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.order">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1352" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.plain-area">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="645" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.no-area">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="133" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.zero-max-boxes">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="10" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.whole-boxes">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="6" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.box-limit">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="35" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.past-box-limit">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.when-full">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="151" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.inverted-box">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.iou-threshold-range">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.nms.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="13" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1168" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1168" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1168" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1168" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="57" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1021" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.output-size">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1021" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.output-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1021" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.output-shape">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1021" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.exact-capacity">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="631" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.short-capacity">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="87" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.null-pointer">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="22" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.input-dtype">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="23" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.config-required">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.error-code">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.close">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1021" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.exact">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1021" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.scale-not-positive">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="5" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.far-zero-point">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.not-finite">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2" />
      </properties>
    </testcase>
    <testcase classname="process" name="process.dequantize.empty-input">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1" />
      </properties>
    </testcase>
  </testsuite>
  <testsuite name="pooling" time="5.528" tests="46" failures="2" errors="0" skipped="0">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="ab375d1126f7a2603a7400106485fd05c6aeddf7339868414a9979ba7eca86e4" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="3dad213e0a7c4d2f" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2026-12-25T16:31:05+00:00" />
      <property name="Effort" value="standard: 32,272 cases in 28.8 s on 1 worker" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00008a9506821864" />
      <property name="Link" value="61,116,351 B sent, 24,377,032 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.177.3, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --effort standard --seed 1" />
    </properties>
    <testcase classname="pooling" name="pooling.maxpool2d.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1127" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1127" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="fail" />
        <property name="cases" value="1165" />
      </properties>
      <failure type="MUST" message="MUST: access at offset 32 of X, which has 4 bytes">Nothing outside the buffers is read or written.
call     maxpool2d(X=int8[1, 1, 4] {0, 0, 0, 0}, y_params={height=1, width=1, channels=4}, pooling_window={shape=[1, 1], start=[0, 0], stride=[1, 1]}, fill=85)
crash    memory in pool_window at pooling/maxpool2d_ext.c:36
fault    DACCVIOL: read or wrote a forbidden address
         FORCED: escalated to a hard fault
replay   npucheck replay cases/pooling.maxpool2d.in-bounds.jsonl --target qemu-m33
38 of 1,165 cases failed. Reduced to 4 elements.</failure>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1127" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="146" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.saturation">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="242" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.maximum">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1127" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.dilation-ignored">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="70" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d.over-read-ignored">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="35" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1920" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1920" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="fail" />
        <property name="cases" value="1964" />
      </properties>
      <failure type="MUST" message="MUST: access at offset 32 of X, which has 4 bytes">Nothing outside the buffers is read or written.
call     maxpool2d_ext(X=int8[1, 1, 4] {0, 0, 0, 0}, y_params={height=1, width=1, channels=4}, pooling_window={shape=[1, 1], start=[0, 0], stride=[1, 1]}, fill=85, job_params={start=[0, 0, 0], size=[1, 1, 4]})
crash    memory in pool_window at pooling/maxpool2d_ext.c:36
fault    DACCVIOL: read or wrote a forbidden address
         FORCED: escalated to a hard fault
replay   npucheck replay cases/pooling.maxpool2d_ext.in-bounds.jsonl --target qemu-m33
44 of 1,964 cases failed. Reduced to 4 elements.</failure>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1920" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="229" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.saturation">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="357" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.job-region">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1126" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.tiling">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="505" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.maximum">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1415" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.dilation-ignored">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="95" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.maxpool2d_ext.over-read-ignored">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="64" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1259" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1259" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1259" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1259" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="96" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.saturation">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="415" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.average">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1259" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.halves-up">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="424" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.shift-zero">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="185" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.rounding-overflow">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="123" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.accumulator-saturation">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="196" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global.over-read-ignored">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="39" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1726" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1726" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1726" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1726" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="143" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.saturation">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="555" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.job-region">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="767" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.tiling">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="268" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.average">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1458" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.halves-up">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="467" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.shift-zero">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="260" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.rounding-overflow">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="168" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.accumulator-saturation">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="239" />
      </properties>
    </testcase>
    <testcase classname="pooling" name="pooling.avgpool2d_global_ext.over-read-ignored">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="64" />
      </properties>
    </testcase>
  </testsuite>
  <testsuite name="mask" time="9.037" tests="55" failures="1" errors="0" skipped="1">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="ab375d1126f7a2603a7400106485fd05c6aeddf7339868414a9979ba7eca86e4" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="3dad213e0a7c4d2f" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2026-12-25T16:31:05+00:00" />
      <property name="Effort" value="standard: 32,272 cases in 28.8 s on 1 worker" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00008a9506821864" />
      <property name="Link" value="61,116,351 B sent, 24,377,032 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.177.3, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --effort standard --seed 1" />
    </properties>
    <testcase classname="mask" name="mask.maxpool.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4640" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4640" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4640" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="4640" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="246" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.accepts">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3403" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.dtypes">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1842" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.unbatched">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="606" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.one-value">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="702" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.default-stride">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="252" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.ceil-mode">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="928" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.ceil-drop">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="652" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.empty-batch">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="37" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.format-pairing">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="47" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.values">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3366" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.padding-loses">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="887" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.narrowing">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="not-applicable" />
        <property name="cases" value="0" />
      </properties>
      <skipped type="not-applicable" message="not-applicable: only the training product narrows FLOAT">On the training product FLOAT is rounded to the nearest FLOAT16 first.</skipped>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.self-view">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="359" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.out-view">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="361" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.out-gaps">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="311" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.selects-maximum">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3366" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.first-maximum">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="fail" />
        <property name="cases" value="2875" />
      </properties>
      <failure type="SHOULD" message="SHOULD: position[0, 0, 0, 1] is 2, expected 1 (2 of 6 differ): both hold the window's maximum">Of equal maxima the mask selects the first in row-major order.
call     aclnnMaxPool2dWithMask(self=float32[1, 2, 1, 4] {0.0, -1.0, -1.0, 0.0, 0.0, 0.0, -1.0, -1.001}, kernelSize=[1, 2], stride=[1, 1], padding=[0, 0], dilation=[1, 1], ceilMode=False)
expected 0 1 3 0 1 2
actual   0 2 3 1 1 2
           ^ at [0, 0, 0, 1]
replay   npucheck replay cases/mask.maxpool.first-maximum.jsonl --target qemu-m33
911 of 2,875 cases failed. Reduced to 8 elements.</failure>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.layout-argmax32">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="2875" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.layout-bits">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="491" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.null-argument">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="76" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.null-result">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="40" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.kernel-length">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="36" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.kernel-positive">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="60" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.stride-length">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="17" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.stride-positive">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="78" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.padding-length">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="32" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.padding-range">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="90" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.dilation-length">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="31" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.dilation-one">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="83" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.self-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="35" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.out-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="49" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.indices-dtype">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="39" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.same-format">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="36" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.private-format">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="44" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.rank">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="87" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.empty-axis">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="60" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.empty-output">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="14" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.out-shape">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="114" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.indices-shape">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="78" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.code-nullptr">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="116" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.code-invalid">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="988" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.check-order">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="93" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.refusal-clean">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1197" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.phase1-outputs">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3443" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.workspace-bounded">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3443" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.workspace-use">
      <properties>
        <property name="level" value="OPEN" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3406" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.null-workspace">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="20" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.null-executor">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="20" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.executor-lifetime">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="63" />
      </properties>
    </testcase>
    <testcase classname="mask" name="mask.maxpool.support">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3403" />
      </properties>
    </testcase>
  </testsuite>
  <testsuite name="tidl" time="4.187" tests="17" failures="1" errors="0" skipped="0">
    <properties>
      <property name="Verdict" value="fails" />
      <property name="Implementation" value="sample-with-planted-bugs" />
      <property name="Source hash" value="ab375d1126f7a2603a7400106485fd05c6aeddf7339868414a9979ba7eca86e4" />
      <property name="Compiler" value="arm-none-eabi-gcc (15:12.2.rel1-1) 12.2.1 20221205" />
      <property name="Optimisation" value="-Os" />
      <property name="Flags" value="-mthumb -mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16 -Os -std=c11 -Wall -Wextra -DSAMPLE_MAX_FRAME_LEN=512 -DSAMPLE_MAX_MEL=32" />
      <property name="Build id" value="3dad213e0a7c4d2f" />
      <property name="Target" value="qemu-m33 (emulated): a Cortex-M33 in QEMU (mps2-an505)" />
      <property name="Started" value="2026-12-25T16:31:05+00:00" />
      <property name="Effort" value="standard: 32,272 cases in 28.8 s on 1 worker" />
      <property name="Seed" value="1" />
      <property name="Case digest" value="00008a9506821864" />
      <property name="Link" value="61,116,351 B sent, 24,377,032 B received, 0 frames retried, 0 restarts" />
      <property name="Versions" value="npucheck 0.1.0, numpy 2.4.6, hypothesis 6.177.3, pytest 9.2.0, python 3.11.7, qemu 7.2.22" />
      <property name="Profile npu_hal" value="name = stub, model_limit = 262144, input_limit = 1024, max_ops_per_sec = 0, supported_dtypes = 31, supports_async = False, async_works = False, output_limit = 256" />
      <property name="Profile process" value="numerics = exact, fft_error = 3.814697265625e-06, max_resize_channels = 4, max_k = 16, max_input_boxes = 64, min_frame_len = 8, max_frame_len = 512, max_mel = 32" />
      <property name="Profile pooling" value="symmetric_saturation = {'maxpool2d': False, 'avgpool2d_global': False}" />
      <property name="Profile mask" value="product = a2, mask_layout = None, workspace_bytes = 16384" />
      <property name="Profile tidl" value="functions = {'relu': 'relu', 'box_sum': 'box_sum', 'box_sum_by_rows': 'box_sum', 'max_pool': 'max_pool', 'max_pool_padded': 'max_pool_padded'}" />
      <property name="Command" value="npucheck run --target qemu-m33 --effort standard --seed 1" />
    </properties>
    <testcase classname="tidl" name="tidl.layer.no-crash">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3581" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.no-hang">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3581" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.in-bounds">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3581" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.inputs-intact">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3581" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.repeatable">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="181" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.flags-valid">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3581" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.pads-valid">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3581" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.reserved-untouched">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3581" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.succeeds">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3576" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.writes-output">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1297" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.more-padding">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="1051" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.channel-pitch">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="890" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.declared-padding">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="893" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.output-padding">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="603" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.fills-x-padding">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="fail" />
        <property name="cases" value="1317" />
      </properties>
      <failure type="MUST" message="MUST: box_sum leaves 21845 in the padding after row 0 of output[0, 0] (1 of 1 cells are not zero)">With doesLayerFillOutXPadding, the padding after each active output row is zero.
call     TIDL_customLayerProcess(layer=box_sum, input=int16[1, 1, 1, 1] {0}, layouts=[{}])
expected     0     0     0     0     0     0     0     0
actual       0     0     0     0 21845     0     0     0
                                 ^^^^^ at [0, 2, 0]
replay   npucheck replay cases/tidl.layer.fills-x-padding.jsonl --target qemu-m33
1,317 of 1,317 cases failed. Reduced to 1 element.</failure>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.in-place">
      <properties>
        <property name="level" value="SHOULD" />
        <property name="verdict" value="pass" />
        <property name="cases" value="619" />
      </properties>
    </testcase>
    <testcase classname="tidl" name="tidl.layer.function">
      <properties>
        <property name="level" value="MUST" />
        <property name="verdict" value="pass" />
        <property name="cases" value="3576" />
      </properties>
    </testcase>
  </testsuite>
</testsuites>
