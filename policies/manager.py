"""The dialogue manager: a policy, held to the logs, to what is allowed, and to the task's hang-ups and fallback.

The simulator and the server both decide through this class, and through nothing else.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Ints, Options
from apfsba.automaton.distributions import summed
from apfsba.automaton.model import Model
from apfsba.automaton.verdicts import PassRates
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import SYSTEM
from apfsba.policies.allowed import permitted
from apfsba.policies.registry import parse_spec
from apfsba.policies.support import Support


class Reason(IntEnum):
    """What settled a decision."""

    POLICY = 0
    HANG_UP = 1
    TOO_FAR = 2
    LOOP = 3
    NOTHING_ALLOWED = 4
    EXPLORED = 5


class Decisions(NamedTuple):
    choices: Options  # What is said at each state, and with what probability.
    reasons: Ints  # (state,)
    supported: Options  # The scores of the symbols that the guards allow and the logs support.
    scores: Options  # Those of them that simulation does not outrank.


class Manager:
    def __init__(self, model: Model, policy: str) -> None:
        spec, space = parse_spec(policy), model.space
        self.model, self.spec = model, str(spec)
        self.policy = spec.policy(model, spec.values | model.fitted.get("parameters", {}).get(policy, {}))
        self._support = Support.of(model, self.policy) if model.settings.settled else None
        self._fallback = space.task.fallback
        self._fallback_symbol = space.alphabet.respell(SYSTEM, self._fallback.acts) if self._fallback else END
        self.counts_visits = bool(self._fallback and self._fallback.max_visits)
        self.remembers = self.policy.remembers or self.counts_visits

    def decide(self, states: Ints, past: Ints | None = None, contexts: Sequence[Context] | None = None) -> Decisions:
        """Decide at system states. `past` is (state, turn), the edges so far, and is needed if `remembers`."""
        space = self.model.space
        supported = self._supported(states, self.policy.scores(states, past, contexts), contexts)
        scores = self._ranked(states, supported)
        reasons = np.full(len(states), Reason.NOTHING_ALLOWED.value)
        reasons[scores.owner] = Reason.POLICY.value
        if self._fallback and self._fallback.max_distance is not None:
            reasons[self.model.transitions.distances(states) > self._fallback.max_distance] = Reason.TOO_FAR
        if self._fallback and self._fallback.max_visits and past is not None:
            reasons[(space.ends(past)[0] == states[:, None]).sum(axis=1) >= self._fallback.max_visits] = Reason.LOOP
        if space.task.hang_up.texts:
            reasons[space.hangs_up[space.parts(states).user]] = Reason.HANG_UP.value
        chosen = scores.normalised() if self.policy.draws else scores.best().certainly()
        others = reasons.nonzero()[0]
        if others.size:
            instead = np.full(len(others), END)
            speaking = reasons[others] != Reason.HANG_UP
            if speaking.any():
                instead[speaking] = self._last_resort(states, others[speaking], contexts)
            forced = Options(others, instead, np.ones(len(others)))
            chosen = Options.joined(chosen.where(reasons[chosen.owner] == Reason.POLICY), forced)
        return Decisions(chosen, reasons, supported, scores)

    def allowed(self, states: Ints, options: Options, contexts: Sequence[Context] | None) -> Options:
        """The options that both the task's guards and the application allow."""
        space = self.model.space
        if space.task.guards:
            parts = space.parts(states[options.owner])
            options = options.where(space.allowed(parts.attributes, parts.user, options.symbol))
        if contexts is None or all(context.allowed is None for context in contexts):
            return options
        return options.where(permitted(space, contexts, options))

    def _supported(self, states: Ints, offered: Options, contexts: Sequence[Context] | None) -> Options:
        """The allowed scores that the logs support. Where they support none, their own replies are scored instead."""
        scores = self.allowed(states, offered, None if self.policy.keeps_to_allowed else contexts)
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
        kept = Options.joined(kept, self._logged(states, owners, contexts))
        # A settled reply that may not be said leaves the policy its own harmless ones.
        emptied[kept.owner] = False
        harmless = np.isin(scores.symbol, list(self._support.harmless))
        return Options.joined(kept, scores.where(emptied[scores.owner] & harmless))

    def _logged(self, states: Ints, owners: Ints, contexts: Sequence[Context] | None) -> Options:
        """The allowed replies that the logs support at some of these states, by frequency."""
        assert self._support
        logged = self._support.replies(states[owners])
        return self.allowed(states, logged._replace(owner=owners[logged.owner]), contexts)

    def _ranked(self, states: Ints, scores: Options) -> Options:
        """Simulation ranks only the replies that real turns cannot separate.

        It drops a confirmation only after a "no", since simulated users have no values to be misheard.
        """
        if not self.model.failed.simulated.size:
            return scores
        close = self.policy.undecided(states, scores).nonzero()[0]
        close = close[np.bincount(scores.owner[close])[scores.owner[close]] > 1]
        if not close.size:
            return scores
        keep = np.ones(len(scores.owner), np.bool_)
        rivals = scores.where(close)
        rates = PassRates.of(self.model.manager, self.model.failed, states[rivals.owner], rivals.symbol)
        space = self.model.space
        spared = space.confirms[rivals.symbol] & ~space.denies[space.parts(states[rivals.owner]).user]
        keep[close] = ~rates.outranked(rivals, self.model.settings.margin, spared)
        return scores.where(keep)

    def _last_resort(self, states: Ints, owners: Ints, contexts: Sequence[Context] | None) -> Ints:
        """At some of these states: the fallback, or else the commonest allowed reply, in like situations first."""
        symbols = np.full(len(states), END)
        todo = owners
        if self._fallback:
            todo = self._offer(self._fallback_symbol, symbols, states, todo, contexts)
        if self._support and todo.size:
            similar = self._logged(states, todo, contexts).best()
            symbols[similar.owner] = similar.symbol
            todo = np.setdiff1d(todo, similar.owner)
        for symbol in self._by_frequency:
            if not todo.size:
                break
            todo = self._offer(symbol, symbols, states, todo, contexts)
        return symbols[owners]

    def _offer(
        self, symbol: int, symbols: Ints, states: Ints, owners: Ints, contexts: Sequence[Context] | None
    ) -> Ints:
        """Put a symbol in `symbols` for each of these owners where it is allowed, and return the others."""
        offered = Options(owners, np.full(len(owners), symbol), np.ones(len(owners)))
        taken = self.allowed(states, offered, contexts).owner
        symbols[taken] = symbol
        return np.setdiff1d(owners, taken)

    @cached_property
    def _by_frequency(self) -> list[int]:
        transitions = self.model.transitions
        rows, symbols, _ = transitions.table.entries
        real = self.model.manager.real[transitions.edges].astype(np.float64)
        said = Options(0 * rows, symbols, real).where((transitions.turns[rows] == SYSTEM) & (symbols != END))
        totals = summed(self.model.space, said)
        ordered: list[int] = totals.symbol[np.argsort(-totals.value, kind="stable")].tolist()
        return [symbol for symbol in ordered if not self._support or symbol in self._support.harmless]
