"""Drawing from many distributions at once, with random points that the caller supplies."""

import numpy as np

from apfsba.automaton.arrays import Column, Ints, Options, run_starts

POINT_BITS = 30
POINTS = 1 << POINT_BITS
"""A random point is a whole number below this."""

_GUIDE_BITS = 4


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
        widths = np.rint(options.value * POINTS).astype(np.int64)
        before = widths.cumsum() - widths
        starts = np.minimum(before - before[firsts][options.owner], POINTS) + (options.owner + self.rows << POINT_BITS)
        rows = np.arange(self.rows, self.rows + len(firsts))
        self.rows += len(firsts)
        stops = np.append(starts[1:], self.rows << POINT_BITS)
        shift = POINT_BITS - _GUIDE_BITS
        self._guide.extend((self.outcomes.size + np.arange(len(starts))).repeat((-starts >> shift) - (-stops >> shift)))
        self.outcomes.extend(options.symbol)
        self._starts.extend(starts)
        self._stops.extend(stops)
        return rows

    def draw(self, rows: Ints, points: Ints) -> Ints:
        """The entry on which each point falls."""
        line = rows << POINT_BITS | points
        entries: Ints = self._guide.data.take(line >> POINT_BITS - _GUIDE_BITS).astype(np.int64)
        short = (self._stops.data.take(entries) <= line).nonzero()[0]
        entries[short] = self._stops.used.searchsorted(line[short], "right")
        return entries

    def rescaled(self, entries: Ints, points: Ints) -> Ints:
        """Where each point lies within its entry, as a new point that can be drawn with again."""
        starts = self._starts.data.take(entries)
        stretch = POINTS / (self._stops.data.take(entries) - starts)
        inside: Ints = ((points - (starts & POINTS - 1)) * stretch).astype(np.int64)
        return inside
