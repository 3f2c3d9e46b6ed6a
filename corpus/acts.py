"""Acts, and the symbols that turns are reduced to."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import is_normalized, normalize

from apfsba import limits
from apfsba.corpus.memo import memoised
from apfsba.errors import InputError, excerpt

Symbol = tuple[str, ...]
"""A turn's acts without values: lower case, sorted, no repeats. The empty symbol is silence."""

_ACT = re.compile(r"([^()]+)(?:\(([^()=]*)(?:=(.*))?\))?", re.DOTALL)
_TIDY = re.compile(r"[\w.-]{1,200}(?:\([\w.-]{1,200}(?:=(?!\s).{0,5000}(?<!\s))?\))?")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Act(NamedTuple):
    name: str
    slot: str = ""
    value: str | None = None

    def __str__(self) -> str:
        return self.bare if self.value is None else f"{self.name}({self.slot}={self.value})"

    @property
    def bare(self) -> str:
        """The act without its value."""
        return f"{self.name}({self.slot})" if self.slot else self.name


def check_text(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no file or database can hold."""
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError(f"{excerpt(text)} holds a broken Unicode character")
    return text


@memoised
def parse_act(text: str) -> Act:
    """Read `name`, `name(slot)` or `name(slot=value)`. Spaces around each part are dropped."""
    limits.within(len(text), limits.ACT_CHARACTERS, "characters in an act")
    normal = normalize("NFC", check_text(text))  # It can be longer, and is what is stored and must be read again.
    limits.within(len(normal), limits.ACT_CHARACTERS, "characters in an act")
    found = _ACT.fullmatch(normal.strip())
    if not found:
        raise InputError(f"{excerpt(text)} is not an act: write name, name(slot) or name(slot=value)")
    name, slot, value = found.groups()
    act = Act(name.strip(), (slot or "").strip(), value and value.strip())
    limits.within(len(act.bare), limits.NAME_CHARACTERS, "characters in an act's name and slot")
    if act.value and not is_normalized("NFC", f"={act.value}"):  # Written tidily, it would fuse with the sign.
        raise InputError(f"the value in {excerpt(text)} begins with a combining mark")
    return act


def split_act(tidy: str) -> Act:
    """The parts of a symbol's act. It was checked as written, and in lower case may be longer than the limits."""
    name, _, inside = tidy.partition("(")
    slot, equals, value = inside[:-1].partition("=")
    return Act(name, slot, value if equals else None)


def canonical(text: str) -> str:
    """The one form of all ways to space and capitalise an act. Most acts are tidy already, and need no parsing."""
    return (text if _TIDY.fullmatch(text) and text.isascii() else str(parse_act(text))).casefold()


def spelling(acts: Iterable[str], kept: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """The acts of a turn's symbol as they were written and ordered. Only slots in `kept` keep their values."""
    seen: dict[str, str] = {}
    for act in map(parse_act, acts):
        written = str(act) if act.slot.casefold() in kept else act.bare
        seen.setdefault(written.casefold(), written)
    return tuple(seen.values())


def symbol(spelled: Iterable[str]) -> Symbol:
    """The symbol that a `spelling` stands for."""
    return tuple(sorted(act.casefold() for act in spelled))
