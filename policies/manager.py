"""The dialogue manager: a policy, held to the logs, to what is allowed, and to the task's fixed replies and fallback.

The simulator and the server both decide through this class, and through nothing else.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from apfsba.automaton.alphabet import END, SILENCE
from apfsba.automaton.arrays import Ints, Options
from apfsba.automaton.model import Model
from apfsba.automaton.verdicts import PassRates
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import SYSTEM
from apfsba.policies.fixed import FixedReplies
from apfsba.policies.last_resort import LastResort
from apfsba.policies.registry import parse_spec
from apfsba.policies.remedies import Remedies
from apfsba.policies.restrictions import Restrictions, Standing
from apfsba.policies.support import Support
from apfsba.tasks.contract import Ledger


class Reason(IntEnum):
    """What settled a decision."""

    POLICY = 0
    HANG_UP = 1
    TOO_FAR = 2
    LOOP = 3
    NOTHING_ALLOWED = 4
    EXPLORED = 5
    FIXED = 6
    UNKNOWN = 7
    EMPTY_SLOT = 8
    OPEN_QUESTION = 9


_IS_LOST = np.isin(list(Reason), [Reason.TOO_FAR, Reason.LOOP, Reason.NOTHING_ALLOWED, Reason.UNKNOWN])


class Decisions(NamedTuple):
    choices: Options  # What is said at each state, and with what probability.
    reasons: Ints  # (state,)
    supported: Options  # The scores of the symbols that the guards allow and the logs support.
    scores: Options  # Those of them that simulation does not outrank.
    fixed: Ints | None  # (state,) The place of its fixed reply, or -1. None if the task has none.


class Manager:
    def __init__(self, model: Model, policy: str, says_text: bool = False) -> None:
        spec, space = parse_spec(policy), model.space
        self.model, self.spec = model, str(spec)
        self.policy = spec.policy(model, spec.values | model.fitted.get("parameters", {}).get(policy, {}))
        self._support = Support.of(model, self.policy) if model.settings.settled else None
        self.restrictions = Restrictions(model, says_text)
        self._last_resort = LastResort(self.restrictions, self._support)
        self._remedies = Remedies(self.restrictions, self._last_resort) if model.settings.settled else None
        self._fixed = FixedReplies(space) if space.task.replies else None
        self._fallback = space.task.fallback
        self._unknown: dict[int, bool] = {}
        self.counts_visits = bool(self._fallback and self._fallback.max_visits)
        self.remembers = self.policy.remembers or self.counts_visits

    def decide(
        self,
        states: Ints,
        past: Ints | None = None,
        contexts: Sequence[Context] | None = None,
        ledgers: Sequence[Ledger] | None = None,
    ) -> Decisions:
        """Decide at system states. `past` is (state, turn), the edges so far, and is needed if `remembers`.

        The contract with the backend goes by `ledgers`, or by default by the past. Given none, it is left out.
        """
        return self.decide_at(self.restrictions.standing(states, past, contexts, ledgers), past)

    def decide_at(self, at: Standing, past: Ints | None) -> Decisions:
        states, contexts = at.states, at.contexts
        offered = self.policy.scores(states, past, contexts)
        supported = self._supported(at, offered)
        scores = self._ranked(states, supported)
        reasons = np.full(len(states), Reason.NOTHING_ALLOWED.value)
        reasons[scores.owner] = Reason.POLICY.value
        if self._fallback and self.model.space.task.guards:
            reasons[self._last_resort.all_guarded(at, scores)] = Reason.NOTHING_ALLOWED.value
        instead = np.full(len(states), END)
        self._remedy(at, offered, reasons, instead)
        self._mark_lost(reasons, states, past)
        chosen = scores.normalised() if self.policy.draws else scores.best().certainly()
        fixed = self._fixed.first(states, contexts) if self._fixed else None
        if fixed is not None:
            reasons[fixed >= 0] = Reason.FIXED.value
        others = reasons.nonzero()[0]
        if others.size:
            self._fill(at, reasons, fixed, instead)
            forced = Options(others, instead[others], np.ones(len(others)))
            chosen = Options.joined(chosen.where(reasons[chosen.owner] == Reason.POLICY), forced)
        return Decisions(chosen, reasons, supported, scores, fixed)

    def _mark_lost(self, reasons: Ints, states: Ints, past: Ints | None) -> None:
        """Set the reason where the fallback must speak or the user has hung up. A later one overrides an earlier."""
        space, fallback = self.model.space, self._fallback
        if fallback and self._support:
            heard = space.parts(states).user.tolist()
            for symbol in set(heard).difference(self._unknown):
                self._unknown[symbol] = self._support.is_unknown(symbol)
            reasons[np.array(list(map(self._unknown.get, heard)), np.bool_)] = Reason.UNKNOWN.value
        if fallback and fallback.max_distance is not None:
            reasons[self.model.transitions.distances(states) > fallback.max_distance] = Reason.TOO_FAR
        if fallback and fallback.max_visits and past is not None:
            reasons[(space.ends(past)[0] == states[:, None]).sum(axis=1) >= fallback.max_visits] = Reason.LOOP
        if space.task.hang_up.texts:
            reasons[space.hangs_up[space.parts(states).user]] = Reason.HANG_UP.value

    def _remedy(self, at: Standing, offered: Options, reasons: Ints, instead: Ints) -> None:
        """Where a question is to take the place of the policy's reply, set the reason and the question.

        The next best reply is no stand-in for a commitment or a goodbye, since it was not meant for this turn.
        """
        if not self._remedies:
            return
        lost = reasons == Reason.NOTHING_ALLOWED
        has_final = not self.policy.draws and self._remedies.is_final(offered).any()
        if not (has_final or lost.any()):
            return
        wanted = offered.best()
        final = wanted.where(self._remedies.is_final(wanted) & has_final)
        lost[final.owner] = True
        for reason, questions in (  # A later one overrides an earlier.
            (Reason.EMPTY_SLOT, self._remedies.for_empty_slot(at, wanted.where(lost[wanted.owner]))),
            (Reason.OPEN_QUESTION, self._remedies.for_repetition(at, final)),
            (Reason.OPEN_QUESTION, self._remedies.for_lack_of_consent(at, final)),
        ):
            reasons[questions.owner] = reason.value
            instead[questions.owner] = questions.symbol

    def _fill(self, at: Standing, reasons: Ints, fixed: Ints | None, instead: Ints) -> None:
        """Set what is said after a hang-up, by a fixed reply, and where the manager is lost."""
        instead[reasons == Reason.HANG_UP] = END
        if self._fixed and fixed is not None:
            instead[fixed >= 0] = self._fixed.symbols[fixed[fixed >= 0]]
        lost = np.flatnonzero(_IS_LOST[reasons])
        if lost.size:
            instead[lost] = self._last_resort.replies(at, lost)

    def _supported(self, at: Standing, offered: Options) -> Options:
        """The allowed scores that the logs support. Where they support none, their own replies are scored instead."""
        states, contexts = at.states, at.contexts
        scores = self.restrictions.allowed(at, offered, listed=self.policy.keeps_to_allowed)
        if len(scores.owner) < len(offered.owner) and (self._fallback or self._support):
            scores = self._outspoken(offered, scores)
        if not self._support:
            return scores
        holds = self._support.holds(states, scores)
        if self.policy.from_outcomes and contexts and not holds.all():
            listed = np.array([context.allowed is not None for context in contexts])
            unsettled = Support.of(self.model, self.policy, settles=False)
            holds |= listed[scores.owner] & unsettled.holds_widely(states, scores, listed)
        if holds.all():
            return scores
        kept = scores.where(holds)
        emptied = np.zeros(len(states), np.bool_)
        emptied[scores.owner] = True
        emptied[kept.owner] = False
        if not emptied.any():
            return kept
        owners = emptied.nonzero()[0]
        kept = Options.joined(kept, self._last_resort.logged(at, owners))
        # A settled reply that may not be said leaves the policy its own harmless ones, unless there is a fallback.
        emptied[kept.owner] = False
        harmless = np.isin(scores.symbol, list(self._support.harmless)) & (self._fallback is None)
        return Options.joined(kept, scores.where(emptied[scores.owner] & harmless))

    def _outspoken(self, offered: Options, scores: Options) -> Options:
        """Silence and the ending pass every guard, but are no stand-ins for a reply that was ruled out."""
        wanted = offered.best()
        speaks = np.zeros(offered.owner[-1] + 1, np.bool_)
        speaks[wanted.owner] = wanted.symbol > SILENCE[SYSTEM]
        return scores.where((scores.symbol > SILENCE[SYSTEM]) | ~speaks[scores.owner] | self.policy.draws)

    def _ranked(self, states: Ints, scores: Options) -> Options:
        """Simulation ranks only the replies that real turns cannot separate.

        It drops a confirmation only after a "no", since simulated users have no values to be misheard.
        """
        if not self.model.failed.simulated.size or len(scores.owner) < 2:
            return scores
        close = self.policy.undecided(states, scores).nonzero()[0]
        if len(close) > 1:
            close = close[np.bincount(scores.owner[close])[scores.owner[close]] > 1]
        if len(close) < 2:
            return scores
        keep = np.ones(len(scores.owner), np.bool_)
        rivals = scores.where(close)
        rates = PassRates.of(self.model.manager, self.model.failed, states[rivals.owner], rivals.symbol)
        space = self.model.space
        spared = space.confirms[rivals.symbol] & ~space.denies[space.parts(states[rivals.owner]).user]
        keep[close] = ~rates.outranked(rivals, self.model.settings.margin, spared)
        return scores.where(keep)
