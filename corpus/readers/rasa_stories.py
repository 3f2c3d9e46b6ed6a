"""Rasa stories in YAML, as blocks of steps between checkpoints."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from apfsba import limits
from apfsba.corpus.dialogue import SYSTEM, Dialogue, describe, join_turns
from apfsba.corpus.readers import rasa_steps, yaml_documents
from apfsba.corpus.readers.fields import field, plain_value, with_content_id
from apfsba.corpus.readers.folders import STORIES_KEY
from apfsba.corpus.readers.rasa_paths import Block, Checkpoint, expand
from apfsba.corpus.readers.rasa_steps import NAME, Entity, Step
from apfsba.corpus.readers.report import Report
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt

_KINDS = ("intent", "action", "slot_was_set", "active_loop", "or", "metadata")
_ANNOTATION = re.compile(r"\[([^\[\]]+)\](?:\(([^():]+)(?::([^()]+))?\)|(\{[^{}]*\}|\[\s*\{[^\[\]]*\]))")
_PAYLOAD = re.compile(r"\s*/[^{]+(\{.+\})\s*", re.DOTALL)


def read(sources: list[Source], report: Report) -> Iterator[Dialogue]:
    """A checkpoint may link stories in different files, so all the files are read together."""
    blocks = [
        block for source in sources for origin, story in _stories(source) for block in _blocks(story, origin, report)
    ]
    if any(start.slots for block in blocks for start in block.starts):
        fillers = dict(_fillers(sources))
        for options in (options for block in blocks for options in block.choices):
            options[:] = [_filling(step, fillers) for step in options]
    orders: dict[frozenset[str], set[tuple[str, ...]]] = {}
    for first, steps in expand(blocks, report):
        with report.record(first.origin):
            details = {"id": first.story, "group": first.story, "handwritten": True}
            dialogue = describe(join_turns(rasa_steps.turns(steps)), details, first.origin)
            _check_order(dialogue, orders, report)
            yield with_content_id(dialogue)


def _fillers(sources: Iterable[Source]) -> Iterator[tuple[str, set[str]]]:
    """The domain's slots, each with the labels of the entities that fill it outside a form."""
    for source in sources:
        with suppress(InputError):  # A broken domain file is no reason to refuse the stories beside it.
            for document in documents(source, "mappings"):
                for name, slot in field(document, "slots", dict, {}).items():
                    labels = {
                        Entity(one.get("entity"), "", one.get("role"), one.get("group")).label
                        for one in field(slot, "mappings", list, [])
                        if field(one, "type", str) == "from_entity" and not _needs_form(one)
                    }
                    if "mappings" in slot:
                        yield name, labels


def _needs_form(mapping: object) -> bool:
    return any(field(one, "active_loop", str, "") for one in field(mapping, "conditions", list, [])[:1])


def _filling(step: Step, fillers: dict[str, set[str]]) -> Step:
    """Unless a domain says otherwise, an entity fills the slot of its own name."""
    slots = list(step.slots)
    for label, value in step.entities:
        slots += [(name, value) for name, labels in fillers.items() if label in labels]
        if label not in fillers:
            slots.append((label, value))
    return step._replace(slots=tuple(slots))


def _check_order(story: Dialogue, orders: dict[frozenset[str], set[tuple[str, ...]]], report: Report) -> None:
    """A learned reply has each act once, in the order in which that set of acts was first seen."""
    for acts in story.turns[SYSTEM::2]:
        actions = tuple(act for act in acts if "(" not in act)
        known = orders.setdefault(frozenset(act.partition("=")[0] for act in acts), set())
        if actions not in known and (known or len(set(actions)) < len(actions)):
            fault = "has the actions of an earlier turn in another order" if known else "repeats an action"
            report.note(
                story.origin, f"the turn {excerpt(', '.join(actions), 200)} {fault}; only a [[reply]] keeps that"
            )
        known.add(actions)


def documents(source: Source, *keys: str) -> Iterator[dict[str, Any]]:
    """A project's folder holds other YAML, such as templates for deployment, which need not even parse."""
    text = source.text(limits.YAML_CHARACTERS)
    has_rules = "rules" in text and "steps" in text
    if source.named or has_rules or STORIES_KEY.search(text) or any(key in text for key in keys):
        yield from (document for document in yaml_documents.load(text, str(source)) if isinstance(document, dict))


def _stories(source: Source) -> Iterator[tuple[str, Any]]:
    report = source.report
    found = False
    for document in documents(source):
        for rule in document["rules"] if isinstance(document.get("rules"), list) else []:
            report.skip(
                origin_of(source, rule),
                "Rasa rules, which are not dialogues (`task draft` makes fixed replies of them)",
            )
            found = True
        with report.record(origin_of(source, document)):
            for story in field(document, "stories", list, []):
                found = True
                yield origin_of(source, story), story
    if not found:
        report.skip(str(source), 'YAML files with no "stories"')


def origin_of(source: Source, value: object) -> str:
    return f"{source}:{getattr(value, 'line', 1)}"


