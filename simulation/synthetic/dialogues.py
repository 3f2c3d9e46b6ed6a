"""Synthetic dialogues: the loop that joins a manager, a caller, the recogniser and the timetable."""

from collections.abc import Callable, Iterator, Sequence
from random import Random

from apfsba.corpus.dialogue import Dialogue, Turns
from apfsba.errors import InputError, excerpt
from apfsba.simulation.synthetic.caller import Caller
from apfsba.simulation.synthetic.domain import Domain, Tracker, load_domain
from apfsba.simulation.synthetic.recogniser import Recogniser
from apfsba.simulation.synthetic.script import Script
from apfsba.tasks.task import Task, counted_turns

Manager = Callable[[Turns], Sequence[str] | None]
"""Given the turns so far, the system's next acts, or None to end the dialogue."""

HABITS = ("usual", "changed")
NO_BUS = 0.12  # The share of coherent queries that the timetable has no bus for.


def generate(calls: int = 1840, seed: int = 0, *, habits: str = "usual", rich: bool = False) -> Iterator[Dialogue]:
    """Synthetic logs of the scripted system, for the task `bus`, or `bus-rich` if `rich`.

    With `habits="changed"`, most callers ask early on whether the bus is step-free, and go no further until they
    hear `inform(vehicle)`. The usual logs have that reply only after a result.
    """
    script = Script(Random(f"script-{seed}"), load_domain(rich))
    return converse(script, calls, seed, habits=habits, rich=rich)


def converse(
    manager: Manager, calls: int, seed: int, *, habits: str = "usual", rich: bool = False
) -> Iterator[Dialogue]:
    """The synthetic callers of `generate`, talking to any manager.

    A dialogue's id names its caller, who has the same journey, patience and line whichever manager answers. So two
    managers can be compared in pairs, but dialogues that are to be stored together need different seeds.
    """
    names = caller_names("synthetic", calls, seed, habits, rich)
    domain = load_domain(rich)
    return (Dialogue(_dialogue(manager, domain, Random(name), habits == "changed"), name) for name in names)


def caller_names(stem: str, calls: int, seed: int, habits: str, rich: bool) -> Iterator[str]:
    if habits not in HABITS:
        raise InputError(f"the habits are {excerpt(habits)}, not one of {', '.join(HABITS)}")
    if calls < 0:
        raise InputError(f"the number of dialogues is {calls:,}, and cannot be negative")
    prefix = stem + "-rich" * rich + "-changed" * (habits == "changed")
    return (f"{prefix}-{seed}-{number}" for number in range(1, calls + 1))


def _dialogue(manager: Manager, domain: Domain, random: Random, changed: bool) -> Turns:
    recogniser = Recogniser(random, domain.slots)
    return talk(manager, Caller(random, Tracker(domain), changed), recogniser)


def talk(manager: Manager, caller: Caller, recogniser: Recogniser) -> Turns:
    """One dialogue. A caller's closing "bye" is logged as it was said."""
    tracker = caller.tracker
    domain = tracker.domain
    turns: Turns = ()
    searching = False  # Whether the timetable has yet to answer a new query.
    while True:
        queried = tracker.status.queried
        acts = ("no_bus", "request(time)") if searching and queried and caller.draw() < NO_BUS else manager(turns)
        if acts is None:
            return turns
        turns += (tuple(acts),)
        tracker.follow(turns)
        searching = tracker.status.queried and not queried
        if _too_long(turns, domain.task) or (said := caller.answer()) is None:
            return turns
        if "bye" in said:
            return (*turns, said)
        turns += (recogniser.hear(said),)
        if _too_long(turns, domain.task):
            return turns
        tracker.follow(turns)


def _too_long(turns: Turns, task: Task) -> bool:
    return not task.within_limit(counted_turns(turns))
