"""Which reader takes which file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from apfsba.corpus.dialogue import Dialogue, identify
from apfsba.corpus.readers import convlab, dstc, folders, json_records, jsonl, rasa_events, rasa_tracker, sgd, table
from apfsba.corpus.readers.dating import dated
from apfsba.corpus.readers.header import find_header
from apfsba.corpus.readers.options import FORMATS, ReadOptions
from apfsba.corpus.readers.report import Report
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError

_LINES = (".jsonl", ".ndjson")
_FROM_JSON = {
    "jsonl": jsonl.read,
    "dstc": dstc.read,
    "sgd": sgd.read,
    "convlab": convlab.read,
}
_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".yml": "rasa", ".yaml": "rasa", ".zip": "convlab", ".flist": "dstc"}
_COMPANIONS = ("label.json", "dialog_acts.json")  # Read with the dialogues that they annotate.
_NOT_DIALOGUES = "files that hold no dialogues in a format being read"
_EVENTS = "rasa-tracker"
_LOG_NAME = re.compile(r"\.(log|jsonl?|ndjson)([._-][\d_-]+)?(\.gz)?$", re.IGNORECASE)  # Perhaps rotated.
_MARKDOWN_STORY = re.compile(r"^##.*\n\s*(>.*\n\s*)*\* *[\w/].*\n[ \t]+- *\w", re.MULTILINE)
_MARKDOWN = (
    "Rasa 1's Markdown stories, which Rasa 2.8 turns into YAML with "
    "`rasa data convert core -f yaml --data DIR --out DIR`"
)


def read(paths: Iterable[Path], options: ReadOptions, report: Report) -> Iterator[Dialogue]:
    stories = []
    exports = rasa_tracker.Exports(report)
    for source in chain.from_iterable(_sources(path, options, report) for path in paths):
        name = options.format or _BY_SUFFIX.get(source.suffix)
        if _is_markdown(source):
            raise InputError(f"{source}: these are {_MARKDOWN}")
        if name == "rasa":
            stories.append(source)
        elif _is_event_table(source):
            yield from exports.read(source, rasa_tracker.rows(source))
        elif name in ("csv", "tsv"):
            yield from dated(table.read(source), report)
        elif name == "dstc" and source.suffix == ".flist":
            yield from dated(dstc.read_list(source), report)
        elif name or source.suffix in ("", ".json", *_LINES) or _is_event_log(source):
            yield from dated(identify(_read_json(source, name, exports)), report)
        elif source.path.exists():
            advice = f"unpack it if it is an archive, or else give --format, one of {', '.join(FORMATS)}"
            if source.suffix in (".xlsx", ".xls", ".ods", ".numbers"):
                advice = "save the sheet as CSV"
            raise InputError(f"{source}: its name does not tell its format; {advice}")
        else:
            raise InputError(f"{source}: No such file or directory")
    yield from exports.finish()
    if stories:
        from apfsba.corpus.readers import rasa_stories  # PyYAML is slow to import.

        yield from rasa_stories.read(stories, report)


def rasa_sources(paths: Iterable[Path], options: ReadOptions, report: Report) -> Iterator[Source]:
    """The files that `read` takes for Rasa's YAML."""
    for source in chain.from_iterable(_sources(path, options, report) for path in paths):
        if (options.format or _BY_SUFFIX.get(source.suffix)) == "rasa":
            yield source


def _sources(path: Path, options: ReadOptions, report: Report) -> Iterator[Source]:
    """The path itself, or the files below it that may hold dialogues, in the order of their names."""
    if str(path) == "-" or not path.is_dir():
        yield Source(path, options, report)
        return
    for source in folders.sources(path, options, report):
        if source.suffix == ".flist" or source.path.name.removesuffix(".gz") in _COMPANIONS:
            continue
        if _may_hold_dialogues(source):
            yield source
        else:
            report.skip(str(source), f"files of {_MARKDOWN}" if _is_markdown(source) else _NOT_DIALOGUES)


