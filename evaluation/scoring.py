"""How well a model predicts real dialogues, turn by turn, with the true history fed in."""

from typing import Any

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

FLOOR = 1e-5
"""The least probability that a user's symbol is given in a perplexity."""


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


def _user_figures(model: Smoothed, states: Ints, symbols: Ints) -> dict[str, float | None]:
    if not states.size:
        return {"user_perplexity": None, "user_f1": None}
    perplexity = np.exp(-np.log(np.maximum(probability(model, states, symbols), FLOOR)).mean())
    pairs, counts = np.unique(np.column_stack([_likeliest(model, states), symbols]), axis=0, return_counts=True)
    shared = total = 0
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        guessed, said = (set(model.space.alphabet.acts(symbol)) or {""} for symbol in pair)
        shared, total = shared + count * len(guessed & said), total + count * (len(guessed) + len(said))
    return {"user_perplexity": float(perplexity), "user_f1": 2 * shared / total}


def score(manager: Manager, calls: Dialogues) -> dict[str, Any]:
    """Figures over the manager's own turns after the opening one, and over all the user's. An ending is not a turn."""
    model = manager.model
    states, symbols = model.space.ends(calls.edges)
    turns, said = model.space.parts(states).turn, symbols != END
    said[calls.bounds[:-1]] = False
    system, user = said & (turns == SYSTEM), said & (turns == USER)
    own = system & model.space.chosen(states, symbols)

    def accuracy(baseline: Smoothed) -> float | None:
        return float((_likeliest(baseline, states[own]) == symbols[own]).mean()) if own.any() else None

    agreed, of_user = agreement(manager, calls), _baselines(model, model.user)
    return {
        "policy": manager.spec,
        "dialogues": len(calls),
        "system_turns": int(system.sum()),
        "manager_turns": int(own.sum()),
        "system_accuracy": agreed.share,
        "accuracy_over_all_turns": float(agreed.right.sum() / system.sum()) if system.any() else None,
        "user_turns": int(user.sum()),
        **_user_figures(model.user_model, states[user], symbols[user]),
        "baselines": {
            name: {"system_accuracy": accuracy(baseline), **_user_figures(of_user[name], states[user], symbols[user])}
            for name, baseline in _baselines(model, model.manager).items()
        },
    }
