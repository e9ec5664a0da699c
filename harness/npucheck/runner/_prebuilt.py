"""Before any test: whether prebuilt code has a macro on that the profile takes to be off."""

from collections import Counter
from contextlib import suppress

from npucheck.config._macros import Switch
from npucheck.core._case import Case
from npucheck.core._errors import SetupError
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session

_CALLS = 150
_BYTES_OF_A_CALL = 256
# One or two could be the chance result of a bug.
_FEWEST_TELLING_CALLS = 5


def require_fitting_profile(session: Session, api: str) -> None:
    """Raises SetupError, so that correct code is not blamed for how it was built."""
    for switch, other in session.config.unseen_switches(api):
        votes = _votes(session, _cases(session, api, switch), other)
        if votes["on"] >= _FEWEST_TELLING_CALLS and not votes["off"]:
            raise SetupError(
                f"{session.config.path or 'npucheck.toml'}: the code answers as if it was built "
                f"with {switch.macros[0]}. If it was, put {switch.setting(switch.values[1])} under "
                f"[profile.{api}]. If not, put {switch.setting(switch.values[0])} there."
            )


def _cases(session: Session, api: str, switch: Switch) -> list[Case]:
    client, dice = session.client(api), Dice(0, _BYTES_OF_A_CALL, terse=not session.target.reliable)
    kernels = [
        scope.kernel
        for call, scope in client._api.calls.items()
        if isinstance(scope, KernelScope) and call.startswith(switch.functions)
        if session.hello.symbols.issuperset(scope.needs)
    ]
    chosen = [kernels[number % len(kernels)] for number in range(_CALLS)] if kernels else []
    return [case for kernel in chosen if (case := draw_case(kernel, client.profile, dice))]


def _votes(session: Session, cases: list[Case], other: object) -> Counter[str]:
    """How many answers are right only with the switch on, and only with it off."""
    votes, crashed = Counter[str](), set[str]()
    for drawn in cases:
        case = Case(drawn.call, dict(drawn.args), "none")
        if case.call in crashed:
            continue
        with suppress(CannotRunError):
            result = session.run(case)
            if "crash" in result:
                crashed.add(case.call)
            fits_off = not session.judge(case, result).violations
            fits_on = not session.client_for(case)._api.judge(case, result, other).violations
            if fits_on != fits_off:
                votes["on" if fits_on else "off"] += 1
    return votes
