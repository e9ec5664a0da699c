"""Which requirement is at stake when a layer is run again in another layout."""

from npucheck.apis.tidl import _requirements as rules
from npucheck.apis.tidl._runs import LayerRun
from npucheck.core._requirement import Requirement


def changes_between(before: LayerRun, run: LayerRun) -> list[tuple[Requirement, str]]:
    """What sets a run apart from the one before it, the likeliest cause of a failure first."""
    source, target = run.source, run.target
    found = []
    if run.in_place != before.in_place:
        found.append((rules.IN_PLACE, "in place" if run.in_place else "when not in place"))
    if (source, target) != (before.source, before.target):
        found += _changes_of_geometry(before, run)
    if run.beyond != before.beyond:
        words = f"with bytes of 0x{run.beyond:02x} beyond the declared padding"
        found.append((rules.DECLARED_PADDING, words))
    if run.fill != before.fill and not run.in_place:
        found.append((rules.WRITES_OUTPUT, f"with an output that held bytes of 0x{run.fill:02x}"))
    return found or [(rules.LAYER.repeatable, "on a second call")]


def _changes_of_geometry(before: LayerRun, run: LayerRun) -> list[tuple[Requirement, str]]:
    source, target = run.source, run.target
    found = []
    if source.padding != before.source.padding:
        found.append((rules.MORE_PADDING, f"with padH {source.pad_h} and padW {source.pad_w}"))
    followed = target.padding == source.padding and before.target.padding == before.source.padding
    if target.padding != before.target.padding and not followed:
        words = f"with an output padH of {target.pad_h} and padW of {target.pad_w}"
        found.append((rules.OUTPUT_PADDING, words))
    sides = (source, before.source), (target, before.target)
    if any(now.extra_pitch != then.extra_pitch for now, then in sides):
        words = f"with channel pitches of {source.channel_pitch} in and {target.channel_pitch} out"
        found.append((rules.CHANNEL_PITCH, words))
    if any(now.extra_batch_pitch != then.extra_batch_pitch for now, then in sides):
        words = f"with batch pitches of {source.batch_pitch} in and {target.batch_pitch} out"
        found.append((rules.BATCH_PITCH, words))
    return found
