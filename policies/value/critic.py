"""The critic: which replies real dialogues support in a situation, and what each of them is worth there."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from apfsba.automaton.arrays import Floats, Ints, Options
from apfsba.automaton.model import Model
from apfsba.automaton.outcomes import Labelled
from apfsba.errors import InputError
from apfsba.policies.value.situations import REPETITION, Describer, Situations, feature_names
from apfsba.policies.value.trees import RegressionTree, Trees
from apfsba.policies.value.turns import Turns

_ROUNDS = 8
_TREES = 20  # In each round.
_MOST_TURNS = 40_000
_MOST_FEATURES = 400
_MOST_CANDIDATES = 12


class StoredCritic(TypedDict):
    features: list[str]
    usual: list[int]  # Each feature's median.
    trees: list[RegressionTree]
    base: float
    outcomes: list[tuple[int, int, int, int]]  # A learned state, a reply, its real turns, and those that ended well.


class Caution(NamedTuple):
    """How closely the manager keeps to what the successful dialogues said."""

    loyalty: float  # The charge for each unit of a reply's log probability.
    least_turns: float  # Of a reply's form at the learned state.
    least_share: float  # Of the likeliest reply's probability, where the application lists no allowed acts.
    blind: float  # The charge for any other reply than the likeliest, where the application tells only the acts.

    @staticmethod
    def of(values: Mapping[str, float]) -> "Caution":
        return Caution(*(values[name] for name in Caution._fields))


class Candidates(NamedTuple):
    owners: Ints
    replies: Ints
    charge: Floats  # For leaving the logs' habits.

    def best(self, values: Floats, situations: int) -> Ints:
        """(situation,) The place of its best candidate, or -1 if it has none."""
        best = Options(self.owners, np.arange(len(values)), values - self.charge).best()
        places = np.full(situations, -1)
        places[best.owner] = best.symbol
        return places


class Tried:
    """The real turns of each reply at each learned state, and how many of their dialogues succeeded."""

    def __init__(self, describer: Describer, outcomes: list[tuple[int, int, int, int]], caution: Caution) -> None:
        learned = describer.learned
        leaves, replies, turns, successes = np.array(outcomes, np.int64).reshape(-1, 4).T
        self.turns, self.successes = np.zeros((2, len(learned.turns), len(learned.symbols)), np.int64)
        self.turns[leaves, replies] = turns
        self.successes[leaves, replies] = successes
        self._common = learned.by_form(self.turns) >= caution.least_turns  # (learned state, reply)
        self._logged = self.turns.sum(axis=0) >= caution.least_turns  # (reply,)
        self._least_share = caution.least_share
        self._loyalty = caution.loyalty
        self._blind = caution.blind

    def candidates(self, situations: Situations) -> Candidates:
        """The likeliest reply, and those with real turns behind them at the learned state.

        An application that lists the acts it allows vouches for them, so they may then be rare there. One that was
        never said there is left to exploration: the critic would give it the value of the replies that were, and
        could prefer to put off a result for ever.
        """
        prior = situations.prior
        top = prior.max(axis=1, keepdims=True)
        plausible = np.where(situations.listed[:, None], self._logged, prior >= self._least_share * top)
        supported = (self._common[situations.leaves] & plausible) | (prior == top)
        supported &= prior > 0
        if np.count_nonzero(supported) > _MOST_CANDIDATES:
            ranks = np.argsort(-prior * supported, axis=1, kind="stable").argsort(axis=1)
            supported &= ranks < _MOST_CANDIDATES
        owners, replies = supported.nonzero()
        share = prior[owners, replies] / top[owners, 0]
        blindly = situations.blind[owners] & (share < 1)
        return Candidates(owners, replies, self._blind * blindly - self._loyalty * np.log(share))


class Critic:
    def __init__(self, model: Model, stored: StoredCritic, caution: Caution) -> None:
        self.describer = Describer(model.space, model.learned, stored["features"])
        self.tried = Tried(self.describer, stored["outcomes"], caution)
        self.trees = Trees([RegressionTree(*tree) for tree in stored["trees"]], stored["base"])
        self.usual = np.array(stored["usual"], np.uint8)
        self.training_choices: Ints | None = None  # (training turn,) Known only where it was just fitted.
        self._latest: Situations | None = None
        self._fitted = np.empty(len(model.learned.symbols) + 1)  # (reply + 1,) The trees' values there, or NaN.

    def values(self, situations: Situations, owners: Ints, replies: Ints) -> Floats:
        """(reply,) `owners` gives each reply's situation."""
        if len(situations.leaves) != 1:
            return self.trees(self.describer.rows(situations, owners, replies))
        if situations is not self._latest:  # Exploration asks again about the situation that was just decided.
            self._latest = situations
            self._fitted[:] = np.nan
        new = replies[np.isnan(self._fitted[replies])]
        if new.size:
            self._fitted[new] = self.trees(self.describer.rows(situations, owners[: len(new)], new))
        return self._fitted[replies]

    @staticmethod
    def of(model: Model, caution: Caution) -> "Critic":
        """The model's critic. A version that stores none has one fitted to its labelled dialogues when asked."""

        def load() -> Critic:
            choices = None
            if "critic" not in model.fitted:
                model.fitted["critic"], choices = _fit(model, caution)
            critic = Critic(model, model.fitted["critic"], caution)
            critic.training_choices = choices
            return critic

        return model.from_real(("critic", caution), load)


