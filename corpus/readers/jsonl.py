"""Our own records: `{"turns": [{"speaker", "acts"}, ...]}`."""

from collections.abc import Iterator
from typing import Any

from apfsba import limits
from apfsba.corpus.dialogue import SPEAKERS, Dialogue, Turns, checked_acts, describe, from_record
from apfsba.corpus.readers.fields import Records
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError

_ALTERNATING = list(SPEAKERS) * (limits.TURNS // 2)


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    for origin, record in records:
        with source.report.record(origin):
            turns = _regular_turns(record)
            yield describe(turns, record, origin) if turns else from_record(record, origin)


def _regular_turns(record: Any) -> Turns | None:
    """The quick way through a sound record whose speakers alternate. `from_record` joins or explains any other."""
    try:
        turns = record["turns"]
        speakers = [turn["speaker"] for turn in turns if type(turn["acts"]) is list]
        opening: list[tuple[str, ...]] = [()] if speakers[0] == "user" else []
        if len(speakers) == len(turns) and speakers == _ALTERNATING[len(opening) : len(opening) + len(turns)]:
            return tuple(opening + [checked_acts(tuple(turn["acts"])) for turn in turns])
    except (LookupError, TypeError, InputError):
        pass
    return None
