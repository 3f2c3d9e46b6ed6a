"""A policy for Rasa 3.6 that asks an apfsba server what to say, and posts finished conversations to it.

Copy this file into the bot's folder and add `- name: rasa_policy.ApfsbaPolicy` to the policies in config.yml.
It needs only Python 3.10 and Rasa. It reads events as apfsba's reader of trackers does.
"""

from __future__ import annotations

import json
import logging
import os
import re
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

logger = logging.getLogger(__name__)

Json = dict[str, Any]
SYSTEM, USER = "system", "user"
LISTEN = "action_listen"
_SURE = ("policy", "explored", "fixed", "empty_slot", "open_question")  # Any other is a fallback or a hang-up.
_END_TO_END = ("end_to_end()",)  # In place of an action that has text but no name.
_RESTARTS = ("restart", "session_start")
_NAME = re.compile(r"[\w./+:-]+")
_TYPED_NAME = re.compile(r"[^\W\d][\w.+:-]*")
_COMMAND = re.compile(r"[a-z_]+( [a-z_]+){0,4}")
_AMBIGUOUS = re.compile(r"[=\n]|\).*\(")  # In a value, these could be read as further slots or acts.
_BOOKKEEPING = ("session_started_metadata", "flow_hashes", "dialogue_stack")  # Slots that Rasa keeps for itself.
_VALUE_CHARACTERS = 5_000
_WAITING = 10_000  # The most conversations that are kept for posting.


@dataclass(frozen=True)
class Settings:
    url: str = "http://127.0.0.1:8000"
    timeout: float = 0.5
    retry_seconds: float = 5  # For so long after a failure, the server is left alone.
    idle_seconds: float = 1800
    closing_intents: Sequence[str] = ("goodbye", "bye")
    success_slot: str | None = None
    success_actions: Sequence[str] = ()

    def __post_init__(self) -> None:
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError(f"url is {self.url!r}, not an address like {Settings.url}")
        for name in ("timeout", "retry_seconds", "idle_seconds"):
            if not isinstance(getattr(self, name), int | float) or getattr(self, name) <= 0:
                raise ValueError(f"{name} must be a number of seconds above 0")
        for name in ("closing_intents", "success_actions"):
            if not isinstance(getattr(self, name), list | tuple):
                raise ValueError(f"{name} must be a list of names")


class Step(NamedTuple):
    speaker: str | None  # None for a side effect, which belongs to the turn that caused it.
    acts: tuple[str, ...] = ()
    form: str | None = None  # The form that it makes active, or "" if it leaves none.
    confidence: float | None = None
    decision: Json | None = None  # The server's, if this action was part of it.
    time: float = 0


@dataclass
class Turn:
    speaker: str
    acts: list[str] = field(default_factory=list)
    confidence: float | None = None
    decision: Json | None = None

    def record(self) -> Json:
        record: Json = {"speaker": self.speaker, "acts": self.acts}
        if self.confidence is not None:
            record["signals"] = {"confidence": self.confidence}
        if self.decision and _actions(self.acts) == _actions(self.decision["acts"]):
            record["probability"] = self.decision["probability"]
        return record


def _actions(acts: Sequence[str]) -> list[str]:
    return [act for act in acts if "(" not in act]


def _act(name: str, slot: str, value: object = None) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    is_plain = isinstance(value, str | int | float) and 0 < len(text) <= _VALUE_CHARACTERS
    return f"{name}({slot}={text})" if is_plain and not _AMBIGUOUS.search(text) else f"{name}({slot})"


