"""The distance G between states, and the search for the nearest one (the paper's Eq. 1).

G = Levenshtein on the system's acts + Levenshtein on the user's + λ × the attributes that differ.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from apfsba.automaton.arrays import Column, Floats, Ints, Options, bounds_of, distinct, spans
from apfsba.automaton.space import Parts, Space

_CELLS = 1 << 18  # Distances added up at once, so that they stay in the processor's cache.
_KEPT_BYTES = 1 << 25
# It pays to look among the close attribute sets first if there are many candidates, and many to a set.
_MANY, _SHARING = 5_000, 8
_QUERIES = 256


Measure = Callable[[Ints], NDArray[Any]]
"""From some ids to (id, value) distances."""


class _Term:
    """One term of G, from symbols or attribute sets to the candidates."""

    def __init__(self, ids: Ints, measure_to: Callable[[Ints], Measure], dtype: DTypeLike) -> None:
        self.values, self.places = np.unique(ids, return_inverse=True)  # (value,), and (candidate,) into those.
        self._measure, self._rows, self._slots = measure_to(self.values), Column(dtype, width=len(ids)), Column(fill=-1)

    def to_values(self, asked: Ints) -> NDArray[Any]:
        """(query, value)"""
        return self._measure(asked).astype(self._rows.data.dtype, copy=False)

    def to_all(self, asked: Ints) -> NDArray[Any]:
        """(query, candidate) Recent rows are kept."""
        slots = self._slots.reserve(asked.max() + 1).take(asked)
        if slots.min() < 0:
            if self._rows.used.nbytes > _KEPT_BYTES:
                self._rows.size = 0
                self._slots.data[:] = slots[:] = -1
            new = distinct(asked[slots < 0])
            self._slots.data[new] = self._rows.size + np.arange(len(new))
            self._rows.extend(self.to_values(new).take(self.places, axis=1))
            slots = self._slots.data.take(asked)
        return self._rows.data.take(slots, axis=0)


def _differing(space: Space, weight: float, sets: Ints) -> Measure:
    columns = space.attribute_words[sets].T.copy()

    def measure(asked: Ints) -> NDArray[Any]:
        counts = np.zeros((len(asked), len(sets)), np.uint16)
        for word, column in zip(space.attribute_words[asked].T, columns, strict=True):
            counts += np.bitwise_count(word[:, None] ^ column)
        return counts if weight == 1 else float(weight) * counts

    return measure


def _settled(g: NDArray[Any]) -> NDArray[Any]:
    """Under a fractional λ, equal distances can differ in their last bits, which must not settle a tie."""
    return g.round(9) if g.dtype.kind == "f" else g


class Candidates:
    """States that others may borrow from. Of those equally near, the first in the list wins."""

    def __init__(self, space: Space, states: Parts, attribute_weight: float) -> None:
        small = attribute_weight % 1 == 0 and attribute_weight * len(space.task.attributes) < 2**15
        dtype, self._size, self._weight = np.uint16 if small else np.float64, len(states.turn), attribute_weight
        self._system, self._user = (
            _Term(ids, space.alphabet.distances_to, dtype) for ids in (states.system, states.user)
        )
        self._attributes = _Term(states.attributes, partial(_differing, space, attribute_weight), dtype)

    def nearest(self, queries: Parts) -> tuple[Ints, Floats]:
        """For each query, the position of the nearest candidate, and G."""
        todo = queries.attributes.argsort()
        found, distances = np.empty(len(todo), np.int64), np.full(len(todo), np.inf)
        if self._size > _MANY + _SHARING * len(self._attributes.values) and self._weight:
            for chunk in np.array_split(todo, len(todo) // _QUERIES + 1):
                owners, positions, scores = self._among_close(queries.at(chunk))
                found[chunk[owners]], distances[chunk[owners]] = positions, -scores
            todo = todo[distances[todo] >= 2 * self._weight - 1e-9]  # Any candidate that was passed over is this far.
        step = max(1, _CELLS // self._size)
        for start in range(0, len(todo), step):
            chunk = todo[start : start + step]
            g = self._system.to_all(queries.system[chunk])
            g += self._user.to_all(queries.user[chunk])
            g += self._attributes.to_all(queries.attributes[chunk])
            g = _settled(g)
            found[chunk] = best = g.argmin(axis=1)
            distances[chunk] = g[np.arange(len(chunk)), best]
        return found, distances

    def _among_close(self, queries: Parts) -> Options:
        """The nearest candidate, and -G, among those that differ in one attribute at most."""
        by_set, bounds = self._by_attributes
        attributes = self._attributes.to_values(queries.attributes)
        asking, sets = (attributes <= self._weight).nonzero()
        pairs, positions = spans(bounds, sets)
        owner, positions = np.divmod(np.sort(asking[pairs] * self._size + by_set[positions]), self._size)
        terms = (self._system, queries.system), (self._user, queries.user)
        system, user = (term.to_values(asked)[owner, term.places[positions]] for term, asked in terms)
        g = system + user + attributes[owner, self._attributes.places[positions]]
        return Options(owner, positions, -_settled(g).astype(np.float64)).best()

    @cached_property
    def _by_attributes(self) -> tuple[Ints, Ints]:
        return self._attributes.places.argsort(), bounds_of(self._attributes.places, len(self._attributes.values))
