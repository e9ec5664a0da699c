"""Sequences that build pipelines in any order, and use their jobs at any moment."""

from collections.abc import Iterator
from itertools import product, starmap

from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._steps import MOST_JOBS, PRIORITIES
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.sequences._draw import Application, each_inserted, every_order
from npucheck.sequences._steps import Step, step

from .steps import built, collect, inference, mark, noise, sequence, submit

_POLL, _SHORT_WAIT = step("wait", ms=0), step("wait", ms=1)
_EVENTS = (_POLL, _SHORT_WAIT, step("wait"), step("cancel"), step("get_result"), step("destroy"))


def building_orders(dice: Dice, longest: int) -> Iterator[Case]:
    """Every order of the calls. The pipeline is then completed and run, to show what it kept."""
    calls = ("add_preprocess", "add_model", "add_postprocess", "build")
    for order in every_order(calls, longest):
        steps = [step(call, **(mark(dice) if "process" in call else {})) for call in order]
        ending = [step("add_model")] * ("add_model" not in order) + [step("build")]
        yield sequence(step("create"), *steps, *ending, *inference(noise(dice)))


def misuses(dice: Dice) -> Iterator[Case]:
    """Each wrong call at each point of a pipeline's life, which then has to go on unharmed."""
    nowhere, data = 1, noise(dice)
    wrong = [
        *(step(call, stage=None) for call in ("add_preprocess", "add_postprocess")),
        *(step(call, pipe=nowhere, **mark(dice)) for call in ("add_preprocess", "add_postprocess")),
        *(step(call, pipe=nowhere) for call in ("add_model", "build", "destroy")),
        *(step("add_model", model=model) for model in ("invalid", "unregistered")),
        submit(data, 1, nowhere),
    ]
    steps = [*built([mark(dice)], [mark(dice)]), *inference(data)]
    # Alone first, since running a pipeline that took it may crash.
    yield from (sequence(step("create"), each) for each in wrong)
    for null in ("in", "in.data"):
        for call in ("wait", "cancel", "get_result"):
            yield sequence(*steps[:5], submit(data, 1, null=null), step(call, job=1), *steps[5:])
    strays = [step(call, job=2) for call in ("wait", "cancel", "get_result")]
    for extras, places in (
        (wrong, (1, 3, 5)),
        ([submit(data, 1)], (1, 3, 4)),
        ([*strays, step("get_result", null="output")], (0, 6, 7, 8)),
    ):
        yield from starmap(sequence, each_inserted(steps, extras, places))


def own_stages(dice: Dice, profile: Profile) -> Case:
    count = dice.between(0, profile.max_stages - 1)
    stages = [mark(dice) if dice.chance(0.85) else {"stage": "mark"} for _ in range(count)]
    if stages and dice.chance(0.6):
        oddity: Step = {"fails": True} if dice.chance(0.25) else {"times": dice.pick((2, 4, 4))}
        stages[dice.between(0, count - 1)] = mark(dice, **oddity)
    if count > 1 and dice.chance(0.3):
        stages[-2:] = mark(dice, times=4), mark(dice, times=4)
    shape = dice.pick(((1,), (7,), (30,), (2, 3), (2, 1, 3), (1, 2, 3, 2), (2, 3, 2, 2)))
    data = noise(dice, shape).astype(dice.pick(("int8", "uint8", "int16", "float32")))
    split = dice.between(0, max(0, count - 2))
    fits = data.nbytes * 4 <= 255
    steps = built(stages[:split] * fits, stages[split:])
    if dice.chance(0.3):
        steps[1 + split * fits] = step("add_model", unsigned=True)
    return sequence(*steps, *inference(data))