def _message(event: Json) -> Step:
    parsed = event.get("parse_data") or {}
    recognised = parsed.get("intent") or {}
    intent = (recognised.get("name") or "").partition("/")[0]
    entities = parsed.get("entities") or []
    commands = [act for command in parsed.get("commands") or [] for act in _command(command)]
    typed = (event.get("text") or "").lstrip().startswith("/")
    if typed and not all(_TYPED_NAME.fullmatch(name) for name in (intent, *(item["entity"] for item in entities))):
        return Step(USER, tuple(commands))
    acts = [*(act for item in entities for act in _informs(item)), *commands]
    confidence = None if intent in ("", "nlu_fallback") else recognised.get("confidence")
    return Step(USER, (intent, *acts) if intent else tuple(acts), None, confidence and float(confidence))


def _informs(entity: Json) -> list[str]:
    value = entity.get("value", "")
    parts = (str(entity[key]) for key in ("role", "group") if entity.get(key) is not None)
    label = ".".join([entity["entity"], *filter(_NAME.fullmatch, parts)])
    return [] if value is None else [_act("inform", name, value) for name in dict.fromkeys((entity["entity"], label))]


def _command(command: Json) -> list[str]:
    kind = command["command"]
    if not _COMMAND.fullmatch(kind) or (kind == "set slot" and command.get("value", "") is None):
        return []
    names = {
        "start flow": [command.get("flow")],
        "set slot": [command.get("name")],
        "correct slot": [slot["name"] for slot in command.get("corrected_slots") or []],
    }.get(kind, [])
    name = "inform" if kind == "set slot" else kind.replace(" ", "_")
    return [_act(name, one) for one in names if isinstance(one, str) and _NAME.fullmatch(one)] or [name]


def _slot(name: str, value: object) -> Step:
    if name in _BOOKKEEPING:
        return Step(None)
    if name == "requested_slot":
        return Step(None, (f"request({value})",) if isinstance(value, str) and _NAME.fullmatch(value) else ())
    return Step(None, (_act("slot_was_reset" if value is None else "slot_was_set", name, value),))


def _loop(name: str | None) -> Step:
    return Step(None, (_act("active_loop", name or "null"),), name or "")


def _step(event: Json) -> Step | None:
    match event["event"]:
        case "user":
            return _message(event)
        case "action" if event.get("action_text"):
            return Step(SYSTEM, _END_TO_END)
        case "action" if event["name"] not in (LISTEN, "action_unlikely_intent"):
            return Step(SYSTEM, (event["name"],), decision=(event.get("metadata") or {}).get("apfsba"))
        case "slot":
            return _slot(event["name"], event.get("value"))
        case "active_loop" | "form":
            return _loop(event.get("name"))
    return None


def session_steps(events: Sequence[Json]) -> list[Step]:
    """Those of the latest session, without what Rasa took back."""
    steps: list[Step] = []
    for event in events:
        is_action = event["event"] == "action"
        if event["event"] in ("session_started", "restart") or (
            is_action and event.get("name") == "action_session_start"
        ):
            steps = []
        elif speaker := {"rewind": USER, "undo": SYSTEM}.get(event["event"]):
            _take_back(steps, speaker)
        elif (step := _step(event)) and (steps or step.speaker):
            steps.append(step._replace(time=event.get("timestamp") or 0))
    return steps


def _take_back(steps: list[Step], speaker: str) -> None:
    """Rasa has forgotten the messages that a loop took, so it goes back to the one that started the loop."""
    places: list[int] = []
    active = ""
    latest: tuple[str, ...] = ()
    for i, step in enumerate(steps):
        if step.form is not None:
            active = step.form
        elif step.speaker == SYSTEM and step.acts == latest == (active,):
            while steps[places[-1]].speaker == USER:
                places.pop()
        elif step.speaker:
            places.append(i)
            latest = step.acts if step.speaker == SYSTEM else latest
    del steps[max((i for i in places if steps[i].speaker == speaker), default=0) :]


