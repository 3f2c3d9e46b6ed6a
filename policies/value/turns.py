"""The manager's turns in labelled dialogues, as one table, and the λ-returns along them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Flags, Floats, Ints
from apfsba.automaton.changes import Change, changes
from apfsba.automaton.dialogues import Step
from apfsba.automaton.outcomes import Labelled
from apfsba.automaton.tree import Facts
from apfsba.policies.value.situations import Describer, Situations

TRACE = 0.5
"""λ: how far a return trusts what really followed, against the fitted value of the next turn."""
_OUTDATED = 0.002


@dataclass(frozen=True)
class Turns:
    """Every array is (turn,), and each dialogue's turns stand together and in order."""

    steps: list[Step]
    order: Ints  # Each turn's place among the steps' turns.
    situations: Situations
    dialogues: Ints
    states: Ints
    said: Ints  # The reply, or -1 for one that no successful dialogue had.
    logged_probability: Floats  # With which it was chosen, or NaN if the logs do not say.
    success: Floats  # Its dialogue's.
    exchanges: Floats  # From this turn to the manager's next one, or to the end.
    rows: Facts  # Of the reply that was said.
    moments: Floats | None  # (dialogue,)

    @staticmethod
    def of(describer: Describer, labelled: Labelled) -> "Turns | None":
        """None if the manager never had a turn."""
        steps = list(labelled.dialogues.choices())
        if not steps:
            return None
        dialogues = np.concatenate([step.dialogues for step in steps])
        order = dialogues.argsort(kind="stable")
        dialogues = dialogues[order]
        parts = [describer.situations(step.states, step.past, step.contexts.tolist()) for step in steps]
        situations = Situations._make(np.concatenate(part)[order] for part in zip(*parts, strict=True))
        symbols = np.concatenate([step.symbols for step in steps])[order]
        said = describer.replies(symbols)
        chances = np.array([context.probability for step in steps for context in step.contexts], np.float64)
        reached = np.concatenate([np.full(len(step.states), step.past.shape[1]) for step in steps])[order]
        length = np.diff(labelled.dialogues.bounds)[dialogues] - 1
        following = np.where(_is_last(dialogues), length, np.roll(reached, -1))
        return Turns(
            steps=steps,
            order=order,
            situations=situations,
            dialogues=dialogues,
            states=np.concatenate([step.states for step in steps])[order],
            said=said,
            logged_probability=chances[order],
            success=labelled.success[dialogues].astype(np.float64),
            exchanges=np.where(symbols == END, 0, (following - reached) / 2),
            rows=describer.rows(situations, np.arange(len(said)), said),
            moments=labelled.dialogues.moments,
        )

    def __len__(self) -> int:
        return len(self.said)

    @cached_property
    def last(self) -> Flags:
        return _is_last(self.dialogues)

    @cached_property
    def _changes(self) -> list[Change]:
        """Where a reply that mostly ended well at a learned state now mostly fails, or the other way round."""
        if self.moments is None or not np.ptp(self.moments):
            return []
        cells = self.situations.leaves * (self.said.max() + 2) + self.said + 1
        return changes(cells, self.success.astype(np.int64), self.dialogues, self.moments)

    @property
    def weights(self) -> Floats | None:
        """Turns from before such a change hardly count. None if there has been none."""
        if not self._changes:
            return None
        weights = np.ones(len(self))
        weights[np.concatenate([change.outdated for change in self._changes])] = _OUTDATED
        return weights

    @property
    def changed_at(self) -> float | None:
        """The moment of the change that outdates the most turns."""
        if self.moments is None or not self._changes:
            return None
        widest = max(self._changes, key=lambda change: len(change.outdated))
        return float(self.moments[self.dialogues[widest.recent[0]]])

    def rewards(self, turn_cost: float) -> Floats:
        """The objective, turn by turn: success at the end, less the cost of each exchange."""
        return self.last * self.success - turn_cost * self.exchanges

    def returns(self, rewards: Floats, logged: Floats, chosen: Floats, trace: float) -> Floats:
        """What each logged reply earns if the manager takes over after it: Q(λ) with off-policy corrections.

        `logged` and `chosen` are the present values of each turn's logged reply and of the manager's own. With a
        `trace` of 0 only the next turn's value counts, and with 1 the dialogue's real outcome counts in full.
        """
        returns = rewards.copy()
        for turns in self._from_the_end:
            later = turns + 1
            returns[turns] += chosen[later] + trace * (returns[later] - logged[later])
        return returns

    @cached_property
    def _from_the_end(self) -> list[Ints]:
        """The turns that are next to last in their dialogues, then those before them, and so on."""
        found = []
        turns = np.flatnonzero(self.last)
        while (turns := (turns - 1)[~self.last[turns - 1]]).size:
            found.append(turns)
        return found


def _is_last(dialogues: Ints) -> Flags:
    return np.append(dialogues[1:] != dialogues[:-1], True)
