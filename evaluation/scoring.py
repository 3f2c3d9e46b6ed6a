"""How well a model predicts real dialogues, turn by turn, with the true history fed in."""

from dataclasses import dataclass, field

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Ints
from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.distributions import Smoothed, mix, probability
from apfsba.automaton.interpolation import NONE, VIEWS, Interpolated, View
from apfsba.automaton.model import Model
from apfsba.automaton.space import START
from apfsba.automaton.transitions import Transitions
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.evaluation.agreement import agreement
from apfsba.policies.manager import Manager
from apfsba.records import FLAT, named

FLOOR = 1e-5
"""The least probability that a user's symbol is given in a perplexity."""


@dataclass(frozen=True)
class UserScore:
    """A figure is None if there was no turn to score."""

    perplexity: float | None = field(metadata=named("user_perplexity"))
    f1: float | None = field(metadata=named("user_f1"))


@dataclass(frozen=True)
class BaselineScore:
    system_accuracy: float | None
    user: UserScore = field(metadata=FLAT)


@dataclass(frozen=True)
class Score:
    policy: str
    dialogues: int
    system_turns: int
    manager_turns: int
    system_accuracy: float | None
    accuracy_over_all_turns: float | None
    user_turns: int
    user: UserScore = field(metadata=FLAT)
    baselines: dict[str, BaselineScore]


def _baselines(model: Model, automaton: Automaton) -> dict[str, Smoothed]:
    """Simpler models of the real counts. The bigram backs off to the symbols' frequencies as Witten and Bell do."""
    majority = np.zeros((2, len(VIEWS), 3))
    majority[:, 1:, 0] = -1e3
    bigram = majority.copy()
    bigram[:, VIEWS.index(View(True, False, NONE))] = 0, 1, -1
    real, later = (
        automaton.real_part(lambda states: states >= START),
        automaton.real_part(lambda states: states > START),
    )
    scored = later if (model.space.parts(model.space.ends(later.edges())[0]).turn == SYSTEM).any() else real
    return {
        "majority": Interpolated(scored, majority),
        "bigram": Interpolated(scored, bigram),
        "nearest state": Transitions(real, model.settings.attribute_weight),
    }


def _likeliest(model: Smoothed, states: Ints) -> Ints:
    """Each state's most probable symbol, given that something is said and that it is not the backend's."""
    states, places = np.unique(states, return_inverse=True)
    options = mix(model.space, model.table, *model.mixture(states))
    chosen = (options.symbol != END) & ~model.space.imposed[options.symbol]
    return options._replace(value=options.value * chosen).best().symbol[places]


def _user_figures(model: Smoothed, states: Ints, symbols: Ints) -> UserScore:
    if not states.size:
        return UserScore(None, None)
    perplexity = np.exp(-np.log(np.maximum(probability(model, states, symbols), FLOOR)).mean())
    pairs, counts = np.unique(np.column_stack([_likeliest(model, states), symbols]), axis=0, return_counts=True)
    shared = total = 0
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        guessed, said = (set(model.space.alphabet.acts(symbol)) or {""} for symbol in pair)
        shared += count * len(guessed & said)
        total += count * (len(guessed) + len(said))
    return UserScore(float(perplexity), 2 * shared / total)


def score(manager: Manager, dialogues: Dialogues) -> Score:
    """Figures over the manager's own turns after the opening one, and over all the user's. An ending is not a turn."""
    model = manager.model
    states, symbols = model.space.ends(dialogues.edges)
    turns, said = model.space.parts(states).turn, symbols != END
    said[dialogues.bounds[:-1]] = False
    system, user = said & (turns == SYSTEM), said & (turns == USER)
    own = system & model.space.chosen(states, symbols)

    def accuracy(baseline: Smoothed) -> float | None:
        return float((_likeliest(baseline, states[own]) == symbols[own]).mean()) if own.any() else None

    agreed = agreement(manager, dialogues)
    of_user = _baselines(model, model.user)
    return Score(
        policy=manager.spec,
        dialogues=len(dialogues),
        system_turns=int(system.sum()),
        manager_turns=int(own.sum()),
        system_accuracy=agreed.share,
        accuracy_over_all_turns=float(agreed.right.sum() / system.sum()) if system.any() else None,
        user_turns=int(user.sum()),
        user=_user_figures(model.user_model, states[user], symbols[user]),
        baselines={
            name: BaselineScore(accuracy(baseline), _user_figures(of_user[name], states[user], symbols[user]))
            for name, baseline in _baselines(model, model.manager).items()
        },
    )
