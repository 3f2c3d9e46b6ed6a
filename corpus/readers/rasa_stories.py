"""Rasa stories in YAML, as blocks of steps between checkpoints."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from apfsba import limits
from apfsba.corpus.dialogue import SYSTEM, Dialogue, describe, join_turns
from apfsba.corpus.readers import rasa_steps, yaml_documents
from apfsba.corpus.readers.fields import field, plain_value, with_content_id
from apfsba.corpus.readers.rasa_paths import Block, Checkpoint, expand
from apfsba.corpus.readers.rasa_steps import NAME, Step
from apfsba.corpus.readers.report import Report
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt

_KINDS = ("intent", "action", "slot_was_set", "active_loop", "or", "checkpoint")
_ANNOTATION = re.compile(r"\[([^\[\]]+)\](?:\(([^():]+)(?::([^()]+))?\)|(\{[^{}]*\}))")


def read(sources: Iterable[Source], report: Report) -> Iterator[Dialogue]:
    """A checkpoint may link stories in different files, so all the files are read together."""
    blocks = [
        block for source in sources for origin, story in _stories(source) for block in _blocks(story, origin, report)
    ]
    orders: dict[frozenset[str], set[tuple[str, ...]]] = {}
    for first, steps in expand(blocks, report):
        with report.record(first.origin):
            details = {"id": first.story, "group": first.story, "handwritten": True}
            dialogue = describe(join_turns(rasa_steps.turns(steps)), details, first.origin)
            _check_order(dialogue, orders, report)
            yield with_content_id(dialogue)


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
    if source.named or any(key in text for key in keys):
        yield from (document for document in yaml_documents.load(text, str(source)) if isinstance(document, dict))


def _stories(source: Source) -> Iterator[tuple[str, Any]]:
    report = source.report
    found = False
    for document in documents(source, "stories", "rules"):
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
            options = field(step, "or", list, [step])
            if any(map(is_end_to_end, options)):
                report.skip(origin, "end-to-end stories, which give text in place of an intent or action")
                return []
            parts.append(
                _checkpoint(step) if _kind(step) == "checkpoint" else [read_step(option) for option in options]
            )
        if not all(parts) or all(isinstance(part, Checkpoint) for part in parts):
            raise InputError('a story, and an "or", needs at least one step')
    except InputError as error:
        report.bad(place, str(error))
        return []
    runs: list[list[Any]] = [list(run) for _, run in groupby(parts, lambda part: isinstance(part, Checkpoint))]
    runs = [*([] if isinstance(parts[0], Checkpoint) else [[]]), *runs, []]  # Checkpoints, steps, checkpoints...
    name = str(plain_value(story.get("story")) or "story")[:200]
    return [Block(name, origin, runs[i - 1], runs[i], runs[i + 1]) for i in range(1, len(runs) - 1, 2)]


def is_end_to_end(step: object) -> bool:
    return isinstance(step, dict) and ("bot" in step or ("user" in step and not step.get("intent")))


def _kind(step: object) -> str:
    kinds = [kind for kind in _KINDS if isinstance(step, dict) and kind in step]
    if len(kinds) != 1:
        raise InputError(f"a step has exactly one of {', '.join(_KINDS)}, unlike {excerpt(step)}")
    return kinds[0]


def _checkpoint(step: object) -> Checkpoint:
    slots = tuple((str(name), plain_value(value)) for name, value in _pairs(step, "slots"))
    return Checkpoint(field(step, "checkpoint", str), slots)


def read_step(step: Any) -> Step:
    match _kind(step):
        case "intent":
            entities = [*_pairs(step, "entities"), *_annotations(field(step, "user", str, ""))]
            return rasa_steps.message(field(step, "intent", str).strip().removeprefix("/"), entities)
        case "action":
            return rasa_steps.action(field(step, "action", str))
        case "active_loop":
            return rasa_steps.loop(step["active_loop"])
        case "slot_was_set":
            each = [rasa_steps.slot(name, value) for name, value in _pairs(step, "slot_was_set")]
            return Step(None, tuple(a for one in each for a in one.acts), tuple(s for one in each for s in one.slots))
    raise InputError('an "or" cannot hold a checkpoint or another "or"')


def _pairs(step: object, key: str) -> Iterator[tuple[object, object]]:
    """Entities or slots, each `name`, `name: value`, or `entity: name` with a `value`. A bare name has some value."""
    for item in field(step, key, list, []):
        if not isinstance(item, dict):
            yield item, ""
        elif key != "entities":
            yield from item.items()
        elif "entity" in item:
            yield item["entity"], item.get("value")
        else:
            yield from [pair for pair in item.items() if pair[0] not in ("role", "group")] or item.items()


def _annotations(text: str) -> Iterator[tuple[object, object]]:
    """The entities marked in a test story's text, as `[Rome](city)` or `[Rome]{"entity": "city"}`."""
    for words, entity, synonym, details in _ANNOTATION.findall(text):
        try:
            marked = json.loads(details) if details else {"entity": entity, "value": synonym or words}
        except (ValueError, RecursionError):
            raise InputError(f"the entity annotation {excerpt(details)} is not valid JSON") from None
        if NAME.fullmatch(field(marked, "entity", str)):
            yield marked["entity"], marked.get("value", words)
