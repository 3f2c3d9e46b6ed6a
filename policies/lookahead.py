"""One exchange ahead under the user model: what the system may say at a state, and what users answer to a prompt.

A *prompt* is a user's state without the user's own latest symbol, which the task's rules never read again. There are
far fewer prompts than states. Both are held as `Parts`, so that looking ahead adds nothing to the state space.
"""

from typing import NamedTuple

import numpy as np

from apfsba import limits
from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Flags, Floats, Ints, Options, in_chunks
from apfsba.automaton.distributions import mix
from apfsba.automaton.interpolation import ALL, MILESTONES, VIEWS, Interpolated, View
from apfsba.automaton.model import Model
from apfsba.automaton.space import Parts
from apfsba.corpus.dialogue import SYSTEM
from apfsba.errors import InputError

_SIMILAR = np.array([view in (View(False, False, ALL), View(True, False, MILESTONES)) for view in VIEWS])
"""States are similar if they have the same attributes, or the same milestones and the same user symbol."""
_LEAST_SHARE = 0.02  # A symbol must have been logged at least this often, next to the likeliest one.
_NEGLIGIBLE = 0.003
_STATES_AT_ONCE = 1_000


class Moves(NamedTuple):
    """System symbols at a batch of states."""

    options: Options
    prompts: Ints  # (option,) The key of the prompt that it leads to, or -1 for an ending.


def prompt_keys(states: Parts) -> Ints:
    return states._replace(user=np.full(len(states.user), END)).key()


class Lookahead:
    def __init__(self, model: Model) -> None:
        self._space = model.space
        self._user_model = model.interpolated
        self._logged = Interpolated(model.manager.real_part(self._had_choice), model.mixing)
        logged = self._logged.table
        user_model = self._user_model.table
        self._chosen = logged.only(~self._space.imposed[logged.entries.symbol] & (logged.entries.value > _NEGLIGIBLE))
        self._heard = user_model.only(user_model.entries.value > _NEGLIGIBLE / 4)
        self._imposed = self._heard.only(self._space.imposed[self._heard.entries.symbol])

    def choices(self, states: Parts) -> Moves:
        return self._moves(states, self._choices(states))

    def choices_in_plan(self, states: Parts) -> Moves:
        """As `choices`, but it refuses as soon as they are too many to plan with."""
        chunks = []
        moves = 0
        for chunk in in_chunks(len(states.turn), _STATES_AT_ONCE, lambda some: self._choices(states.at(some))):
            moves += len(chunk.owner)
            if moves > limits.PLANNED_MOVES:
                raise InputError(
                    f"these dialogues are too varied for the policy plan, which would weigh over "
                    f"{limits.PLANNED_MOVES:,} moves; choose another with --policy, such as tree"
                )
            chunks.append(chunk)
        return self._moves(states, Options.chained(*chunks))

    def _choices(self, states: Parts) -> Options:
        """The allowed symbols that were logged in similar states, each with its frequency next to the likeliest.

        Once the success rule is met there is only the likeliest. A plan would otherwise guard its success by keeping
        the result from the user, who might object to it.
        """
        rows, weights = self._logged.mixture_at(states)
        done = self._space.completed[states.attributes]
        similar = _SIMILAR & (weights > 0) & ~done[:, None]
        weights = weights + similar / np.maximum(similar.sum(axis=1, keepdims=True), 1)
        weights[similar.any(axis=1), 0] = 0  # The first view holds every symbol, from any state.
        options = mix(self._space, self._chosen, rows, weights)
        options = options.where(self._space.allowed(states.attributes[options.owner], options.symbol))
        options = options._replace(value=options.value / options.tops())
        least = np.where(done, 1 - 1e-9, _LEAST_SHARE)
        return options.where(options.value >= least[options.owner])

    def impositions(self, states: Parts) -> Moves:
        """The backend's symbols, with their probabilities."""
        options = mix(self._space, self._imposed, *self._user_model.mixture_at(states))
        return self._moves(states, options.where(options.value > _NEGLIGIBLE))

    def replies(self, prompts: Parts) -> tuple[Options, Ints]:
        """The user's symbols with their probabilities, and the key of the state that each leads to, or -1."""
        options = mix(self._space, self._heard, *self._user_model.mixture_at(prompts))
        # An ending is kept however rare, since it is the risk that a plan is about.
        options = options.where((options.value > _NEGLIGIBLE) | (options.symbol == END)).normalised()
        going = options.symbol != END
        keys = np.full(len(options.symbol), -1)
        keys[going] = self._space.after(prompts.at(options.owner[going]), options.symbol[going]).key()
        return options, keys

    def uncertainty(self, prompts: Parts) -> Floats:
        """1/√n for the real turns behind the user model at each prompt, averaged over the views that it mixes."""
        rows, weights = self._user_model.mixture_at(prompts)
        uncertainty: Floats = (weights / np.sqrt(self._user_model.table.totals[rows])).sum(axis=1)
        return uncertainty

    def _had_choice(self, states: Ints) -> Flags:
        """An ending after a hang-up was forced. Counted as a choice, it would let a plan hang up on users."""
        parts = self._space.parts(states)
        choosing: Flags = (parts.turn == SYSTEM) & ~self._space.hangs_up[parts.user]
        return choosing

    def _moves(self, states: Parts, options: Options) -> Moves:
        going = options.symbol != END
        keys = np.full(len(options.symbol), -1)
        keys[going] = prompt_keys(self._space.after(states.at(options.owner[going]), options.symbol[going]))
        return Moves(options, keys)
