"""The question to ask in place of a reply that the contract with the backend forbids."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from apfsba.automaton.arrays import Flags, Options, distinct
from apfsba.corpus.acts import split_act
from apfsba.corpus.dialogue import SYSTEM
from apfsba.corpus.meanings import asks, asks_again
from apfsba.policies.consent import Consent, is_question, says_yes_or_no
from apfsba.policies.last_resort import LastResort
from apfsba.policies.ledgers import Ledgers
from apfsba.policies.restrictions import Restrictions, Standing


class Remedies:
    """Each remedy is given the reply that the policy wanted at some states, and has a question for some of them."""

    def __init__(self, restrictions: Restrictions, last_resort: LastResort) -> None:
        self._model = model = restrictions.model
        self._alphabet = model.space.alphabet
        self._restrictions = restrictions
        self._last_resort = last_resort
        self._ledgers = Ledgers.of(model)
        self._consent = Consent.of(model)

    def is_final(self, options: Options) -> Flags:
        """Whether each commits or says goodbye."""
        return self._consent.concerned[options.symbol]

    def for_empty_slot(self, at: Standing, wanted: Options) -> Options:
        """The commonest logged question about a slot, or an earlier commitment, that the reply needs."""
        found = []
        if at.ledgers is not None:
            for owner, reply in _pairs(wanted.where(self._consent.given(at.states, at.ledgers, wanted))):
                empty = self._ledgers.empty(at.ledgers[owner], reply, at.contexts[owner] if at.contexts else None)
                found += [(owner, question) for slot in empty for question in self._questions.get(slot, ())]
        return self._first_allowed(at, found)

    def for_lack_of_consent(self, at: Standing, wanted: Options) -> Options:
        """The question that the user has left unanswered.

        A yes or a no answers all but a request for a slot, unless it came after a "say again".
        """
        owners = wanted.owner[~self._consent.given(at.states, at.ledgers, wanted)]
        prompts, heard = self._consent.exchanges(at.states[owners], None if at.ledgers is None else at.ledgers[owners])
        direct = prompts == self._model.space.parts(at.states[owners]).system
        found = []
        for owner, prompt, answer, is_direct in np.column_stack([owners, prompts, heard, direct]).tolist():
            is_answered = is_direct and says_yes_or_no(self._alphabet.acts(answer))
            found += [(owner, part) for part in self._part(prompt, _requests_slot if is_answered else _is_new_question)]
        return self._first_allowed(at, found)

    def for_repetition(self, at: Standing, wanted: Options) -> Options:
        """The questions that go with a commitment that was already made."""
        found = []
        if at.ledgers is not None:
            for owner, reply in _pairs(wanted):
                if self._ledgers.repeats(at.ledgers[owner], reply):
                    found += [(owner, question) for question in self._part(reply, _is_new_question)]
        return self._first_allowed(at, found)

    def _first_allowed(self, at: Standing, found: list[tuple[int, int]]) -> Options:
        owners, symbols = np.array(found, np.int64).reshape(-1, 2).T
        options = Options(owners, symbols, np.ones(len(owners)))
        return self._restrictions.allowed(at, options).best() if found else options

    def _part(self, turn: int, keep: Callable[[str], bool]) -> list[int]:
        """Some of a turn's acts as a turn of their own, unless there are none."""
        acts = tuple(act for act in self._alphabet.spellings[turn] if keep(act.casefold()))
        return [self._alphabet.add_or_reduce(SYSTEM, acts)] if acts else []

    @cached_property
    def _questions(self) -> dict[str, list[int]]:
        """By slot, the harmless replies that ask for it, the commonest first. Then the acts that do, alone.

        By commitment, the questions that lead to it.
        """
        found = defaultdict(list)
        for reply in self._last_resort.by_frequency:
            turn = self._ledgers.contract.system(self._alphabet.acts(reply))
            for slot in turn.prompts - turn.reads_back:
                found[slot].append(reply)
        space = self._model.space
        said = distinct(space.ends(np.flatnonzero(self._model.manager.real))[1]).tolist()
        own = (self._alphabet.spellings[turn] for turn in said if self._alphabet.symbols[turn][0] == SYSTEM)
        for act in sorted({act for acts in own for act in acts if _requests_slot(act.casefold())}):
            found[split_act(act.casefold()).slot].append(self._alphabet.add_or_reduce(SYSTEM, (act,)))
        for name, prompt in self._consent.prompts():
            found[name] += self._part(prompt, _is_new_question)
        return dict(found)


def _pairs(options: Options) -> Iterable[tuple[int, int]]:
    return zip(options.owner.tolist(), options.symbol.tolist(), strict=True)


def _requests_slot(text: str) -> bool:
    act = split_act(text)
    return asks(act) and bool(act.slot)


def _is_new_question(text: str) -> bool:
    return is_question(text) and not asks_again(split_act(text))