class _Transcript:
    """Turns without a form's questions and the answers that it accepts. The form's end is a turn of the user's."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._active = ""
        self._running = False
        self._latest = Step(None)
        self._unanswered: list[Step] = []
        self._filled: dict[str, str] = {}

    def add(self, step: Step) -> None:
        if step.form is not None:
            self._change(step)
        elif step.speaker is None:
            acts = [act for act in step.acts if not (self._active and act.startswith("request("))]
            if self._running:
                self._filled.update((re.split("[(=)]", act)[1], act) for act in acts)
            else:
                self.turns[-1].acts += acts
        elif step.speaker == USER and self._running:
            self._unanswered.append(step)
        elif step.speaker == SYSTEM and step.acts == (self._active,):
            if not self._running:
                self._keep(step)
                self.turns[-1].acts += _loop(self._active).acts
            self._unanswered = []
            self._running = True
        else:
            self.interrupt()
            self._keep(step)

    def interrupt(self) -> None:
        for step in self._unanswered:
            self._keep(step)
        if self._latest.speaker == USER:
            self.turns[-1].acts += self._filled.values()
            self._filled = {}
        self._unanswered = []
        self._running = False

    def _keep(self, step: Step) -> None:
        if step.speaker == USER and self._latest.form == "":
            self.turns.append(Turn(SYSTEM))
        if not self.turns or self.turns[-1].speaker != step.speaker:
            self.turns.append(Turn(step.speaker, decision=step.decision))
        turn = self.turns[-1]
        turn.acts += step.acts
        turn.confidence = min((one for one in (turn.confidence, step.confidence) if one is not None), default=None)
        self._latest = step

    def _change(self, step: Step) -> None:
        if self._running and not step.form:
            self._unanswered = [Step(USER, (_act("form_ended", self._active),), "")]
            self.interrupt()
        elif not (self._running and step.form == self._active):
            self.interrupt()
            self.turns[-1].acts += step.acts
            self._running = self._latest.speaker == SYSTEM and self._latest.acts == (step.form,)
        self._active = step.form


def turns_of(steps: Sequence[Step]) -> list[Turn]:
    transcript = _Transcript()
    for step in steps:
        transcript.add(step)
    transcript.interrupt()
    return transcript.turns


def _intent(step: Step) -> str | None:
    return step.acts[0] if step.speaker == USER and step.acts else None


def _latest_conversation(steps: list[Step], settings: Settings) -> tuple[list[Step], bool]:
    """Its steps, and whether it is closed. Outside a form, a message after a close or a long pause begins one."""
    start = 0
    closed = in_form = False
    for i, step in enumerate(steps):
        if step.form is not None:
            in_form = bool(step.form)
        elif step.speaker == USER:
            if i and not in_form and (closed or step.time - steps[i - 1].time > settings.idle_seconds):
                start = i
            closed = _intent(step) in settings.closing_intents
    return steps[start:], closed and not in_form


def _came_true(act: str, turns: Sequence[Turn]) -> bool:
    """Whether a slot is as an act of the reply expects."""
    name, slot, *_ = re.split("[(=)]", act)
    about = re.compile(rf"slot_was_(re)?set\({re.escape(slot)}[=)]", re.IGNORECASE)
    found = [one for turn in turns for one in turn.acts if about.match(one)]
    latest = found[-1] if found else _act("slot_was_reset", slot)
    return latest.casefold() == act.casefold() if "=" in act else latest.startswith(name)


def _send(url: str, path: str, body: Json, timeout: float) -> tuple[int, bytes]:
    address = urlsplit(url)
    headers = {"Content-Type": "application/json"}
    if token := os.environ.get("APFSBA_TOKEN", "").strip():
        headers["Authorization"] = f"Bearer {token}"
    connection = (HTTPSConnection if address.scheme == "https" else HTTPConnection)(address.netloc, timeout=timeout)
    try:
        connection.request("POST", address.path.rstrip("/") + path, json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


class _Waiting(NamedTuple):
    due: float
    dialogue: Json


class Outbox:
    """Posts each conversation when it is due, from a thread of its own. The server counts an id only once."""

    def __init__(self, url: str, retry_seconds: float) -> None:
        self._url = url
        self._retry_seconds = retry_seconds
        self._waiting: dict[str, _Waiting] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def put(self, dialogue: Json, delay: float) -> None:
        """Replace the earlier form of this conversation."""
        with self._changed:
            self._waiting.pop(dialogue["id"], None)
            self._waiting[dialogue["id"]] = _Waiting(time.monotonic() + delay, dialogue)
            if len(self._waiting) > _WAITING:
                logger.warning("apfsba: too many conversations wait to be posted, so the oldest is dropped")
                del self._waiting[next(iter(self._waiting))]
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="apfsba", daemon=True)
                self._thread.start()
            self._changed.notify_all()

    def wait_until_empty(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout)

    def _run(self) -> None:
        while True:
            with self._changed:
                first = min(self._waiting.values(), key=lambda one: one.due, default=None)
                if not first or first.due > time.monotonic():
                    self._changed.wait(first and first.due - time.monotonic())
                    continue
            if not self._post(first.dialogue):
                time.sleep(self._retry_seconds)
                continue
            with self._changed:
                self._waiting.pop(first.dialogue["id"], None)
                self._changed.notify_all()

    def _post(self, dialogue: Json) -> bool:
        """False if it is worth another try."""
        try:
            status, answer = _send(self._url, "/v1/dialogues", dialogue, 30)
        except (OSError, HTTPException, ValueError) as error:
            logger.warning("apfsba: cannot post a conversation yet: %s", type(error).__name__)
            return False
        if status not in (200, 409):  # It conflicts if it went on after it was posted.
            logger.warning("apfsba: a conversation was refused with status %d: %.200s", status, answer)
        return status < 500 and status != 401


_outbox = cache(Outbox)  # Conversations go on when Rasa loads another model.


class Choice(NamedTuple):
    action: str
    decision: Json  # Kept in the action's metadata, so that any Rasa process can go on with the reply.


class Client:
    """All of the policy that does not need Rasa."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.outbox = _outbox(settings.url, settings.retry_seconds)
        self._resting_until = 0.0

    def choose(self, sender: str, events: Sequence[Json], actions: Collection[str], form_runs: bool) -> Choice | None:
        """The next action, or None to leave it to the other policies. It never raises."""
        try:
            return self._choose(sender, events, actions, form_runs)
        except Exception:
            logger.exception("apfsba: stepping aside after an error")
            return None

    def _choose(self, sender: str, events: Sequence[Json], actions: Collection[str], form_runs: bool) -> Choice | None:
        session = session_steps(events)
        if any(step.acts == _END_TO_END for step in session):
            return None
        restart = next((i for i, step in enumerate(session) if _intent(step) in _RESTARTS), None)
        steps, closed = _latest_conversation(session[:restart], self._settings)
        turns = turns_of(steps)
        if not turns:
            return None
        version = next((step.decision["version"] for step in steps if step.decision), None)
        choice = None
        if restart is None and not form_runs:
            if turns[-1].speaker == SYSTEM:
                choice = _next_in(turns[-1].decision, turns[-1].acts, turns)
            elif turns[-1].acts[:1] != ["back"]:
                choice = _next_in(self._ask(sender, turns, version, actions), [], turns)
        if any(turn.speaker == SYSTEM for turn in turns):
            is_over = restart is not None or (closed and choice is not None and choice.action == LISTEN)
            began = datetime.fromtimestamp(steps[0].time, timezone.utc).isoformat()
            dialogue = {"id": f"{sender}@{began}", "group": sender, "time": began, "success": self._success(steps)}
            dialogue |= {"key": sender, "version": version, "turns": [turn.record() for turn in turns]}
            self.outbox.put(dialogue, 0 if is_over else self._settings.idle_seconds)
        return choice

    def _ask(self, sender: str, turns: list[Turn], version: int | None, actions: Collection[str]) -> Json | None:
        settings = self._settings
        if time.monotonic() < self._resting_until:
            return None
        body = {"turns": [turn.record() for turn in turns], "key": sender, "version": version}
        try:
            status, answer = _send(settings.url, "/v1/next", body, settings.timeout)
        except (OSError, HTTPException) as error:
            logger.warning("apfsba: no answer from the server, so other policies answer: %s", error)
            self._resting_until = time.monotonic() + settings.retry_seconds
            return None
        if status != 200:
            logger.warning("apfsba: the server refused with status %d: %.200s", status, answer)
            return None
        reply = json.loads(answer)
        wanted = _actions(reply["acts"])
        if reply["reason"] not in _SURE or not wanted:
            return None
        if lacking := [action for action in wanted if action not in actions]:
            logger.warning("apfsba: the domain lacks the action %s, so other policies answer", lacking[0])
            return None
        return {key: reply[key] for key in ("acts", "version", "reason", "probability")}

    def _success(self, steps: list[Step]) -> bool | None:
        settings = self._settings
        acts = [act for step in steps if step.speaker != USER for act in step.acts]
        verdicts = {_act("slot_was_set", settings.success_slot or "", value): value for value in (True, False)}
        if given := [verdicts[act] for act in acts if act in verdicts]:
            return given[-1]
        return any(act in settings.success_actions for act in acts) if settings.success_actions else None