def _may_hold_dialogues(source: Source) -> bool:
    """Whether to read a file that was met in a folder. Beside Rasa's stories, it has to show that it is a log."""
    options = source.options
    is_json = source.suffix in (".json", *_LINES)
    name = _BY_SUFFIX.get(source.suffix)
    is_doubtful = source.among_stories or not is_json
    if options.format in (None, _EVENTS) and (_is_event_table(source) or (is_doubtful and _is_event_log(source))):
        return True
    if not any(one and options.format in (None, one) for one in ([*_FROM_JSON, _EVENTS] if is_json else [name])):
        return False
    if name == "rasa" or not source.among_stories:
        return True
    if source.in_bot and not options.format:
        return False
    if name in ("csv", "tsv"):
        return _has_columns(source, options.id_column, options.speaker_column, options.acts_column)
    return _recognise(_first_record(source)) in _FROM_JSON


def _has_columns(source: Source, *names: str) -> bool:
    with suppress(InputError):
        return bool(find_header(source, source.lines(), {name: (name,) for name in names}))
    return False


def _is_event_table(source: Source) -> bool:
    """Whether it is the SQL table of Rasa's events. Only a plain file can be looked into and then read again."""
    name = source.options.format
    if name not in (None, _EVENTS, "csv", "tsv") or not source.path.is_file():
        return False
    if name not in ("csv", "tsv") and source.suffix not in (".csv", ".tsv"):
        return False
    if _has_columns(source, source.options.speaker_column, source.options.acts_column):
        return False
    if _has_columns(source, "type_name", "data"):
        return True
    return _has_columns(source, "sender_id", "data") and (source.named or "event" in _opening(source))


def _is_event_log(source: Source) -> bool:
    """Whether it has Rasa's events in JSON. A broken export counts, so that it is refused and not passed over."""
    if not (_LOG_NAME.search(source.path.name) and source.path.is_file()):
        return False
    if (first := _first_record(source)) is not None:
        return rasa_events.is_export(first)
    opening = _opening(source)
    return opening.lstrip().startswith(("{", "[{", "[\n")) and '"sender_id"' in opening


def _is_markdown(source: Source) -> bool:
    return source.suffix == ".md" and bool(_MARKDOWN_STORY.search(_opening(source)))


def _opening(source: Source) -> str:
    with suppress(InputError):
        return next(source.blocks())[:20_000]
    return ""


def _first_record(source: Source) -> object:
    """None if it is broken, which is not yet worth a report."""
    with suppress(InputError):
        return next(iter(json_records.by_value(replace(source, report=Report(True, lambda _: None)))), ("", None))[1]
    return None


def _read_json(source: Source, name: str | None, exports: rasa_tracker.Exports) -> Iterator[Dialogue]:
    by_line = source.suffix in _LINES or (source.suffix != ".json" and name in (None, "jsonl"))
    records = iter(json_records.by_line(source) if by_line else json_records.by_value(source))
    if (first := next(records, None)) is None:
        source.report.skip(str(source), "files with no records")
        return
    seen = _recognise(first[1]) or ("jsonl" if source.named or by_line else None)
    if not (seen and (source.named or name in (None, seen))):
        source.report.skip(str(source), _NOT_DIALOGUES)
    elif (name or seen) == _EVENTS:
        yield from exports.read(source, chain([first], records))
    else:
        yield from _FROM_JSON[name or seen](source, chain([first], records))


def _recognise(record: object) -> str | None:
    """The format of a JSON record, from keys that no other format has."""
    match record:
        case {"turns": [{"acts": _}, *_]}:
            return "jsonl"
        case {"session-id": _, "turns": _}:
            return "dstc"
        case {"services": _, "turns": _}:
            return "sgd"
        case {"dataset": _, "turns": _}:
            return "convlab"
        case {"turns": _}:
            return "jsonl"
        case {"events": _} | {"event": _} | {"sender_id": _, "data": _}:
            return _EVENTS
    return None
