"""The states and edges that one task gives rise to, numbered as they are met."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from apfsba import limits
from apfsba.automaton.alphabet import END, SILENCE, Alphabet
from apfsba.automaton.arrays import Bits, Column, Derived, Flags, Ints, distinct
from apfsba.automaton.index import Index, Table
from apfsba.corpus.acts import Act, Symbol, split_act
from apfsba.corpus.dialogue import SPEAKERS, SYSTEM, USER
from apfsba.corpus.meanings import UNLISTED, confirms, denies
from apfsba.errors import InputError
from apfsba.tasks.task import Condition, Patterns, Task

START = 0
SYMBOL_BITS = (limits.SYMBOLS - 1).bit_length()
SYMBOL_MASK = (1 << SYMBOL_BITS) - 1
_SET_BITS = 32


class Parts(NamedTuple):
    """What states are made of: whose turn it is, and the ids of both latest symbols and of the attribute set."""

    turn: Ints
    system: Ints
    user: Ints
    attributes: Ints

    def key(self, width: int = SYMBOL_BITS) -> Ints:
        """Each state as one number, with so many bits for a symbol."""
        key = (self.attributes << width) | self.system
        key = (key << width) | self.user
        return (key << 1) | self.turn

    @staticmethod
    def of(keys: Ints, width: int = SYMBOL_BITS) -> "Parts":
        mask = (1 << width) - 1
        return Parts(
            turn=keys & 1,
            system=(keys >> (width + 1)) & mask,
            user=(keys >> 1) & mask,
            attributes=keys >> (2 * width + 1),
        )

    def at(self, positions: Ints | Flags | slice) -> "Parts":
        return Parts(*(part[positions] for part in self))


class State(NamedTuple):
    """A state in words."""

    turn: str
    system: Symbol
    user: Symbol
    attributes: tuple[str, ...]


class Space:
    """Ids only grow, and mean nothing outside one `Space`. No result may depend on their order."""

    def __init__(self, task: Task, alphabet: Alphabet | None = None) -> None:
        if task.is_outline:
            raise InputError("the task needs a [success] rule here; only init, rebuild and task check derive one")
        self.task = task
        self.alphabet = alphabet or Alphabet(task.keep_values)
        self.attribute_sets: list[int] = []  # Bit masks, as in `Task`.
        self.states = Index()
        self.edges = Index()
        self.targets = Column()  # (edge,) The state that it leads to, or -1 for an ending.
        self._attribute_ids: dict[int, int] = {}
        self._exchange_rules = Table()  # The rule set that is triggered, by what the rules see of both latest symbols.
        self._rule_sets = [0]  # Bit masks, as in `Task`. The first is empty.
        self._rule_set_ids = {0: 0}
        self._effects = Table()  # The attribute set that comes out, by a rule set with an attribute set.
        self._stand_ins: dict[tuple[int, int], int] = {}
        self._stand_in = Derived(self.alphabet.symbols, self._first_alike)
        self.attribute_flags = Bits(self.attribute_sets, len(task.attributes))
        self.attribute_counts = Derived(self.attribute_sets, int.bit_count)
        self.act_counts = Derived(self.alphabet.symbols, _act_count)
        self.completed = Derived(self.attribute_sets, task.completed, np.bool_)
        self.imposed = self.matcher(Patterns((*task.backend.texts, UNLISTED)), SYSTEM)
        self.hangs_up = self.matcher(task.hang_up, USER)
        self.confirms = Derived(self.alphabet.symbols, partial(_means, confirms), np.bool_)
        self.denies = Derived(self.alphabet.symbols, partial(_means, denies), np.bool_)
        self._guards = [
            (
                Derived(self.alphabet.symbols, partial(_guarded, guard.acts), np.bool_),
                Derived(self.attribute_sets, partial(_fails, guard.condition), np.bool_),
            )
            for guard in task.guards
        ]
        start = Parts(*np.array([[SYSTEM], [SILENCE[SYSTEM]], [SILENCE[USER]], [self.attribute_set(0)]]))
        self.states.add(start.key())

    def matcher(self, patterns: Patterns, speaker: int) -> Derived[tuple[int, Symbol]]:
        """For each symbol, whether it is this speaker's and matches."""
        return Derived(self.alphabet.symbols, partial(_matches, patterns, speaker), np.bool_)

    def allowed(self, attributes: Ints, symbols: Ints, signals: Sequence[Mapping[str, float]] | None = None) -> Flags:
        """Whether the guards let the system say each symbol with each attribute set.

        Simulated users send no `signals`, and are taken to pass the guards' tests.
        """
        allowed = np.ones(len(symbols), np.bool_)
        for guard, (guarded, unmet) in zip(self.task.guards, self._guards, strict=True):
            barred = unmet[attributes]
            if guard.when and signals is not None:
                barred = barred | np.array(
                    [not all(test.holds(one) for test in guard.when) for one in signals], np.bool_
                )
            allowed &= ~(guarded[symbols] & barred)
        return allowed

    def chosen(self, states: Ints, symbols: Ints) -> Flags:
        """Whether each edge is the manager's own choice: not the user's, the backend's, or forced by a hang-up."""
        parts = self.parts(states)
        chosen: Flags = (parts.turn == SYSTEM) & ~self.hangs_up[parts.user] & ~self.imposed[symbols]
        return chosen

    def attribute_set(self, mask: int) -> int:
        if mask not in self._attribute_ids:
            self._attribute_ids[mask] = len(self.attribute_sets)
            self.attribute_sets.append(mask)
        return self._attribute_ids[mask]

    def parts(self, states: Ints) -> Parts:
        return Parts.of(self.states.keys.data.take(states))

    def attributes(self, states: Ints) -> Ints:
        """The last of `parts`, alone."""
        keys: Ints = self.states.keys.data.take(states)
        return keys >> (2 * SYMBOL_BITS + 1)

    def ends(self, edges: Ints) -> tuple[Ints, Ints]:
        """Each edge's source state and symbol."""
        keys = self.edges.keys.data.take(edges)
        return keys >> SYMBOL_BITS, keys & SYMBOL_MASK

    def edge(self, states: Ints, symbols: Ints) -> Ints:
        """The edges that leave these states with these symbols. `targets` then says where they lead."""
        edges = self.edges.add((states << SYMBOL_BITS) | symbols)
        if self.targets.size < len(self.edges):
            sources, said = self.ends(np.arange(self.targets.size, len(self.edges)))
            targets = np.full(len(said), -1)
            going = said != END
            reached = self.after(self.parts(sources[going]), said[going])
            targets[going] = self.states.add(reached.key())
            self.targets.extend(targets)
        return edges

    def find_edges(self, states: Ints, symbols: Ints) -> Ints:
        """As `edge`, but -1 for an edge that was never met."""
        return self.edges.find((states << SYMBOL_BITS) | symbols)

    def step(self, states: Ints, symbols: Ints) -> Ints:
        edges = self.edge(states, symbols)
        return self.targets.data.take(edges)

    def after(self, before: Parts, symbols: Ints) -> Parts:
        """The transition function: attributes follow the task's rules, whatever was smoothed."""
        system = np.where(before.turn, before.system, symbols)
        user = np.where(before.turn, symbols, before.user)
        rule_sets = self._triggered(before.turn, system, user)
        attributes = before.attributes.copy()
        ruled = rule_sets.nonzero()[0]
        if ruled.size:
            attributes[ruled] = self._applied(rule_sets[ruled], attributes[ruled])
        return Parts(1 - before.turn, system, user, attributes)

    def sorted_ranks(self, states: Ints) -> Ints:
        return self.ranks_of(self.parts(states))

    def ranks_of(self, parts: Parts) -> Ints:
        """Keys that order states by system acts, then user acts, then attribute names."""
        ranks = self.alphabet.ranks()
        sets = distinct(parts.attributes)
        set_ranks = np.zeros(len(self.attribute_sets), np.int64)
        set_ranks[sorted(sets.tolist(), key=lambda i: _in_order(self.attribute_sets[i]))] = np.arange(len(sets))
        symbol_ranks = (ranks[parts.system] << SYMBOL_BITS) | ranks[parts.user]
        keys: Ints = symbol_ranks * len(sets) + set_ranks[parts.attributes]
        return keys

    def describe(self, states: Ints) -> list[State]:
        parts = self.parts(states)
        acts = self.alphabet.acts
        names = {i: tuple(self.task.names(self.attribute_sets[i])) for i in distinct(parts.attributes).tolist()}
        rows = zip(*(part.tolist() for part in parts), strict=True)
        return [State(SPEAKERS[turn], acts(system), acts(user), names[i]) for turn, system, user, i in rows]

    def _triggered(self, speakers: Ints, system: Ints, user: Ints) -> Ints:
        """The rule set that each turn triggers, given both latest symbols."""
        seen = Parts(speakers, self._stand_in[system], self._stand_in[user], np.zeros_like(speakers))
        return self._exchange_rules.at(seen.key(), self._new_rule_sets)

    def _new_rule_sets(self, exchanges: Ints) -> Iterable[int]:
        return map(self._rule_set, *(part.tolist() for part in Parts.of(exchanges)[:3]))

    def _rule_set(self, speaker: int, system: int, user: int) -> int:
        rules = self.task.triggered(speaker, self.alphabet.acts(system), self.alphabet.acts(user))
        if rules not in self._rule_set_ids:
            self._rule_set_ids[rules] = len(self._rule_sets)
            self._rule_sets.append(rules)
        return self._rule_set_ids[rules]

    def _applied(self, rule_sets: Ints, attributes: Ints) -> Ints:
        """The attribute set that each rule set makes of another."""
        return self._effects.at((rule_sets << _SET_BITS) | attributes, self._new_effects)

    def _new_effects(self, keys: Ints) -> Iterable[int]:
        return map(self._run_rules, *(part.tolist() for part in np.divmod(keys, 1 << _SET_BITS)))

    def _run_rules(self, rule_set: int, attributes: int) -> int:
        mask, _ = self.task.apply(self._rule_sets[rule_set], self.attribute_sets[attributes])
        return self.attribute_set(mask)

    def _first_alike(self, symbol: tuple[int, Symbol]) -> int:
        """The first symbol that the same rules match."""
        if (speaker := symbol[0]) < 0:
            return END
        return self._stand_ins.setdefault((speaker, self.task.matching(*symbol)), self.alphabet.id_of(symbol))


def _in_order(mask: int) -> str:
    """A key that sorts attribute sets as the lists of their attributes' names sort."""
    return f"{mask:b}"[::-1].rstrip("0").replace("0", "2")


def _act_count(symbol: tuple[int, Symbol]) -> int:
    return len(symbol[1])


def _matches(patterns: Patterns, speaker: int, symbol: tuple[int, Symbol]) -> bool:
    return symbol[0] == speaker and patterns.match(symbol[1])


def _means(meaning: Callable[[Act], bool], symbol: tuple[int, Symbol]) -> bool:
    return any(meaning(split_act(act)) for act in symbol[1])


def _guarded(patterns: Patterns, symbol: tuple[int, Symbol]) -> bool:
    """A guard on every act covers silence and the ending too."""
    return "*" in patterns.texts or _matches(patterns, SYSTEM, symbol)


def _fails(condition: Condition, attributes: int) -> bool:
    return bool(condition.unmet(attributes))
