"""What every API's client does: turn a case into calls, and their replies into a result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from npucheck.core._case import Case, Result, tensors
from npucheck.core._judgement import Violation
from npucheck.core._requirement import Requirement
from npucheck.wire._calls import Call, Reply
from npucheck.wire._hello import Hello

if TYPE_CHECKING:
    from npucheck.core._api import Api

ProfileT = TypeVar("ProfileT")

# Set for an earlier revision, which need not have all the functions that are declared today.
MAY_LACK_FUNCTIONS = ContextVar("may_lack_functions", default=False)


class AdapterSource(NamedTuple):
    """A file of ours that is built as part of the code under test, with the symbols it `wraps`."""

    name: str
    text: str
    wraps: tuple[str, ...] = ()


class Client(ABC, Generic[ProfileT]):
    """Subclasses add the public, typed calls. The underscored members serve the harness."""

    _name: ClassVar[str]
    # Set by the Api that names this class as its client.
    _api: ClassVar["Api[Any]"]
    # The functions under test. An implementation with none of them is a mistake in set-up.
    _symbols: ClassVar[tuple[str, ...]]
    # Other symbols that the binding uses if they are there.
    _optional_symbols: ClassVar[tuple[str, ...]] = ()
    # The vendor's own headers are not C, so our C never takes them.
    _needs_our_headers: ClassVar[bool] = False
    # A whole sequence is one call, whose answers follow each other in one buffer.
    _packs_answers: ClassVar[bool] = False
    # Set by the session: makes one call to the binding itself, outside any case.
    _ask_binding: Callable[[Call], Reply]

    def __init__(self, hello: Hello, run: Callable[[Case], Result], profile: ProfileT) -> None:
        self._hello = hello
        self._run = run
        self.profile = profile

    @classmethod
    @abstractmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> ProfileT:
        """Read `[profile.<api>]`, or raise ValueError.

        Files are relative to `folder`. Without one the table comes from a recorded case, which
        may name no file and no code.
        """

    @classmethod
    def _sample_defines(cls, profile: ProfileT) -> list[str]:
        """The defines that make the sample follow `profile`."""
        return []

    @classmethod
    def _adapter(cls, profile: ProfileT) -> AdapterSource | None:
        """What defines the API's symbols, if `profile` asks for that."""
        return None

    @classmethod
    def _binding_defines(cls, profile: ProfileT) -> list[str]:
        return [f"{ours}={theirs}" for ours, theirs in cls._renamed(profile).items()]

    @classmethod
    def _binding_data(cls, profile: ProfileT) -> dict[str, str]:
        """Further C files of the binding, by name, that hold data of `profile`."""
        return {}

    @classmethod
    def _renamed(cls, profile: ProfileT) -> dict[str, str]:
        """The symbols that a port has under other names."""
        return {}

    @classmethod
    def _needless(cls, profile: ProfileT) -> frozenset[str]:
        """Symbols that requirements name, and that under `profile` nothing calls."""
        return frozenset()

    @classmethod
    def _off_by_default(cls, profile: ProfileT) -> set[str]:
        """Functions that a library is not expected to have, with that profile."""
        return set()

    @classmethod
    def _switchable(cls) -> Sequence[Sequence[str]]:
        """Groups of `_symbols` that a complete implementation may be built without."""
        return ()

    def _settle(self) -> None:
        """Ask the device whatever the profile leaves to it. May raise SetupError."""

    def _switched_off(self) -> Collection[Requirement]:
        """The requirements of optional parts that this build has none of. They are not listed."""
        return ()

    def _describe_profile(self) -> dict[str, Any]:
        """The profile as JSON values, for the report."""
        return dict(vars(self.profile))

    def _needs(self, case: Case) -> Sequence[str]:
        """The symbols without which `case` cannot be sent."""
        return self._api.calls[case.call].needs

    def _only_dtype(self, call: str, argument: str) -> str | None:
        """Of a tensor of this call or typed method, if it has but one. A list may then give it."""
        return None

    def _statuses(self) -> Sequence[int]:
        """Those that the API has a name for."""
        return [-number for number in self._hello.errno_names]

    def _premises(self, case: Case) -> Sequence[Case]:
        """Those whose answers went into the encoding of `case`."""
        return ()

    def _boot_calls(self) -> list[Call]:
        """Calls to make once after each boot, before this API's first case."""
        return []

    def _resets(self, case: Case) -> bool:
        """False for a case that carries on from the device's present state."""
        return True

    def _main_input(self, call: str) -> int:
        """The number of the buffer that is the likeliest to be read past."""
        return 0

    def _repeatable(self, case: Case) -> bool:
        """False where a second run of `case` may rightly give another result."""
        return True

    def _up_to(self, violation: Violation, case: Case) -> Case:
        """A sequence, cut off after the step that gave the wrong answer."""
        return case

    def _function_called(self, case: Case, index: int) -> str | None:
        """What that call from `_encode` is about, where others may be entered before it."""
        return None

    @abstractmethod
    def _encode(self, case: Case) -> list[Call]:
        """The calls run in order, and `npucheck_reset` runs before the first."""

    def _abridge(self, case: Case, calls: Sequence[Call]) -> bool:
        """For a slow link, give the buffers their `recipe` and `expected`. False to send all.

        This sees to each that holds just one of the case's tensors. An API may know of more.
        """
        arrays = {array.tobytes(): array for _, array in tensors(case.args)}
        for call in calls:
            for buffer in call.buffers:
                if buffer.data in arrays:
                    buffer.abridge(arrays[buffer.data])
        return True

    @abstractmethod
    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        """Must cope with any values from the code under test, and keep only what has meaning."""

    @abstractmethod
    def _workloads(self) -> dict[str, tuple[str, Case]]:
        """For each C symbol, a few words on a fixed small case, and the case.

        The cost of the case's last call is what the report shows.
        """
