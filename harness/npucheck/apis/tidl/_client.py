"""Calls to TIDL custom layers on a device. The client plays the runtime's part.

Tensors have the shape (batch, channels, height, width), and pairs are (vertical, horizontal).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from npucheck.apis.tidl import _layers as _tidl_layers
from npucheck.apis.tidl import _runs
from npucheck.apis.tidl._geometry import PaddedGeometry
from npucheck.apis.tidl._judge import exact_output
from npucheck.apis.tidl._layers import MOST_LAYERS, NAME_BYTES, TYPE_BITS
from npucheck.apis.tidl._profile import CustomLayer, Profile
from npucheck.apis.tidl._runs import PARAMS_CALL, PROCESS_CALL, TABLE_CALL, LayerRun
from npucheck.core._case import Array, Case, Result
from npucheck.core._client import Client
from npucheck.core._errors import SetupError, unknown
from npucheck.wire._calls import CONSTANT, SENT, Buffer, Call, Reply

# `enum operation` in bindings/tidl.c.
_DESCRIBE, _PROCESS = range(2)
# Its `enum cells`.
_ACTIVE_CELLS, _WITH_X_CELLS = 1, 2


class TidlClient(Client[Profile]):
    """The layers that `npucheck_tidl_layers` lists."""

    _name = "tidl"
    _symbols = (TABLE_CALL,)

    def layers(self) -> list[str]:
        """The layers' names, in the order of their table."""
        return list(self.profile.layers)

    def params(self, layer: str) -> Result:
        """The result's `params` holds the seven fields of the layer's sTIDL_CustomParams_t."""
        return self._run(Case(PARAMS_CALL, {"layer": layer}))

    def process(
        self,
        layer: str,
        x: Array,
        *,
        pad: Sequence[int] = (0, 0),
        output_pad: Sequence[int] | None = None,
        extra_pitch: Sequence[int] = (0, 0),
        extra_batch_pitch: Sequence[int] = (0, 0),
        in_place: bool = False,
    ) -> Result:
        """Run a layer once. The result has its `status`, and the active `output` if that is 0.

        The input gets `pad`, or the layer's own padding where that is more. `extra_pitch` is added
        to the channel pitches of the input and the output, and `extra_batch_pitch` to their batch
        pitches. `output_pad` and `in_place` take effect only if the layer's flags allow them.
        """
        pairs = {
            "pad": pad,
            "output_pad": output_pad,
            "extra_pitch": extra_pitch,
            "extra_batch_pitch": extra_batch_pitch,
        }
        layout = {key: [int(n) for n in pair] for key, pair in pairs.items() if pair is not None}
        if any(len(pair) != 2 or min(pair) < 0 for pair in layout.values()):
            raise ValueError(f"{', '.join(pairs)} are pairs, and not negative")
        layouts = [{**layout, "in_place": bool(in_place)}]
        case = Case(PROCESS_CALL, {"layer": layer, "input": x, "layouts": layouts})
        result = self._run(case)
        if "runs" in result:
            (answer,) = result.pop("runs")
            if "output" in answer:
                answer["output"] = self._plan(case)[0].target.active(answer["output"]).copy()
            result |= answer
        return result

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Profile:
        return Profile(_tidl_layers.load_functions(table, folder))

    def _settle(self) -> None:
        if TABLE_CALL not in self._hello.symbols:
            return
        layers: dict[str, CustomLayer] = {}
        functions = dict(self.profile.functions)
        for index in range(MOST_LAYERS + 1):
            entry = self._run(Case(TABLE_CALL, {"index": index}))
            if "crash" in entry:
                raise SetupError(
                    f"{TABLE_CALL}() fails at entry {index}: {entry['crash']['what']}. "
                    "Its table has to be static, and to end with {0}"
                )
            if not entry["words"]:
                break
            name = entry["name"]
            layers[name] = _tidl_layers.read_entry(index, name, entry["words"], layers)
            if (shared := _tidl_layers.without_mode(name)) in functions:
                functions.setdefault(name, functions[shared])
            if entry["computes"] and name not in functions:
                functions[name] = _tidl_layers.built_in(name, entry["computes"])
        if not 0 < len(layers) <= MOST_LAYERS:
            raise SetupError(
                f"{TABLE_CALL}() has to list 1 to {MOST_LAYERS} layers, and then {{0}}"
            )
        known = {*layers, *map(_tidl_layers.without_mode, layers)}
        for name in functions.keys() - known:
            raise SetupError(f"profile.tidl.functions: {unknown('layer', name, sorted(known))}")
        functions = {
            name: _tidl_layers.for_layer(function, layers[name])
            for name, function in functions.items()
            if name in layers
        }
        self.profile = replace(self.profile, functions=functions, layers=layers)

    def _describe_profile(self) -> dict[str, Any]:
        functions = {name: each.name for name, each in self.profile.functions.items()}
        modes = _tidl_layers.modes_in_words(self.profile.layers)
        return {"functions": functions} | ({"modes tested": modes} if modes else {})

    def _plan(self, case: Case) -> list[LayerRun]:
        layer = self.profile.layers[case.args["layer"]]
        return _runs.plan(case, layer.params, layer.output_shape(case.args["input"].shape))

    def _premises(self, case: Case) -> Sequence[Case]:
        is_planned = case.call == PROCESS_CALL
        return [Case(PARAMS_CALL, {"layer": case.args["layer"]})] if is_planned else []

    def _encode(self, case: Case) -> list[Call]:
        if case.call == TABLE_CALL:
            return [_describe(case.args["index"])]
        layer = self.profile.layers[case.args["layer"]]
        if case.call == PARAMS_CALL:
            return [_describe(layer.index)]
        x = case.args["input"]
        output_type = layer.output_dtype(x.dtype)
        token = case.args.get("rsvdPassThrough", _runs.DEFAULT_PASS_THROUGH)
        calls = []
        for run in self._plan(case):
            data = _runs.input_buffer(run, x, layer.params).tobytes()
            size = run.target.size * output_type.itemsize
            if run.in_place:
                shared = data.ljust(size, bytes([run.fill]))
                buffers = [
                    Buffer.in_out(
                        "the shared input and output",
                        shared,
                        align=max(x.itemsize, output_type.itemsize),
                    )
                ]
            else:
                flags = SENT if layer.params["memOverlapType"] == 1 else SENT | CONSTANT
                buffers = [
                    Buffer("the input", len(data), flags, data, align=x.itemsize),
                    Buffer.output("the output", size, align=output_type.itemsize),
                ]
            tensors = *_tensor(run.source, x.dtype), *_tensor(run.target, output_type)
            calls.append(Call(_PROCESS, (layer.index, run.fill, token, *tensors), buffers))
        return calls

    def _abridge(self, case: Case, calls: Sequence[Call]) -> bool:
        if case.call != PROCESS_CALL:
            return True
        x, params = case.args["input"], self.profile.layers[case.args["layer"]].params
        expected = exact_output(self.profile.functions.get(case.args["layer"]), x)
        for run, call in zip(self._plan(case), calls, strict=True):
            source, output = call.buffers[0], call.buffers[-1]
            if source.size == run.source.size * x.itemsize:
                source.abridge(x, _runs.around_the_input(run, x.dtype, params))
            if expected is not None and expected.shape == run.target.shape:
                output.expect(run.target.pack(expected).tobytes().ljust(output.size, b"\0"))
                cells = _WITH_X_CELLS if _runs.owes_x_padding(run, params) else _ACTIVE_CELLS
                call.words = (*call.words, cells)
        return True

    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        if case.call == TABLE_CALL:
            name, computes = (text.decode("utf-8", "replace") for text in replies[0].buffers)
            return {"name": name, "computes": computes, "words": list(replies[0].words)}
        layer = self.profile.layers[case.args["layer"]]
        if case.call == PARAMS_CALL:
            return {
                "params": {
                    **layer.params,
                    **dict(zip(_runs.FIELDS, replies[0].words, strict=False)),
                }
            }
        output_type = layer.output_dtype(case.args["input"].dtype)
        runs = self._plan(case)
        answers = []
        for run, reply in zip(runs, replies, strict=True):
            status, reserved = reply.words
            answer: dict[str, Any] = {"status": status, "rsvdPassThrough": reserved}
            if status == 0:
                buffer = np.frombuffer(reply.buffers[-1], output_type, run.target.size)
                answer["output"] = _runs.as_tidl_leaves_it(buffer, run, layer.params)
            answers.append(answer)
        shape = list(runs[0].target.shape)
        return {"params": dict(layer.params), "output_shape": shape, "runs": answers}

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        workloads = {}
        for name, layer in self.profile.layers.items():
            shape = layer.nearest_shape((1, 4, 8, 8))
            x = (np.arange(np.prod(shape)) * 37 % 100).astype(layer.input_types[0]).reshape(shape)
            words = f"{'x'.join(map(str, shape))} {x.dtype}"
            workloads[name] = words, Case(PROCESS_CALL, {"layer": name, "input": x})
        return workloads


def _describe(index: int) -> Call:
    # One byte to spare shows a name that is too long.
    names = [Buffer.output(name, NAME_BYTES + 1) for name in ("name", "computes")]
    return Call(_DESCRIBE, [index], names)


def _tensor(geometry: PaddedGeometry, dtype: np.dtype[np.generic]) -> tuple[int, ...]:
    """The members of `struct npucheck_tidl_tensor`, in order."""
    pitches = geometry.batch_pitch, geometry.channel_pitch, geometry.line_pitch
    padding = geometry.pad_h, geometry.pad_w
    return TYPE_BITS[dtype], dtype.itemsize, *geometry.shape, *pitches, *padding
