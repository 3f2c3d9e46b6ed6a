"""Synthetic dialogues with signals and true outcomes, as JSON Lines records.

The timetable here answers a query whether or not its values were confirmed, and a caller who is told of the wrong
journey seldom notices. So a confirmation is a choice: it costs turns and patience, and may save the dialogue.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NotRequired, TypedDict

from apfsba.corpus.context import CONFIDENCE
from apfsba.corpus.dialogue import SPEAKERS, USER, Turns
from apfsba.simulation.synthetic.caller import Caller
from apfsba.simulation.synthetic.dialogues import caller_names, talk
from apfsba.simulation.synthetic.domain import Acts, Domain, Tracker, load_domain, pick
from apfsba.simulation.synthetic.recogniser import Recogniser
from apfsba.simulation.synthetic.script import Script

LINE = 0.5  # Errors, as a share of those on the lines of the unlabelled dialogues.
PATIENCE = 0.4  # Likewise.
NOTICES = 0.25  # The chance that a caller can tell a result for the wrong journey.
CONFIRMING = (0.0, 0.3, 0.5, 0.7, 1.0)  # The old bot's chance of confirming a value. Each dialogue draws one.


class TurnRecord(TypedDict):
    speaker: str
    acts: list[str]
    signals: NotRequired[dict[str, float]]


class LabelledRecord(TypedDict):
    id: str
    success: bool
    turns: list[TurnRecord]


RecordManager = Callable[[Sequence[TurnRecord]], Sequence[str] | None]
"""Given the turns so far, which it must not change, the system's next acts, or None to end the dialogue."""


class ScoringRecogniser(Recogniser):
    """A line that gives each turn a confidence, drawn from Beta(6, 2) if it was heard right and else Beta(2, 4)."""

    def __init__(self, random: Random, slots: tuple[str, ...], scoring: Random) -> None:
        super().__init__(random, slots)
        self.badness *= LINE
        self.confidences: list[float] = []
        self._scoring = scoring

    def hear(self, said: Acts) -> Acts:
        heard = super().hear(said)
        right = tuple(act for act in heard if act != "noise") == said
        alpha, beta = (6, 2) if right else (2, 4)
        # An order statistic has that distribution, and needs only the stream that Python keeps stable.
        draws = sorted(self._scoring.random() for _ in range(alpha + beta - 1))
        self.confidences.append(round(draws[alpha - 1], 2))
        return heard


class TrustingCaller(Caller):
    """A caller in more of a hurry, who mostly takes a result on trust."""

    def __init__(self, random: Random, tracker: Tracker, changed: bool) -> None:
        super().__init__(random, tracker, changed)
        self.patience *= PATIENCE
        self.attentive = self.draw() < NOTICES
        self.served = False  # Whether the latest result was for the caller's own journey.

    def answer(self) -> Acts | None:
        status = self.tracker.status
        if "inform(result)" in self.tracker.prompt.symbol:
            self.served = status.queried and status.announced and not self._misheard()
        return super().answer()

    def _objects_to_result(self) -> bool:
        return self.attentive and bool(self._misheard())


class ErraticScript(Script):
    """The old bot. It confirms each new value or not at random, whatever the confidence."""

    def _reset(self) -> None:
        super()._reset()
        self.confirming = pick(self.random, CONFIRMING)
        self.doubts: dict[tuple[str, str], bool] = {}  # By slot and value.

    def _to_confirm(self) -> tuple[str, ...]:
        return tuple(filter(self._doubts, self.tracker.status.unconfirmed))

    def _doubts(self, slot: str) -> bool:
        return self.doubts.setdefault((slot, self.tracker.values[slot]), self.draw() < self.confirming)

    def _confirms_again(self) -> bool:
        return super()._confirms_again() and self.draw() < self.confirming


def generate_labelled(
    calls: int = 1840, seed: int = 0, *, habits: str = "usual", rich: bool = False
) -> Iterator[LabelledRecord]:
    """Synthetic logs of the old bot, with confidences and true outcomes."""
    script = ErraticScript(Random(f"erratic-{seed}"), load_domain(rich, trusting=True))
    return converse_labelled(
        lambda turns: script(tuple(tuple(turn["acts"]) for turn in turns)), calls, seed, habits=habits, rich=rich
    )


def converse_labelled(
    manager: RecordManager, calls: int, seed: int, *, habits: str = "usual", rich: bool = False
) -> Iterator[LabelledRecord]:
    """The callers of `generate_labelled`, talking to any manager. As in `converse`, an id names its caller.

    The timetable's `no_bus` turns are added without asking the manager.
    """
    names = caller_names("synthetic-labelled", calls, seed, habits, rich)
    domain = load_domain(rich, trusting=True)
    return (_record(manager, domain, name, habits == "changed") for name in names)


def _record(manager: RecordManager, domain: Domain, name: str, changed: bool) -> LabelledRecord:
    random = Random(name)
    recogniser = ScoringRecogniser(random, domain.slots, Random(f"confidence-{name}"))
    caller = TrustingCaller(random, Tracker(domain), changed)
    records: list[TurnRecord] = []

    def recorded(turns: Turns) -> list[TurnRecord]:
        for i in range(len(records), len(turns)):
            records.append({"speaker": SPEAKERS[i % 2], "acts": list(turns[i])})
            if i % 2 == USER and i // 2 < len(recogniser.confidences):
                records[i]["signals"] = {CONFIDENCE: recogniser.confidences[i // 2]}
        return list(records)

    turns = talk(lambda so_far: manager(recorded(so_far)), caller, recogniser)
    return {"id": name, "success": caller.served, "turns": recorded(turns)}
