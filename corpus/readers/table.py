"""CSV and TSV: a turn a row."""

import csv
from collections.abc import Iterator
from operator import itemgetter

from apfsba.corpus.dialogue import Dialogue, Turn
from apfsba.corpus.readers import cells
from apfsba.corpus.readers.context_cells import ContextColumns
from apfsba.corpus.readers.header import Header, checked_id, find_header, is_filler, plain
from apfsba.corpus.readers.source import Source
from apfsba.corpus.readers.table_rows import FIXED, Rows
from apfsba.errors import InputError

_SERVED = ("version", "key", "policy")  # Applications have columns of these names too, so ours have a prefix.
_MAY_CHANGE = (*_SERVED, "time")  # From row to row; the dialogue keeps that of its first turn.
_OPTIONAL = {key: f"apfsba_{key}" if key in _SERVED else key for key in (*FIXED, *_MAY_CHANGE)}
_ORDER = ("turn", "turn_index", "turn_number", "turn_id")


def read(source: Source) -> Iterator[Dialogue]:
    """Rows may be interleaved, so no dialogue is complete before the file ends."""
    dialogues, *later = _gather(source)
    for export in later:
        for name, rows in export.items():
            try:
                dialogues[name] = dialogues[name].followed_by(rows) if name in dialogues else rows
            except InputError as error:
                dialogues[name].spoilt = True
                source.report.bad(rows.origin, str(error))
    for name, rows in dialogues.items():
        if not rows.spoilt:
            with source.report.record(rows.origin):
                yield rows.dialogue(cells.label(name))


def _gather(source: Source) -> list[dict[str, Rows]]:
    """The rows of each export in the file, by dialogue. A header that comes again begins the next export."""
    lines = source.lines()
    file = str(source)
    wanted = _wanted(source)
    header = find_header(source, lines, {key: (name,) for key, name in wanted.items()})
    spare = set(header.names) - set(map(plain, wanted.values()))
    columns = _columns(header, wanted, spare)
    if "version" in spare and "version" not in columns:
        remark = "the column version is taken for your application's; name it apfsba_version if it says who served"
        source.report.note(f"{file}:{header.line}", remark)
    context_columns = ContextColumns(header, spare) or None
    start = header.line
    width = len(header.names)
    id_at, speaker_at, acts_at = (columns.pop(key) for key in ("id", "speaker", "acts"))
    order_at = columns.pop("turn", None)
    fixed = itemgetter(id_at, *(at for key, at in columns.items() if key in FIXED))
    changing = columns.keys() & _MAY_CHANGE
    time_at = columns.get("time") if order_at is None else None
    dialogues: dict[str, Rows] = {}
    exports = [dialogues]
    reader = header.reader(lines)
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
                if is_filler(row, header.names, id_at):
                    if name:
                        exports.append(dialogues := {})
                    continue
                rows = Rows(f"{file}:{line}")
            try:
                if not rows.turns:
                    dialogues[checked_id(name)] = rows
                if extra > 0:
                    header.check_width(row)
                turn = cells.turn(row[speaker_at], row[acts_at])
                if context_columns is not None:
                    turn = Turn(turn.speaker, turn.acts, context_columns.read(turn.speaker, row))
                rows.turns.append(turn)
                if order_at is not None:
                    rows.orders.append(order := cells.position(row[order_at]))
                elif time_at is not None:
                    rows.times.append(row[time_at])
                if columns and (fixed(row) != rows.noted or order < rows.first):
                    rows.note(order, row, columns)
                    rows.noted = fixed(row) if changing <= rows.details.keys() else None
            except InputError as error:
                rows.spoilt = True
                source.report.bad(f"{file}:{line}", str(error))
    except csv.Error as error:  # Past a stray quote there is no telling where rows begin, so none can be skipped.
        raise InputError(f"{file}:{ended + 1}: a quoted cell is not closed properly ({error})") from None
    return exports


def _wanted(source: Source) -> dict[str, str]:
    """The columns that must be there, by the word in their option."""
    options = source.options
    names = {"id": options.id_column, "speaker": options.speaker_column, "acts": options.acts_column}
    return names | ({"turn": options.turn_column} if options.turn_column else {})


def _columns(header: Header, wanted: dict[str, str], spare: set[str]) -> dict[str, int]:
    names = wanted | {key: name for key, name in _OPTIONAL.items() if name in spare}
    if order := [name for name in _ORDER if name in spare]:
        names.setdefault("turn", order[0])
    return {key: header.place(name) for key, name in names.items()}
