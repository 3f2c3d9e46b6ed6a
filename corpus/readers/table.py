"""CSV and TSV: a turn a row."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import Any

from apfsba import limits
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue, Turn, Turns, describe, join_turns
from apfsba.corpus.readers import cells
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt

_FIXED = ("role", "group", "success")
_MAY_CHANGE = ("version", "time")  # From row to row; the dialogue keeps that of its first turn.
_ORDER = ("turn", "turn_index", "turn_number", "turn_id")
_ALTERNATING = (SYSTEM, USER) * (limits.TURNS // 2)
_GAPS = re.compile(r"[\s_-]+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")


@dataclass(slots=True)
class _Rows:
    """The rows of one dialogue so far."""

    origin: str
    turns: list[Turn] = field(default_factory=list)
    orders: list[float] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    noted: object = None  # A row with these cells for its fixed details has nothing new to `note`.
    first: float = math.inf
    spoilt: bool = False  # With a turn missing it would be a dialogue that never took place.

    def note(self, order: float, row: list[str], columns: dict[str, int]) -> None:
        """Take the dialogue's details from a row."""
        for key, at in columns.items():
            if (value := cells.detail(key, row[at])) is None:
                continue
            earlier = self.details.setdefault(key, value)
            if key in _FIXED and earlier != value:
                raise InputError(f'"{key}" is {excerpt(value)}, but an earlier row has {excerpt(earlier)}')
            if order < self.first:
                self.details[key] = value
        self.first = min(self.first, order)

    def joined(self) -> Turns:
        turns = self.turns
        if self.orders != sorted(self.orders):
            turns = [turn for _, turn in sorted(zip(self.orders, turns, strict=True), key=itemgetter(0))]
        speakers, acts = zip(*turns, strict=True)
        return acts if speakers == _ALTERNATING[: len(turns)] else join_turns(turns)


def read(source: Source) -> Iterator[Dialogue]:
    """Rows may be interleaved, so no dialogue is complete before the file ends."""
    for name, rows in _gather(source).items():
        if not rows.spoilt:
            with source.report.record(rows.origin):
                yield describe(rows.joined(), rows.details | {"id": cells.label(name)}, rows.origin)


def _gather(source: Source) -> dict[str, _Rows]:
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    lines = source.lines()
    file = str(source)
    start, delimiter, header = _find_header(source, lines)
    columns = _columns(source, header, start)
    width = len(header)
    id_at, speaker_at, acts_at = (columns.pop(key) for key in ("id", "speaker", "acts"))
    order_at = columns.pop("turn", None)
    fixed = itemgetter(id_at, *(at for key, at in columns.items() if key in _FIXED))
    changing = columns.keys() & _MAY_CHANGE
    dialogues: dict[str, _Rows] = {}
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    ended = start
    order = 0.0
    try:
        for row in reader:
            line = ended + 1
            ended = start + reader.line_num
            if (extra := len(row) - width) < 0:
                row += [""] * -extra
            name = row[id_at].strip()
            if (rows := dialogues.get(name)) is None:
                if _is_filler(row, header, id_at):
                    continue
                rows = _Rows(f"{file}:{line}")
            try:
                if not rows.turns:
                    dialogues[_checked_id(name)] = rows
                if extra > 0 and "".join(row[width:]).strip():
                    raise InputError(f"{len(row)} cells under {width} columns; quote cells that hold {delimiter!r}")
                rows.turns.append(cells.turn(row[speaker_at], row[acts_at]))
                if order_at is not None:
                    rows.orders.append(order := cells.position(row[order_at]))
                if columns and (fixed(row) != rows.noted or order < rows.first):
                    rows.note(order, row, columns)
                    rows.noted = fixed(row) if changing <= rows.details.keys() else None
            except InputError as error:
                rows.spoilt = True
                source.report.bad(f"{file}:{line}", str(error))
    except csv.Error as error:  # Past a stray quote there is no telling where rows begin, so none can be skipped.
        raise InputError(f"{file}:{ended + 1}: a quoted cell is not closed properly ({error})") from None
    return dialogues


def _is_filler(row: list[str], header: list[str], id_at: int) -> bool:
    """An empty row, or the header again, as in exports joined end to end."""
    if name := row[id_at].strip():
        return _plain(name) == header[id_at] and list(map(_plain, row)) == header
    return not "".join(row).strip()


def _checked_id(name: str) -> str:
    if not name or _ROUNDED.fullmatch(name):
        raise InputError(f"a spreadsheet has rounded the id {name}" if name else "the dialogue's id is empty")
    return name


def _plain(name: str) -> str:
    return _GAPS.sub("_", name.strip().casefold())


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
    names |= {key: key for key in (*_FIXED, *_MAY_CHANGE) if key in spare}
    if order := [name for name in _ORDER if name in spare]:
        names.setdefault("turn", order[0])
    for name in names.values():
        if header.count(name) > 1:
            raise InputError(f"{source}:{line}: two columns are named {excerpt(name)}")
    return {key: header.index(name) for key, name in names.items()}
