"""Which dialogues of a file without ids are known already.

Equal calls are common, so one match proves nothing. Known dialogues keep their order in runs, one for each file and
whatever continued it, and a file is matched against the runs in stretches.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from apfsba.corpus.identity import Form, number_of
from apfsba.storage.known import Holdings, Known
from apfsba.storage.reduction import Reduced

_AT_AN_END = math.log(1e-3)  # How unlikely by chance a stretch must be that reaches the end of its file or run.
_ELSEWHERE = math.log(1e-6)
_WINDOW = 3  # Dialogues in a row by which a stretch is found in the middle of a file.
_LATEST_RUNS = 50  # Those whose last dialogue may be a file's first in another form.
_STEPS_EACH = 20  # Comparisons for each dialogue, which bounds the work on a log of equal calls.


class Match(NamedTuple):
    known: Known
    form: Form


class _Stretch(NamedTuple):
    run: int
    place: int
    matches: list[Match | None]  # None where the run's dialogue was forgotten.
    ends_run: bool


class Runs:
    def __init__(self, holdings: Holdings) -> None:
        self._holdings = holdings
        self._runs: dict[int, dict[int, Known]] = defaultdict(dict)
        self._ends: dict[int, int] = {}
        self._by_acts: dict[Hashable, list[Known]] = defaultdict(list)
        self._windows: dict[Hashable, Known] = {}
        self._counts = Counter[Hashable]()
        self._size = self._steps = self._last_run = 0
        self._unindexed = holdings.without_ids()
        for known in self._unindexed:
            self._put(known)

    def add(self, known: Known, after: tuple[int, int] | None) -> tuple[int, int]:
        """Put a new dialogue at this run and place, or else begin a run. Returns where the next one goes."""
        known.run, known.place = after or (self._last_run + 1, 0)
        self._put(known)
        self._unindexed.append(known)
        return known.run, known.place + 1

    def _put(self, known: Known) -> None:
        assert known.run is not None
        assert known.place is not None
        self._runs[known.run][known.place] = known
        self._ends[known.run] = max(self._ends.get(known.run, 0), known.place + 1)
        self._last_run = max(self._last_run, known.run)

    def _index(self) -> None:
        for known in self._unindexed:
            self._by_acts[self._holdings.act_names(known)].append(known)
            self._counts[self._content(known)] += 1
            run, place = self._runs[known.run or 0], known.place or 0
            window = [run[at] for at in range(place, place + _WINDOW) if at in run]
            self._windows.setdefault(tuple((one.digest, one.time) for one in window), known)
        self._size += len(self._unindexed)
        self._unindexed = []

    def _content(self, known: Known) -> Hashable:
        if known.arrived:
            return _content(known.arrived)
        private = (known.mark, known.group) if self._holdings.is_checkable(known) else None
        return known.digest, known.time, private

    def match(self, file: Sequence[Reduced]) -> list[Match | tuple[int, int] | None]:
        """For each dialogue: the known one, or the free place in a run that it takes, or None to follow on."""
        found: list[Match | tuple[int, int] | None] = [None] * len(file)
        self._index()
        if not self._size:
            return found
        in_file = Counter(map(_content, file))
        self._steps = _STEPS_EACH * (self._size + len(file))
        used: set[Known] = set()
        at, is_opening = 0, True
        while at < len(file):
            starts = self._openings(file[at]) if is_opening else self._inner(file, at)
            stretches = (self._stretch(file, at, *start, used) for start in starts if self._steps > 0)
            sound = (one for one in stretches if self._is_sound(one, file, at, is_opening, in_file))
            best = max(sound, key=_merit, default=None)
            is_opening = best is not None
            if best is None:
                at += 1
                continue
            for step, match in enumerate(best.matches):
                found[at + step] = match or (best.run, best.place + step)
            used.update(match.known for match in best.matches if match)
            at += len(best.matches)
            if best.ends_run and at < len(file):
                found[at] = best.run, self._ends[best.run]
        return found

    def _openings(self, one: Reduced) -> Iterator[tuple[int, int]]:
        alike = [(known.run or 0, known.place or 0) for known in self._by_acts.get(self._holdings.act_names(one), ())]
        latest = [run for run in range(self._last_run, self._last_run - _LATEST_RUNS, -1) if run in self._ends]
        edges = [(run, place) for run in latest for place in (0, self._ends[run] - 1)]
        return iter(dict.fromkeys(chain((start for start in alike if not start[1]), edges, alike)))

    def _inner(self, file: Sequence[Reduced], at: int) -> Iterator[tuple[int, int]]:
        if known := self._windows.get(tuple((one.digest, one.time) for one in file[at : at + _WINDOW])):
            yield known.run or 0, known.place or 0

    def _stretch(self, file: Sequence[Reduced], at: int, run: int, place: int, used: set[Known]) -> _Stretch:
        matches: list[Match | None] = []
        end = self._ends[run]
        for step in range(min(len(file) - at, end - place)):
            self._steps -= 1
            if (known := self._runs[run].get(place + step)) is None:
                matches.append(None)
                continue
            form = Form.OTHER if known in used else self._holdings.exact_form(known, file[at + step])
            is_last = place + step == end - 1 if form is Form.LONGER else at + step == len(file) - 1
            if form is Form.OTHER or not (form is Form.SAME or is_last or _is_timed(known, file[at + step])):
                break
            matches.append(Match(known, form))
        return _Stretch(run, place, matches, place + len(matches) == end)

    def _is_sound(
        self, stretch: _Stretch, file: Sequence[Reduced], at: int, is_opening: bool, in_file: Counter[Hashable]
    ) -> bool:
        pairs = [(match, file[at + step]) for step, match in enumerate(stretch.matches) if match]
        if not pairs:
            return False
        first, one = pairs[0]
        if all(_is_timed(match.known, new) for match, new in pairs):
            return True
        is_whole = stretch.ends_run or at + len(stretch.matches) == len(file)
        if len(pairs) == 1 and first.form is not Form.SAME:  # Many calls begin like another.
            is_alone = stretch.ends_run and not stretch.place and not at
            return is_alone and first.known.id is not None and (first.form is Form.LONGER or len(file) == 1)
        same_start = not stretch.place and (at > 0 or number_of(file[0].name) == 1)
        if is_opening and is_whole and (same_start or first.known.name == one.name):
            return not at or len(pairs) > 1 or (stretch.ends_run and at + 1 == len(file))
        total = self._size + len(file)
        others = (self._counts[self._content(match.known)] + in_file[_content(new)] - 2 for match, new in pairs)
        chance = sum(math.log((max(amount, 0) + 0.5) / total) for amount in others)
        if is_opening and stretch.ends_run:
            return len(pairs) > 1 and chance < _AT_AN_END
        tries = 1 if is_opening and same_start else self._size * (1 if is_opening else len(file))
        return len(pairs) >= _WINDOW and chance + math.log(tries) < (_AT_AN_END if is_whole else _ELSEWHERE)


def _content(one: Reduced) -> Hashable:
    return one.whole and one.whole.turns, one.time, one.group


def _is_timed(known: Known, one: Reduced) -> bool:
    """Whether both took place in the same second. A time to the minute or the day says too little."""
    return known.time is not None and known.time == one.time and known.time[17:19] != "00"


def _merit(stretch: _Stretch) -> tuple[int, int, bool]:
    matches = [match for match in stretch.matches if match]
    return len(matches), sum(match.form is Form.SAME for match in matches), stretch.ends_run
