"""Probabilities over symbols: one table of them, and models that mix its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from apfsba.automaton.arrays import Flags, Floats, Ints, Options, bounds_of, in_chunks, spans
from apfsba.automaton.space import SYMBOL_BITS, Space

_MIXED_AT_ONCE = 1_000  # More states than this cost memory, and time for want of cache.


@dataclass(frozen=True)
class Distributions:
    """Rows of weighted symbols. Within a row they stand in sorted order, with ending first."""

    entries: Options  # Owned by rows; the values are probabilities.
    bounds: Ints  # (row + 1,) Where each row begins in `entries`.
    totals: Floats  # (row,) The weight behind it.

    @staticmethod
    def of(entries: Options, rows: int) -> "Distributions":
        totals = np.bincount(entries.owner, entries.value, rows).astype(np.float64)
        return Distributions(
            entries._replace(value=entries.value / totals[entries.owner]), bounds_of(entries.owner, rows), totals
        )

    def options(self, rows: Ints) -> Options:
        owner, positions = spans(self.bounds, rows)
        return Options(owner, self.entries.symbol[positions], self.entries.value[positions])

    def only(self, keep: Flags) -> "Distributions":
        """The same rows with some entries left out. The rest keep their probabilities."""
        entries = self.entries.where(keep)
        return Distributions(entries, bounds_of(entries.owner, len(self.totals)), self.totals)

    def find(self, rows: Ints, symbols: Ints) -> Ints:
        """The entry of each symbol in its row, or -1. The two arrays are broadcast together."""
        wanted = (rows << SYMBOL_BITS) | symbols
        keys, entries = self._sorted
        places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return np.where(keys[places] == wanted, entries[places], -1)

    def probability(self, rows: Ints, symbols: Ints) -> Floats:
        entries = self.find(rows, symbols)
        return np.where(entries < 0, 0, self.entries.value[entries])

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = (self.entries.owner << SYMBOL_BITS) | self.entries.symbol
        order = keys.argsort(kind="stable")
        return keys[order], order


class Smoothed(Protocol):
    """A model that has a distribution for every state, seen or not, as a mixture of the rows of one table."""

    space: Space
    table: Distributions

    def mixture(self, states: Ints) -> tuple[Ints, Floats]:
        """Rows and their weights, both (state, component). A state's weights add up to 1."""
        ...


def probability(model: Smoothed, states: Ints, symbols: Ints) -> Floats:
    """P(symbol | state) for each pair."""
    rows, weights = model.mixture(states)
    mixed: Floats = (weights * model.table.probability(rows, symbols[:, None])).sum(axis=1)
    return mixed


def mix(space: Space, table: Distributions, rows: Ints, weights: Floats) -> Options:
    """Add up weighted rows, given as in `Smoothed.mixture`. Each symbol then stands once, in sorted order."""
    if len(rows) > _MIXED_AT_ONCE:
        chunks = in_chunks(len(rows), _MIXED_AT_ONCE, lambda chunk: mix(space, table, rows[chunk], weights[chunk]))
        return Options.chained(*chunks)
    used = np.flatnonzero(weights)
    owner, symbols, values = table.options(rows.ravel()[used])
    states = used // rows.shape[1]
    weighted = values * weights.ravel()[used][owner]
    return summed(space, Options(states[owner], symbols, weighted))


def summed(space: Space, entries: Options) -> Options:
    """Entries in any order, as one for each owner and symbol."""
    ranks = space.alphabet.ranks()
    keys = entries.owner * len(ranks) + ranks[entries.symbol]
    if keys.size and keys.max() < 8 * keys.size:
        values = np.bincount(keys, entries.value)
        keys = np.flatnonzero(values)
        values = values[keys]
    else:
        keys, inverse = np.unique(keys, return_inverse=True)
        values = np.bincount(inverse, entries.value)
    return Options(keys // len(ranks), np.argsort(ranks)[keys % len(ranks)], values.astype(np.float64))
