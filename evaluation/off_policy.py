"""What a manager would achieve with real callers, estimated from labelled dialogues that another system held.

A manager's gain over the logs is the sum, along a logged dialogue, of what its own reply is worth more than the logged
one. A critic that was fitted to the training dialogues gives those values, and tends to flatter the replies that it
chose. Held-out dialogues measure by how much, at the turns where they happen to say what the manager would.
"""

import math
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags, Floats, Ints
from apfsba.automaton.model import Model
from apfsba.automaton.outcomes import Labelled
from apfsba.evaluation.simulated import Estimate
from apfsba.policies.manager import Manager
from apfsba.policies.value import boosting
from apfsba.policies.value.boosting import Effort
from apfsba.policies.value.critic import training_turns
from apfsba.policies.value.policy import OutcomeValue
from apfsba.policies.value.trees import Trees
from apfsba.policies.value.turns import TRACE, Turns

_EFFORT = Effort(rounds=6, trees=20)
_EFFORT_FOR_LENGTH = Effort(rounds=4, trees=10)
_DISTRUST = 0.25  # The share of a critic's doubtful gain that a choice between managers takes for flattery.
_SPREAD = 1.0  # How far off a doubtful gain may be, as a share of it.
_LEAST_SPREAD = 0.045  # How far off a critic may be for each departure, in standard deviations of the outcome.
_NOISE = 2.0  # Standard errors.
_MISFIT = 0.1  # The share of a gain that stays in doubt however many held-out turns there are.
_HIDDEN = 0.25  # How far off a difference in value may be, as a share of it, where the logs hold nothing but acts.
_FOLDS = 3
_INFORMATIVE = 3.0  # Standard errors.


class Gain(NamedTuple):
    """Over the logged system, for each dialogue."""

    estimate: Estimate
    tried: float  # Held-out turns that said what the manager would, weighted by how unusual that was for the logs.
    departures: float  # For each dialogue: the turns at which the manager would not have said what the logs did.
    blind_departures: float  # Those of them at which the logs hold nothing but acts.


_NO_GAIN = Gain(Estimate(0, 0), 0, 0, 0)


