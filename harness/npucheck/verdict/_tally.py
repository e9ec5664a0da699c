"""What tests have found. Each test has its own tally, and they add up to the run's."""

from collections import Counter
from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter

from npucheck.config._conditions import any_of
from npucheck.core._errors import BenchError
from npucheck.core._judgement import Judgement
from npucheck.core._symptom import SYMPTOMS, Symptom
from npucheck.link._link import Link, Traffic
from npucheck.report._calls import FunctionCalls
from npucheck.report._model import Bug, ChangedCalls, ComparedCosts, Failure, LargestCall
from npucheck.verdict._blame import FailureCount


@dataclass
class Finding:
    """A failure as the report shows it, with the text of its case file and of its reproducer.

    It is `reduced` if its reduction ran to the end.
    """

    requirement: str
    failure: Failure
    case_file: str
    program: str
    ambiguity: int
    reduced: bool
    # Further files by their suffix, in hexadecimal.
    attachments: dict[str, str] = field(default_factory=dict)

    @property
    def rank(self) -> tuple[int, bool, int, str]:
        is_unsure = self.failure.intermittent or self.failure.unconfirmed
        return self.ambiguity, is_unsure, len(self.case_file), self.case_file


@dataclass
class FoundChange:
    """With the text of its case file and of its reproducer, unless it is a fix."""

    change: ChangedCalls
    case_file: str
    program: str


@dataclass
class Compared:
    """What --against has found. The report's `Against` explains the members."""

    calls: int = 0
    known: int = 0
    changes: list[FoundChange] = field(default_factory=list)
    costs: list[ComparedCosts] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)

    def add(self, other: "Compared") -> None:
        self.calls += other.calls
        self.known += other.known
        self.changes += other.changes
        self.costs += other.costs
        self.notes |= other.notes


@dataclass
class FoundBug:
    """One test's view of a bug. Each of its failures meets all parts of one of the `ways`, if any.

    `waiver` is the source of the one that takes it, and `branches` those that only it takes.
    """

    bug: Bug
    kinds: list[FailureCount]
    finding: Finding
    test: str
    ways: list[list[str]] = field(default_factory=list)
    waiver: int | None = None
    branches: list[int] = field(default_factory=list)

    @property
    def cover(self) -> str | None:
        """Its waiver's condition."""
        return any_of(self.ways) if self.ways else None

    @property
    def symptoms(self) -> list[Symptom]:
        """To waive. What comes of a stray access shows on some seeds and not on others."""
        seen = {self.bug.symptom, *self.bug.also_shows}
        if "stray-write" in seen:
            seen.update(("changed-input", "wrong-output", "unrepeatable"))
            seen.update(("stray-read", "undefined-behaviour"))  # By what it overwrote.
        elif {"wrong-output", "stray-read"} <= seen:
            seen.add("unrepeatable")
        return sorted(seen, key=SYMPTOMS.index)


@dataclass
class LayerNotes:
    """What the test of a model's layer knows besides its counts. `messages` go by slot.

    `inputs` counts those that it was to be judged on, and `obstacle` says why some were not sent.
    """

    index: int
    inputs: int = 0
    obstacle: str | None = None
    messages: dict[str, str] = field(default_factory=dict)
    cost: int | None = None
    stack_bytes: int | None = None
    stack_under: int | None = None
    scratch_bytes: int | None = None


@dataclass
class ModelNotes:
    """What the test of a whole model knows besides its counts. `cost` is of one invoke."""

    invokes: int = 0
    recorded: int = 0
    smallest_arena: int | None = None
    cost: int | None = None


