"""JSON Lines: a dialogue a line."""

import json
from collections.abc import Iterator

from apfsba.corpus.dialogue import Dialogue, from_record
from apfsba.corpus.errors import InputError
from apfsba.corpus.readers.source import Source


def read(source: Source) -> Iterator[Dialogue]:
    name = str(source)
    for number, line in enumerate(source.lines(), 1):
        if line := line.strip():
            with source.report.record(origin := f"{name}:{number}"):
                yield from_record(_parse(line), origin)


def _parse(line: str) -> object:
    try:
        return json.loads(line)
    except ValueError as error:
        raise InputError(f"not valid JSON: {str(error).replace('line 1 ', '')}") from None
