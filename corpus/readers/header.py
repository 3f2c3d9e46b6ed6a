"""A table's header: where it stands, what separates its cells, and which column is which."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from apfsba import limits
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt

if TYPE_CHECKING:
    from _csv import Reader

_GAPS = re.compile(r"[\s_-]+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
_RENAMED = ("id", "speaker", "acts", "turn")  # Each has an option that names its column.


@dataclass(frozen=True)
class Header:
    file: str
    line: int
    delimiter: str
    written: list[str]
    names: list[str]  # In `plain` form.

    def place(self, *names: str) -> int:
        """The column with the first of these names that the header has."""
        name = next(name for name in map(plain, names) if name in self.names)
        if self.names.count(name) > 1:
            raise InputError(f"{self.file}:{self.line}: two columns are named {excerpt(name)}")
        return self.names.index(name)

    def reader(self, lines: Iterator[str]) -> "Reader":
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)

    def check_width(self, row: list[str]) -> None:
        width = len(self.names)
        if "".join(row[width:]).strip():
            raise InputError(f"{len(row)} cells under {width} columns; quote cells that hold {self.delimiter!r}")


def plain(name: str) -> str:
    return _GAPS.sub("_", name.strip().casefold())


def is_filler(row: list[str], header: list[str], id_at: int) -> bool:
    """An empty row, or the header again, as in exports joined end to end."""
    if name := row[id_at].strip():
        return plain(name) == header[id_at] and list(map(plain, row)) == header
    return not "".join(row).strip()


def checked_id(name: str) -> str:
    if not name or _ROUNDED.fullmatch(name):
        raise InputError(f"a spreadsheet has rounded the id {name}" if name else "the dialogue's id is empty")
    return name


def find_header(source: Source, lines: Iterator[str], wanted: Mapping[str, tuple[str, ...]]) -> Header:
    """The first line that some delimiter splits into the wanted columns. Whatever is above it is a title.

    `wanted` gives the names that each column may have.
    """

    def missing_from(header: list[str]) -> list[str]:
        return [key for key, names in wanted.items() if not any(plain(name) in header for name in names)]

    csv.field_size_limit(limits.RECORD_CHARACTERS)
    delimiters = ",;\t|"
    closest: tuple[int, int, int, list[str]] = (0, 0, 0, [])
    for number, line in enumerate(islice(lines, limits.TITLE_LINES + 1), 1):
        if declared := re.match(r'"?sep=(.)', line, re.IGNORECASE):
            delimiters = declared[1]
            continue
        for delimiter in delimiters:
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [plain(cell) for cell in row]
            found = len(wanted) - len(missing_from(header))
            if found == len(wanted):
                return Header(str(source), number, delimiter, row, header)
            closest = max(closest, (found, min(sum(map(bool, header)), len(wanted)), -number, header))
    *_, negated_line, header = closest
    if not any(header):
        raise InputError(f"{source}: the file is empty")
    missing = missing_from(header)
    options = ", ".join(f"--{key}-column" for key in missing if key in _RENAMED)
    raise InputError(
        f"{source}:{-negated_line}: no column {' or '.join(excerpt(wanted[key][0]) for key in missing)} in the header "
        f"{excerpt(header, 200)}" + (f"; name yours with {options}" if options else "")
    )
