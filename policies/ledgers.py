"""The contract with the backend, for many dialogues at once. Few ledgers differ, so each step runs in Python once."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

import numpy as np

from apfsba.automaton.arrays import Derived, Flags, Ints, Options, distinct
from apfsba.automaton.index import Table
from apfsba.automaton.model import Model
from apfsba.automaton.space import SYMBOL_BITS, SYMBOL_MASK
from apfsba.corpus.acts import Symbol
from apfsba.corpus.context import CONFIDENCE, Context, split_signal
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.tasks.contract import Contract, Ledger, SystemTurn, UserTurn, after


class Ledgers:
    def __init__(self, model: Model) -> None:
        self._space = space = model.space
        self.contract = Contract(space.task)
        alphabet = space.alphabet
        counted = distinct(space.ends(np.append(model.user.edges(), model.manager.edges()))[1]).tolist()
        heard = (alphabet.acts(symbol) for symbol in counted if alphabet.symbols[symbol][0] == USER)
        self.givable = frozenset(slot for acts in heard for slot in self.contract.user(acts).gives)
        self._known = [Ledger()]
        self._numbers = {Ledger(): 0}
        self.earlier_prompts = Derived(self._known, attrgetter("earlier_prompt"))
        self._meanings: dict[SystemTurn | UserTurn, int] = {}
        self._stand_in = Derived(alphabet.symbols, self._first_alike)
        self.concerned = Derived(alphabet.symbols, partial(_concerns, self.contract), np.bool_)
        self._following = Table()  # By a ledger with an exchange.
        self._answers = Table(np.bool_)  # By a ledger with a reply.

    @staticmethod
    def of(model: Model) -> "Ledgers":
        return model.from_real("ledgers", lambda: Ledgers(model))

    def number(self, ledger: Ledger) -> int:
        if ledger not in self._numbers:
            self._numbers[ledger] = len(self._known)
            self._known.append(ledger)
        return self._numbers[ledger]

    def along(self, past: Ints, start: Ints | None = None) -> Ints:
        """(state,) The number of each dialogue's ledger, given its (state, turn) edges since the ledger `start`."""
        said = self._stand_in[self._space.ends(past)[1]]
        numbers = np.zeros(len(past), np.int64) if start is None else start
        for exchange in ((said[:, SYSTEM::2] << SYMBOL_BITS) | said[:, USER::2]).T:
            steps = (numbers << (2 * SYMBOL_BITS)) | exchange
            numbers = self._following.at(steps, lambda new: map(self._step, new.tolist()))
        return numbers

    def permit(self, numbers: Ints, options: Options, contexts: Sequence[Context] | None) -> Flags:
        permitted: Flags = ~self.concerned[options.symbol]
        doubted = (~permitted).nonzero()[0]
        if not doubted.size:
            return permitted
        asked = (numbers[options.owner[doubted]] << SYMBOL_BITS) | options.symbol[doubted]
        permitted[doubted] = self._answers.at(asked, lambda new: map(self._answer, new.tolist()))
        for i in (~permitted).nonzero()[0].tolist() if contexts else ():
            assert contexts
            owner = options.owner[i]
            permitted[i] = self._permits(with_beliefs(self._known[numbers[owner]], contexts[owner]), options.symbol[i])
        return permitted

    def empty(self, number: int, symbol: int, context: Context | None) -> list[str]:
        ledger = with_beliefs(self._known[number], context) if context else self._known[number]
        return self.contract.empty(ledger, self._space.alphabet.acts(symbol), self.givable)

    def repeats(self, number: int, symbol: int) -> bool:
        return self.contract.repeats(self._known[number], self._space.alphabet.acts(symbol))

    def _answer(self, key: int) -> bool:
        return self._permits(self._known[key >> SYMBOL_BITS], key & SYMBOL_MASK)

    def _permits(self, ledger: Ledger, symbol: int) -> bool:
        return self.contract.permits(ledger, self._space.alphabet.acts(symbol), self.givable)

    def _step(self, key: int) -> int:
        acts = self._space.alphabet.acts
        system = self.contract.system(acts((key >> SYMBOL_BITS) & SYMBOL_MASK))
        user = self.contract.user(acts(key & SYMBOL_MASK))
        return self.number(after(self._known[key >> (2 * SYMBOL_BITS)], system, user))

    def _first_alike(self, symbol: tuple[int, Symbol]) -> int:
        speaker, acts = symbol
        if speaker < 0:
            return 0
        meaning = self.contract.system(acts) if speaker == SYSTEM else self.contract.user(acts)
        return self._meanings.setdefault(meaning, self._space.alphabet.id_of(symbol))


def with_beliefs(ledger: Ledger, context: Context) -> Ledger:
    """A signal above zero about a slot shows that the application's own tracker holds a value for it."""
    about = (split_signal(name) for name, value in context.signals.items() if value > 0)
    return ledger._replace(filled=ledger.filled.union(slot for stem, slot in about if slot and stem != CONFIDENCE))


def _concerns(contract: Contract, symbol: tuple[int, Symbol]) -> bool:
    turn = contract.system(symbol[1])
    return symbol[0] == SYSTEM and bool(turn.commits or turn.needs)
