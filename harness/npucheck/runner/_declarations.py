"""Before any test: whether the user's declarations can be trusted, and what they leave out."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from npucheck.core._case import Case, Result
from npucheck.core._judgement import Judgement
from npucheck.kernel._evidence import require_evidence
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._signature import check_signatures
from npucheck.search._reach import combinations_left_out
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session
from npucheck.verdict._plan import Plan

_GIVE_A_HEADER = "To have it checked, give the kernel a `header` that declares it."
_KEEP_DEBUG_INFORMATION = (
    "To have it checked, keep the image's debug information, and for your own firmware name the "
    "image as the target's `elf`."
)


def vet_declarations(session: Session, plan: Plan) -> Iterator[str]:
    """Yields notices. Raises SetupError where a declaration may be what makes calls fail."""
    elf: Path | None = plan.firmware.elf if plan.firmware else session.settings.elf
    for api in plan.apis:
        scopes = [
            scope
            for scope in session.config.apis[api].calls.values()
            if isinstance(scope, KernelScope)
            and scope.kernel.is_users
            and scope.kernel.symbol in session.hello.symbols
            and any(map(plan.selects, scope))
        ]
        unchecked = [scope.kernel for scope in scopes]
        if elf and unchecked:
            unchecked = check_signatures(unchecked, elf.read_bytes())
        for scope in scopes:
            kernel = scope.kernel
            if kernel in unchecked:
                needs_header = elf and not kernel.headers
                cure = _GIVE_A_HEADER if needs_header else _KEEP_DEBUG_INFORMATION
                require_evidence(scope, session.client(api).profile, partial(_run, session), cure)
                yield (
                    f"The declaration of {kernel.symbol} could not be checked against its C "
                    f"signature, only against its answers. {cure}"
                )
            if left_out := combinations_left_out(kernel.space):
                yield f"Not all listed sizes of {kernel.symbol} are tried: {left_out}."
            if owned := kernel.space.steering.always_drawn:
                yield (
                    f"`draw` always chooses {', '.join(owned)}, so {kernel.symbol} gets no other "
                    "values. If others are legal, have it return {} now and then."
                )


def _run(session: Session, case: Case) -> tuple[Result, Judgement] | None:
    try:
        result = session.run(case)
    except CannotRunError:
        return None
    return result, session.judge(case, result)
