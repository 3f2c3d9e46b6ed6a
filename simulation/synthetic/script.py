"""The scripted system of the synthetic logs: workable, but with habits that a learner can improve on."""

from random import Random

from apfsba.corpus.dialogue import Turns
from apfsba.simulation.synthetic.domain import VALUES, Acts, Domain, Tracker, pick

ECHOES = 0.25  # Implicit confirmation, where there is a next question to attach it to.
ASKS_OPTIONAL = 0.5
ASKS_AGAIN = 0.08
CONFIRMS_AGAIN = 0.2
GIVES_UP = 0.2  # At each reply that it cannot use, from the third in a row.

_OPENINGS: tuple[Acts, ...] = (
    ("welcome", "inform(help)", "request(departure)"),
    ("welcome", "request(departure)"),
    ("welcome", "request(departure)"),
    ("welcome", "ask_journey"),
)
_UNUSABLE = frozenset({(), ("noise",)})


class Script:
    """A manager that takes one dialogue after another: an empty history starts the next."""

    def __init__(self, random: Random, domain: Domain) -> None:
        self.random = random
        self.draw = random.random
        self.domain = domain
        self._reset()

    def _reset(self) -> None:
        self.tracker = Tracker(self.domain)
        self.extras: list[str] = []  # Optional slots still to ask about.
        self.question: Acts = ("request(departure)",)  # What to say again if need be.
        self.misses = 0

    def __call__(self, turns: Turns) -> Acts:
        if not turns:
            self._reset()
            self.extras = [slot for slot in self.domain.optional if self.draw() < ASKS_OPTIONAL]
            return pick(self.random, _OPENINGS)
        tracker = self.tracker
        tracker.follow(turns)
        if "no_bus" in tracker.prompt.symbol:
            self.question = ("request(time)",)
        if repair := self._repair():
            return repair
        self.question = self._present() if tracker.status.queried else self._gather()
        return self.question

    def _repair(self) -> Acts | None:
        """Deal with a reply that does not move the enquiry on."""
        tracker = self.tracker
        reply = tracker.reply.symbol
        if tracker.status.queried and not tracker.status.announced:
            return None
        if reply in _UNUSABLE:
            self.misses += 1
            if self.misses >= 3 and self.draw() < GIVES_UP:
                return ("sorry", "goodbye")
            return ("sorry", *self.question)
        self.misses = 0
        if "request(step_free)" in reply:
            return ("inform(vehicle)",) if self.draw() < 0.9 else ("sorry", *self.question)
        if "start_over" in reply:
            self.question = ("request(departure)",)
            return ("restart", *self.question)
        if "help" in reply:
            return ("inform(help)", *self.question)
        return self.question if "repeat" in reply else None

    def _gather(self) -> Acts:
        """Confirm what was heard, ask for what is missing, and then query."""
        status = self.tracker.status
        if doubted := self._to_confirm():
            slot = doubted[0] if self.draw() < 0.8 else doubted[-1]
            if status.missing and self.draw() < ECHOES:
                return (self._quote("echo", slot), f"request({status.missing[0]})")
            return (self._quote("confirm", slot),)
        if status.heard and self.draw() < ASKS_AGAIN:
            return (f"request({pick(self.random, status.heard)})",)
        while self.extras and self.draw() < (0.3 if status.missing else 1):
            if (slot := self.extras.pop()) not in status.heard:
                return (f"request({slot})",)
        if status.missing and not (status.ready and self.draw() < 0.5):
            slot = status.missing[0] if self.draw() < 0.8 else status.missing[-1]
            return (f"request({slot})",)
        if self._confirms_again():
            return (self._quote("confirm", pick(self.random, status.heard)),)
        return ("query",)

    def _to_confirm(self) -> tuple[str, ...]:
        return self.tracker.status.unconfirmed

    def _confirms_again(self) -> bool:
        return self.draw() < CONFIRMS_AGAIN

    def _quote(self, name: str, slot: str) -> str:
        return f"{name}({slot}={self.tracker.values[slot]})"

    def _present(self) -> Acts:
        """Read the result out and take questions about it."""
        tracker = self.tracker
        reply = tracker.reply.symbol
        if not tracker.status.announced or "request(later_bus)" in reply or "request(earlier_bus)" in reply:
            return (f"inform(result={pick(self.random, VALUES['time'])})",)
        if "request(fare)" in reply:
            return ("inform(fare=2.40)",)
        if "request(bike_rack)" in reply:
            return ("inform(vehicle)",)
        return ("ask_more",) if self.draw() < 0.5 else ("goodbye",)
