"""One version's manager, answering one history at a time for any number of threads."""

import threading
from collections.abc import Hashable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np

from apfsba import limits
from apfsba.automaton.arrays import Ints
from apfsba.automaton.model import Model
from apfsba.automaton.space import START
from apfsba.corpus.acts import parse_act, spelling
from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.corpus.dialogue import SYSTEM
from apfsba.corpus.meanings import asks, denies
from apfsba.policies.exploration import Explorer
from apfsba.policies.ledgers import with_beliefs
from apfsba.policies.manager import Manager, Reason
from apfsba.storage.versions import Version
from apfsba.tasks.contract import Contract, Ledger, Names, accepted, after, passed_over, rejected

REASONS = tuple(reason.name.lower() for reason in Reason)
NEW_EDGES, NEW_SYMBOLS, NEW_CHARACTERS = 100_000, 20_000, 5_000_000
"""What conversations may add to a space before it is `worn`."""
MEMO_ENTRIES = 50_000
_MEMO_CHARACTERS, _MEMO_TURNS = 500, 100  # Longer turns and histories are not worth the room.
_MEMO_SLOTS = 30
_WARM_STATES = 10_000
_WARM_EDGES = 40_000

Kept = TypeVar("Kept")
Acts = tuple[str, ...]
Values = tuple[tuple[str, str], ...]


class Said(NamedTuple):
    """One turn."""

    symbol: int
    values: Values  # That it gives, by slot.
    denied: Values


class Effect(NamedTuple):
    """What one exchange does under the contract with the backend, whatever its values."""

    ledger: Ledger  # After it.
    refuses: bool
    asks_again: bool
    accepted: Names
    passed_over: Names
    rejected: Names


class Decision(NamedTuple):
    """What `Manager.decide` said at one state, in plain values."""

    choices: tuple[Acts | None, ...]  # None is the ending.
    shares: tuple[float, ...]  # The choices' probabilities, added up in turn.
    reason: str
    smoothed: bool
    distance: float
    attributes: tuple[str, ...]
    explores: bool = False  # Whether the choices after the first are explored.


