"""One sender's events, in order, as a dialogue for each session."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue, describe, join_contexts, join_turns
from apfsba.corpus.readers import rasa_steps
from apfsba.corpus.readers.rasa_events import BROKEN, END_TO_END, SESSION, Event
from apfsba.corpus.readers.rasa_steps import Step
from apfsba.corpus.readers.report import Report
from apfsba.errors import excerpt

_REVERTS = {"rewind": USER, "undo": SYSTEM}
_REPEATS = ("bot", "user_featurization", "entities")  # These only repeat an action or a message.


@dataclass
class _Session:
    origin: str
    midway: bool  # No event shows it begin.
    steps: list[Step] = field(default_factory=list)
    time: str | None = None
    spoilt: bool = False


def dialogues(sender: object, events: Iterable[tuple[str, Event]], report: Report) -> Iterator[Dialogue]:
    """Each is named by its sender and the time of its first turn, which no later event changes."""
    sessions: list[_Session] = []
    for origin, event in events:
        if event.kind == SESSION or not sessions:
            sessions.append(_Session(origin, midway=event.kind != SESSION))
        if event.kind != SESSION:
            _apply(sessions[-1], event, origin, report)
    if sessions and _drop_unsettled(sessions[-1].steps):
        report.skip(sessions[-1].origin, "last messages that a form or a fallback has yet to settle")
    for session in sessions:
        if session.steps and not session.spoilt:
            with report.record(session.origin):
                name = f"{sender}@{session.time}" if sender not in (None, "") and session.time else None
                details = {"id": name, "group": sender, "time": session.time}
                turns = rasa_steps.turns(session.steps)
                dialogue = describe(join_turns(turns), details, session.origin, join_contexts(turns))
                yield replace(dialogue, midway=session.midway and name is not None)


def _apply(session: _Session, event: Event, origin: str, report: Report) -> None:
    if event.kind in _REVERTS:
        report.skip(origin, "turns that Rasa took back with rewind or undo")
        _take_back(session.steps, _REVERTS[event.kind])
    elif event.kind in (END_TO_END, BROKEN):
        if event.kind == END_TO_END and not session.spoilt:
            report.skip(origin, "sessions with end-to-end actions, which have text but no name")
        session.spoilt = True
    elif event.step is None:
        if event.kind not in _REPEATS:
            report.skip(origin, f"{excerpt(event.kind)} events, which are not turns")
    elif session.steps or event.step.speaker is not None:  # Slots set before anyone speaks are carried over.
        session.time = session.time or event.time
        session.steps.append(event.step)


def _standing(steps: list[Step]) -> tuple[list[int], str]:
    """Where the messages and actions are, but for a loop's further rounds, and the loop that is active."""
    places: list[int] = []
    active = ""
    latest: tuple[str, ...] = ()
    for i, step in enumerate(steps):
        if step.form is not None:
            active = step.form
        elif step.speaker == SYSTEM and step.acts == latest == (active,):
            while steps[places[-1]].speaker == USER:
                places.pop()
        elif step.speaker is not None:
            places.append(i)
            latest = step.acts if step.speaker == SYSTEM else latest
    return places, active


def _take_back(steps: list[Step], speaker: int) -> None:
    """Rasa has forgotten the messages that a loop took, so it goes back to the one that started the loop."""
    places, _ = _standing(steps)
    del steps[max((i for i in places if steps[i].speaker == speaker), default=0) :]


def _drop_unsettled(steps: list[Step]) -> bool:
    """Leave out an ending that is about to vanish, so that a later export begins with the turns of this one."""
    before = len(steps)
    places, active = _standing(steps)
    answered = max((i for i in places if steps[i].speaker == SYSTEM), default=-1)
    latest = steps[answered].acts if answered >= 0 else ()
    waiting = [i for i in places if i > answered]
    if waiting and (latest == (active,) or steps[waiting[0]].acts[:1] == ("nlu_fallback",)):
        del steps[waiting[0] :]
    if latest == ("action_two_stage_fallback",):
        _take_back(steps, USER)
    return len(steps) < before
