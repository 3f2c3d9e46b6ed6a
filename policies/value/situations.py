"""What the value of a reply is learned from: the situation, the replies that are open there, and a row for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags, Floats, Ints
from apfsba.automaton.learned import LearnedStates, kind_of
from apfsba.automaton.space import Space
from apfsba.automaton.tree import Facts
from apfsba.corpus.acts import split_act
from apfsba.corpus.context import Context
from apfsba.policies.allowed import AllowedSymbols
from apfsba.policies.latest import Latest

REPEATS = "times in a row that this reply was just said"
ANY_REPEATS = "times in a row that the latest reply was said"
ALL_REPEATS = "times so far that the system said a reply again at once"
REPETITION = (ALL_REPEATS, ANY_REPEATS, REPEATS)
_RUN = 5  # The most repeats that are told apart.
_OWN_ACTS = 3  # Of a reply's acts with a slot, those whose facts it sees.
_LEAST_PRIOR = 1e-4


class Situations(NamedTuple):
    facts: Facts
    leaves: Ints  # (situation,) Its learned state.
    prior: Floats  # (situation, reply) What the successful dialogues said, among the replies that are allowed.
    listed: Flags  # (situation,) Whether the application listed the acts that it allows.
    blind: Flags  # (situation,) Whether it told nothing but the acts, so that the logged system may have known more.
    latest: Ints  # (situation,) The reply that the system last gave, or -1.
    repeats: Ints  # (situation,) How many times in a row it gave it.
    all_repeats: Ints  # (situation,) How often in the dialogue it has said the same twice running.


def feature_names(space: Space, learned: LearnedStates) -> list[str]:
    """All that a row can hold: facts about the dialogue, facts about the reply's own slot, and what the reply is."""
    acts = {split_act(act) for symbol in learned.symbols.tolist() for act in space.alphabet.acts(symbol)}
    identities = sorted({_identity(text) for act in acts for text in (str(act), kind_of(act))})
    return [*learned.history.general_names, *learned.history.own_slot_names, *identities, *REPETITION]


def _identity(act: str) -> str:
    return f"the reply holds {act}"


class Describer:
    """Makes situations of dialogues so far, and rows of replies in them. A reply is a place in `learned.symbols`."""

    def __init__(self, space: Space, learned: LearnedStates, names: list[str]) -> None:
        """`names` are some of `feature_names`, in its order and with all of `REPETITION`."""
        self.learned = learned
        self.names = names
        self.situations = Latest(self._situations)
        self._space = space
        self._allowed = AllowedSymbols(space, learned.symbols)
        self._places = np.full(len(space.alphabet) + 1, -1)
        self._places[learned.symbols] = np.arange(len(learned.symbols))
        history = learned.history
        general, own = (set(listed) for listed in (history.general_names, history.own_slot_names))
        self._general = np.array([history.columns[name] for name in names if name in general], np.int64)
        self._own = learned.own_columns([name for name in names if name in own], _OWN_ACTS)  # (reply + 1, act, fact)
        identities = names[len(self._general) + self._own.shape[2] : -len(REPETITION)]
        self.is_fact = np.isin(names, identities, invert=True)  # (feature,) Whether it is about the situation.
        self._identities = np.zeros((len(learned.symbols) + 1, len(identities)), np.uint8)  # The last is no reply's.
        for row, symbol in zip(self._identities, learned.symbols.tolist(), strict=False):
            acts = map(split_act, space.alphabet.acts(symbol))
            held = {_identity(text) for act in acts for text in (str(act), kind_of(act))}
            row[:] = [name in held for name in identities]

    def replies(self, symbols: Ints) -> Ints:
        """Each symbol's reply, or -1 if no successful dialogue had it."""
        return self._places.take(symbols, mode="clip")

    def _situations(self, states: Ints, past: Ints, contexts: Sequence[Context] | None) -> Situations:
        facts = self.learned.history.facts(states, past, contexts)
        leaves = self.learned.leaves(facts)
        prior = self.learned.probabilities(leaves) + _LEAST_PRIOR
        if contexts is None:
            listed, blind = np.zeros(len(states), np.bool_), np.ones(len(states), np.bool_)
        else:
            listed = np.array([context.allowed is not None for context in contexts])
            blind = np.array([context.allowed is None and not context.signals for context in contexts])
            prior *= self._allowed.masks(contexts)
        prior /= np.maximum(prior.sum(axis=1, keepdims=True), _LEAST_PRIOR)
        said = self._space.ends(past[:, -2::-2])[1]  # (situation, turn) The latest first.
        latest = self.replies(said[:, 0]) if said.size else np.full(len(states), -1)
        repeats = (said[:, :_RUN] == said[:, :1]).cumprod(axis=1).sum(axis=1)
        all_repeats = np.minimum((said[:, 1:] == said[:, :-1]).sum(axis=1), 2 * _RUN)
        return Situations(facts, leaves[:, 0].astype(np.int64), prior, listed, blind, latest, repeats, all_repeats)

    def rows(self, situations: Situations, owners: Ints, replies: Ints) -> Facts:
        """(reply, feature) `owners` gives each reply's situation."""
        facts = situations.facts
        own = facts.ravel().take(self._own[replies] + (owners * facts.shape[1])[:, None, None])
        repeats = situations.repeats[owners, None]
        columns = [
            facts.take(self._general, axis=1)[owners],
            own.min(axis=1) if own.shape[1] > 1 else own[:, 0],
            self._identities[replies],
            situations.all_repeats[owners, None],
            repeats,
            repeats * (situations.latest[owners] == replies)[:, None],
        ]
        return np.concatenate(columns, axis=1, dtype=np.uint8, casting="unsafe")
