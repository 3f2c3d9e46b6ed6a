"""How far a figure would move if the real dialogues behind a user model were drawn again.

This is the bootstrap over dialogues, to first order (the infinitesimal jackknife). One traced simulation gives the
slope of TC and ADL in each dialogue's weight, and the squares of those slopes add up to the variance under
resampling.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from apfsba.automaton.arrays import Floats
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.distributions import Smoothed
from apfsba.corpus.dialogue import USER
from apfsba.simulation.simulator import Batch


def influence(user_model: Smoothed, dialogues: Dialogues, batches: Sequence[Batch]) -> Floats:
    """(2, dialogue) The slope of TC and of ADL in the weight of each dialogue behind `user_model`."""
    space, table = user_model.space, user_model.table
    steps = [(batch, turn, *step) for batch in batches for turn, step in enumerate(batch.steps)]
    taken = np.concatenate([edges for *_, edges in steps])
    passed = np.concatenate([batch.passed[who] for batch, _, who, _ in steps])
    turns_left = np.concatenate([batch.lengths[who] - turn for batch, turn, who, _ in steps])
    visits = np.bincount(taken)
    edges = visits.nonzero()[0]
    visits, (states, symbols) = visits[edges], space.ends(edges)
    imposed = space.imposed[symbols]
    drawn = imposed | (space.parts(states).turn == USER)
    rows, weights = user_model.mixture(states[drawn])
    shares = weights * table.probability(rows, symbols[drawn, None])  # (edge, component) Which row the draw came from.
    shares /= shares.sum(axis=1, keepdims=True)
    entries = np.maximum(table.find(rows, symbols[drawn, None]), 0).ravel()
    real_states, real_symbols = space.ends(dialogues.edges)
    real_entries = table.find(user_model.mixture(real_states)[0], real_symbols[:, None])

    def slopes(outcome: ArrayLike) -> Floats:
        totals = np.bincount(taken, outcome)[edges]
        # An edge is measured against the state's mean; a backend edge, against what the manager would have done.
        usual_visits = np.bincount(states, visits * ~imposed)[states]
        usual = np.bincount(states, totals * ~imposed)[states] / np.maximum(usual_visits, 1)
        advantage = np.where(usual_visits > 0, totals - visits * usual, 0)[drawn]
        by_entry = np.bincount(entries, (advantage[:, None] * shares).ravel(), len(table.entries.owner))
        by_row = np.bincount(table.entries.owner, by_entry)
        by_count = (by_entry / table.entries.value - by_row[table.entries.owner]) / table.totals[table.entries.owner]
        return np.bincount(dialogues.owners(), by_count[real_entries].sum(axis=1)).astype(np.float64)

    found: Floats = np.stack([slopes(passed), slopes(turns_left)]) / sum(len(batch.finals) for batch in batches)
    return found.round(8)  # The sums follow the order of the space's ids, which would show in their last bits.
