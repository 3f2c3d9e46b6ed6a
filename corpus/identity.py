"""The ids that are made for dialogues, and how two forms of one dialogue compare. Nothing here depends on a value."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from hashlib import blake2b

from apfsba.corpus.acts import Symbol, split_act
from apfsba.corpus.memo import memoised

_NUMBERED = re.compile(r"auto-[0-9a-f]{20}-([1-9][0-9]{0,11})")
_HASHED = re.compile(r"[0-9a-f]{32}|.*#[0-9a-f]{12}", re.DOTALL)


class Form(Enum):
    """How a dialogue stands to an earlier one."""

    SAME = auto()
    LONGER = auto()
    SHORTER = auto()
    OTHER = auto()


@memoised
def _bare(symbol: Symbol) -> str:
    return ascii(sorted({split_act(act).bare for act in symbol}))


def bare_digest(symbols: Iterable[Symbol]) -> str:
    """A hash of each turn's acts, without even the values that a task keeps."""
    return blake2b("".join(map(_bare, symbols)).encode(), digest_size=16).hexdigest()


def numbered_id(previous: str, digest: str, number: int) -> str:
    """The id of a file's nth dialogue that has none, after the one with the id `previous`."""
    return f"auto-{blake2b(f'{previous} {digest}'.encode(), digest_size=10).hexdigest()}-{number}"


def number_of(name: str) -> int:
    """The number in a `numbered_id`, or 0 for any other id."""
    return int(found[1]) if (found := _NUMBERED.fullmatch(name)) else 0


def content_id(stem: str, digest: str) -> str:
    return f"{stem}#{digest[:12]}"


def stem_of(name: str, digest: str) -> str | None:
    """What a `content_id` was made from, or None for any other id."""
    stem = name.rpartition("#")[0]
    return stem if stem and name == content_id(stem, digest) else None


def looks_hashed(name: str) -> bool:
    """Whether it has the form of a `content_id`, or of the ids that release 0.1.0 made."""
    return _HASHED.fullmatch(name) is not None


def may_be_renamed(name: str) -> bool:
    """Whether a dialogue that is read with this id may be stored under another."""
    return bool(number_of(name)) or looks_hashed(name)


def compare(earlier: Sequence[frozenset[str]], later: Sequence[frozenset[str]]) -> Form:
    """A conversation goes on by adding turns, and by adding acts to the turn that was its last."""
    if earlier == later:
        return Form.SAME
    if _begins(earlier, later):
        return Form.LONGER
    return Form.SHORTER if _begins(later, earlier) else Form.OTHER


def _begins(short: Sequence[frozenset[str]], long: Sequence[frozenset[str]]) -> bool:
    last = len(short) - 1
    return last < len(long) and short[:last] == long[:last] and short[last] <= long[last]
