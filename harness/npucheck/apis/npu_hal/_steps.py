"""The arguments of one step. docs/apis/npu_hal.md lists the keys."""

from npucheck.apis.npu_hal._profile import Profile
from npucheck.sequences._steps import Step

MAX_STEPS = 4096
MAX_BYTES = 1 << 24
CLASSES = 10
# What the binding can keep alive after a call. It has the same constant.
SLOT_BYTES = 32

_ORDINARY = frozenset[str]()


def plain_model(profile: Profile) -> bytes:
    """What a load_model with no arguments loads."""
    return profile.model or b"any bytes".ljust(16, b".")[: profile.model_limit]


def size_of(step: Step, profile: Profile) -> int:
    """The size argument of a load_model or set_input."""
    if "size" in step:
        return int(step["size"])
    if "data" in step:
        return int(step["data"].size)
    return len(plain_model(profile))


def content_of(step: Step) -> bytes | None:
    """The bytes of an input, or None if the step leaves them to the device."""
    if "data" not in step:
        return None
    data: bytes = step["data"].tobytes()
    return data.rjust(step.get("size", 0), bytes([step.get("fill", 0)]))


def entry_size(step: Step, profile: Profile) -> int:
    """What `*size` holds when get_output is called."""
    return int(step.get("size", profile.output_limit))


def is_short_read(step: Step, profile: Profile) -> bool:
    longest = profile.output_limit if profile.model else CLASSES
    return step["call"] == "get_output" and 0 < entry_size(step, profile) < longest


def traits(step: Step, profile: Profile) -> frozenset[str]:
    """What is notable about the arguments, in the words of the transition table."""
    call = step["call"]
    if len(step) == 1 and call not in ("load_model", "invoke_async"):
        return _ORDINARY
    found = [key for key in ("null", "index", "fault") if step.get(key)]
    if call in ("load_model", "set_input"):
        size = size_of(step, profile)
        limit = profile.model_limit if call == "load_model" else profile.input_limit
        if size == 0:
            found.append("empty")
        elif size >= limit:
            found.append("at-limit" if size == limit else "too-large")
        if call == "load_model" and profile.model and ("size" in step or "data" in step):
            found.append("not-a-model")
        if call == "set_input" and profile.input_size not in (None, size):
            found.append("wrong-size")
    elif call == "invoke_async":
        found.append("async" if profile.async_works else "no-async")
    elif is_short_read(step, profile):
        found.append("short")
    return frozenset(found)


def input_of(probe: Step) -> Step:
    """The set_input that comes before each try of an invoke with a call `during` it."""
    payload = {key: probe[key] for key in ("data", "size", "fill") if key in probe}
    return {"call": "set_input", **payload, "keep": True}
