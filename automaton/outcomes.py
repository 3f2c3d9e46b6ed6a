"""Real dialogues whose outcome is known."""

from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags
from apfsba.automaton.dialogues import Dialogues


class Labelled(NamedTuple):
    dialogues: Dialogues
    success: Flags  # (dialogue,)

    @staticmethod
    def of(dialogues: Dialogues, labels: list[bool | None]) -> "Labelled":
        """Those of the dialogues that have a label."""
        known = dialogues.select([label is not None for label in labels])
        return Labelled(known, np.array([label for label in labels if label is not None], np.bool_))

    def select(self, which: Flags) -> "Labelled":
        return Labelled(self.dialogues.select(which), self.success[which])
