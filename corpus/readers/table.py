"""CSV and TSV: a turn a row."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import Any

from apfsba.corpus import limits
from apfsba.corpus.dialogue import Dialogue, Turn, describe, join_turns
from apfsba.corpus.errors import InputError, excerpt
from apfsba.corpus.readers import cells
from apfsba.corpus.readers.source import Source

_DETAILS = ("role", "group", "success", "version", "time")
_MAY_CHANGE = ("version", "time")  # From row to row; the dialogue keeps that of its first turn.
_ORDER = ("turn", "turn_index", "turn_number", "turn_id")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")


@dataclass(slots=True)
class _Rows:
    """The rows of one dialogue so far."""

    origin: str
    turns: list[tuple[float, Turn]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    first: float = float("inf")
    spoilt: bool = False


def read(source: Source) -> Iterator[Dialogue]:
    """Rows may be interleaved, so no dialogue is complete before the file ends."""
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    lines = source.lines()
    start, delimiter, header = _find_header(source, lines)
    columns = _columns(source, header, start)
    id_at, speaker_at, acts_at = (columns.pop(key) for key in ("id", "speaker", "acts"))
    order_at = columns.pop("turn", None)
    dialogues: dict[str, _Rows] = {}
    for line, row in _rows(source, lines, delimiter, start):
        row += [""] * (len(header) - len(row))
        name = row[id_at]
        if name not in dialogues:
            if [_plain(cell) for cell in row] == header:  # Exports joined end to end repeat their header.
                continue
            dialogues[name] = _Rows(f"{source}:{line}")
        rows = dialogues[name]
        try:
            if not name or _ROUNDED.fullmatch(name):
                raise InputError(f"a spreadsheet has rounded the id {name}" if name else "the dialogue's id is empty")
            if any(row[len(header) :]):
                raise InputError(f"{len(row)} cells under {len(header)} columns; quote cells that hold {delimiter!r}")
            turn = cells.turn(row[speaker_at], row[acts_at])
            order = 0.0 if order_at is None else cells.position(row[order_at])
            _add(rows, order, turn, {key: row[at] for key, at in columns.items()})
        except InputError as error:
            rows.spoilt = True  # With a turn missing it would be a dialogue that never took place.
            source.report.bad(f"{source}:{line}", str(error))
    for name, rows in dialogues.items():
        if not rows.spoilt:
            with source.report.record(rows.origin):
                turns = join_turns(turn for _, turn in sorted(rows.turns, key=itemgetter(0)))
                yield describe(turns, rows.details | {"id": name}, rows.origin)


def _add(rows: _Rows, order: float, turn: Turn, details: dict[str, str]) -> None:
    for key, cell in details.items():
        if (value := cells.detail(key, cell)) is None:
            continue
        earlier = rows.details.setdefault(key, value)
        if key not in _MAY_CHANGE and earlier != value:
            raise InputError(f'"{key}" is {excerpt(value)}, but an earlier row of the dialogue has {excerpt(earlier)}')
        if order < rows.first:
            rows.details[key] = value
    rows.first = min(rows.first, order)
    rows.turns.append((order, turn))


def _rows(source: Source, lines: Iterator[str], delimiter: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it begins."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in reader:
            if any(row := [cell.strip() for cell in row]):
                yield line, row
            line = start + reader.line_num + 1
    except csv.Error as error:  # Past a stray quote there is no telling where rows begin, so none can be skipped.
        raise InputError(f"{source}:{line}: a quoted cell is not closed properly ({error})") from None


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _wanted(source: Source) -> dict[str, str]:
    """The columns that must be there, by the word in their option."""
    options = source.options
    names = {"id": options.id_column, "speaker": options.speaker_column, "acts": options.acts_column}
    return names | ({"turn": options.turn_column} if options.turn_column else {})


def _find_header(source: Source, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The first line that some delimiter splits into the wanted columns. Whatever is above it is a title."""
    wanted = _wanted(source)
    delimiters = ",;\t|"
    closest: tuple[int, int, int, list[str]] = (0, 0, 0, [])
    for number, line in enumerate(islice(lines, limits.TITLE_LINES + 1), 1):
        if declared := re.match(r'"?sep=(.)', line, re.IGNORECASE):
            delimiters = declared[1]
            continue
        for delimiter in delimiters:
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [_plain(cell) for cell in row]
            found = sum(_plain(name) in header for name in wanted.values())
            if found == len(wanted):
                return number, delimiter, header
            closest = max(closest, (found, min(sum(map(bool, header)), len(wanted)), -number, header))
    *_, negated_line, header = closest
    if not any(header):
        raise InputError(f"{source}: the file is empty")
    missing = {key: name for key, name in wanted.items() if _plain(name) not in header}
    raise InputError(
        f"{source}:{-negated_line}: no column {' or '.join(map(excerpt, missing.values()))} in the header "
        f"{excerpt(header, 200)}; name yours with {', '.join(f'--{key}-column' for key in missing)}"
    )


def _columns(source: Source, header: list[str], line: int) -> dict[str, int]:
    names = {key: _plain(name) for key, name in _wanted(source).items()}
    spare = set(header) - set(names.values())
    names |= {key: key for key in _DETAILS if key in spare}
    if order := [name for name in _ORDER if name in spare]:
        names.setdefault("turn", order[0])
    for name in names.values():
        if header.count(name) > 1:
            raise InputError(f"{source}:{line}: two columns are named {excerpt(name)}")
    return {key: header.index(name) for key, name in names.items()}
