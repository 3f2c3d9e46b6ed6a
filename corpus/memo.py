"""A memo for functions of users' text, whose size is bounded in characters and not in entries.

A hit is one lookup in a plain dict, with no lock, since reading a log makes one for every turn.
"""

from collections.abc import Callable
from typing import TypeVar

Text = TypeVar("Text", bound=str | tuple[str, ...])
Value = TypeVar("Value")
_CHARACTERS = 4_000_000
_OVERHEAD = 200


class _Memo(dict[Text, Value]):
    def __init__(self, function: Callable[[Text], Value]) -> None:
        self._function: Callable[[Text], Value] = function
        self._held = 0

    def __missing__(self, key: Text) -> Value:
        if self._held > _CHARACTERS:
            self.clear()
            self._held = 0
        value = self[key] = self._function(key)
        self._held += size_of(key)
        return value


def size_of(key: str | tuple[str, ...]) -> int:
    """About how many bytes an entry with this key holds on to."""
    return _OVERHEAD + len(key if isinstance(key, str) else "".join(key))


def memoised(function: Callable[[Text], Value]) -> Callable[[Text], Value]:
    return _Memo(function).__getitem__