def training_turns(model: Model) -> tuple[Describer, Turns]:
    """The turns of the model's latest labelled dialogues, with the features that vary in them."""

    def describe() -> tuple[Describer, Turns]:
        names = feature_names(model.space, model.learned)
        everything = Describer(model.space, model.learned, names)
        turns = Turns.of(everything, _latest(model.labelled())) if model.labelled else None
        if turns is None:
            raise InputError("the policy value learns from `success` labels, and this version's dialogues have none")
        varied = np.count_nonzero(turns.rows != np.median(turns.rows, axis=0).astype(np.uint8), axis=0).astype(float)
        varied[-len(REPETITION) :] = np.inf
        kept = np.sort(np.argsort(-varied, kind="stable")[: min(_MOST_FEATURES, np.count_nonzero(varied))])
        describer = Describer(model.space, model.learned, [names[i] for i in kept])
        return describer, replace(turns, rows=turns.rows.take(kept, axis=1))

    return model.from_real("training turns", describe)


def _latest(labelled: Labelled) -> Labelled:
    bounds = labelled.dialogues.bounds
    return labelled.select(bounds[-1] - bounds[1:] < 2 * _MOST_TURNS)


def _fit(model: Model, caution: Caution) -> tuple[StoredCritic, Ints]:
    """The critic, and its choice at each training turn."""
    from apfsba.policies.value import boosting  # LightGBM is slow to import, and serving does without it.

    describer, turns = training_turns(model)
    known = turns.said >= 0
    pairs = list(zip(turns.situations.leaves[known].tolist(), turns.said[known].tolist(), strict=True))
    successes = Counter(pair for pair, success in zip(pairs, turns.success[known], strict=True) if success)
    outcomes = [(*pair, amount, successes[pair]) for pair, amount in sorted(Counter(pairs).items())]

    candidates = Tried(describer, outcomes, caution).candidates(turns.situations)
    stranded = np.setdiff1d(np.arange(len(turns)), candidates.owners)  # There the logged reply stands in.
    owners = np.append(candidates.owners, stranded)
    replies = np.append(candidates.replies, turns.said[stranded])
    rows = describer.rows(turns.situations, owners, replies)
    places = np.zeros(len(turns), np.int64)

    def choose(values: Floats) -> Floats:
        places[:] = candidates.best(values[: len(candidates.owners)], len(turns))
        places[stranded] = len(candidates.owners) + np.arange(len(stranded))
        return values[places]

    trees = boosting.iterate(
        turns, turns.rewards(model.space.task.turn_cost), rows, choose, boosting.Effort(_ROUNDS, _TREES)
    )
    stored: StoredCritic = {
        "features": describer.names,
        "usual": np.median(turns.rows, axis=0).astype(np.int64).tolist(),
        "trees": trees.trees,
        "base": trees.base,
        "outcomes": outcomes,
    }
    return stored, replies[places]
