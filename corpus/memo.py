"""A memo for functions of users' text, whose size is bounded in characters and not in entries."""

from collections.abc import Callable
from typing import TypeVar

Text = TypeVar("Text", bound=str | tuple[str, ...])
Value = TypeVar("Value")
_CHARACTERS, _OVERHEAD = 4_000_000, 200


def memoised(function: Callable[[Text], Value]) -> Callable[[Text], Value]:
    class Memo(dict[Text, Value]):
        held = 0

        def __missing__(self, key: Text) -> Value:
            if self.held > _CHARACTERS:
                self.clear()
                self.held = 0
            value = self[key] = function(key)
            self.held += _OVERHEAD + len(key if isinstance(key, str) else "".join(key))
            return value

    return Memo().__getitem__
