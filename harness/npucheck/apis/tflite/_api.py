"""A runtime that loads .tflite models and runs them."""

from npucheck.apis.tflite import _cases, _words
from npucheck.apis.tflite._client import RuntimeClient
from npucheck.apis.tflite._judge import compare
from npucheck.apis.tflite._profile import Profile
from npucheck.apis.tflite._requirements import CALLS, MODEL, ROUNDING, SCOPES
from npucheck.apis.tflite._schema import Schemas
from npucheck.core._api import Api
from npucheck.core._case import Case, PreconditionError
from npucheck.core._requirement import Requirement


def _require_defined(case: Case, profile: Profile) -> None:
    _cases.job_of(case)
    if not 0 <= (case.args.get("arena") or 0) <= 1 << 30:
        raise PreconditionError("the arena has from 0 bytes to 1 GiB")


def _left_out(profile: Profile) -> set[Requirement]:
    """The user's model is for `--model` to test."""
    found = set(MODEL)
    for scope in SCOPES.values():
        others = [each for each in scope.operators if each not in profile.operators]
        found.update(scope.values[each.types] for each in others)
        if len(others) == len(scope.operators):
            found.update(scope, scope.unusual)
    return found


def _inapplicable(profile: Profile) -> dict[Requirement, str]:
    return {ROUNDING: 'numerics is "close"'} if profile.is_close else {}


API = Api(
    name="tflite",
    title="A runtime for .tflite models",
    calls=CALLS,
    require_defined=_require_defined,
    compare=compare,
    client=RuntimeClient,
    schemas=Schemas(),
    smaller=_cases.smaller,
    describe=_words.describe,
    size=_words.size,
    inapplicable=_inapplicable,
    left_out=_left_out,
    attachments=_words.attachments,
)
