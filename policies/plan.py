"""The planning policy: the best chance of success less a small cost for each turn, by value iteration.

It plans with the user model and real counts alone. Merged dialogues are all successes, and no evidence about users.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from apfsba.automaton.arrays import Floats, Ints, Options
from apfsba.automaton.index import Index
from apfsba.automaton.model import Model
from apfsba.automaton.nearest import Candidates
from apfsba.automaton.space import Parts
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import USER
from apfsba.policies.lookahead import Lookahead, Moves, prompt_keys
from apfsba.policies.policy import Parameter, Policy

_LOGGED_PROMPTS = 3_000
_NEW_PROMPTS = 1_000
_FAR = 0.05  # What a prompt outside the plan loses, for each unit of G to the one whose value it borrows.
_CONVERGED = 1e-5


class _Links(NamedTuple):
    """For each of some moves: it is worth `values[target] + bonus`, less `uncertainty` times the risk of failure."""

    target: Ints  # A planned prompt, or -1 for an ending, where `values` is 0.
    bonus: Floats
    uncertainty: Floats


class _Exchange(NamedTuple):
    """What users answer to some prompts, and where that leaves the system."""

    replies: Options  # Owned by the prompts; the values are probabilities.
    places: Ints  # (reply,) The place in `states` that it leads to, or -1 for an ending.
    states: Parts  # Each one once.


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

    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        return self._solution.scores(self.model.space.parts(states))


class _Solution:
    """The values of a bounded set of prompts: the logged ones, and the likeliest that one more exchange reaches."""

    def __init__(self, model: Model, cost: float, caution: float, loyalty: float) -> None:
        self._space = model.space
        self._cost = cost
        self._loyalty = loyalty
        self._ahead = Lookahead(model)
        self._prompts = Index()
        logged, visits = self._logged_prompts(model)
        logged_ids = self._prompts.add(logged)
        reached_ids = self._prompts.add(self._reached_prompts(logged, visits))
        self._order = np.append(logged_ids, reached_ids)  # The order that settles ties between equally near prompts.
        planned = Parts.of(self._prompts.keys.used)
        self._nearest = Candidates(self._space, planned.at(self._order), attribute_weight=1)
        self._uncertainties = np.append(caution * self._ahead.uncertainty(planned), 0)  # The last is an ending's.
        self._solve(planned, logged_ids, visits)

    def scores(self, states: Parts) -> Options:
        choices = self._ahead.choices(states)
        target, bonus, uncertainty = self._links(states, choices)
        return choices.options._replace(value=self._values[target] + bonus - self._risk * uncertainty)

    def _logged_prompts(self, model: Model) -> tuple[Ints, Floats]:
        """The prompts that real users heard most often, and how often."""
        edges = np.flatnonzero(model.user.real)
        sources = self._space.parts(self._space.ends(edges)[0])
        by_user = sources.turn == USER
        counts = model.user.real[edges[by_user]]
        return self._top(prompt_keys(sources.at(by_user)), counts, _LOGGED_PROMPTS)

    def _reached_prompts(self, prompts: Ints, visits: Floats) -> Ints:
        """The likeliest prompts outside the plan that one more exchange leads to."""
        replies, places, states = self._exchange(Parts.of(prompts))
        arrivals = np.bincount(places + 1, visits[replies.owner] * replies.value)[1:]  # (state,) Without the endings.
        moves = self._ahead.choices_in_plan(states), self._ahead.impositions(states)
        keys = np.concatenate([one.prompts for one in moves])
        weights = np.concatenate([arrivals[one.options.owner] * np.sqrt(one.options.value) for one in moves])
        unplanned = self._prompts.find(np.maximum(keys, 0)) < 0
        new = (keys >= 0) & unplanned
        return self._top(keys[new], weights[new], _NEW_PROMPTS)[0]

    def _top(self, keys: Ints, weights: Floats | Ints, most: int) -> tuple[Ints, Floats]:
        """The distinct prompts of most weight, heaviest first and then in sorted order."""
        keys, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, weights).astype(np.float64)
        ranks = self._space.ranks_of(Parts.of(keys))
        order = np.lexsort((ranks, -totals.round(9)))[:most]
        return keys[order], totals[order]

    def _exchange(self, prompts: Parts) -> _Exchange:
        replies, keys = self._ahead.replies(prompts)
        going = keys >= 0
        places = np.full(len(keys), -1)
        states, places[going] = np.unique(keys[going], return_inverse=True)
        return _Exchange(replies, places, Parts.of(states))

    def _planned(self, keys: Ints) -> tuple[Ints, Floats]:
        """The planned prompt whose value each of these takes, and what is lost on the way there."""
        planned = self._prompts.find(keys)
        loss = np.full(len(keys), self._cost)
        outside = np.flatnonzero(planned < 0)
        if outside.size:
            nearest, distances = self._nearest.nearest(Parts.of(keys[outside]))
            planned[outside] = self._order[nearest]
            loss[outside] += _FAR * distances
        return planned, loss

    def _links(self, states: Parts, moves: Moves) -> _Links:
        going = moves.prompts >= 0
        keys, places = np.unique(moves.prompts[going], return_inverse=True)
        planned, loss = self._planned(keys)
        target = np.full(len(going), -1)
        target[going] = planned[places]
        # An ending is worth 1 if the success rule is met. Any other move has only its loss.
        bonus = self._space.completed[states.attributes[moves.options.owner]].astype(np.float64)
        bonus[going] = -loss[places]
        uncertainty = self._uncertainties[target] - self._loyalty * np.log(moves.options.value)
        return _Links(target, bonus, uncertainty)

    def _solve(self, prompts: Parts, logged: Ints, visits: Floats) -> None:
        """Plan twice: without the charge for uncertainty, to learn the risk of failure, and then with it."""
        replies, places, states = self._exchange(prompts)
        prompt_count = len(prompts.turn)
        state_count = len(states.turn)
        completed = self._space.completed[states.attributes]
        hung_up = self._space.hangs_up[states.user]

        choices = self._ahead.choices_in_plan(states)
        chosen = self._links(states, choices)
        impositions = self._ahead.impositions(states)
        imposed = self._links(states, impositions)
        backend = impositions.options
        free = 1 - np.bincount(backend.owner, backend.value, state_count)  # The chance that the manager chooses.

        ending = np.bincount(replies.owner, replies.value * (places < 0), prompt_count)  # That the user ends here.
        immediate = ending * self._space.completed[prompts.attributes] - self._cost * (1 - ending)

        def state_values(values: Floats, bonus: Floats) -> Floats:
            """(state + 1,) What each state is worth, given the prompts' values. The last is an ending's 0."""
            best = np.full(state_count, -1.0)
            np.maximum.at(best, choices.options.owner, values[chosen.target] + bonus)
            after_backend = values[imposed.target] + imposed.bonus
            forced = np.bincount(backend.owner, backend.value * after_backend, state_count)
            return np.append(np.where(hung_up, completed, free * best + forced), 0)

        def iterate(bonus: Floats) -> Floats:
            """(prompt + 1,) Value iteration, one exchange at a time. The last is an ending's 0."""
            values = np.zeros(prompt_count + 1)
            for _ in range(self._space.task.max_turns // 2 + 1):
                after_reply = state_values(values, bonus)[places]
                updated = immediate + np.bincount(replies.owner, replies.value * after_reply, prompt_count)
                change = np.abs(updated - values[:-1]).max()
                values[:-1] = updated
                if change < _CONVERGED:
                    break
            return values

        # Uncertainty weighs in proportion to what there is to lose, so that one setting suits easy and hard tasks.
        success = np.average(iterate(chosen.bonus)[logged], weights=visits)
        self._risk = round(1 - float(success), 6)
        self._values = iterate(chosen.bonus - self._risk * chosen.uncertainty)
