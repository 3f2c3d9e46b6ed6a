"""Rasa's messages, actions and events as acts: the part that stories and trackers share.

serving/rasa_policy.py must run without this package, so it repeats this reading. A test holds the two together.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from apfsba.corpus.acts import split_act
from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.corpus.dialogue import SYSTEM, USER, Turn
from apfsba.corpus.readers.fields import act, plain_value

NAME = re.compile(r"[\w./+:-]+")
FORM_ENDED = "form_ended"
_UNHEARD = ("action_listen", "action_session_start")


class Step(NamedTuple):
    speaker: int | None  # None for a side effect, which belongs to the turn that caused it.
    acts: tuple[str, ...] = ()
    slots: tuple[tuple[str, str | None], ...] = ()  # What a conditional checkpoint sees.
    context: Context = NO_CONTEXT
    form: str | None = None  # The form that it makes active, or "" if it leaves none.


def message(intent: object, entities: Iterable[tuple[object, object]]) -> Step:
    informs = [act("inform", entity, value) for entity, value in entities]
    return Step(USER, tuple(informs if intent is None else [act(intent), *informs]))


def action(name: object) -> Step:
    return Step(None) if name in _UNHEARD else Step(SYSTEM, (act(name),))


def loop(name: object) -> Step:
    return Step(None, (act("active_loop", name or "null"),), form=str(name or ""))


def slot(name: object, value: object) -> Step:
    if name == "requested_slot":  # How a form says what it asks for.
        acts = (act("request", value),) if isinstance(value, str) and NAME.fullmatch(value) else ()
    else:
        acts = (act("slot_was_reset", name) if value is None else act("slot_was_set", name, value),)
    return Step(None, acts, ((str(name), plain_value(value)),))


class _Forms:
    """Leaves out a form's questions and the answers that it accepts, as stories do.

    To run a form ends the system's turn. The next user turn is a message that the form did not take, or else the
    form's end, and it has the slots that were filled meanwhile.
    """

    def __init__(self, active: str) -> None:
        self.steps: list[Step] = []
        self._active = active
        self._running = False  # Whether the latest action was the active form.
        self._latest = Step(None)  # Of those with a speaker.
        self._unanswered: list[Step] = []
        self._filled: dict[str, str] = {}

    def add(self, step: Step) -> None:
        if step.form is not None:
            self._change(step, step.form)
        elif step.speaker is None:
            self._note(step)
        elif step.speaker == USER and self._running:
            self._unanswered.append(step)
        elif step.speaker == SYSTEM and step.acts == (self._active,):
            self._run(step)
        else:
            self.interrupt()
            self._keep(step)

    def interrupt(self) -> None:
        for step in self._unanswered:
            self._keep(step)
        if self._filled and self._latest.speaker == USER:
            self.steps.append(Step(None, tuple(self._filled.values())))
            self._filled = {}
        self._unanswered = []
        self._running = False

    def _keep(self, step: Step) -> None:
        if step.speaker == USER and self._latest.form == "":  # Nothing was said when the form ended.
            self.steps.append(Step(SYSTEM))
        self.steps.append(step)
        self._latest = step

    def _run(self, step: Step) -> None:
        if not self._running:
            self._keep(step)
            self.steps.append(loop(self._active))
        self._unanswered = []
        self._running = True

    def _note(self, step: Step) -> None:
        acts = tuple(one for one in step.acts if not (self._active and one.startswith("request(")))
        if self._running:
            self._filled.update((split_act(one).slot, one) for one in acts)
        else:
            self.steps.append(step._replace(acts=acts))

    def _change(self, step: Step, form: str) -> None:
        if self._running and not form:
            self._unanswered = [Step(USER, (act(FORM_ENDED, self._active),), form="")]
            self.interrupt()
        elif not (self._running and form == self._active):
            self.interrupt()
            self.steps.append(step)
            self._running = self._latest.speaker == SYSTEM and self._latest.acts == (form,)
        self._active = form


def turns(steps: list[Step], active_form: str = "") -> list[Turn]:
    forms = _Forms(active_form)
    for step in steps:
        forms.add(step)
    forms.interrupt()
    steps = forms.steps
    speaker = next((step.speaker for step in steps if step.speaker is not None), SYSTEM)
    spoken = []
    for step in steps:
        if step.speaker is not None or step.acts:
            speaker = speaker if step.speaker is None else step.speaker
            spoken.append(Turn(speaker, step.acts, step.context))
    return spoken
