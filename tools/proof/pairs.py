"""A function has a known fault, and gains a second: `--against` must fail if the run meets that."""

import itertools
import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from npucheck.against._comparison import Comparison
from npucheck.core._case import Case, first_disagreement
from npucheck.core._errors import NpucheckError
from npucheck.core._paths import sample_folder
from npucheck.device import open_device
from npucheck.report._against import worse
from npucheck.verdict._plan import Effort, Plan
from tools.proof.planting import Change, plant
from tools.proof.trials import HANG_SECONDS, in_parallel, run_suite

_CAUGHT, _NOT_MET = "caught", "no call met the new fault"


@dataclass(frozen=True)
class Pair:
    known: Change
    new: Change
    seed: int
    effort: Effort


def pairs_of(faults: Sequence[Change], count: int, seed: int, effort: Effort) -> list[Pair]:
    """At random, with the functions taking turns."""
    by_function: dict[str, list[Change]] = {}
    for fault in (each for each in faults if each.target == "sim"):
        by_function.setdefault(_scope(fault), []).append(fault)
    dice, queues = random.Random(seed), []
    for own in by_function.values():
        fitting = [Pair(*two, seed, effort) for two in itertools.permutations(own, 2) if _fit(*two)]
        queues.append(dice.sample(fitting, len(fitting)))
    dice.shuffle(queues)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*queues))
    return list(itertools.islice(filter(None, turns), count))


def check_pairs(pairs: Sequence[Pair], jobs: int) -> bool:
    outcomes = Counter[str]()
    for pair, outcome in zip(pairs, in_parallel(_try, pairs, jobs), strict=True):
        print(f"{pair.known.id} + {pair.new.id}: {outcome}", flush=True)
        outcomes[outcome] += 1
    caught, not_met = outcomes[_CAUGHT], outcomes[_NOT_MET]
    print(f"\n{len(pairs)} pairs: {caught} caught, and in {not_met} {_NOT_MET}.")
    return 0 < caught == len(pairs) - not_met


def _scope(fault: Change) -> str:
    """The start of its requirements' ids."""
    is_one = fault.api in ("npu_hal", "pipeline")
    return f"{fault.api}." if is_one else f"{fault.fails[0].rpartition('.')[0]}."


def _fit(known: Change, new: Change) -> bool:
    """Whether both can be planted at once."""
    texts: dict[str, str] = {}
    for edit in (*known.edits, *new.edits):
        api, _, name = edit.file.partition("/")
        text = texts.get(edit.file) or (sample_folder(api) / name).read_text(encoding="utf-8")
        if text.count(edit.old) != 1:
            return False
        texts[edit.file] = text.replace(edit.old, edit.new)
    return known.profile == new.profile


def _try(pair: Pair) -> str:
    known, api = pair.known, pair.known.api
    with tempfile.TemporaryDirectory() as name:
        old, both = (
            plant(Path(name, folder), [api], edits, {api: known.profile}, timeout=HANG_SECONDS)
            for folder, edits in {"old": known.edits, "new": known.edits + pair.new.edits}.items()
        )
        plan = Plan(
            config=both,
            seed=pair.seed,
            effort=pair.effort,
            only=[_scope(known)],
            against=str(old.parent),
            reduce_seconds=0,
        )
        try:
            with mock.patch.object(
                Comparison, "add", autospec=True, side_effect=Comparison.add
            ) as add:
                report, _ = run_suite(plan)
            if report.against and worse(report.against):
                return _CAUGHT
            if report.verdict == "incomplete":
                return f"PROBLEM: {report.incomplete_reason}"
            sent = [(call.args[1].case, call.args[2]) for call in add.call_args_list]
            failed = [case for case, today in sent if today.judgement.violations]
            return "PROBLEM: missed" if _answer_otherwise(old, both, failed) else _NOT_MET
        except NpucheckError as error:
            return f"PROBLEM: {error}"


def _answer_otherwise(old: Path, both: Path, cases: Sequence[Case]) -> bool:
    """By their plain results, and with none of the gate's own reasoning."""
    with open_device(old) as one, open_device(both) as other:
        for case in cases:
            results = [device.run(case) for device in (one, other)]
            was, now = [each["crash"]["what"] if "crash" in each else each for each in results]
            if first_disagreement(was, now):
                return True
    return False
