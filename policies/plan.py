"""The planning policy: the best chance of success less a small cost for each turn, by value iteration.

It plans with the user model and real counts alone. Merged dialogues are all successes, and no evidence about users.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from apfsba.automaton.arrays import Floats, Ints, Options
from apfsba.automaton.index import Index
from apfsba.automaton.model import Model
from apfsba.automaton.nearest import Candidates
from apfsba.automaton.space import Parts
from apfsba.corpus.dialogue import USER
from apfsba.policies.lookahead import Lookahead, Moves, prompt_keys
from apfsba.policies.policy import Parameter, Policy

_LOGGED_PROMPTS = 3_000
_NEW_PROMPTS = 1_000
_FAR = 0.05  # What a prompt outside the plan loses, for each unit of G to the one whose value it borrows.


class _Links(NamedTuple):
    """For each of some moves: it is worth `values[target] + bonus`, less `uncertainty` times the risk of failure."""

    target: Ints  # A planned prompt, or -1 for an ending, where `values` is 0.
    bonus: Floats
    uncertainty: Floats


class Plan(Policy):
    optimises = True
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "cost": Parameter(0.0005, 0, 1),  # Of a turn, as a chance of success.
        "caution": Parameter(2.0, 0, 100),  # About prompts that few real users have heard.
        "loyalty": Parameter(0.05, 0, 100),  # To the symbols that the logs prefer.
    }

    def __init__(self, model: Model, values: Mapping[str, float]) -> None:
        super().__init__(model, values)
        self._solution = model.from_real(("plan", *values.values()), lambda: _Solution(model, **values))

    def scores(self, states: Ints, past: Ints | None) -> Options:
        return self._solution.scores(self.model.space.parts(states))


class _Solution:
    """The values of a bounded set of prompts: the logged ones, and the likeliest that one more exchange reaches."""

    def __init__(self, model: Model, cost: float, caution: float, loyalty: float) -> None:
        self._space, self._cost, self._loyalty = model.space, cost, loyalty
        self._ahead, self._prompts = Lookahead(model), Index()
        edges = np.flatnonzero(model.user.real)
        sources = self._space.parts(self._space.ends(edges)[0])
        heard = sources.turn == USER
        logged, visits = self._top(prompt_keys(sources.at(heard)), model.user.real[edges[heard]], _LOGGED_PROMPTS)
        self._order = self._prompts.add(logged)
        self._order = np.append(self._order, self._prompts.add(self._reached(logged, visits)))
        planned = Parts.of(self._prompts.keys.used)
        self._nearest = Candidates(self._space, planned.at(self._order), 1)
        self._uncertainties = np.append(caution * self._ahead.uncertainty(planned), 0)
        self._solve(planned, self._order[: len(logged)], visits)

    def scores(self, states: Parts) -> Options:
        choices = self._ahead.choices(states)
        target, bonus, uncertainty = self._links(states, choices)
        return choices.options._replace(value=self._values[target] + bonus - self._risk * uncertainty)

    def _top(self, keys: Ints, weights: Floats | Ints, most: int) -> tuple[Ints, Floats]:
        """The distinct prompts of most weight, heaviest first and then in sorted order."""
        keys, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, weights).astype(np.float64)
        order = np.lexsort((self._space.ranks_of(Parts.of(keys)), -totals.round(9)))[:most]
        return keys[order], totals[order]

    def _exchange(self, prompts: Parts) -> tuple[Options, Ints, Parts]:
        """The replies to prompts, and each one's place among the distinct states that they lead to, or -1."""
        replies, keys = self._ahead.replies(prompts)
        states, places = np.unique(keys[keys >= 0], return_inverse=True)
        keys[keys >= 0] = places
        return replies, keys, Parts.of(states)

    def _reached(self, prompts: Ints, visits: Floats) -> Ints:
        replies, places, states = self._exchange(Parts.of(prompts))
        arrivals = np.bincount(places + 1, visits[replies.owner] * replies.value)[1:]
        moves = self._ahead.choices(states), self._ahead.impositions(states)
        keys = np.concatenate([one.prompts for one in moves])
        weights = np.concatenate([arrivals[one.options.owner] * np.sqrt(one.options.value) for one in moves])
        new = (keys >= 0) & (self._prompts.find(np.maximum(keys, 0)) < 0)
        return self._top(keys[new], weights[new], _NEW_PROMPTS)[0]

    def _links(self, states: Parts, moves: Moves) -> _Links:
        going = moves.prompts >= 0
        keys, places = np.unique(moves.prompts[going], return_inverse=True)
        planned, loss = self._prompts.find(keys), np.full(len(keys), self._cost)
        if (outside := np.flatnonzero(planned < 0)).size:
            nearest, distances = self._nearest.nearest(Parts.of(keys[outside]))
            planned[outside] = self._order[nearest]
            loss[outside] += _FAR * distances
        target = np.full(len(going), -1)
        bonus = self._space.completed[states.attributes[moves.options.owner]].astype(np.float64)
        target[going], bonus[going] = planned[places], -loss[places]
        return _Links(target, bonus, self._uncertainties[target] - self._loyalty * np.log(moves.options.value))

    def _solve(self, prompts: Parts, logged: Ints, visits: Floats) -> None:
        replies, places, states = self._exchange(prompts)
        choices, impositions = self._ahead.choices(states), self._ahead.impositions(states)
        chosen, imposed = self._links(states, choices), self._links(states, impositions)
        completed, over = self._space.completed[states.attributes], self._space.hangs_up[states.user]
        size, backend = len(completed), impositions.options
        free = 1 - np.bincount(backend.owner, backend.value, size)
        ending = np.bincount(replies.owner, replies.value * (places < 0), len(prompts.turn))
        at_once = ending * self._space.completed[prompts.attributes] - self._cost * (1 - ending)

        def iterate(bonus: Floats) -> Floats:
            values, of_state = np.zeros(len(at_once) + 1), np.zeros(size + 1)
            for _ in range(self._space.task.max_turns // 2 + 1):
                best = np.full(size, -1.0)
                np.maximum.at(best, choices.options.owner, values[chosen.target] + bonus)
                forced = np.bincount(backend.owner, backend.value * (values[imposed.target] + imposed.bonus), size)
                of_state[:-1] = np.where(over, completed, free * best + forced)
                earlier = values[:-1].copy()
                values[:-1] = at_once + np.bincount(replies.owner, replies.value * of_state[places], len(at_once))
                if np.abs(values[:-1] - earlier).max() < 1e-5:
                    break
            return values

        # Uncertainty weighs in proportion to what there is to lose, so that one setting suits easy and hard tasks.
        self._risk = round(1 - float(np.average(iterate(chosen.bonus)[logged], weights=visits)), 6)
        self._values = iterate(chosen.bonus - self._risk * chosen.uncertainty)
