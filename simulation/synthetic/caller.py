"""A synthetic caller, with a journey in mind and only so much patience."""

from random import Random

from apfsba.simulation.synthetic.domain import REQUIRED, VALUES, Acts, Tracker, pick

NEXT_BUS = "request(next_bus)"
STEP_FREE = "request(step_free)"

# Patience is spent at one unit a turn, and faster on these.
PATIENCE = (16.0, 49.0)
REPETITION = 1.0
MISTAKE = 1.5
NONSENSE = 4.0

_BAFFLED: tuple[Acts, ...] = ((), ("negate",), ("negate",), ("repeat",), ("help",), ("start_over",))
_ASIDES: tuple[Acts, ...] = ((), ("repeat",), ("repeat",), ("help",))
_FOLLOW_UPS = ("later_bus", "later_bus", "earlier_bus", "fare", "bike_rack")
_ANSWERS = {
    "request(later_bus)": "inform(result)",
    "request(earlier_bus)": "inform(result)",
    "request(fare)": "inform(fare)",
    "request(bike_rack)": "inform(vehicle)",
    STEP_FREE: "inform(vehicle)",
}


class Caller:
    """Reacts to the system's symbol alone. The tracker says what was heard, so a prompt needs no values."""

    def __init__(self, random: Random, tracker: Tracker, changed: bool) -> None:
        self.random = random
        self.draw = random.random
        self.tracker = tracker
        self.goal = self._journey()
        self.patience = random.uniform(*PATIENCE)
        self.talkative = 0.4 * self.draw() ** 2  # The chance of offering each slot unasked.
        self.question: str | None = None  # The caller will not go on until this is answered.
        self.step_free_at = pick(random, (1, 1, 1, 3, 5)) if changed and self.draw() < 0.75 else None
        self.previous: Acts | None = None

    def _journey(self) -> dict[str, str]:
        """A value for each slot that the caller cares about. Without a time, they want the next bus."""
        goal = {slot: pick(self.random, VALUES[slot]) for slot in REQUIRED}
        while goal["arrival"] == goal["departure"]:
            goal["arrival"] = pick(self.random, VALUES["arrival"])
        if self.draw() < 0.2:
            del goal["time"]
        for slot in self.tracker.domain.optional:
            if self.draw() < 0.6:
                goal[slot] = pick(self.random, VALUES[slot])
        return goal

    def answer(self) -> Acts | None:
        """What the caller says to the latest system turn, or None to put the phone down."""
        symbol = self.tracker.prompt.symbol
        self.patience -= 1 + REPETITION * (symbol == self.previous)
        self.previous = symbol
        if "goodbye" in symbol:
            return None
        if self.patience < 0:
            return ("bye",) if self.draw() < 0.3 else None
        if self.tracker.length == self.step_free_at:
            self.question = STEP_FREE
            return (STEP_FREE,)
        if self.question:
            if _ANSWERS[self.question] not in symbol:
                self.patience -= NONSENSE
                return (self.question,)
            self.question = None
        return self._react()

    def _react(self) -> Acts:
        prompt = self.tracker.prompt
        status = self.tracker.status
        symbol = prompt.symbol
        if "no_bus" in symbol:
            return self._try_another_time()
        if "query" in symbol or "inform(result)" in symbol:
            if not status.queried:
                return self._baffled()
            if "query" in symbol:
                return ("thanks",) if self.draw() < 0.3 else ()
        if self.draw() < 0.06:
            return pick(self.random, _ASIDES)
        if (prompt.confirmed or prompt.echoed) and (objection := self._check()) is not None:
            return objection
        if prompt.confirmed:
            return ("affirm", *self._volunteer(self.talkative / 3))
        if prompt.requested:
            slot = prompt.requested[0]
            if slot in status.heard:
                self.patience -= REPETITION
            return (self._say(slot), *self._volunteer(self.talkative, slot))
        return self._follow_up() if status.announced else self._take_the_lead()

    def _say(self, slot: str) -> str:
        if slot in self.goal:
            return f"inform({slot}={self.goal[slot]})"
        return NEXT_BUS if slot == "time" else "dont_know"

    def _volunteer(self, chance: float, asked: str = "") -> Acts:
        """Offer some of what the system has not heard yet."""
        status = self.tracker.status
        offered: Acts = ()
        for slot in self.tracker.domain.slots:
            if self.draw() < chance and slot != asked and slot not in status.heard:  # noqa: SIM102
                if slot in self.goal or slot in status.missing:
                    offered += (self._say(slot),)
        return offered

    def _baffled(self) -> Acts:
        """The system has acted on something that it was never told. That earns it no information."""
        self.patience -= NONSENSE
        return pick(self.random, _BAFFLED)

    def _check(self) -> Acts | None:
        """Object to a wrong value in the prompt. One that is only echoed can slip by."""
        tracker = self.tracker
        for slot in tracker.prompt.confirmed + tracker.prompt.echoed:
            if slot not in tracker.status.heard:
                return self._baffled()
            noticed = 0.98 if slot in tracker.prompt.confirmed else 0.7
            if tracker.values[slot] != self.goal.get(slot) and self.draw() < noticed:
                self.patience -= MISTAKE
                manner = self.draw()
                if manner < 0.04:
                    return ("start_over",)
                if manner < 0.45 and (slot in self.goal or slot == "time"):
                    return ("negate", self._say(slot), *self._volunteer(self.talkative / 3, slot))
                return ("negate",)
        return None

    def _try_another_time(self) -> Acts:
        if self.draw() < 0.3:
            return ("bye",)
        self.goal["time"] = pick(self.random, tuple(time for time in VALUES["time"] if time != self.goal.get("time")))
        return (self._say("time"),)

    def _take_the_lead(self) -> Acts:
        """Nothing was asked, so say the next thing that the system needs."""
        missing = self.tracker.status.missing
        if not missing:
            return ()
        return (self._say(missing[0]), *self._volunteer(2 * self.talkative, missing[0]))

    def _misheard(self) -> list[str]:
        """The slots for which the system holds another value than the caller's."""
        tracker = self.tracker
        return [slot for slot in tracker.status.heard if tracker.values[slot] != self.goal.get(slot)]

    def _objects_to_result(self) -> bool:
        """The result is out, and shows any wrong value that slipped by."""
        return any(slot in REQUIRED for slot in self._misheard())

    def _follow_up(self) -> Acts:
        if self._objects_to_result():
            self.patience -= NONSENSE
            return ("start_over",)
        mood = self.draw()
        if mood < 0.5:
            self.question = f"request({pick(self.random, _FOLLOW_UPS)})"
            return (self.question,)
        if mood < 0.7:
            return ("thanks",)
        return ("thanks", "bye") if mood < 0.85 else ("bye",)
