"""A task: how attributes change, what success is, and what a manager may say.

A set of attributes is an integer whose bit i stands for `Task.attributes[i]`. A set of rules is held the same way.
"""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import TYPE_CHECKING, NamedTuple, overload

from apfsba.corpus.acts import Symbol, spelling, split_act, symbol
from apfsba.corpus.context import recall, slots_given
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue, Turns
from apfsba.corpus.memo import memoised
from apfsba.tasks.signal_tests import SignalTest, is_marker

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

TURN_COST = 0.01
SILENCE = "<silence>"
"""The pattern, in a fixed reply, for a turn with no acts or one that has not come yet."""


@dataclass(frozen=True)
class Patterns:
    """Act patterns, in lower case, in which `*` is the only wildcard."""

    texts: tuple[str, ...] = ()

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        literal = (re.sub(r"([\[?])", r"[\1]", text) for text in self.texts)
        return re.compile("|".join(map(fnmatch.translate, literal)) or "(?!)")

    def match(self, acts: Symbol) -> bool:
        """Whether any pattern fits any act. An act that keeps its value also answers to its bare form.

        No pattern fits a marker.
        """
        fits = self._regex.match
        return any((fits(act) or ("=" in act and fits(split_act(act).bare))) and not is_marker(act) for act in acts)

    def match_turn(self, acts: Symbol) -> bool:
        """As `match`, but `SILENCE` fits a turn with no acts."""
        return self.match(acts) or (SILENCE in self.texts and all(map(is_marker, acts)))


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
    when: frozenset[SignalTest] = frozenset()

    @property
    def follows_user(self) -> bool:
        """Whether the rule runs after user turns, and not after system turns."""
        return bool(self.user or (self.when and not self.system))


class Guard(NamedTuple):
    """The system may say these acts only while the condition holds, and the user's latest turn passes the tests."""

    acts: Patterns
    condition: Condition
    when: frozenset[SignalTest] = frozenset()


class FixedReply(NamedTuple):
    """What the system says, whatever the policy, after these turns and while the condition and the tests hold."""

    label: str
    system: Patterns | None
    user: Patterns | None
    condition: Condition
    when: frozenset[SignalTest]
    say: tuple[str, ...]


class Terms(NamedTuple):
    """What a task adds to the contract with the backend."""

    commits: Patterns | None = None  # By default they are known by their names.
    anew: Patterns = Patterns()  # User acts that begin another transaction.
    defaults: Patterns = Patterns()  # Slots for which the application always has a value.
    refusals: Patterns | None = None  # By default they are known by their names, or as backend acts.
    needs: tuple[tuple[Patterns, frozenset[str]], ...] = ()  # System acts, and the slots and commitments before them.


class Fallback(NamedTuple):
    """What the system says when it is lost: no act is allowed, the turn is unknown or far from any, or it loops."""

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


def marked(tests: Iterable[SignalTest], user: Symbol) -> bool:
    """Whether a user's symbol shows that all these tests held."""
    return all(test.marker in user for test in tests)


class _RuleFinder:
    """Finds the rules that one speaker's turn does not rule out, without trying every rule's patterns on it."""

    def __init__(self, rules: tuple[Rule, ...], speaker: int) -> None:
        self._rules = rules
        self._speaker = speaker
        self._unasked = 0  # The rules that ask nothing of this speaker.
        self._by_start: dict[str, int] = defaultdict(int)  # The others, by a pattern's text up to its first wildcard.
        for i, rule in enumerate(rules):
            patterns, tests = self._asked(rule)
            if not patterns and not tests:
                self._unasked |= 1 << i
                continue
            for text in patterns.texts if patterns else ("",):
                self._by_start[text.partition("*")[0]] |= 1 << i
        self._lengths = set(map(len, self._by_start))

    def __call__(self, acts: Symbol) -> int:
        spellings = {"", *acts, *(split_act(act).bare for act in acts if "=" in act)}
        starts = {text[:length] for text in spellings for length in self._lengths}
        likely = reduce(or_, (self._by_start.get(start, 0) for start in starts), 0)
        return self._unasked | sum(1 << i for i in bits(likely) if self._fits(self._rules[i], acts))

    def _asked(self, rule: Rule) -> tuple[Patterns | None, frozenset[SignalTest]]:
        return (rule.user, rule.when) if self._speaker == USER else (rule.system, frozenset())

    def _fits(self, rule: Rule, acts: Symbol) -> bool:
        patterns, tests = self._asked(rule)
        return (not patterns or patterns.match(acts)) and marked(tests, acts)


