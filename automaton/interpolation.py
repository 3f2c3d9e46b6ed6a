"""Smoothing by interpolation: a state's distribution is a weighted mean over coarser views of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from apfsba.automaton.arrays import Derived, Floats, Ints, Options, softmax
from apfsba.automaton.counts import Automaton
from apfsba.automaton.distributions import Distributions, summed
from apfsba.automaton.habits import Weight, weighted
from apfsba.automaton.index import Index
from apfsba.automaton.space import Parts
from apfsba.corpus.dialogue import SPEAKERS
from apfsba.errors import InputError

NONE, MILESTONES, ALL = range(3)


class View(NamedTuple):
    """What a view keeps of a state, besides whose turn it is."""

    prompt: bool  # The other speaker's latest symbol.
    own: bool  # This speaker's latest symbol.
    attributes: int


VIEWS = (
    View(False, False, NONE),
    View(False, False, MILESTONES),
    View(False, False, ALL),
    View(True, False, NONE),
    View(True, False, MILESTONES),
    View(True, False, ALL),
    View(True, True, NONE),
    View(True, True, ALL),
)
_PROMPT, _OWN, _ATTRIBUTES = np.array(VIEWS, np.int64).T
UNFITTED_MIXING = np.array([[[3 * view.prompt + view.own + view.attributes / 2, 1, -1] for view in VIEWS]] * 2)
"""(turn, view, feature) Mixing parameters θ that trust a view as far as it is specific, well visited and consistent."""


def mixing_features(visits: Floats, symbols: Floats) -> Floats:
    """(..., feature) What a view's weight depends on: how often its row was visited, and with how many symbols."""
    return np.stack([np.ones_like(visits), np.log(np.maximum(visits, 1)), np.log(np.maximum(symbols, 1))], axis=-1)


class Interpolated:
    """Real counts pooled under each of `VIEWS`. A state mixes the views that have seen it."""

    def __init__(
        self, automaton: Automaton, mixing: ArrayLike = UNFITTED_MIXING, weights: Sequence[Weight] = ()
    ) -> None:
        """The `weights` are those of changed habits."""
        self.space = space = automaton.space
        milestones: dict[int, int] = {}
        self._milestones = Derived(
            space.attribute_sets, lambda mask: milestones.setdefault(mask & space.task.milestones, len(milestones))
        )
        edges = np.flatnonzero(automaton.real)
        sources, symbols = space.ends(edges)
        self._index = Index()
        states, places = np.unique(sources, return_inverse=True)
        counts = (weighted(automaton, weights) if weights else automaton.real)[edges].astype(np.float64)
        keys = self._keys(space.parts(states)).T
        pooled = [summed(space, Options(self._index.add(view.copy())[places], symbols, counts)) for view in keys]
        self.table = Distributions.of(Options.chained(*pooled), len(self._index))
        self.weigh(mixing)

    def weigh(self, mixing: ArrayLike) -> None:
        keys = self._index.keys.used
        features = mixing_features(self.table.totals, np.diff(self.table.bounds).astype(np.float64))
        state_keys, views = np.divmod(keys, len(VIEWS))
        turns = state_keys & 1
        logits = (np.asarray(mixing)[turns, views] * features).sum(axis=1)
        self._logits = np.append(logits, -np.inf)  # (row + 1,) The last stands for a view that has not seen the state.

    def mixture(self, states: Ints) -> tuple[Ints, Floats]:
        return self.mixture_at(self.space.parts(states))

    def mixture_at(self, parts: Parts) -> tuple[Ints, Floats]:
        rows = self._index.find(self._keys(parts).ravel()).reshape(-1, len(VIEWS))
        for turn in parts.turn[rows[:, 0] < 0][:1]:
            raise InputError(f"the dialogues that feed this model hold no {SPEAKERS[turn]} turn to learn from")
        return np.maximum(rows, 0), softmax(self._logits[rows])

    def _keys(self, parts: Parts) -> Ints:
        """(state, view) What each view keeps, with the prompt in the system's place."""
        turn, system, user, attributes = parts
        prompt = np.where(turn, system, user)
        own = np.where(turn, user, system)
        kept = np.stack([np.zeros_like(attributes), self._milestones[attributes], attributes], axis=1)
        seen = Parts(turn[:, None], prompt[:, None] * _PROMPT, own[:, None] * _OWN, kept[:, _ATTRIBUTES])
        return seen.key() * len(VIEWS) + np.arange(len(VIEWS))
