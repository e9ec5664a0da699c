"""SynapticOS's pipelines and their jobs."""

from collections.abc import Callable
from functools import partial

from npucheck.apis.pipeline import _requirements as r
from npucheck.apis.pipeline._profile import Profile
from npucheck.core._case import Case
from npucheck.core._requirement import Requirement
from npucheck.search._dice import Dice
from npucheck.sequences._draw import APPLICATIONS_A_RUN, state_machine
from npucheck.session._request import CannotRunError
from npucheck.suite._suite import Suite, covers

from . import applications, chains
from .steps import sequence


def _about(*groups: str) -> list[Requirement]:
    return [each for each in r.PIPELINE if each.id.split(".")[1] in groups]


def _start(suite: Suite) -> Profile:
    """Gives the profile. Where no sequence can start, it says why nothing is tested."""
    try:
        suite.measure(sequence())
    except CannotRunError as error:
        for requirement in r.PIPELINE:
            suite.cannot_test(requirement, str(error))
    found: Profile = suite.profile("pipeline")
    return found


def _explore(
    suite: Suite, make: Callable[[Dice, Profile], Case], profile: Profile, cases: int
) -> None:
    suite.explore(partial(make, profile=profile), cases=cases, large=0)  # type: ignore[call-arg]


@covers(*r.PIPELINE.basics, r.CONFIG, r.CONFIG_STORED, r.CONFIG_CHANGES, r.FACE_DETECTION)
def test_built_in_stages(suite: Suite) -> None:
    profile = _start(suite)
    _explore(suite, chains.any_chain, profile, 150)
    _explore(suite, chains.face_detection, profile, 40)
    _explore(suite, chains.changed_config, profile, 130)
    _explore(suite, chains.changed_own_config, profile, 40)


@covers(*r.PIPELINE.basics, r.OWN_STAGES, r.ROOM, r.STAGE_ERROR, r.EARLY_REFUSAL)
def test_own_and_failing_stages(suite: Suite) -> None:
    profile = _start(suite)
    _explore(suite, applications.own_stages, profile, 160)
    suite.sweep(chains.spoiled_chains(suite.dice()))


@covers(*r.PIPELINE.basics, *_about("model", "build", "limit"))
@covers(r.SUBMIT_REFUSED, r.UNKNOWN_JOB, r.RESULT_NULL, r.OWN_STAGES)
def test_building_and_refusals(suite: Suite) -> None:
    profile = _start(suite)
    dice = suite.dice()
    suite.sweep(applications.building_orders(dice, 3))
    suite.sweep(applications.misuses(dice))
    suite.sweep(applications.at_the_limits(dice, profile))


@covers(*r.PIPELINE.basics, *_about("job"), r.JOBS, r.PIPELINES, r.OWN_STAGES, r.STAGE_ERROR)
def test_jobs(suite: Suite) -> None:
    profile = _start(suite)
    dice = suite.dice()
    suite.sweep(applications.lives(dice, 2 if suite.quick else 3))
    suite.sweep(applications.races(dice))
    machine = state_machine(partial(applications.JobsApplication, profile), suite.submit)
    suite.machine(machine, cases=208 // APPLICATIONS_A_RUN, steps=8)