@dataclass
class Tally:
    """Keys are requirement ids, except that `cases` and `seconds` go by API, and `findings` by
    the slot of their kind of failure. `made` and `skipped` go by function, then by reason.

    `finished` and `unfinished` hold what the tests cover, by whether they ran to their end.
    `toothless` has the requirements whose check nearly any answer would pass, and why.
    """

    cases: Counter[str] = field(default_factory=Counter)
    made: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, Counter[str]] = field(default_factory=dict)
    largest: dict[str, LargestCall] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    checked: Counter[str] = field(default_factory=Counter)
    failures: dict[str, FailureCount] = field(default_factory=dict)
    choices: dict[str, Counter[str]] = field(default_factory=dict)
    tolerance_used: dict[str, float] = field(default_factory=dict)
    reached: Counter[str] = field(default_factory=Counter)
    findings: dict[str, Finding] = field(default_factory=dict)
    bugs: list[FoundBug] = field(default_factory=list)
    # By a waiver's source: the judged calls of its functions, and those that it names.
    beside_waiver: Counter[int] = field(default_factory=Counter)
    under_waiver: Counter[int] = field(default_factory=Counter)
    untestable: dict[str, str] = field(default_factory=dict)
    toothless: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    finished: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)
    notices: set[str] = field(default_factory=set)
    traffic: Counter[str] = field(default_factory=Counter)
    digest: int = 0
    # The addresses, in the traced build, of the branches that judged calls took.
    branches: set[int] = field(default_factory=set)
    # By test, the lines that it leaves in the corpus.
    corpus: dict[str, str] = field(default_factory=dict)
    calls: dict[str, FunctionCalls] = field(default_factory=dict)
    compared: Compared = field(default_factory=Compared)
    ran_every_test: bool = False
    # Tells one test's tally from the others, since it may be handed over twice.
    serial: str = ""
    # The test of a model's layer has the first, and the run keeps the tallies of all such tests.
    layer: LayerNotes | None = None
    of_layers: list["Tally"] = field(default_factory=list)
    model: ModelNotes | None = None
    # Why the run cannot go on.
    trouble: str | None = None
    trouble_status: int = BenchError.exit_status

    @property
    def failed(self) -> Counter[str]:
        """Every failure, whether or not its requirement will answer for it."""
        failed: Counter[str] = Counter()
        for each in self.failures.values():
            failed[each.kind.requirement] += each.count
        return failed

    def add_failures(self, failures: FailureCount) -> None:
        known = self.failures.setdefault(repr(failures.kind), FailureCount(failures.kind))
        known.count += failures.count

    def add_finding(self, slot: str, finding: Finding) -> None:
        self.findings[slot] = min(finding, self.findings.get(slot, finding), key=lambda f: f.rank)

    def count(self, api: str, judgement: Judgement) -> None:
        self.cases[api] += 1
        self.checked.update([requirement.id for requirement in judgement.checked])
        for requirement, choice in judgement.choices:
            if requirement.id not in self.choices:
                self.choices[requirement.id] = Counter()
            self.choices[requirement.id][choice] += 1
        for requirement, used in judgement.tolerance_used.items():
            self._note_tolerance(requirement.id, used)
        if judgement.reached:
            self.reached.update(judgement.reached)

    def skip(self, function: str, reason: str, count: int = 1) -> None:
        """Count a case, of those in `made`, that will not be judged. `function` is its `call`."""
        self.skipped.setdefault(function, Counter())[reason] += count

    def take_from(self, link: Link) -> None:
        """Move here what the link has seen so far."""
        self.traffic += Counter(asdict(link.traffic))
        link.traffic = Traffic()
        self.notices |= link.notices
        for place, what in link.log.undefined_behaviour.items():
            self.notices.add(f"{place}: undefined behaviour: {what}")

    def add(self, other: "Tally") -> None:
        self.cases += other.cases
        self.made += other.made
        self.checked += other.checked
        self.reached += other.reached
        self.traffic += other.traffic
        for function, reasons in other.skipped.items():
            self.skipped.setdefault(function, Counter()).update(reasons)
        for function, call in other.largest.items():
            known = self.largest.get(function, call)
            self.largest[function] = max(call, known, key=lambda c: (c.bytes, repr(c.shapes)))
        for api, seconds in other.seconds.items():
            self.seconds[api] = self.seconds.get(api, 0) + seconds
        for name, choices in other.choices.items():
            self.choices.setdefault(name, Counter()).update(choices)
        for name, used in other.tolerance_used.items():
            self._note_tolerance(name, used)
        for name, finding in other.findings.items():
            self.add_finding(name, finding)
        self.bugs += other.bugs
        self.beside_waiver += other.beside_waiver
        self.under_waiver += other.under_waiver
        for failures in other.failures.values():
            self.add_failures(failures)
        self.untestable |= other.untestable
        self.toothless |= other.toothless
        self.errors |= other.errors
        self.finished |= other.finished
        self.unfinished |= other.unfinished
        self.notices |= other.notices
        self.digest += other.digest
        self.compared.add(other.compared)
        for function, calls in other.calls.items():
            self.calls.setdefault(function, FunctionCalls()).add(calls)
        self.branches |= other.branches
        self.corpus |= other.corpus
        self.of_layers += [other] if other.layer else []
        self.model = other.model or self.model
        if other.trouble and not self.trouble:
            self.trouble, self.trouble_status = other.trouble, other.trouble_status

    def _note_tolerance(self, name: str, used: float) -> None:
        self.tolerance_used[name] = max(used, self.tolerance_used.get(name, 0))


TALLY_PROPERTY = "npucheck-tally"
TALLY_JSON = TypeAdapter(Tally)
