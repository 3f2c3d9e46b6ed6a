"""Files of outcomes: a table or JSON Lines, with a dialogue's id and its `success`."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path

from apfsba.corpus.dialogue import Outcome, parse_outcome
from apfsba.corpus.readers import cells, json_records
from apfsba.corpus.readers.fields import Records
from apfsba.corpus.readers.header import checked_id, find_header, is_filler
from apfsba.corpus.readers.options import ReadOptions
from apfsba.corpus.readers.report import Report
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt


def read(path: str, options: ReadOptions, notify: Callable[[str], None]) -> list[Outcome]:
    """The outcomes that a file gives. A record whose `success` is empty gives none."""
    source = Source(Path(path), options, Report(options.skip_bad, notify))
    found: dict[str, Outcome] = {}
    for origin, record in _records(source):
        with source.report.record(origin):
            if not isinstance(record, dict) or "success" not in record:
                raise InputError('an outcome is an object with "id" and "success"')
            if record["success"] is None:
                source.report.skip(origin, "records with no outcome yet")
                continue
            outcome = parse_outcome(record.get("id"), record["success"], origin)
            first = found.setdefault(outcome.id, outcome)
            if first.success != outcome.success:
                raise InputError(f"the dialogue {excerpt(outcome.id)} has the opposite outcome at {first.origin}")
    source.report.close()
    return list(found.values())


def _records(source: Source) -> Records:
    if (source.options.format or source.suffix[1:]) in ("csv", "tsv"):
        return _rows(source)
    return json_records.by_value(source) if source.suffix == ".json" else json_records.by_line(source)


def _rows(source: Source) -> Iterator[tuple[str, dict[str, object]]]:
    lines = source.lines()
    named = source.options.id_column
    id_names = (named, "id") if named == ReadOptions.id_column else (named,)
    header = find_header(source, lines, {"id": id_names, "success": ("success",)})
    id_at = header.place(*id_names)
    success_at = header.place("success")
    width = len(header.names)
    reader = header.reader(lines)
    try:
        for row in reader:
            origin = f"{source}:{header.line + reader.line_num}"
            row += [""] * (width - len(row))
            if not is_filler(row, header.names, id_at):
                with source.report.record(origin):
                    header.check_width(row)
                    name = cells.label(checked_id(row[id_at].strip()))
                    yield origin, {"id": name, "success": cells.detail("success", row[success_at])}
    except csv.Error as error:
        line = header.line + reader.line_num
        raise InputError(f"{source}:{line}: a quoted cell is not closed properly ({error})") from None
