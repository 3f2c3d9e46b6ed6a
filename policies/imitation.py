"""Predicting what the logged system would say next, from the state and the turns that led to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Derived, Flags, Ints, Options
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.space import Space
from apfsba.corpus.acts import Symbol
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.errors import InputError
from apfsba.policies import network
from apfsba.policies.policy import Policy

_RECENT = 2  # Turns of each speaker that are seen one by one.
_WINDOW = 30  # Turns of each speaker in which an act counts as said, or said twice.
_MOST_ACTS, _MOST_SYMBOLS = 150, 500
_TURN_STEPS = np.array([0, 2, 4, 6, 8, 12, 16, 24, 32])


class _Features:
    def __init__(self, space: Space, vocabularies: list[list[str]]) -> None:
        self._space = space
        self._acts = [self._indicator(acts) for acts in vocabularies]

    def _indicator(self, vocabulary: list[str]) -> Derived[tuple[int, Symbol]]:
        """For each symbol: which of these acts it has, and whether it is silence."""
        return Derived(
            self._space.alphabet.symbols,
            lambda symbol: [symbol[0] >= 0 and not symbol[1], *(act in symbol[1] for act in vocabulary)],
            np.bool_,
            len(vocabulary) + 1,
        )

    def __call__(self, states: Ints, past: Ints) -> Flags:
        """(state, feature)"""
        space = self._space
        columns: list[Any] = [space.attribute_flags[space.attributes(states)] > 0]
        columns.append(np.tile(past.shape[1] >= _TURN_STEPS, (len(states), 1)))
        said = np.pad(space.ends(past[:, -2 * _WINDOW :])[1], ((0, 0), (2 * _RECENT, 0)), constant_values=END)
        for speaker in (SYSTEM, USER):
            symbols = said[:, speaker::2]
            acts = self._acts[speaker][symbols]
            times = acts.sum(axis=1, dtype=np.uint8)
            columns += [acts[:, -_RECENT:].reshape(len(states), -1), times > 0, times > 1]
            columns.append(symbols[:, -1:] == symbols[:, -2:-1])
        return np.hstack(columns)


def _fit(dialogues: Dialogues) -> dict[str, Any]:
    """A predictor as plain values, which name acts by their text."""
    if not dialogues:
        raise InputError("the dialogues behind this version were forgotten, so no predictor can be fitted to it")
    space = dialogues.space
    alphabet = dialogues.space.alphabet
    counts = Counter(space.ends(dialogues.edges)[1].tolist())
    acts: list[Counter[str]] = [Counter(), Counter()]
    for symbol, count in counts.items():
        acts[alphabet.symbols[symbol][0]].update(dict.fromkeys(alphabet.acts(symbol), count))
    vocabularies = [sorted(act for act, _ in one.most_common(_MOST_ACTS)) for one in acts]
    spoken = [symbol for symbol, _ in counts.most_common() if alphabet.symbols[symbol][0] == SYSTEM]
    classes = [END, *sorted(spoken[:_MOST_SYMBOLS], key=alphabet.acts)]
    label = np.full(len(alphabet), -1)
    label[classes] = np.arange(len(classes))
    features = _Features(space, vocabularies)
    steps = list(dialogues.system_steps())
    inputs = np.concatenate([features(step.states, step.past) for step in steps])
    labels = label[np.concatenate([step.symbols for step in steps])]
    weights = network.fit(inputs[labels >= 0], labels[labels >= 0], len(classes))
    return {
        "acts": vocabularies,
        "symbols": [list(alphabet.spellings[symbol]) for symbol in classes[1:]],
        "thousandths": [np.rint(1000 * layer).astype(np.int64).tolist() for layer in weights],
    }


class Predictor:
    def __init__(self, model: Model) -> None:
        if "imitation" not in model.fitted:
            model.fitted["imitation"] = _fit(model.logs())
        fitted = model.fitted["imitation"]
        space = model.space
        self._features = _Features(space, fitted["acts"])
        self._weights = [np.array(layer, np.float64) for layer in fitted["thousandths"]]
        self._weights[1] /= 1e6  # The first layer stays whole, so that its sums are exact in any order.
        self._symbols = np.array([END, *(space.alphabet.add(SYSTEM, tuple(acts)) for acts in fitted["symbols"])])

    @staticmethod
    def of(model: Model) -> "Predictor":
        return model.from_real("imitation", lambda: Predictor(model))

    def predict(self, states: Ints, past: Ints) -> Options:
        """The probability of each of the system's symbols, with ending and backend acts among them."""
        found = network.probabilities(self._weights, self._features(states, past))
        return Options(
            np.arange(len(states)).repeat(len(self._symbols)), np.tile(self._symbols, len(states)), found.ravel()
        )


class Imitation(Policy):
    """Says what the logged system most likely would have said."""

    remembers = True
    follows_logs = True

    def __init__(self, model: Model, values: Mapping[str, float]) -> None:
        super().__init__(model, values)
        self._predictor = Predictor.of(model)

    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        assert past is not None
        predicted = self._predictor.predict(states, past)
        predicted = predicted.where(~self.model.space.imposed[predicted.symbol])
        return predicted.where(predicted.value >= 0.001 * predicted.tops())