def _blocks(story: Any, origin: str, report: Report) -> list[Block]:
    place = origin
    try:
        steps = field(story, "steps", list)
        parts: list[Checkpoint | list[Step]] = []
        for step in steps:
            place = f"{origin.rpartition(':')[0]}:{step.line}" if isinstance(step, yaml_documents.Mapping) else origin
            options = alternatives(step)
            if any(map(is_end_to_end, options)):
                report.skip(origin, "end-to-end stories, which give text in place of an intent or action")
                return []
            if "checkpoint" in step:
                parts.append(_checkpoint(step))
            elif _kind(step) != "metadata":
                parts.append([read_step(option) for option in options])
        if not parts or not all(parts):
            raise InputError('a story, and an "or", needs at least one step')
    except InputError as error:
        report.bad(place, str(error))
        return []
    name = str(plain_value(story.get("story")) or "story")[:200]
    runs: list[list[Any]] = [list(run) for _, run in groupby(parts, lambda part: isinstance(part, Checkpoint))]
    runs = [*([] if isinstance(parts[0], Checkpoint) else [[]]), *runs, []]  # Checkpoints, steps, checkpoints...
    if len(runs) == 2:  # With no steps, it leads from its first checkpoint to the others.
        return [Block(name, origin, runs[0][:1], [], runs[0][1:])] if runs[0][1:] else []
    for i in range(2, len(runs), 2):  # Rasa heeds a condition only at a story's start.
        runs[i] = [Checkpoint(checkpoint.name, ()) for checkpoint in runs[i]]
    return [Block(name, origin, runs[i - 1], runs[i], runs[i + 1]) for i in range(1, len(runs) - 1, 2)]


def alternatives(step: object) -> list[Any]:
    """The ways to take a step. Under an "or", each slot of a `slot_was_set` is a way of its own."""
    options = field(step, "or", list, [step])
    if options == [step]:
        return options
    ways: list[Any] = []
    for option in options:
        if isinstance(option, dict) and "slot_was_set" in option and "intent" not in option:
            ways += [{"slot_was_set": [{name: value}]} for name, value in _slots(option, "slot_was_set")]
        else:
            ways.append(option)
    return ways


def is_end_to_end(step: object) -> bool:
    return isinstance(step, dict) and ("bot" in step or ("user" in step and not step.get("intent")))


def _kind(step: object) -> str:
    kinds = [kind for kind in _KINDS if isinstance(step, dict) and kind in step]
    if len(kinds) > 1 and "metadata" in kinds:
        kinds.remove("metadata")
    if len(kinds) != 1:
        raise InputError(f"a step has exactly one of {', '.join(_KINDS[:-1])}, checkpoint, unlike {excerpt(step)}")
    return kinds[0]


def _checkpoint(step: dict[str, Any]) -> Checkpoint:
    """Release 0.1.0 took the condition from `slots`, which is not Rasa's key."""
    if others := [kind for kind in ("intent", "action", "active_loop", "or") if kind in step]:
        raise InputError(f'a checkpoint cannot share its step with "{others[0]}"; is a dash missing?')
    slots = [*_slots(step, "slot_was_set"), *_slots(step, "slots")]
    return Checkpoint(
        field(step, "checkpoint", str), tuple((str(name), rasa_steps.held(value)) for name, value in slots)
    )


def read_step(step: Any) -> Step:
    if isinstance(step, dict) and ("checkpoint" in step or "or" in step):
        raise InputError('a rule or an "or" cannot hold a checkpoint, and an "or" cannot hold another')
    match _kind(step):
        case "intent":
            entities = [*_entities(step), *_annotations(field(step, "user", str, ""))]
            return rasa_steps.message(field(step, "intent", str).strip().removeprefix("/"), entities)
        case "action":
            return rasa_steps.action(field(step, "action", str))
        case "active_loop":
            return rasa_steps.loop(step["active_loop"])
        case "slot_was_set":
            each = [rasa_steps.slot(name, value) for name, value in _slots(step, "slot_was_set")]
            return Step(None, tuple(a for one in each for a in one.acts), tuple(s for one in each for s in one.slots))
    return Step(None)


def _slots(step: object, key: str) -> Iterator[tuple[object, object]]:
    """Each is `name: value`, or a bare name, which has some value."""
    for item in field(step, key, list, []):
        if isinstance(item, list):
            raise InputError(f"{excerpt(item)} cannot be the name of a slot")
        yield from item.items() if isinstance(item, dict) else [(item, "")]


def _entities(step: object) -> Iterator[Entity]:
    """Each is `name`, `name: value`, or `entity: name` with a `value`. The last two may have a role and a group."""
    for item in field(step, "entities", list, []):
        if not isinstance(item, dict):
            yield Entity(item, "")
        elif "entity" in item:
            yield Entity(item["entity"], item.get("value", ""), item.get("role"), item.get("group"))
        elif named := [pair for pair in item.items() if pair[0] not in ("role", "group")]:
            yield from (Entity(name, value, item.get("role"), item.get("group")) for name, value in named)
        else:
            yield from (Entity(name, value) for name, value in item.items())


def _annotations(text: str) -> Iterator[Entity]:
    """A test story's entities: `[Rome](city)`, `[Rome]{"entity": "city"}`, a list of those, or a payload."""
    found: list[Entity] = []
    if payload := _PAYLOAD.fullmatch(text):
        for name, values in _json(payload[1]).items():
            found += [Entity(name, value) for value in (values if isinstance(values, list) else [values])]
    for words, entity, synonym, details in _ANNOTATION.findall(text):
        marked = _json(details) if details else {"entity": entity, "value": synonym or words}
        for one in marked if isinstance(marked, list) else [marked]:
            found.append(Entity(field(one, "entity", str), one.get("value", words), one.get("role"), one.get("group")))
    return (entity for entity in found if NAME.fullmatch(str(entity.name)))


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"the entity annotation {excerpt(text)} is not valid JSON") from None
