"""A job's life, as a state machine.

A job may run inside `submit`, inside `wait`, or on another thread, so its state is never known.
The judge keeps the set of states that would explain the answers so far. Between any two calls a job
may move by itself, along `_DRIFT`. An answer is wrong only if no state in the set gives it, which
is why no race can accuse correct code.

    PENDING -> FINISHED        by itself
       | cancel, or destroy
    STOPPING -> CANCELLED      by itself

A job whose status `get_result` has given, or whose pipeline is destroyed, may be GONE at any time.
"""

from typing import TypeAlias

PENDING, FINISHED = "pending", "finished"
STOPPING, CANCELLED = "stopping", "cancelled"
GONE = "gone"
States: TypeAlias = frozenset[str]

# Stands for the job's own status: OK, or that of the stage that failed.
OWN = "own"

_DRIFT = {PENDING: FINISHED, STOPPING: CANCELLED}

# By state and call, each status and the state that follows. A `poll` is a wait that may time out.
_MOVES: dict[str, dict[str, dict[str, str]]] = {
    PENDING: {
        "poll": {"EAGAIN": PENDING},
        "get_result": {"EBUSY": PENDING},
        "cancel": {"OK": STOPPING, "EBUSY": PENDING, "EALREADY": PENDING},
    },
    FINISHED: {
        **{call: {OWN: FINISHED} for call in ("poll", "wait", "get_result")},
        "cancel": {"EALREADY": FINISHED},
    },
    STOPPING: {
        "poll": {"EAGAIN": STOPPING},
        "get_result": {"EBUSY": STOPPING},
        "cancel": dict.fromkeys(("OK", "EBUSY", "EALREADY"), STOPPING),
    },
    CANCELLED: {
        **{call: {"ECANCELED": CANCELLED} for call in ("poll", "wait", "get_result")},
        "cancel": {"EALREADY": CANCELLED, "OK": CANCELLED},
    },
    GONE: {call: {"ENOENT": GONE} for call in ("poll", "wait", "get_result", "cancel")},
}


def drifted(states: States, *, may_go: bool) -> States:
    return states | {_DRIFT.get(state, state) for state in states} | ({GONE} if may_go else set())


def destroyed(states: States) -> States:
    return states | {STOPPING} if PENDING in states else states


def moves(states: States, call: str, own: str) -> dict[str, States]:
    """Each status that `call` may give, and the states that it leaves."""
    found: dict[str, States] = {}
    for state in sorted(states):
        for status, after in _MOVES[state].get(call, {}).items():
            key = own if status == OWN else status
            found[key] = found.get(key, frozenset()) | {after}
    return found
