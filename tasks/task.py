"""A task: how attributes change, what success is, and what a manager may say.

A set of attributes is an integer whose bit i stands for `Task.attributes[i]`. A set of rules is held the same way.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from operator import or_
from typing import TYPE_CHECKING, NamedTuple, overload

from apfsba.corpus.acts import Symbol, spelling, split_act, symbol
from apfsba.corpus.dialogue import SYSTEM, USER, Turns
from apfsba.corpus.memo import memoised

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Patterns:
    """Act patterns, in lower case, in which `*` is the only wildcard."""

    texts: tuple[str, ...] = ()

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        literal = (re.sub(r"([\[?])", r"[\1]", text) for text in self.texts)
        return re.compile("|".join(map(fnmatch.translate, literal)) or "(?!)")

    def match(self, acts: Symbol) -> bool:
        """Whether any pattern fits any act. An act that keeps its value also answers to its bare form."""
        fits = self._regex.match
        return any(fits(act) or ("=" in act and fits(split_act(act).bare)) for act in acts)


class Condition(NamedTuple):
    """Attributes that must be set, and attributes that must not."""

    needs: int = 0
    forbids: int = 0

    def unmet(self, attributes: int) -> int:
        return (self.needs & ~attributes) | (self.forbids & attributes)


class Rule(NamedTuple):
    label: str
    system: Patterns | None
    user: Patterns | None
    condition: Condition
    clears: int
    sets: int


class Guard(NamedTuple):
    """The system may say these acts only while the condition holds."""

    acts: Patterns
    condition: Condition


class Fallback(NamedTuple):
    """What the system says when no act is allowed, the nearest state is too far, or one state keeps coming back."""

    acts: tuple[str, ...]
    max_distance: float | None
    max_visits: int | None


def bits(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def counted_turns(turns: Turns) -> int:
    """A dialogue's length for ADL and the turn limit: a silent opening turn does not count."""
    return len(turns) - (turns[:1] == ((),))


def follow(
    symbols: Iterable[Symbol], update: Callable[[int, int, Symbol, Symbol], tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """`Task.update`, or a memo of it, after each turn of a dialogue."""
    attributes = 0
    latest = list[Symbol]([(), ()])
    for i, acts in enumerate(symbols):
        latest[i % 2] = acts
        attributes, fired = update(attributes, i % 2, *latest)
        yield attributes, fired


def _not_ruled_out(wanted: list[Patterns | None], acts: Symbol) -> int:
    return sum(1 << i for i, patterns in enumerate(wanted) if not patterns or patterns.match(acts))


@dataclass(frozen=True)
class Task:
    name: str
    max_turns: int
    attributes: tuple[str, ...]  # Sorted.
    rules: tuple[Rule, ...]
    success: tuple[Condition, ...]
    backend: Patterns
    hang_up: Patterns
    guards: tuple[Guard, ...]
    fallback: Fallback | None
    keep_values: frozenset[str]
    guessed: bool  # Whether nobody has checked the success rule.
    source: str = field(compare=False, repr=False)

    @cached_property
    def milestones(self) -> int:
        """The attributes that success needs set."""
        return reduce(or_, (alternative.needs for alternative in self.success))

    @cached_property
    def _rules_after(self) -> tuple[int, int]:
        after_user = sum(1 << i for i, rule in enumerate(self.rules) if rule.user)
        return (1 << len(self.rules)) - 1 - after_user, after_user

    @cached_property
    def _matching(self) -> list[Callable[[Symbol], int]]:
        wanted = [rule.system for rule in self.rules], [rule.user for rule in self.rules]
        return [memoised(partial(_not_ruled_out, patterns)) for patterns in wanted]

    def names(self, attributes: int) -> list[str]:
        return [self.attributes[i] for i in bits(attributes)]

    def mask(self, names: Iterable[str]) -> int:
        return sum(1 << self.attributes.index(name) for name in set(names))

    def symbol(self, acts: Iterable[str]) -> Symbol:
        return symbol(spelling(acts, self.keep_values))

    def matching(self, speaker: int, acts: Symbol) -> int:
        """The rules that this speaker's latest turn does not rule out."""
        return self._matching[speaker](acts)

    def update(self, attributes: int, speaker: int, system: Symbol, user: Symbol) -> tuple[int, int]:
        """The attributes after a turn by `speaker`, given both latest symbols, and the rules that fired."""
        fired = 0
        for i in bits(self._rules_after[speaker] & self.matching(SYSTEM, system) & self.matching(USER, user)):
            rule = self.rules[i]
            if not rule.condition.unmet(attributes):
                attributes = (attributes & ~rule.clears) | rule.sets
                fired |= 1 << i
        return attributes, fired

    def follow(self, turns: Turns) -> Iterator[tuple[int, int]]:
        return follow(map(self.symbol, turns), self.update)

    def is_result(self, acts: Symbol) -> bool:
        """Whether a system turn can itself set a milestone."""
        rules = (self.rules[i] for i in bits(self._rules_after[SYSTEM] & self.matching(SYSTEM, acts)))
        return any(rule.system and rule.sets & self.milestones for rule in rules)

    def completed(self, attributes: int) -> bool:
        """Whether a set of attributes meets the success rule."""
        return not all(alternative.unmet(attributes) for alternative in self.success)

    @overload
    def within_limit(self, length: int) -> bool: ...
    @overload
    def within_limit(self, length: "NDArray[np.int64]") -> "NDArray[np.bool_]": ...
    def within_limit(self, length: "int | NDArray[np.int64]") -> "bool | NDArray[np.bool_]":
        """Whether a dialogue of so many `counted_turns` keeps to the turn limit."""
        return length <= self.max_turns

    @overload
    def quality_metric(self, completed: bool, length: int) -> bool: ...
    @overload
    def quality_metric(self, completed: "NDArray[np.bool_]", length: "NDArray[np.int64]") -> "NDArray[np.bool_]": ...
    def quality_metric(
        self, completed: "bool | NDArray[np.bool_]", length: "int | NDArray[np.int64]"
    ) -> "bool | NDArray[np.bool_]":
        """QM (Algorithm 1), for one dialogue or many: it ends with the success rule met, within the turn limit."""
        return completed & self.within_limit(length)

    def passes(self, turns: Turns) -> bool:
        """QM for one whole dialogue."""
        final = [0, *(attributes for attributes, _ in self.follow(turns))][-1]
        return self.quality_metric(self.completed(final), counted_turns(turns))

    def unmet(self, attributes: int) -> list[str]:
        """The conditions that fail in the closest alternative for success, as the task writes them."""
        missing = min((alternative.unmet(attributes) for alternative in self.success), key=int.bit_count)
        return [("!" if (attributes >> i) & 1 else "") + self.attributes[i] for i in bits(missing)]
