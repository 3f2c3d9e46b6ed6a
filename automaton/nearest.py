"""The distance G between states, and the search for the nearest one (the paper's Eq. 1)."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from apfsba.automaton.arrays import Column, Flags, Floats, Ints, Options, bounds_of, distinct, spans
from apfsba.automaton.space import Parts, Space

_BYTES = 1 << 19  # Of distances added up at once, so that they stay in the processor's cache.
_KEPT_BYTES = 1 << 25
# It pays to look among the close attribute sets first if there are many candidates, and many to a set.
_MANY = 5_000
_SHARING = 8
_QUERIES = 256  # Looked up among the close attribute sets at once.


Measure = Callable[[Ints], NDArray[Any]]
"""From some ids to (id, value) distances."""


def distance(system: NDArray[Any], user: NDArray[Any], attributes: NDArray[Any]) -> NDArray[Any]:
    """G (Eq. 1) = Lev(system acts) + Lev(user acts) + λ × the attributes that differ. It overwrites `system`."""
    g = system
    g += user
    g += attributes
    # Under a fractional λ, equal distances can differ in their last bits, which must not settle a tie.
    return g.round(9) if g.dtype.kind == "f" else g


class _Term:
    """One term of G, from symbols or attribute sets to the candidates."""

    def __init__(self, ids: Ints, measure_to: Callable[[Ints], Measure], dtype: DTypeLike) -> None:
        self.values, self.places = np.unique(ids, return_inverse=True)  # (value,), and (candidate,) into those.
        self._ids = ids
        self._measure_to = measure_to
        self._rows = Column(dtype, width=len(ids))  # (kept row, candidate)
        self._row_of = Column(fill=-1)  # (id,) Its kept row, or -1.

    @cached_property
    def _measure(self) -> Measure:
        return self._measure_to(self.values)

    def to_values(self, asked: Ints) -> NDArray[Any]:
        """(query, value)"""
        return self._measure(asked).astype(self._rows.data.dtype, copy=False)

    def to_all(self, asked: Ints) -> NDArray[Any]:
        """(query, candidate) A copy of rows that are kept for later queries."""
        rows = self._row_of.reserve(asked.max() + 1).take(asked)
        if rows.min() < 0:
            self._keep(asked)
            rows = self._row_of.data.take(asked)
        return self._rows.data.take(rows, axis=0)

    def _keep(self, asked: Ints) -> None:
        """Measure the rows that are missing. If too many are kept already, start afresh."""
        if self._rows.used.nbytes > _KEPT_BYTES:
            self._rows.size = 0
            self._row_of.data[:] = -1
        new = distinct(asked[self._row_of.data.take(asked) < 0])
        self._row_of.data[new] = self._rows.size + np.arange(len(new))
        self._rows.extend(self._new_rows(new))

    def _new_rows(self, asked: Ints) -> NDArray[Any]:
        return self.to_values(asked).take(self.places, axis=1)


class _AttributeTerm(_Term):
    """Where few candidates share a set, measuring to each is quicker than spreading the sets' distances over them.

    Where hardly any do, a query's set seldom comes again, and keeping its row would only crowd the processor's cache.
    """

    @cached_property
    def _measure_all(self) -> Measure:
        return self._measure_to(self._ids)

    def to_all(self, asked: Ints) -> NDArray[Any]:
        if len(self._ids) >= 2 * len(self.values):
            return super().to_all(asked)
        return self._measure_all(asked).astype(self._rows.data.dtype, copy=False)

    def _new_rows(self, asked: Ints) -> NDArray[Any]:
        if len(self._ids) > _SHARING * len(self.values):
            return super()._new_rows(asked)
        return self._measure_all(asked)


def _differing(space: Space, weight: float, dtype: DTypeLike, sets: Ints) -> Measure:
    """λ × the number of attributes in which any attribute set differs from each of these.

    From the empty set that number is a set's size, and each attribute then takes one off it or adds one. So the cost
    follows the attributes that are set, and not those that the task has.
    """
    whole = np.dtype(np.uint8 if dtype == np.uint8 and weight else np.uint16)
    sizes = space.attribute_counts[sets].astype(whole)
    padding = len(space.task.attributes)
    changes = np.zeros((padding + 1, len(sets)), whole)  # (attribute + 1, set) Unsigned, so -1 wraps around.
    changes[:padding] = 1
    changes[:padding] -= 2 * space.attribute_flags[sets].T

    def measure(asked: Ints) -> NDArray[Any]:
        owner, attributes = space.attribute_flags[asked].view(np.bool_).nonzero()
        places = np.arange(len(owner)) - owner.searchsorted(owner)
        held = np.full((places.max(initial=0) + 1, len(asked)), padding)  # (place, query) Each query's attributes.
        held[places, owner] = attributes
        counts: NDArray[Any] = changes.take(held[0], axis=0)
        counts += sizes
        for attribute in held[1:]:
            counts += changes.take(attribute, axis=0)
        return counts if weight == 1 else float(weight) * counts

    return measure


class Candidates:
    """States that others may borrow from. Of those equally near, the first in the list wins."""

    def __init__(self, space: Space, states: Parts, attribute_weight: float) -> None:
        self._space = space
        self._states = states
        self._weight = attribute_weight
        self._reach = self._from_empty(states)
        self._searches: dict[DTypeLike, _Search] = {}

    def nearest(self, queries: Parts) -> tuple[Ints, Floats]:
        """For each query, the position of the nearest candidate, and G."""
        most = self._reach + self._from_empty(queries)
        # The time goes to moving distances about, so they are held in the narrowest type that fits.
        dtype: DTypeLike = np.float64
        if self._weight % 1 == 0 and most < 2**16:
            dtype = np.uint8 if most < 2**8 else np.uint16
        if dtype not in self._searches:
            self._searches[dtype] = _Search(self._space, self._states, self._weight, dtype)
        return self._searches[dtype].nearest(queries)

    def _from_empty(self, states: Parts) -> float:
        """No less than G from the state with no acts or attributes to any of these."""
        space = self._space
        acts = space.act_counts[states.system] + space.act_counts[states.user]
        return float((acts + self._weight * space.attribute_counts[states.attributes]).max(initial=0))


class _Search:
    """The search for `Candidates`, with distances of one type."""

    def __init__(self, space: Space, states: Parts, attribute_weight: float, dtype: DTypeLike) -> None:
        self._size = len(states.turn)
        self._step = max(1, _BYTES // (self._size * np.dtype(dtype).itemsize))
        self._weight = attribute_weight
        self._system = _Term(states.system, space.alphabet.distances_to, dtype)
        self._user = _Term(states.user, space.alphabet.distances_to, dtype)
        differing = partial(_differing, space, attribute_weight, dtype)
        self._attributes = _AttributeTerm(states.attributes, differing, dtype)

    def nearest(self, queries: Parts) -> tuple[Ints, Floats]:
        todo = queries.attributes.argsort()
        found = np.empty(len(todo), np.int64)
        distances = np.full(len(todo), np.inf)
        crowded = self._size > _MANY + _SHARING * len(self._attributes.values)
        if crowded and self._weight:
            for chunk in np.array_split(todo, len(todo) // _QUERIES + 1):
                owners, positions, scores = self._among_close(queries.at(chunk))
                found[chunk[owners]] = positions
                distances[chunk[owners]] = -scores
            passed_over = 2 * self._weight - 1e-9  # Every other candidate is at least this far.
            todo = todo[distances[todo] >= passed_over]
        for start in range(0, len(todo), self._step):
            chunk = todo[start : start + self._step]
            g = distance(
                self._system.to_all(queries.system[chunk]),
                self._user.to_all(queries.user[chunk]),
                self._attributes.to_all(queries.attributes[chunk]),
            )
            best = g.argmin(axis=1)
            found[chunk] = best
            distances[chunk] = g[np.arange(len(chunk)), best]
        return found, distances

    def _among_close(self, queries: Parts) -> Options:
        """The nearest candidate, and -G, among those that differ in one attribute at most."""
        to_sets = self._attributes.to_values(queries.attributes)  # (query, attribute set)
        owner, positions = self._pairs(to_sets <= self._weight)
        g = distance(
            self._system.to_values(queries.system)[owner, self._system.places[positions]],
            self._user.to_values(queries.user)[owner, self._user.places[positions]],
            to_sets[owner, self._attributes.places[positions]],
        )
        return Options(owner, positions, -g.astype(np.float64)).best()

    def _pairs(self, close: Flags) -> tuple[Ints, Ints]:
        """Each query with each candidate whose attribute set is close to it, sorted by query and then candidate."""
        by_set, bounds = self._by_attributes
        queries, sets = close.nonzero()
        matches, places = spans(bounds, sets)
        keys = queries[matches] * self._size + by_set[places]
        return np.divmod(np.sort(keys), self._size)

    @cached_property
    def _by_attributes(self) -> tuple[Ints, Ints]:
        """The candidates grouped by attribute set, and where each group begins."""
        sets = self._attributes.places
        return sets.argsort(), bounds_of(sets, len(self._attributes.values))
