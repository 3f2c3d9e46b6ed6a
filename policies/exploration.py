"""Exploration: now and then another reply than the manager's own, so that outcomes can show what it is worth.

A reply's chance follows the probability that it is in truth the best, given its value and the turns behind that value.
"""

import math

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Floats, Ints, Options
from apfsba.automaton.space import START
from apfsba.policies.manager import Manager
from apfsba.policies.new_questions import NewQuestions
from apfsba.policies.restrictions import Standing
from apfsba.policies.support import Support
from apfsba.policies.value.critic import Caution, Critic
from apfsba.policies.value.policy import OutcomeValue
from apfsba.policies.value.situations import Describer, Situations, feature_names
from apfsba.tasks.contract import Contract

_UNTRIED = 0.1  # How far off the value of a reply may be that was never said at the learned state.
_HALVING = 15  # The turns there that halve this.
_LEAST_TURNS = 3  # Of a reply, anywhere in the logs.
_NEGLIGIBLE = 0.02


class Explorer:
    def __init__(self, manager: Manager) -> None:
        self._manager = manager
        model = manager.model
        learned = model.learned
        self._support = Support.of(model, manager.policy, settles=False)
        self._critic = Critic.of(model, Caution.of(OutcomeValue.defaults())) if "critic" in model.fitted else None
        if self._critic:
            self._describer = self._critic.describer
            turns = self._critic.tried.turns
        else:
            self._describer = Describer(model.space, learned, feature_names(model.space, learned))
            turns = learned.reply_counts
        self._uncertainty = _UNTRIED / np.sqrt(1 + 3 * learned.by_form(turns) / _HALVING)  # (learned state, reply)
        self._logged = (learned.reply_counts.sum(axis=0) >= _LEAST_TURNS) & (learned.symbols != END)  # (reply,)
        contract = Contract(model.space.task)
        self._logged &= [not contract.system(model.space.alphabet.acts(one)).commits for one in learned.symbols]
        self._harmless = np.isin(learned.symbols, list(self._support.harmless))  # (reply,)
        self._new_questions = NewQuestions(model.space, learned.symbols, self._logged, self._harmless)

    def alternatives(self, at: Standing, past: Ints, said: int) -> Options:
        """At one state where the manager says `said`: the other replies, with weights that add up to 1 at most."""
        situation = self._describer.situations(at.states, past, at.contexts)
        options = self._logged_replies(at, situation, said)
        if new := self._new_replies(at, situation, said):
            options = Options.chained(options, new)
        weights = options.value
        return options._replace(value=weights / max(weights.sum(), 1)).where(weights > _NEGLIGIBLE)

    def _logged_replies(self, at: Standing, situation: Situations, said: int) -> Options:
        """None commits. A result must be listed by the application and logged after such a user turn, and any other
        needs one of the two.
        """
        symbols = self._describer.learned.symbols
        replies = np.flatnonzero(self._logged & (self._harmless | situation.listed[0]) & (symbols != said))
        options = Options(0 * replies, symbols[replies], np.ones(len(replies)))
        options = options.where(self._support.holds_widely(at.states, options, situation.listed))
        options = self._manager.restrictions.allowed(at, options)
        return options._replace(value=self._weights(situation, self._describer.replies(options.symbol), said))

    def _new_replies(self, at: Standing, situation: Situations, said: int) -> Options | None:
        """A new question has the weight of the most promising one that is like it."""
        if not at.contexts or at.states[0] == START:
            return None
        questions = [one for one in self._new_questions.among(at.contexts[0].allowed) if one.symbol != said]
        if not questions:
            return None
        symbols = np.array([one.symbol for one in questions])
        weights = np.array([self._weights(situation, one.siblings, said).max() for one in questions])
        return self._manager.restrictions.allowed(at, Options(0 * symbols, symbols, weights))

    def _weights(self, situation: Situations, replies: Ints, said: int) -> Floats:
        """Twice the chance that each reply is in truth better than `said`."""
        shortfall = np.zeros(len(replies))
        if self._critic and replies.size:
            valued = np.append(replies, self._describer.replies(np.array([said])))
            values = self._critic.values(situation, 0 * valued, valued)
            shortfall = np.maximum(values[-1] - values[:-1], 0)
        uncertainty = self._uncertainty[situation.leaves[0], replies]
        return np.array([math.erfc(z / math.sqrt(2)) for z in shortfall / uncertainty])
