"""Rasa's exports: whole trackers, single events from a broker or `rasa export`, and the rows of its SQL table."""

import csv
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from apfsba.corpus.dialogue import Dialogue, identify
from apfsba.corpus.readers import cells, rasa_events, rasa_sessions
from apfsba.corpus.readers.fields import Records, field
from apfsba.corpus.readers.header import checked_id, find_header, is_filler
from apfsba.corpus.readers.rasa_events import BROKEN, Event
from apfsba.corpus.readers.report import Report
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError

COLUMNS = {"sender": ("sender_id",), "data": ("data",)}
_MOST = 3  # Sessions with a start for each without one.
_BACK = ("action", ("action_back",)), ("rewind", None), ("rewind", None)  # Both rewinds may fall in one clock tick.


class _Single(NamedTuple):
    origin: str
    event: Event
    row: int | None  # Its id in the SQL table.


class Exports:
    """A sender's single events may be in any of the files, so they wait until all have been read."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._senders: defaultdict[str, list[list[_Single]]] = defaultdict(list)  # A list from each file.

    def read(self, source: Source, records: Records) -> Iterator[Dialogue]:
        """The dialogues of whole trackers. Single events are kept for `finish`."""
        senders: defaultdict[str, list[_Single]] = defaultdict(list)
        nameless = []
        for origin, record in records:
            with self._report.record(origin):
                if not isinstance(record, dict) or "events" in record or record.keys().isdisjoint(("event", "data")):
                    yield from self._tracker(origin, record)
                elif (sender := _sender(record)) is None:
                    nameless.append(origin)
                else:
                    row = int(record["id"]) if str(record.get("id"))[:19].isdecimal() else None
                    senders[str(sender).strip()].append(_Single(origin, self._event(origin, record, True), row))
        if nameless:
            self._report.bad(
                nameless[0],
                f'events with no "sender_id" ({len(nameless):,} in this file) cannot be told apart by caller; '
                "export the table's sender_id column along with data",
            )
        for name, singles in senders.items():
            self._senders[name].append(singles)

    def finish(self) -> Iterator[Dialogue]:
        """Where most sessions show their start, one that does not was cut by the export's window."""
        dialogues = [
            dialogue
            for sender, files in self._senders.items()
            for dialogue in rasa_sessions.dialogues(sender, self._in_order(files), self._report)
        ]
        cut = [one for one in dialogues if one.midway]
        if len(dialogues) - len(cut) > _MOST * len(cut):
            dialogues = [one for one in dialogues if not one.midway]
            for one in cut:
                self._report.skip(one.origin, "sessions that began before the export did")
        return identify(dialogues)

    def _tracker(self, origin: str, record: Any) -> Iterator[Dialogue]:
        events = [self._event(origin, event, False) for event in field(record, "events", list)]
        if not any(event.kind == BROKEN or (event.step and event.step.speaker is not None) for event in events):
            self._report.skip(origin, "trackers in which nobody speaks")
        sessions = rasa_sessions.dialogues(_sender(record), ((origin, event) for event in events), self._report)
        return (replace(one, midway=False) for one in sessions)  # A tracker is whole, whatever it begins with.

    def _event(self, origin: str, record: Any, is_single: bool) -> Event:
        """A broken event spoils its session, so it keeps its time if it has one."""
        event = record
        with self._report.record(origin):
            event = rasa_events.unwrapped(record) if is_single else record
            return rasa_events.parse(event)
        with suppress(InputError, AttributeError):
            return rasa_events.parse({"event": BROKEN, "timestamp": event.get("timestamp")})
        return Event(BROKEN)

    def _in_order(self, files: list[list[_Single]]) -> Iterator[tuple[str, Event]]:
        """By time, and each once. An event with no time stays behind the one before it."""
        timed: list[tuple[str, _Single]] = []
        for singles in sorted(map(_forwards, files), key=_span):
            time = _span(singles)[0]
            for single in singles:
                time = single.event.time or time
                timed.append((time, single))
        seen = set()
        recent: deque[object] = deque(maxlen=2)
        for _, (origin, event, _) in sorted(timed, key=lambda pair: pair[0]):
            what = event.kind, event.step and event.step.acts
            key = event.time, what
            if event.time and key in seen and (*recent, what) != _BACK:
                self._report.skip(origin, "repeats of an event")
            else:
                seen.add(key)
                if event.kind != "bot":
                    recent.append(what)
                yield origin, event


def _sender(record: dict[str, Any]) -> object:
    return next((record[key] for key in ("sender_id", "conversation_id") if record.get(key) not in (None, "")), None)


def _span(singles: list[_Single]) -> tuple[str, str]:
    """The first time and the last."""
    times = [single.event.time for single in singles if single.event.time] or [""]
    return times[0], times[-1]


def _forwards(singles: list[_Single]) -> list[_Single]:
    """A file's events, so that those with equal times are in the order in which they happened."""
    if all(single.row is not None for single in singles):
        return sorted(singles, key=lambda single: single.row or 0)
    first, last = _span(singles)
    return singles[::-1] if first > last else singles


def rows(source: Source) -> Records:
    """The SQL table, exported as CSV."""
    lines = source.lines()
    header = find_header(source, lines, COLUMNS)
    places = {name: header.place(name) for name in ("sender_id", "data", "id") if name in header.names}
    reader = header.reader(lines)
    ended = header.line
    try:
        for row in reader:
            origin = f"{source}:{ended + 1}"
            ended = header.line + reader.line_num
            row += [""] * (len(header.names) - len(row))
            if not is_filler(row, header.names, places["sender_id"]):
                with source.report.record(origin):
                    record = {name: cells.label(row[at].strip()) for name, at in places.items()}
                    if record["sender_id"]:
                        checked_id(record["sender_id"])
                    yield origin, record
    except csv.Error as error:
        raise InputError(f"{source}:{ended + 1}: a quoted cell is not closed properly ({error})") from None
