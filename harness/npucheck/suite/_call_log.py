"""Notes each judged call for calls.json."""

import zlib
from collections.abc import Collection

from npucheck.against._sameness import manner
from npucheck.core._judgement import Violation
from npucheck.core._requirement import Requirement, Scope
from npucheck.core._symptom import symptom_of
from npucheck.report._calls import MOST_FAILURES, MOST_PASSES, FunctionCalls, Outcome
from npucheck.suite._outcome import Judged


def log_call(
    calls: dict[str, FunctionCalls], judged: Judged, waived: Collection[Requirement]
) -> None:
    """A call goes by all that was sent: its addresses and its garbage too."""
    request, violations = judged.request, judged.judgement.violations.values()
    own = calls.get(request.case.call) or calls.setdefault(request.case.call, FunctionCalls())
    key = request.checksum & 0xFFFFFFFF | (request.memory & 0xFFFF) << 32
    if not violations:
        if len(own.passed) < MOST_PASSES:
            own.passed.append(key)
    elif len(own.failed) < MOST_FAILURES:
        own.failed[key] = [
            Outcome(symptom_of(each), *_extent(each, judged.scope), each.requirement in waived)
            for each in violations
        ]


def _extent(violation: Violation, scope: Scope) -> tuple[int, int]:
    """Wrong floats are only counted, since any edit may round them otherwise."""
    if (difference := violation.difference) is None:
        return 0, zlib.crc32(manner(violation, scope).encode(errors="replace"))
    values = difference.actual[difference.wrong]
    is_exact = difference.bound is None or values.dtype.kind in "iu"
    return values.size, zlib.crc32(values.tobytes()) if is_exact else 0
