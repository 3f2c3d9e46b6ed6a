"""Drawing from many distributions at once, with random points that the caller supplies."""

import numpy as np

from apfsba.automaton.arrays import Column, Ints, Options, run_starts

POINT_BITS = 30
POINTS = 1 << POINT_BITS
"""A random point is a whole number below this."""

_POINT_MASK = POINTS - 1
_GUIDE_BITS = 4  # A row has sixteen guide cells.
_CELL_BITS = POINT_BITS - _GUIDE_BITS
_STEPS = (32, 16, 8, 4, 2, 1)
_MANY = 500  # Points, from which a search of the whole line is the slower.


class Draws:
    """Rows of outcomes, laid end to end on one line. Row r covers `POINTS` points from `r * POINTS`."""

    def __init__(self) -> None:
        self.rows = 0
        self.outcomes = Column()  # (entry,)
        self._starts = Column()  # (entry,) The entry's first point on the line.
        self._stops = Column()  # (entry,) The point after its last.
        self._guide = Column(np.int32)  # (row × 16,) The entry in which each sixteenth of a row begins.

    def add(self, options: Options) -> Ints:
        """Append a row for each owner, from 0 up. An owner's values are probabilities that add up to 1."""
        firsts = run_starts(options.owner)
        rows = np.arange(self.rows, self.rows + len(firsts))
        self.rows += len(firsts)
        widths = np.rint(options.value * POINTS).astype(np.int64)
        before = widths.cumsum() - widths
        offsets = before - before[firsts][options.owner]  # From the start of the entry's row.
        offsets = np.minimum(offsets, POINTS)  # Rounded widths can add up to more than a row.
        starts = (rows[options.owner] << POINT_BITS) + offsets
        stops = np.append(starts[1:], self.rows << POINT_BITS)
        entries = self.outcomes.size + np.arange(len(starts))
        self._guide.extend(entries.repeat(_cells_before(stops) - _cells_before(starts)))
        self.outcomes.extend(options.symbol)
        self._starts.extend(starts)
        self._stops.extend(stops)
        return rows

    def draw(self, rows: Ints, points: Ints) -> Ints:
        """The entry on which each point falls."""
        line = (rows << POINT_BITS) | points
        entries: Ints = self._guide.data.take(line >> _CELL_BITS).astype(np.int64)
        # Most points fall on the entry in which their cell begins. Only the others need a search.
        beyond = (self._stops.data.take(entries) <= line).nonzero()[0]
        entries[beyond] = self._search(line.take(beyond), entries.take(beyond))
        return entries

    def _search(self, line: Ints, before: Ints) -> Ints:
        """The entries of points that lie beyond the entries `before`. Most are near, where the search looks first."""
        stops = self._stops.used
        if len(line) < _MANY:
            return stops.searchsorted(line, "right")
        for step in _STEPS:
            before += step * (stops.take(before + step, mode="clip") <= line)
        entries = before + 1
        far = (stops.take(entries) <= line).nonzero()[0]
        entries[far] = stops.searchsorted(line[far], "right")
        return entries

    def rescaled(self, entries: Ints, points: Ints) -> Ints:
        """Where each point lies within its entry, as a new point that can be drawn with again."""
        starts = self._starts.data.take(entries)
        stretch = POINTS / (self._stops.data.take(entries) - starts)
        offsets = points - (starts & _POINT_MASK)
        inside: Ints = (offsets * stretch).astype(np.int64)
        return inside


def _cells_before(line: Ints) -> Ints:
    """How many guide cells begin before each point on the line: a division that rounds up."""
    return -((-line) >> _CELL_BITS)
