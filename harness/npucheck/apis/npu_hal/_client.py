"""Calls to the SynapticOS NPU HAL on a device."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from npucheck.apis.npu_hal import _model_file as model_file
from npucheck.apis.npu_hal import _profile_table as profiles
from npucheck.apis.npu_hal import _wire as wire
from npucheck.apis.npu_hal._profile import CAPABILITIES, NEUTRON, STUB, Profile
from npucheck.apis.npu_hal._requirements import CALL, FAULT_HOOK, FUNCTIONS, HAL, symbol
from npucheck.apis.npu_hal._sequence import is_determined
from npucheck.core._case import Array, Case, Result
from npucheck.sequences._client import SequenceClient
from npucheck.sequences._steps import Step
from npucheck.wire._calls import Call, Reply

_HOOKS_THAT_MAY_INIT = ("npucheck_setup", "npucheck_reset")
_SAMPLE_SETTINGS = (*CAPABILITIES, "model_limit", "input_limit", "async_works")
_SYMBOLS = {function: symbol(function) for function in FUNCTIONS}


class NpuHalClient(SequenceClient[Profile]):
    """`run` makes a whole sequence of calls, from the uninitialised state.

    Each other method makes one call in the state that the HAL is in, and returns its answer:
    `status`, the `state` after it, and whatever else the function gives. After a crash the answer
    has only the key `crash`, and the device has been restarted.
    """

    _name = "npu_hal"
    _symbols = tuple(_SYMBOLS.values())
    _optional_symbols = (FAULT_HOOK,)

    def init(self) -> Result:
        return self._step("init")

    def deinit(self) -> Result:
        return self._step("deinit")

    def get_caps(self) -> Result:
        return self._step("get_caps")

    def get_state(self) -> Result:
        return self._step("get_state")

    def load_model(self, model: bytes | None = None) -> Result:
        """Load the profile's model, or a blob of up to 32 bytes."""
        if model is None or model == self.profile.model:
            return self._step("load_model")
        return self._step("load_model", data=np.frombuffer(model, np.uint8))

    def set_input(self, data: bytes | Array, index: int = 0) -> Result:
        raw = data.tobytes() if isinstance(data, np.ndarray) else data
        return self._step("set_input", data=np.frombuffer(raw, np.uint8), index=_byte(index))

    def invoke(self) -> Result:
        return self._step("invoke")

    def invoke_async(self) -> Result:
        """Where the profile says that async works, this waits up to a second for the callback."""
        return self._step("invoke_async")

    def get_output(self, index: int = 0) -> Result:
        """On success the answer has `size`, and `output` as an int8 array."""
        return self._step("get_output", index=_byte(index))

    def suspend(self) -> Result:
        return self._step("suspend")

    def resume(self) -> Result:
        return self._step("resume")

    def _step(self, call: str, **arguments: Any) -> Result:
        result = self._run(Case(CALL, {"steps": [{"call": call, **arguments}], "continued": True}))
        if "crash" in result:
            return result
        answer: Result = result["steps"][0]
        return answer | {key: result[key] for key in ("overrun", "changed") if key in result}

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Profile:
        return profiles.load(table, folder)

    @classmethod
    def _sample_defines(cls, profile: Profile) -> list[str]:
        named = "name" in profile.stated
        values = {
            key: getattr(profile, key) for key in _SAMPLE_SETTINGS if named or key in profile.stated
        }
        return ["SAMPLE_NPU_NEUTRON"] * (profile.name == NEUTRON.name) + [
            f"SAMPLE_NPU_{key.upper()}={json.dumps(value) if key == 'name' else int(value)}"
            for key, value in values.items()
            if value is not None
        ]

    @classmethod
    def _binding_defines(cls, profile: Profile) -> list[str]:
        return model_file.defines(profile.model) if profile.model else []

    @classmethod
    def _binding_data(cls, profile: Profile) -> dict[str, str]:
        return {"npu_hal-model.c": model_file.c_source(profile.model)} if profile.model else {}

    def _settle(self) -> None:
        if self.profile.model:
            model_file.require_in_image(self.profile.model, self._ask_binding)
        if "name" in self.profile.stated or not self._hello.symbols.issuperset(HAL.needs):
            return
        caps: Result = {}
        if symbol("get_caps") in self._hello.symbols:
            caps = self._ask({"call": "get_caps"})
            caps = caps if caps.get("name") else {"name": self._likeliest_name()}
        self.profile = profiles.settle(self.profile, caps)

    def _likeliest_name(self) -> str:
        """A get_caps that fails or crashes is a verdict to give, and no mistake in set-up."""
        if not self._hello.symbols.issuperset(map(symbol, ("load_model", "set_input"))):
            return STUB.name
        size = self.profile.input_size or 2 * STUB.input_limit
        large = {"call": "set_input", "data": np.zeros(size, np.uint8)}
        taken = self._ask({"call": "load_model"}, large).get("status") == "OK"
        return NEUTRON.name if taken and size > STUB.input_limit else STUB.name

    def _ask(self, *steps: Step) -> Result:
        """The last answer of a session of its own, or nothing if that crashes."""
        result = self.run([{"call": "init"}, *steps, {"call": "deinit"}])
        answer: Result = {} if "crash" in result else result["steps"][-2]
        return answer

    def _describe_profile(self) -> dict[str, Any]:
        profile = self.profile
        values = vars(profile) | {"stated": None, "golden": len(profile.golden) or None}
        if profile.model:
            digest = hashlib.sha256(profile.model).hexdigest()
            values["model"] = f"{len(profile.model)} bytes, SHA-256 {digest}"
        return {key: value for key, value in values.items() if value is not None}

    def _needs(self, case: Case) -> Sequence[str]:
        needs = set(HAL.needs)
        for step in case.args["steps"]:
            needs.add(_SYMBOLS[step["call"]])
            if "during" in step:
                also = ("load_model", "set_input", "get_state", step["during"]["call"])
                needs.update(map(symbol, also))
            if step.get("fault"):
                needs.add(FAULT_HOOK)
        return sorted(needs)

    def _repeatable(self, case: Case) -> bool:
        return not case.args.get("power_on") and is_determined(case.args["steps"], self.profile)

    def _resets(self, case: Case) -> bool:
        return not case.args.get("continued")

    def _only_dtype(self, call: str, argument: str) -> str:
        return "uint8"

    def _function_called(self, case: Case, index: int) -> str:
        calls = ["init"] * self._resets(case) + [step["call"] for step in case.args["steps"]]
        return symbol(calls[index % len(calls)])

    def _encode(self, case: Case) -> list[Call]:
        start = [Call(wire.START, [1] if case.args.get("power_on") else [])] * self._resets(case)
        return start + [
            wire.encode(step, number, self.profile, self._hello)
            for number, step in enumerate(case.args["steps"])
        ]

    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        start = "unknown"
        if self._resets(case):
            status, untouched = replies[0].words
            replies = replies[1:]
            if not untouched:
                start = self._hello.status_name(status)
            elif self._hello.symbols.isdisjoint(_HOOKS_THAT_MAY_INIT):
                start = "power-on"
        pairs = zip(case.args["steps"], replies, strict=True)
        result = {"start": start, "steps": [wire.decode(*pair, self._hello) for pair in pairs]}
        if any(map(wire.changed_data, replies)):
            result["changed"] = ["the caller's data"]
        return result

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        size = self.profile.input_size or min(1024, self.profile.input_limit)
        given: Step = {"call": "set_input", "data": np.arange(size).astype(np.uint8)}
        inference = [{"call": "init"}, {"call": "load_model"}, given, {"call": "invoke"}]
        ready = inference[:3]
        sequences: dict[str, tuple[str, Sequence[Step]]] = {
            "init": ("from uninitialised", inference[:1]),
            "deinit": ("after an inference", [*inference, {"call": "deinit"}]),
            "get_caps": ("while IDLE", [*inference[:1], {"call": "get_caps"}]),
            "get_state": ("while IDLE", [*inference[:1], {"call": "get_state"}]),
            "load_model": ("the first model", inference[:2]),
            "set_input": (f"{size} bytes", ready),
            "invoke": (f"{size} bytes of input, without k_busy_wait", inference),
            "invoke_async": (f"{size} bytes of input", [*ready, {"call": "invoke_async"}]),
            "get_output": ("after an inference", [*inference, {"call": "get_output"}]),
            "suspend": ("while IDLE", [*ready, {"call": "suspend"}]),
            "resume": ("while SUSPENDED", [*ready, {"call": "suspend"}, {"call": "resume"}]),
        }
        return {
            symbol(function): (about, Case(CALL, {"steps": list(steps)}))
            for function, (about, steps) in sequences.items()
        }

    def _inference_case(self, data: bytes) -> Case | None:
        """One inference on `data`, or None if the profile cannot take it."""
        profile = self.profile
        if not 0 < len(data) <= profile.input_limit or profile.input_size not in (None, len(data)):
            return None
        given = {"call": "set_input", "data": np.frombuffer(data, np.uint8)}
        steps = [{"call": "init"}, {"call": "load_model"}, given, {"call": "invoke"}]
        return Case(CALL, {"steps": [*steps, {"call": "get_output"}]})

    def _inference_output(self, result: Result) -> Array:
        """The int8 scores in the result of an `_inference_case`; none if it gave none."""
        output: Array = result["steps"][-1].get("output", np.zeros(0, np.int8))
        return output


def _byte(index: int) -> int:
    if not 0 <= index <= 255:
        raise ValueError(f"index is a uint8_t, so it cannot be {index}")
    return index
