"""Judging a manager on users that it has not learned from, with as many real dialogues behind it as can be had."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from apfsba.automaton.arrays import Flags, Ints
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.evaluation.simulated import Change, Estimate, Evaluation, evaluate
from apfsba.policies.manager import Manager
from apfsba.simulation.learning import learn
from apfsba.simulation.users import Users

FOLDS = 3
_FOLD_LEARNING = 5_000  # With simulated counts capped, more dialogues than this change little in a small corpus.


@dataclass(frozen=True)
class Evidence:
    """Evaluations of one manager with separate groups of users, which count by the real dialogues behind each."""

    evaluations: Sequence[Evaluation]  # With the validation users, and then with any folds.

    def level(self) -> Change:
        return _pooled([(one, Change(one.tc, one.adl)) for one in self.evaluations])

    def minus(self, other: "Evidence") -> Change:
        """Folds in which both recipes do the same say nothing about two versions, and must not narrow the bound."""
        judged, *folds = ((a, a.minus(b)) for a, b in zip(self.evaluations, other.evaluations, strict=True))
        return _pooled([judged, *(fold for fold in folds if np.any(fold[1]))])


def _pooled(changes: Sequence[tuple[Evaluation, Change]]) -> Change:
    dialogues = [max(evaluation.influence.shape[1], 1) for evaluation, _ in changes]
    return Change(*(Estimate.pooled([change[part] for _, change in changes], dialogues) for part in range(2)))


class CrossValidation:
    """Repeats a version's recipe (so much learning, then a policy) without each fold, and tries it on that fold."""

    def __init__(
        self, settings: Settings, dialogues: Dialogues, in_manager: Flags, in_user: Flags, folds: Ints
    ) -> None:
        self._settings = settings
        self._seed = settings.seed
        self._dialogues = dialogues
        self._in_manager = in_manager
        self._in_user = in_user
        self._folds = folds
        self._found: dict[tuple[str, int, int], list[Evaluation]] = {}

    @cached_property
    def _users(self) -> list[Users]:
        return [Users.held_out(self._settings, self._dialogues.select(self._folds == fold)) for fold in range(FOLDS)]

    @cached_property
    def _models(self) -> dict[int, list[Model]]:
        """Each fold's, by the dialogues that it has simulated."""
        select = self._dialogues.select
        rests = (self._folds != fold for fold in range(FOLDS))
        return {
            0: [
                Model.of(self._settings, select(rest & self._in_manager), select(rest & self._in_user))
                for rest in rests
            ]
        }

    @staticmethod
    def possible(in_manager: Flags, in_user: Flags, folds: Ints) -> bool:
        """Whether every fold has dialogues enough of both kinds."""
        return all(np.bincount(folds[part], minlength=FOLDS).min() >= 10 for part in (in_manager, in_user))

    def evaluate(self, policy: str, simulated: int, size: int) -> list[Evaluation]:
        simulated = min(simulated, _FOLD_LEARNING)
        if simulated not in self._models:
            self._models[simulated] = [learn(model, simulated, [self._seed])[0] for model in self._models[0]]
        if (key := (policy, simulated, size)) not in self._found:
            self._found[key] = [
                evaluate(Manager(model, policy), users, max(size // FOLDS, 1), self._seed + 1 + fold)
                for fold, (model, users) in enumerate(zip(self._models[simulated], self._users, strict=True))
            ]
        return self._found[key]
