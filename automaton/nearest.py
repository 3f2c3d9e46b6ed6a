"""The distance G between states, and the search for the nearest one (the paper's Eq. 1)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from apfsba.automaton.arrays import Floats, Ints
from apfsba.automaton.space import Parts, Space

_CELLS = 1 << 19  # Distances held at once, so that they stay in the processor's cache.


class Candidates:
    """States that others may borrow from. Of those equally near, the first in the list wins."""

    def __init__(self, space: Space, states: Parts, attribute_weight: float) -> None:
        self._space, self._weight, self._size = space, attribute_weight, len(states.turn)
        # For system symbols, user symbols and attribute sets: the distinct ids, and each candidate's place in them.
        self._values = [np.unique(part, return_inverse=True) for part in states[1:]]

    def nearest(self, queries: Parts) -> tuple[Ints, Floats]:
        """For each query, the position of the nearest candidate, and G."""
        order = np.lexsort((queries.system, queries.attributes))
        found, distances = np.empty(len(order), np.int64), np.empty(len(order))
        step = max(1, _CELLS // self._size)
        for start in range(0, len(order), step):
            chunk = order[start : start + step]
            g = self.distances(queries.at(chunk))
            found[chunk] = best = g.argmin(axis=1)
            distances[chunk] = g[np.arange(len(chunk)), best]
        return found, distances

    def distances(self, queries: Parts) -> NDArray[Any]:
        """(query, candidate) G = Levenshtein on system acts + on user acts + λ × the attributes that differ."""
        terms: list[tuple[NDArray[Any], Ints, Ints]] = []
        for part, (asked, (values, places)) in enumerate(zip(queries[1:], self._values, strict=True)):
            asked, rows = np.unique(asked, return_inverse=True)
            table = self._space.alphabet.distances(asked, values) if part < 2 else self._differing(asked, values)
            terms.append((table, rows, places))
        dtype: Any = (
            np.uint8 if self._weight % 1 == 0 and sum(table.max() for table, _, _ in terms) < 256 else np.float64
        )
        system, user, attributes = (table.astype(dtype).take(places, axis=1)[rows] for table, rows, places in terms)
        g: NDArray[Any] = system + user + attributes
        return g

    def _differing(self, rows: Ints, columns: Ints) -> Floats:
        words = self._space.attribute_words
        weighted: Floats = self._weight * np.bitwise_count(words[rows][:, None] ^ words[columns]).sum(axis=2)
        return weighted