def at_the_limits(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Up to each limit and one past it; then again, after making room."""
    for count in (profile.max_stages - 1, profile.max_stages):
        for split in (0, count // 2, count):
            stages = [mark(dice) for _ in range(count)]
            # Once in the pool's last pipeline, past whose end lies something else.
            others = [step("create", pipe=n) for n in range(1, profile.max_pipelines) if not split]
            yield sequence(*others, *built(stages[:split], stages[split:]), *inference(noise(dice)))
    pipes = range(profile.max_pipelines + 1)
    for freed in (0, profile.max_pipelines - 1):
        yield sequence(
            *(each for pipe in pipes for each in built([], [mark(dice)], pipe)),
            *(step("destroy", pipe=pipe) for pipe in (freed, pipes[-1])),
            *built([mark(dice)], [], freed),
            # Only the first and the last, so that the case fits the smallest target.
            *(each for job, pipe in enumerate((0, pipes[-2])) for each in _run(dice, job, pipe)),
        )
    last = profile.max_jobs
    endings = (collect(), [step("cancel"), *collect()])
    for ending, fails in product(endings, (False, True)):
        yield sequence(
            *built([], [mark(dice, fails=fails)]),
            *(submit(noise(dice), job) for job in range(last + 1)),
            *collect(last),
            *ending,
            *(submit(noise(dice), job) for job in (last + 1, last + 2)),
            *(each for job in range(last + 2, 0, -1) for each in collect(job)),
        )
    # Past the default pool, by stages that would each fit it.
    growing = [mark(dice, times=4 if at < 3 else 1) for at in range(profile.max_stages - 1)]
    yield sequence(*built([], growing), *inference(noise(dice)))


def _run(dice: Dice, job: int, pipe: int) -> list[Step]:
    return inference(noise(dice), job, pipe)


def lives(dice: Dice, longest: int) -> Iterator[Case]:
    """Every order of the things that can be done to one job."""
    for order in every_order(_EVENTS, longest):
        stages = built([mark(dice)], [mark(dice, fails=dice.chance(0.15))])
        callback: Step = {"callback": "quick"} if dice.chance(0.5) else {}
        yield sequence(*stages, submit(noise(dice), **callback), *order, *collect())


def races(dice: Dice) -> Iterator[Case]:
    """A short wait ends while a slow stage or callback runs, where there is a thread to run it."""
    successor = [step("destroy"), *built([mark(dice), mark(dice)], [mark(dice)])]
    for event in ([_POLL], [step("cancel")], [step("get_result")], [step("destroy")], successor):
        stages = built([mark(dice, slow=True)], [mark(dice)])
        start = submit(noise(dice), callback="quick")
        yield sequence(*stages, start, _SHORT_WAIT, *event, *collect())
    for event in ([], [step("cancel")], [step("get_result")]):
        start = submit(noise(dice), callback="slow")
        yield sequence(*built(), start, _SHORT_WAIT, *event, *_run(dice, 1, 0), *collect())


class JobsApplication(Application):
    """Several jobs on several pipelines, each of which may be destroyed and made anew."""

    actions = ("start_job", "start_two_jobs", "destroy", "collect", "interfere")

    def __init__(self, profile: Profile, dice: Dice) -> None:
        super().__init__(dice)
        self._slots = range(min(3, profile.max_pipelines))
        self._pipes: set[int] = set()
        self._open_jobs: list[int] = []
        self._next_job = 0
        self.start_job()

    def start_job(self) -> None:
        dice, pipe = self.dice, self.dice.pick(self._slots)
        if self._next_job == MOST_JOBS:
            return
        if pipe not in self._pipes:
            before = [mark(dice)] if dice.chance(0.3) else []
            self.steps += built(before, [mark(dice, fails=dice.chance(0.1))], pipe)
            self._pipes.add(pipe)
        params = {"priority": dice.pick(PRIORITIES), "callback": "quick"}
        chosen: Step = {key: value for key, value in params.items() if dice.chance(0.5)}
        self.steps.append(submit(noise(dice), self._next_job, pipe, **chosen))
        self._open_jobs.append(self._next_job)
        self._next_job += 1

    def start_two_jobs(self) -> None:
        self.start_job()
        self.start_job()

    def destroy(self) -> None:
        pipe = self.dice.pick(self._slots)
        self.steps.append(step("destroy", pipe=pipe))
        self._pipes.discard(pipe)

    def collect(self) -> None:
        if jobs := self._open_jobs:
            self.steps += collect(jobs.pop(self.dice.between(0, len(jobs) - 1)))

    def interfere(self) -> None:
        for _ in range(self.dice.between(1, 2)):
            job = self.dice.pick(range(self._next_job)[-3:])
            self.steps.append({**self.dice.pick(_EVENTS[:-1]), "job": job})

    def finish(self) -> Case:
        return sequence(*self.steps, *(each for job in self._open_jobs for each in collect(job)))
