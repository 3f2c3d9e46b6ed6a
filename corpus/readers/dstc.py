"""DSTC2 and DSTC3: a folder a dialogue, with `log.json` and perhaps `label.json`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue, Turn, describe, join_contexts, join_turns
from apfsba.corpus.readers import json_records
from apfsba.corpus.readers.fields import Records, act, field, heard_with
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    label_file = source.path.with_name(source.path.name.replace("log.json", "label.json"))
    for origin, log in records:
        with source.report.record(origin):
            labelled = label_file != source.path and label_file.is_file()
            label = json_records.whole(replace(source, path=label_file)) if labelled else {}
            yield _dialogue(log, label, source.options.user_acts == "gold", origin)


def read_list(source: Source) -> Iterator[Dialogue]:
    """A `.flist` file names dialogues' folders, which lie beside or above it, or in a `data` folder there."""
    roots = [root for folder in source.path.absolute().parents for root in (folder, folder / "data")]
    for number, line in enumerate(source.lines(), 1):
        if entry := line.strip().replace("\\", "/"):
            log = next(filter(_is_file, (root / entry / "log.json" for root in roots)), None)
            if log is None:
                source.report.bad(f"{source}:{number}", f"no folder {excerpt(entry)} with a log.json near this list")
            else:
                listed = replace(source, path=log)
                yield from read(listed, json_records.by_value(listed))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # Such as a line too long to be a path.
        return False


def _dialogue(log: Any, label: Any, gold: bool, origin: str) -> Dialogue:
    exchanges = field(log, "turns", list)
    prompts = [field(field(exchange, "output", dict), "dialog-acts", list) for exchange in exchanges]
    replies = _gold(label, len(exchanges)) if gold else map(_decoded, exchanges)
    turns = [
        turn for prompt, reply in zip(prompts, replies, strict=True) for turn in (Turn(SYSTEM, _acts(prompt)), reply)
    ]
    details = {
        "id": field(log, "session-id", str),
        "group": log.get("caller-id"),
        "success": field(field(label, "task-information", dict, {}), "feedback", dict, {}).get("success"),
        "time": "T".join(filter(None, (field(log, key, str, "") for key in ("session-date", "session-time")))),
    }
    return describe(join_turns(turns), details, origin, join_contexts(turns))


def _decoded(exchange: object) -> Turn:
    """The top live hypothesis: what the system heard, errors included, and how sure it was."""
    hypotheses = field(field(field(exchange, "input", dict), "live", dict), "slu-hyps", list)
    if not hypotheses:
        return Turn(USER, ())
    return Turn(USER, _acts(field(hypotheses[0], "slu-hyp", list)), heard_with(hypotheses[0].get("score")))


def _gold(label: object, count: int) -> list[Turn]:
    turns = field(label, "turns", list, [])
    if len(turns) != count:
        raise InputError(f"gold user acts need a label.json beside the log, with the same {count} turns")
    return [Turn(USER, _acts(field(field(turn, "semantics", dict), "json", list))) for turn in turns]


def _acts(items: list[Any]) -> tuple[str, ...]:
    acts = []
    for item in items:
        name = field(item, "act", str)
        for pair in field(item, "slots", list, []) or [["", None]]:
            if not isinstance(pair, list) or len(pair) != 2:
                raise InputError(f'"slots" holds {excerpt(pair)}, not a pair of slot and value')
            acts.append(act(name, pair[1]) if str(pair[0]).strip().lower() == "slot" else act(name, *pair))
    return tuple(acts)