class LiveManager:
    """Memos in front of a `Manager` and its `Space`, which nothing else may use without holding `lock`.

    The memos are plain dicts, emptied when full, so that a hit takes no lock and runs no Python code.
    """

    def __init__(self, version: Version, model: Model, policy: str) -> None:
        self.version = version
        self.manager = Manager(model, policy, says_text=version.provenance.rule is None)
        self.space = model.space
        self.lock = threading.Lock()
        self._turns: dict[tuple[int, Acts], Said] = {}
        self._steps: dict[tuple[int, int], tuple[int, int]] = {}
        self._decisions: dict[Hashable, Decision] = {}
        self._histories: dict[Hashable, Decision] = {}
        self._effects: dict[Hashable, Effect] = {}
        self.contract = Contract(self.space.task)
        self._names: dict[int, tuple[str, ...]] = {}
        self._states: dict[int, tuple[bool, float, tuple[str, ...]]] = {}
        self._warm()
        self._edges = len(self.space.edges)
        self._symbols = len(self.space.alphabet)
        self._characters = 0

    @property
    def worn(self) -> bool:
        """Whether unseen acts and states have grown the space so far that a fresh copy should take over."""
        room = min(NEW_SYMBOLS, (limits.SYMBOLS - self._symbols) // 2)
        return (
            len(self.space.edges) - self._edges > NEW_EDGES
            or len(self.space.alphabet) - self._symbols > room
            or self._characters > NEW_CHARACTERS
        )

    def read(self, speaker: int, acts: Acts) -> Said:
        found = self._turns.get((speaker, acts))
        if found is None:
            limits.within(len(acts), limits.ACTS_IN_TURN, "acts in a turn")
            values, denied = _values(acts)
            spelled = spelling(acts, self.space.task.keep_values)
            alphabet = self.space.alphabet
            with self.lock:
                known = len(alphabet)
                found = Said(alphabet.add_or_reduce(speaker, spelled), values, denied)
                self._characters += sum(map(len, spelled)) if len(alphabet) > known else 0
            if len(self._turns) >= MEMO_ENTRIES:
                self._turns.clear()
            if sum(map(len, acts)) <= _MEMO_CHARACTERS:
                self._turns[speaker, acts] = found
        return found

    def step(self, state: int, symbol: int) -> tuple[int, int]:
        """The edge that a symbol takes, and the state that it leads to."""
        found = self._steps.get((state, symbol))
        if found is None:
            with self.lock:
                edge = int(self.space.edge(np.array([state]), np.array([symbol]))[0])
                found = self._steps[state, symbol] = edge, int(self.space.targets.data[edge])
        return found

    def effect(self, ledger: Ledger, system: Said, user: Said, changed: bool = True) -> Effect:
        """`changed` is as in `after`."""
        key = ledger, system.symbol, user.symbol, changed
        found = self._effects.get(key)
        if found is None:
            acts = self.space.alphabet.acts
            said, heard = self.contract.system(acts(system.symbol)), self.contract.user(acts(user.symbol))
            found = Effect(
                ledger=after(ledger, said, heard, changed),
                refuses=said.refuses,
                asks_again=said.asks_again,
                accepted=accepted(said, heard),
                passed_over=passed_over(said, heard),
                rejected=rejected(ledger, said, heard),
            )
            _keep(self._effects, key if len(ledger.filled) <= _MEMO_SLOTS else None, found)
        return found

    def decision(self, states: list[int], edges: list[int], context: Context, ledger: Ledger) -> Decision:
        """The decision at the last of a dialogue's states. `edges` lead from each of them to the next."""
        policy = self.manager.policy
        if context.signals:
            ledger = with_beliefs(ledger, context)
        visits = states.count(states[-1]) if self.manager.counts_visits else 1
        situation = states[-1], visits, context.allowed, self._tested(context), ledger
        if not policy.remembers:
            return self._remembered(situation, states[-1], edges, context, ledger)
        history = (ledger, *edges) if context == NO_CONTEXT and len(edges) <= _MEMO_TURNS else None
        found = self._histories.get(history)
        if found is None:
            with self.lock:
                digest = policy.digest(np.array(states[-1:]), np.array([edges], np.int64), context)
            key = None if digest is None else (situation, digest)
            found = self._remembered(key, states[-1], edges, context, ledger)
            _keep(self._histories, history, found)
        return found

    def _tested(self, context: Context) -> tuple[bool, ...]:
        return tuple([test.holds(context.signals) for test in self.space.task.decision_tests])

    def alternatives(
        self, state: int, edges: list[int], context: Context, ledger: Ledger, said: Acts
    ) -> list[tuple[Acts, float]]:
        """The replies that may be explored in place of `said`, each with its part of the share that is explored."""
        symbol = self.read(SYSTEM, said).symbol
        with self.lock:
            if not self._explorer:
                return []
            at = self.manager.restrictions.standing(np.array([state]), None, [context], [ledger])
            found = self._explorer.alternatives(at, np.array([edges], np.int64), symbol)
        spellings = map(self.space.alphabet.spellings.__getitem__, found.symbol.tolist())
        return list(zip(spellings, found.value.tolist(), strict=True))

    @cached_property
    def _explorer(self) -> Explorer | None:
        """Only outcomes can repay exploration, and only a manager with learned states can aim it."""
        rule = self.version.provenance.rule
        model = self.manager.model
        explores = rule and rule.labelled and "states" in model.fitted and model.settings.settled
        return Explorer(self.manager) if explores and self.manager.spec == self.version.policy else None

    def _remembered(self, key: Hashable, state: int, edges: list[int], context: Context, ledger: Ledger) -> Decision:
        found = self._decisions.get(key)
        if found is None:
            with self.lock:
                found = self._decide(state, edges, context, ledger)
            _keep(self._decisions, key if sum(map(len, context.allowed or ())) <= _MEMO_CHARACTERS else None, found)
        return found

    def _decide(self, state: int, edges: list[int], context: Context, ledger: Ledger) -> Decision:
        past = np.array([edges], np.int64) if self.manager.remembers else None
        decided = self.manager.decide(np.array([state]), past, [context], [ledger])
        said = tuple(map(self.space.alphabet.spelled, decided.choices.symbol.tolist()))
        if decided.fixed is not None and decided.fixed[0] >= 0:  # As the task writes it, and in its order.
            said = (self.space.task.replies[decided.fixed[0]].say,)
        shares = tuple(accumulate(decided.choices.value.tolist()))
        if state not in self._states:
            self._describe(np.array([state]))
        return Decision(said, shares, REASONS[decided.reasons[0]], *self._states[state])

    def _describe(self, states: Ints) -> None:
        """Note whether each state was smoothed, how far, and its attributes."""
        transitions = self.manager.model.transitions
        names = map(self._attributes, self.space.attributes(states).tolist())
        columns = transitions.borrowed(states).tolist(), transitions.distances(states).tolist(), names
        self._states.update(zip(states.tolist(), zip(*columns, strict=True), strict=True))

    def _attributes(self, number: int) -> tuple[str, ...]:
        if number not in self._names:
            self._names[number] = tuple(self.space.task.names(self.space.attribute_sets[number]))
        return self._names[number]

    def _warm(self) -> None:
        """Fill the memos for the busiest edges and states, and build all that the first unseen state would."""
        automaton = self.manager.model.manager
        transitions = self.manager.model.transitions
        edges = automaton.edges()
        edges = edges[np.argsort(-(automaton.real + automaton.simulated)[edges])[:_WARM_EDGES]]
        keys = zip(*(part.tolist() for part in self.space.ends(edges)), strict=True)
        steps = zip(edges.tolist(), self.space.targets.data[edges].tolist(), strict=True)
        self._steps.update(zip(keys, steps, strict=True))
        self._describe(transitions.states[transitions.candidates(SYSTEM)[0][:_WARM_STATES]])
        self.decision([START], [], NO_CONTEXT, Ledger())


def _values(acts: Acts) -> tuple[Values, Values]:
    """The values that a turn gives, and those that it denies. A question's values are only examples."""
    found: tuple[list[tuple[str, str]], ...] = [], []
    for act in map(parse_act, acts):
        named = act._replace(name=act.name.casefold())
        if act.value is not None and not asks(named):
            found[denies(named)].append((act.slot.casefold(), act.value))
    return tuple(found[False]), tuple(found[True])


def _keep(memo: dict[Hashable, Kept], key: Hashable, value: Kept) -> None:
    """A key of None is for what is not worth the room."""
    if len(memo) >= MEMO_ENTRIES:
        memo.clear()
    if key is not None:
        memo[key] = value
