"""How often a manager says what the logged system said, with the true history fed in."""

from typing import NamedTuple

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Ints
from apfsba.automaton.dialogues import Dialogues
from apfsba.policies.manager import Manager

_AT_ONCE = 5_000


class Agreement(NamedTuple):
    """Over the turns after the opening that were the manager's to choose. An ending is not a turn."""

    right: Ints  # (dialogue,)
    turns: Ints  # (dialogue,)

    @property
    def share(self) -> float | None:
        return float(self.right.sum() / self.turns.sum()) if self.turns.any() else None


def agreement(manager: Manager, dialogues: Dialogues) -> Agreement:
    right, turns = np.zeros((2, len(dialogues)), np.int64)
    for first in range(0, len(dialogues), _AT_ONCE):
        some = dialogues.select(np.arange(len(dialogues)) // _AT_ONCE == first // _AT_ONCE)
        for step in some.choices():
            step = step.where(step.symbols != END)
            if step.past.size:
                said = manager.decide(step.states, step.past).choices.best().symbol
                right[first + step.dialogues] += said == step.symbols
                turns[first + step.dialogues] += 1
    return Agreement(right, turns)
