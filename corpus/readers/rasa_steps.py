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
_UNHEARD = ("action_listen", "action_session_start", "action_unlikely_intent")
_BOOKKEEPING = ("session_started_metadata", "flow_hashes", "dialogue_stack")  # Slots that Rasa keeps for itself.
_AMBIGUOUS = re.compile(r"[=\n]|\).*\(")  # In a value, these could be read as further slots or acts.


class Entity(NamedTuple):
    name: object
    value: object  # None if the message does not give it.
    role: object = None
    group: object = None

    @property
    def label(self) -> str:
        """Like `port.from`. A role or group that is not a name may be anybody's words, and is left out."""
        parts = (plain_value(part) or "" for part in (self.role, self.group))
        return ".".join([str(self.name), *filter(NAME.fullmatch, parts)])


class Step(NamedTuple):
    speaker: int | None  # None for a side effect, which belongs to the turn that caused it.
    acts: tuple[str, ...] = ()
    slots: tuple[tuple[str, str | None], ...] = ()  # What a conditional checkpoint sees.
    context: Context = NO_CONTEXT
    form: str | None = None  # The form that it makes active, or "" if it leaves none.
    entities: tuple[tuple[str, str | None], ...] = ()  # Labels and values, which may fill slots.


def message(intent: str | None, entities: Iterable[Entity]) -> Step:
    """As in Rasa, `faq/dogs` is the intent `faq`, and an entity with a role also counts as the entity alone."""
    acts = [] if intent is None else [act(intent.partition("/")[0])]
    given = [entity for entity in entities if entity.value is not None]
    for entity in given:
        acts.append(_valued("inform", entity.name, entity.value))
        if entity.label != entity.name:
            acts.append(_valued("inform", entity.label, entity.value))
    return Step(USER, tuple(acts), entities=tuple((entity.label, held(entity.value)) for entity in given))


def _valued(name: str, slot: object, value: object) -> str:
    return act(name, slot, None if isinstance(value, str) and _AMBIGUOUS.search(value) else value)


def held(value: object) -> str | None:
    """A slot's value as a condition sees it. Rasa puts "filled" in a slot that a story only names."""
    return None if value is None else plain_value(value) or str(value) or "filled"


def action(name: object) -> Step:
    return Step(None) if name in _UNHEARD else Step(SYSTEM, (act(name),))


def loop(name: object) -> Step:
    return Step(None, (act("active_loop", name or "null"),), form=str(name or ""))


def slot(name: object, value: object) -> Step:
    if name in _BOOKKEEPING:
        return Step(None)
    if name == "requested_slot":  # How a form says what it asks for.
        acts = (act("request", value),) if isinstance(value, str) and NAME.fullmatch(value) else ()
    else:
        acts = (act("slot_was_reset", name) if value is None else _valued("slot_was_set", name, value),)
    return Step(None, acts, ((str(name), held(value)),))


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