class OffPolicy:
    """Estimates for any manager in a model's space, with critics fitted to the model's labelled dialogues."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.describer, self.training = training_turns(model)
        self._latest: tuple[Manager, Ints] | None = None

    def choices(self, manager: Manager, turns: Turns) -> Ints:
        """(turn,) The reply that the manager would give."""
        decided = (manager.decide(step.states, step.past, step.contexts.tolist()) for step in turns.steps)
        return self.describer.replies(np.concatenate([one.choices.best().symbol for one in decided])[turns.order])

    def values(self, manager: Manager, rewards: Floats, effort: Effort = _EFFORT) -> Trees:
        """Fitted Q evaluation: the rewards that follow a reply, if the manager then takes over."""
        turns = self.training
        rows = self.describer.rows(turns.situations, np.arange(len(turns)), self._training_choices(manager))
        return boosting.iterate(turns, rewards, rows, lambda values: values, effort)

    def objective(self, manager: Manager) -> Trees:
        """`values` for success less the cost of exchanges. A manager with a critic of its own has them already."""
        if isinstance(manager.policy, OutcomeValue) and manager.policy.critic.describer.names == self.describer.names:
            return manager.policy.critic.trees
        return self.values(manager, self.training.rewards(self._model.space.task.turn_cost))

    def gains(self, held_out: Labelled, *managers: Manager) -> list[Gain]:
        """In success less the cost of exchanges, all by the values of the first manager."""
        turns = Turns.of(self.describer, held_out)
        if turns is None:
            return [_NO_GAIN] * len(managers)
        values = self.objective(managers[0])
        rewards = turns.rewards(self._model.space.task.turn_cost)
        return [self._gain(values, turns, self.choices(one, turns), rewards, _DISTRUST) for one in managers]

    def lead(self, held_out: Labelled, manager: Manager, rival: Manager) -> float:
        own, other = self.gains(held_out, manager, rival)
        return own.estimate.value - other.estimate.value

    def gains_in_parts(self, held_out: Labelled, manager: Manager) -> list[Gain]:
        """In success, and in exchanges."""
        turns = Turns.of(self.describer, held_out)
        if turns is None:
            return [_NO_GAIN] * 2
        chosen = self.choices(manager, turns)
        success = self.values(manager, self.training.rewards(0))
        exchanges = self.values(manager, self.training.exchanges, _EFFORT_FOR_LENGTH)
        return [
            self._gain(success, turns, chosen, turns.rewards(0)),
            self._gain(exchanges, turns, chosen, turns.exchanges),
        ]

    def informative(self) -> bool:
        """Whether what was said predicts the labels, in dialogues that the prediction did not learn from."""
        rows = self.training.rows[self.training.last]
        success = self.training.success[self.training.last]
        folds = np.arange(len(success)) % _FOLDS
        predicted = np.zeros(len(success))
        for fold in range(_FOLDS if len(success) > _FOLDS else 0):
            trees = boosting.regress(rows[folds != fold], success[folds != fold], 20)
            predicted[folds == fold] = trees(rows[folds == fold]) - trees.base
        if not predicted.std() * success.std():
            return False
        return bool(np.corrcoef(predicted, success)[0, 1] * math.sqrt(len(success)) > _INFORMATIVE)

    def _gain(self, values: Trees, held_out: Turns, chosen: Ints, rewards: Floats, distrust: float = 0) -> Gain:
        everywhere = np.arange(len(held_out))
        logged = values(held_out.rows)
        own = values(self.describer.rows(held_out.situations, everywhere, chosen))
        surprise = held_out.returns(rewards, logged, own, TRACE) - logged

        def by_dialogue(amounts: Floats) -> Floats:
            return np.add.reduceat(amounts, np.flatnonzero(np.roll(held_out.last, 1)))

        promised = by_dialogue(own - logged)
        agrees = chosen == held_out.said
        departures = float(by_dialogue(1.0 * ~agrees).mean())
        unusual = agrees - _propensity(held_out, chosen, agrees)
        tried = float(unusual @ agrees)
        doubtful = float(promised.mean())  # The part of the gain that the training dialogues' noise could have made.
        measured = None
        if tried > 0:
            slope = unusual @ surprise / tried
            noise = np.square(by_dialogue(unusual * (surprise - slope * agrees))).sum() / tried**2
            # A few turns can agree with each other by chance, so they count no more than the turns' usual noise allows.
            measured = Estimate(departures * slope, departures**2 * max(noise, surprise.var() / tried))
            noise_in_training = _NOISE * math.sqrt(measured.variance * len(held_out) / len(self.training))
            doubtful = float(np.clip(doubtful, -noise_in_training, noise_in_training))
        spread = _SPREAD * abs(doubtful) + _LEAST_SPREAD * by_dialogue(rewards).std() * math.sqrt(departures)
        error = Estimate(-distrust * doubtful, spread**2)
        if measured:
            error = _combined(error, measured)
        # If the logged system acted on what the logs do not show, held-out turns mislead just as the training turns do.
        unrecorded = held_out.situations.blind & np.isnan(held_out.logged_probability)
        hidden = _HIDDEN * by_dialogue(np.abs(own - logged) * unrecorded).mean()
        variance = error.variance + promised.var() / len(promised) + hidden**2 + (_MISFIT * promised.mean()) ** 2
        total = Estimate(float(promised.mean() + error.value), float(variance))
        return Gain(total, tried, departures, float(by_dialogue(1.0 * (unrecorded & ~agrees)).mean()))

    def _training_choices(self, manager: Manager) -> Ints:
        if isinstance(manager.policy, OutcomeValue) and manager.policy.critic.training_choices is not None:
            return manager.policy.critic.training_choices
        if self._latest is None or self._latest[0] is not manager:
            self._latest = manager, self.choices(manager, self.training)
        return self._latest[1]


def _propensity(turns: Turns, chosen: Ints, agrees: Flags) -> Floats:
    """(turn,) The chance that the logged system said what the manager would.

    It is the share of agreeing turns among those where the learned states gave the manager's reply a like probability,
    unless the logs give the probability of an agreeing turn themselves.
    """
    prior = np.where(chosen < 0, 0, turns.situations.prior[np.arange(len(turns)), chosen])
    bands = np.digitize(prior, [0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
    shares: Floats = (np.bincount(bands, agrees) / np.maximum(np.bincount(bands), 1))[bands]
    return np.where(agrees & (turns.logged_probability < 1), turns.logged_probability, shares)


def _combined(prior: Estimate, measured: Estimate) -> Estimate:
    """Each weighted by its precision."""
    if not prior.variance + measured.variance:
        return measured
    weight = prior.variance / (prior.variance + measured.variance)
    return Estimate(prior.value + weight * (measured.value - prior.value), (1 - weight) * prior.variance)