@dataclass(frozen=True)
class Task:
    name: str
    max_turns: int
    attributes: tuple[str, ...]  # Sorted.
    rules: tuple[Rule, ...]
    success: tuple[Condition, ...]  # Empty in an outline.
    backend: Patterns
    hang_up: Patterns
    guards: tuple[Guard, ...]
    fallback: Fallback | None
    keep_values: frozenset[str]
    guessed: bool  # Whether nobody has checked the success rule.
    source: str = field(compare=False, repr=False)
    turn_cost: float = TURN_COST  # What one exchange costs, as a share of a success.
    replies: tuple[FixedReply, ...] = ()
    terms: Terms = field(default_factory=Terms)

    @property
    def is_outline(self) -> bool:
        """Whether the success rule, and any attribute that no rule sets, are still to be derived from labels."""
        return not self.success

    @cached_property
    def signal_tests(self) -> tuple[SignalTest, ...]:
        """The distinct tests of the rules, in the order of their markers."""
        return tuple(sorted({test for rule in self.rules for test in rule.when}, key=lambda test: test.marker))

    @cached_property
    def decision_tests(self) -> tuple[SignalTest, ...]:
        """Those of the guards and fixed replies. They leave no markers, so changing them changes no state."""
        guarding = (test for guard in self.guards for test in guard.when)
        return tuple(sorted({*guarding, *(test for reply in self.replies for test in reply.when)}))

    def markers(self, signals: Mapping[str, float]) -> tuple[str, ...]:
        """The acts to add to a user's turn that came with these signals."""
        if not self.signal_tests:
            return ()
        folded = {name.casefold(): value for name, value in signals.items()}
        return tuple(test.marker for test in self.signal_tests if test.holds(folded))

    def marked(self, dialogue: Dialogue) -> Turns:
        """A dialogue's turns, with the markers of the tests that each user turn's signals meet."""
        if not self.signal_tests or not dialogue.contexts:
            return dialogue.turns
        turns = list(dialogue.turns)
        memory: Mapping[str, float] = {}
        for heard, given in zip(range(USER, len(turns), 2), dialogue.contexts[1:], strict=True):
            memory, seen = recall(memory, given, slots_given(self.symbol(turns[heard])))
            turns[heard] += self.markers(seen.signals)
        return tuple(turns)

    @cached_property
    def milestones(self) -> int:
        """The attributes that success needs set."""
        return reduce(or_, (alternative.needs for alternative in self.success))

    @cached_property
    def _rules_after(self) -> tuple[int, int]:
        after_user = sum(1 << i for i, rule in enumerate(self.rules) if rule.follows_user)
        return (1 << len(self.rules)) - 1 - after_user, after_user

    @cached_property
    def _matching(self) -> list[Callable[[Symbol], int]]:
        return [memoised(_RuleFinder(self.rules, speaker)) for speaker in (SYSTEM, USER)]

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
        return self.apply(self.triggered(speaker, system, user), attributes)

    def triggered(self, speaker: int, system: Symbol, user: Symbol) -> int:
        """The rules to try after a turn by `speaker`, given both latest symbols."""
        return self._rules_after[speaker] & self.matching(SYSTEM, system) & self.matching(USER, user)

    def apply(self, rules: int, attributes: int) -> tuple[int, int]:
        """The attributes after these rules are tried in order, and the rules that fired."""
        fired = 0
        for i in bits(rules):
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

    def success_in_words(self) -> str:
        """Such as `served and !blurted`."""
        alternatives = (
            [*self.names(needs), *(f"!{name}" for name in self.names(forbids))] for needs, forbids in self.success
        )
        return ", or ".join(map(" and ".join, alternatives))

    def unmet(self, attributes: int) -> list[str]:
        """The conditions that fail in the closest alternative for success, as the task writes them."""
        missing = min((alternative.unmet(attributes) for alternative in self.success), key=int.bit_count)
        return [("!" if (attributes >> i) & 1 else "") + self.attributes[i] for i in bits(missing)]
