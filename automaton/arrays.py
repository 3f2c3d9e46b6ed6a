"""Array shapes that the rest of the code is written in."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Item = TypeVar("Item")


class Column:
    """An array that grows at its end. `data` may be longer than the part in use, and the rest holds `fill`."""

    def __init__(self, dtype: DTypeLike = np.int64, fill: float = 0, width: int | None = None) -> None:
        self.data: NDArray[Any] = np.full((16,) if width is None else (16, width), fill, dtype)
        self.size = 0
        self._fill = fill

    def reserve(self, size: int) -> NDArray[Any]:
        """`data`, made at least this long."""
        if size > len(self.data):
            old = self.data
            self.data = np.empty((max(size, 2 * len(old)), *old.shape[1:]), old.dtype)
            self.data[: len(old)] = old
            self.data[len(old) :] = self._fill
        return self.data

    def extend(self, values: NDArray[Any] | Sequence[Any]) -> None:
        start = self.size
        self.size += len(values)
        self.reserve(self.size)[start : self.size] = values

    @property
    def used(self) -> NDArray[Any]:
        return self.data[: self.size]


class Derived(Generic[Item]):
    """A function of each item of a growing list, as an array that catches up when it is indexed."""

    def __init__(
        self, items: list[Item], function: Callable[[Item], Any], dtype: DTypeLike = np.int64, width: int | None = None
    ) -> None:
        self._items = items
        self._function = function
        self._values = Column(dtype, width=width)

    def __getitem__(self, ids: ArrayLike) -> NDArray[Any]:
        if self._values.size < len(self._items):
            self._values.extend([self._function(item) for item in self._items[self._values.size :]])
        return self._values.data.take(np.asarray(ids), axis=0)


class Bits:
    """A growing list of bit masks, kept packed. Indexing it gives (id, bit) zeros and ones."""

    def __init__(self, masks: list[int], width: int) -> None:
        self._masks = masks
        self._width = width
        self._bytes = width // 8 + 1
        self._packed = Column(np.uint8, width=self._bytes)

    def __getitem__(self, ids: ArrayLike) -> NDArray[np.uint8]:
        if self._packed.size < len(self._masks):
            new = b"".join([mask.to_bytes(self._bytes, "little") for mask in self._masks[self._packed.size :]])
            self._packed.extend(np.frombuffer(new, np.uint8).reshape(-1, self._bytes))
        packed = self._packed.data.take(np.asarray(ids), axis=0)
        return np.unpackbits(packed, axis=-1, count=self._width, bitorder="little")


class Options(NamedTuple):
    """Symbols and their values for a batch of states, as three flat arrays of one length.

    `owner` is the position of the entry's state in the batch, and never decreases.
    """

    owner: Ints
    symbol: Ints
    value: Floats

    def where(self, keep: Flags | Ints) -> "Options":
        return Options(self.owner[keep], self.symbol[keep], self.value[keep])

    def tops(self) -> Floats:
        """For each entry, the highest value that its owner has."""
        if self.owner.size and not self.owner[-1]:
            return np.maximum.reduce(self.value, keepdims=True).take(self.owner)
        top = np.full(self.owner[-1] + 1 if self.owner.size else 0, -np.inf)
        np.maximum.at(top, self.owner, self.value)
        return top[self.owner]

    def best(self) -> "Options":
        """Each owner's entry of highest value. Of those equal but for rounding, the first wins."""
        tied = (self.value >= self.tops() - 1e-12).nonzero()[0]
        if tied.size == 1:
            return self.where(tied)
        return self.where(tied[run_starts(self.owner[tied])])

    def certainly(self) -> "Options":
        return Options(self.owner, self.symbol, np.ones(len(self.value)))

    def normalised(self) -> "Options":
        return self._replace(value=self.value / np.bincount(self.owner, self.value)[self.owner])

    @staticmethod
    def chained(*parts: "Options") -> "Options":
        """One part's entries after another's."""
        return Options(*map(np.concatenate, zip(*parts, strict=True)))

    @staticmethod
    def joined(*parts: "Options") -> "Options":
        """All entries by owner, and in the order given within one owner."""
        together = Options.chained(*parts)
        return together.where(np.argsort(together.owner, kind="stable"))


def in_chunks(states: int, at_once: int, options: Callable[[slice], Options]) -> Iterator[Options]:
    """The options of so many states, made for a few at a time but owned by their places among all."""
    for first in range(0, max(states, 1), at_once):
        found = options(slice(first, first + at_once))
        yield found._replace(owner=found.owner + first)


def run_starts(values: Ints) -> Ints:
    """Where each run of equal values begins."""
    changed = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return changed.nonzero()[0]


def distinct(values: Ints) -> Ints:
    """The sorted distinct values; several times quicker than `np.unique` on integers."""
    if len(values) < 2:
        return values.copy()
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def spans(bounds: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """For rows that occupy `bounds[row]:bounds[row + 1]` of a flat array: each entry's owner and its position."""
    if len(rows) == 1:
        positions = np.arange(bounds[rows[0]], bounds[rows[0] + 1])
        return np.zeros(len(positions), np.int64), positions
    first = bounds[rows]
    widths = bounds[rows + 1] - first
    owner = np.arange(len(rows)).repeat(widths)
    return owner, np.arange(len(owner)) + (first + widths - widths.cumsum())[owner]


def bounds_of(owner: Ints, rows: int) -> Ints:
    """The `bounds` of `spans`, from each entry's row."""
    return np.concatenate([[0], np.bincount(owner, minlength=rows).cumsum()])


def softmax(logits: NDArray[Any]) -> NDArray[Any]:
    """Each row as probabilities, in the precision of the logits."""
    weights: NDArray[Any] = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def padded(values: NDArray[Any], size: int) -> NDArray[Any]:
    """A copy that zeros extend to this size."""
    return np.concatenate([values, np.zeros(size - len(values), values.dtype)])
