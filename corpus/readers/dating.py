"""The times of one file: which way round its dates are, and which of them cannot be read."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from apfsba.corpus import times
from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.readers.report import Report
from apfsba.errors import excerpt

_AMBIGUOUS = "is ambiguous, and the file's other dates do not show whether the day or the month comes first"
_UNREADABLE = "is not a date"


def dated(dialogues: Iterable[Dialogue], report: Report) -> Iterator[Dialogue]:
    """The same dialogues. From the first ambiguous date on they are held back, until the whole file has had its say."""
    readable: list[str] = []
    unreadable: list[Dialogue] = []
    ambiguous: list[Dialogue] = []
    held: list[Dialogue] = []
    for one in dialogues:
        if one.time:
            meanings = len(times.readings(one.time))
            if meanings == 1:
                readable.append(one.time)
            elif meanings:
                ambiguous.append(one)
            else:
                unreadable.append(Dialogue((), time=one.time, origin=one.origin))
        if ambiguous:
            held.append(one)
        else:
            yield one
    day_first = times.day_comes_first(readable) if ambiguous else None
    yield from (replace(one, day_first=day_first) for one in held)
    _note(report, unreadable, _UNREADABLE)
    if day_first is None:
        _note(report, ambiguous, _AMBIGUOUS)


def _note(report: Report, undated: list[Dialogue], cause: str) -> None:
    if undated:
        first = undated[0]
        which = "that dialogue counts" if len(undated) == 1 else f"{len(undated):,} such dialogues count"
        report.note(first.origin, f"the time {excerpt(first.time)} {cause}, so {which} as undated; write 2026-02-13")
