"""Dense ids for integer keys, looked up a whole array at a time."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from apfsba.automaton.arrays import Column, Ints, distinct

_MIX = np.uint64(0x9E3779B97F4A7C15)
_WORD = 2**64 - 1
_FEW = 12  # Keys, for which a loop is quicker than the overheads of arrays.
_WINDOW = np.arange(1, 7)


class Index:
    """A hash table with linear probing that numbers non-negative keys from 0 as they arrive."""

    def __init__(self) -> None:
        self.keys = Column(fill=-1)  # (id,) Always has a spare last cell, so that the id -1 reads as the key -1.
        self._rebuild()

    def __len__(self) -> int:
        return self.keys.size

    def find(self, keys: Ints) -> Ints:
        """Each key's id, or -1."""
        if len(keys) <= _FEW:
            return self._find_few(keys.tolist())
        home = self._home(keys)
        ids = self._slots.take(home).astype(np.int64)
        todo = (self.keys.data.take(ids) != keys).nonzero()[0]
        todo = todo[ids[todo] >= 0]
        while todo.size:
            window = self._slots.take(home[todo, None] + _WINDOW, mode="wrap")
            stop = (window < 0) | (self.keys.data.take(window) == keys[todo, None])
            first = np.arange(len(todo)), stop.argmax(axis=1)
            ids[todo] = window[first]
            todo = todo[~stop[first]]
            home[todo] += len(_WINDOW)
        return ids

    def add(self, keys: Ints) -> Ints:
        """Each key's id, made if need be. The new keys are then the last of `self.keys`."""
        ids = self.find(keys)
        if len(keys) == 1:
            return ids if ids[0] >= 0 else self._add_one(keys.item())
        missing = (ids < 0).nonzero()[0]
        if missing.size:
            wanted = keys[missing]
            new = distinct(wanted)
            known = len(self)
            ids[missing] = known + new.searchsorted(wanted)
            self.keys.reserve(known + len(new) + 1)
            self.keys.extend(new)
            if 3 * len(self) > len(self._slots):
                self._rebuild()
            else:
                self._place(known)
        return ids

    def _add_one(self, key: int) -> Ints:
        known = len(self)
        self._slots[self._slot(key)] = known
        self.keys.reserve(known + 2)
        self.keys.extend([key])
        if 3 * len(self) > len(self._slots):
            self._rebuild()
        return np.array([known])

    def _find_few(self, keys: list[int]) -> Ints:
        return np.array([self._slots.item(self._slot(key)) for key in keys], np.int64)

    def _slot(self, key: int) -> int:
        """The slot that holds a key, or the free one where it belongs."""
        slots = self._slots
        slot = (key * int(_MIX) & _WORD) >> int(self._shift)
        while (found := slots.item(slot)) >= 0 and self.keys.data.item(found) != key:
            slot = (slot + 1) % len(slots)
        return slot

    def _home(self, keys: Ints) -> Ints:
        mixed = keys.view(np.uint64) * _MIX
        mixed >>= self._shift
        return mixed.view(np.int64)

    def _rebuild(self) -> None:
        bits = max(12, (5 * len(self)).bit_length())
        self._shift = np.uint64(64 - bits)
        self._slots = np.full(1 << bits, -1, np.int32)  # (slot,) The id held there, or -1.
        self._place(0)

    def _place(self, first: int) -> None:
        ids = np.arange(first, len(self))
        slots = self._home(self.keys.used[first:])
        while ids.size:
            free = self._slots[slots] < 0
            self._slots[slots[free][::-1]] = ids[free][::-1]  # Older keys are busier, so they win a contested slot.
            lost = self._slots[slots] != ids
            ids = ids[lost]
            slots = (slots[lost] + 1) % len(self._slots)


class Table:
    """A value for each non-negative key, worked out in Python the first time that the key is looked up."""

    def __init__(self, dtype: DTypeLike = np.int64) -> None:
        self._index = Index()
        self._values = Column(dtype)

    def at(self, keys: Ints, work_out: Callable[[Ints], Iterable[Any]]) -> NDArray[Any]:
        """`work_out` gives the values of the keys that are new."""
        ids = self._index.add(keys)
        if self._values.size < len(self._index):
            self._values.extend(list(work_out(self._index.keys.used[self._values.size :])))
        return self._values.data.take(ids)
