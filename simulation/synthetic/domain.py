"""The synthetic bus line: its slots and values, and what turns and attributes mean on it."""

from functools import cache, lru_cache
from random import Random
from typing import NamedTuple, TypeVar

from apfsba.corpus.acts import Symbol, parse_act
from apfsba.corpus.dialogue import SYSTEM, Turns
from apfsba.tasks.file import load_task, parse_task
from apfsba.tasks.task import Task

Acts = tuple[str, ...]
T = TypeVar("T")

_STOPS = (
    "Alder Cross", "Brook Lane", "Canal Basin", "Dune Road", "Elm Square", "Ferry Quay",
    "Glass Works", "Heron Park", "Iron Bridge", "Juniper Hill", "Kiln Yard", "Lantern Market",
)  # fmt: skip
VALUES = {
    "departure": _STOPS,
    "arrival": _STOPS,
    "time": ("06:45", "07:30", "08:15", "09:00", "11:20", "13:10", "15:40", "17:05", "18:30", "21:15"),
    "route": ("3", "7", "12", "18A", "24", "41X"),
    "day": ("today", "tomorrow", "Saturday", "Sunday"),
    "via": _STOPS,
    "ticket": ("single", "return", "day pass"),
}
"""Invented values for every slot. A task brings a slot into play by having the attribute `heard_<slot>`."""

REQUIRED = ("departure", "arrival", "time")
_CACHED = 1 << 17
_TRUSTING = """
[[rule]]
system = ["query"]
clear = ["queried"]

[[rule]]
each = ["heard_time", "next_bus"]
system = ["query"]
if = ["heard_departure", "heard_arrival", "{x}", "!closed"]
clear = ["no_bus"]
set = ["queried"]
"""


def pick(random: Random, options: tuple[T, ...]) -> T:
    """Like `Random.choice`, but faster, and built on the one stream that Python keeps stable across releases."""
    return options[int(random.random() * len(options))]


class Meaning(NamedTuple):
    """One turn, read. Only `values` depends on more than the turn's symbol."""

    symbol: Symbol = ()
    requested: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()  # Slots put to the caller as a question.
    echoed: tuple[str, ...] = ()  # Slots mentioned in passing: implicit confirmation.
    values: tuple[tuple[str, str], ...] = ()


class Status(NamedTuple):
    """A set of attributes, read."""

    attributes: int
    heard: tuple[str, ...]
    unconfirmed: tuple[str, ...]  # Heard, but not yet settled.
    missing: tuple[str, ...]  # Required, but not yet heard.
    ready: bool  # Whether a query would count.
    queried: bool
    announced: bool


class Domain:
    """A built-in bus task. Each reading is worked out once, since dialogues repeat themselves a great deal."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.slots = tuple(slot for slot in VALUES if f"heard_{slot}" in self.task.attributes)
        self.optional = tuple(slot for slot in self.slots if slot not in REQUIRED)
        self.meaning = lru_cache(_CACHED)(self._meaning)
        self.status = cache(self._status)
        self.advance = lru_cache(_CACHED)(self._advance)

    def _meaning(self, acts: Acts) -> Meaning:
        symbol = self.task.symbol(acts)
        requested, confirmed, echoed = (
            tuple(slot for slot in self.slots if f"{name}({slot})" in symbol) for name in ("request", "confirm", "echo")
        )
        values = tuple((act.slot, act.value) for act in map(parse_act, acts) if act.value)
        return Meaning(symbol, requested, confirmed, echoed, values)

    def _status(self, attributes: int) -> Status:
        names = self.task.names(attributes)
        heard = tuple(slot for slot in self.slots if f"heard_{slot}" in names)
        given = (*heard, "time") if "next_bus" in names else heard
        after_query, _ = self.task.update(attributes, SYSTEM, ("query",), ())
        return Status(
            attributes,
            heard,
            unconfirmed=tuple(slot for slot in heard if slot not in names),
            missing=tuple(slot for slot in REQUIRED if slot not in given),
            ready=self.task.completed(after_query),
            queried="queried" in names,
            announced="announced" in names,
        )

    def _advance(self, attributes: int, speaker: int, system: Symbol, user: Symbol) -> Status:
        return self.status(self.task.update(attributes, speaker, system, user)[0])


@cache
def load_domain(rich: bool, trusting: bool = False) -> Domain:
    """If `trusting`, the timetable takes any whole journey, confirmed or not."""
    task = load_task("bus-rich" if rich else "bus")
    return Domain(parse_task(task.source + _TRUSTING) if trusting else task)


class Tracker:
    """What one dialogue has established so far, by the task's own rules."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.status = domain.status(0)
        self.prompt = self.reply = Meaning()
        self.values: dict[str, str] = {}  # What the recogniser last heard for each slot.
        self.length = 0

    def follow(self, turns: Turns) -> None:
        """Take in the turns that are new since the last time."""
        domain = self.domain
        while self.length < len(turns):
            speaker = self.length % 2
            meaning = domain.meaning(turns[self.length])
            if speaker == SYSTEM:
                self.prompt = meaning
            else:
                self.reply = meaning
                for slot, value in meaning.values:
                    self.values[slot] = value
            self.status = domain.advance(self.status.attributes, speaker, self.prompt.symbol, self.reply.symbol)
            self.length += 1
