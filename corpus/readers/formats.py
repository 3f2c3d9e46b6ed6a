"""Which reader takes which file."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from apfsba.corpus.dialogue import Dialogue, identify
from apfsba.corpus.readers import convlab, dstc, json_records, jsonl, rasa_tracker, sgd, table
from apfsba.corpus.readers.dating import dated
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
    "rasa-tracker": rasa_tracker.read,
}
_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".yml": "rasa", ".yaml": "rasa", ".zip": "convlab", ".flist": "dstc"}
_COMPANIONS = ("label.json", "dialog_acts.json")  # Read with the dialogues that they annotate.
_NOT_DIALOGUES = "files that hold no dialogues in a format being read"


def read(paths: Iterable[Path], options: ReadOptions, report: Report) -> Iterator[Dialogue]:
    stories = []
    for source in chain.from_iterable(_sources(path, options, report) for path in paths):
        name = options.format or _BY_SUFFIX.get(source.suffix)
        if name == "rasa":
            stories.append(source)
        elif name in ("csv", "tsv"):
            yield from dated(table.read(source), report)
        elif name == "dstc" and source.suffix == ".flist":
            yield from dated(dstc.read_list(source), report)
        elif name or source.suffix in ("", ".json", *_LINES):
            yield from dated(identify(_read_json(source, name)), report)
        elif source.path.exists():
            advice = f"unpack it if it is an archive, or else give --format, one of {', '.join(FORMATS)}"
            if source.suffix in (".xlsx", ".xls", ".ods", ".numbers"):
                advice = "save the sheet as CSV"
            raise InputError(f"{source}: its name does not tell its format; {advice}")
        else:
            raise InputError(f"{source}: No such file or directory")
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
    for file in _files(path):
        source = Source(file, options, report, named=False)
        if source.suffix == ".flist" or file.name.removesuffix(".gz") in _COMPANIONS:
            continue
        possible = _FROM_JSON if source.suffix in (".json", *_LINES) else [_BY_SUFFIX.get(source.suffix)]
        if any(name and options.format in (None, name) for name in possible):
            yield source
        else:
            report.skip(str(file), _NOT_DIALOGUES)


def _files(folder: Path) -> Iterator[Path]:
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__", "~$")))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    for entry in entries:
        if not entry.is_dir():
            yield entry
        elif not entry.is_symlink():
            yield from _files(entry)


def _read_json(source: Source, name: str | None) -> Iterator[Dialogue]:
    by_line = source.suffix in _LINES or (source.suffix != ".json" and name in (None, "jsonl"))
    records = iter(json_records.by_line(source) if by_line else json_records.by_value(source))
    if (first := next(records, None)) is None:
        source.report.skip(str(source), "files with no records")
        return
    seen = _recognise(first[1]) or ("jsonl" if source.named or by_line else None)
    if seen and (source.named or name in (None, seen)):
        yield from _FROM_JSON[name or seen](source, chain([first], records))
    else:
        source.report.skip(str(source), _NOT_DIALOGUES)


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
        case {"events": _} | {"event": _}:
            return "rasa-tracker"
    return None