def _next_in(decision: Json | None, said: list[str], turns: list[Turn]) -> Choice | None:
    """The reply's next action, unless another one ran or an action left a slot otherwise than the reply expects."""
    if not decision:
        return None
    acts = decision["acts"]
    planned, done = _actions(acts), _actions(said)
    if done != planned[: len(done)]:
        return None
    if len(done) == len(planned):
        return Choice(LISTEN, decision)
    place = [i for i, act in enumerate(acts) if "(" not in act][len(done)]
    expected = {re.split("[(=)]", act)[1]: act for act in acts[:place] if act.startswith("slot_was_")}
    return Choice(acts[place], decision) if all(_came_true(act, turns) for act in expected.values()) else None


if find_spec("rasa"):
    from rasa.core.policies.policy import Policy, PolicyPrediction
    from rasa.engine.recipes.default_recipe import DefaultV1Recipe
    from rasa.engine.storage.resource import Resource
    from rasa.shared.core.domain import Domain
    from rasa.shared.core.generator import TrackerWithCachedStates
    from rasa.shared.core.trackers import DialogueStateTracker

    @DefaultV1Recipe.register([DefaultV1Recipe.ComponentType.POLICY_WITHOUT_END_TO_END_SUPPORT], is_trainable=True)
    class ApfsbaPolicy(Policy):
        @staticmethod
        def get_default_config() -> dict[str, Any]:
            return {"priority": 7, **asdict(Settings())}  # It wins a tie with any of Rasa's own policies.

        def __init__(self, config: Json, *args: Any, **kwargs: Any) -> None:
            super().__init__(config, *args, **kwargs)
            self._client = Client(Settings(**{key: value for key, value in config.items() if key != "priority"}))

        def train(self, training_trackers: list[TrackerWithCachedStates], domain: Domain, **kwargs: Any) -> Resource:
            """The server does the learning."""
            return self._resource

        def predict_action_probabilities(
            self, tracker: DialogueStateTracker, domain: Domain, rule_only_data: Any = None, **kwargs: Any
        ) -> PolicyPrediction:
            events = [event.as_dict() for event in tracker.events]
            form_runs = bool(tracker.active_loop_name) and not tracker.is_active_loop_rejected
            choice = self._client.choose(tracker.sender_id, events, domain.action_names_or_texts, form_runs)
            confidences = self._default_predictions(domain)
            if not choice:
                return self._prediction(confidences)
            confidences[domain.index_for_action(choice.action)] = 1.0
            return self._prediction(confidences, action_metadata={"apfsba": choice.decision})
