"""The mean value of the paths that begin with each system edge (the paper's Eq. 2 and 4).

A path of n steps is worth V = ψ × (1/n) × Σ γ^i log φ_i, where φ is P at a system step and P^β at a user step. So a
mean of V is the system steps' part plus β times the user steps' part, and `exact` and `sampled` return both parts.
"""

import numpy as np

from apfsba.automaton.arrays import Floats, Ints
from apfsba.automaton.draws import POINTS, Draws
from apfsba.automaton.transitions import Transitions
from apfsba.corpus.dialogue import SYSTEM, USER

_PATHS_AT_ONCE = 1 << 17


def path_value(step_values: Floats | float, psi: Floats, steps: Floats | int) -> Floats:
    """V (Eq. 2) = ψ × (1/n) × the sum of the path's step values."""
    return step_values * psi / steps


def step_value(log_probabilities: Floats, step: int, gamma: float) -> Floats:
    """γ^i log φ_i, the term of step i in V (Eq. 2), before a user's step is multiplied by β."""
    return gamma**step * log_probabilities


def endpoint_value(gain: Floats) -> Floats:
    """ψ (Eq. 2) = 1 / (1 + max(gain, 0)). V is never positive, so a smaller factor is a reward."""
    psi: Floats = 1 / (1 + np.maximum(gain, 0))
    return psi


def _following(transitions: Transitions) -> Ints:
    """(entry,) The row that a path moves to, smoothed where needed, or -1 after an ending."""
    rows: Ints = transitions.space.targets.data[transitions.edges]
    rows[rows >= 0] = transitions.rows(rows[rows >= 0])
    return rows


def exact(transitions: Transitions, progress: Floats, depth: int, gamma: float) -> Floats:
    """(speaker, entry) By dynamic programming, from the last step back, once for each level of starting progress."""
    entries = transitions.table.entries
    following = _following(transitions)
    by_turn = [np.flatnonzero(transitions.turns[entries.owner] == turn) for turn in (SYSTEM, USER)]
    steps = [(entries.owner[at], entries.value[at], np.log(entries.value[at]), following[at]) for at in by_turn]
    values = np.zeros((2, len(following)))
    start_progress = progress[entries.owner[by_turn[SYSTEM]]]
    for level in np.unique(start_progress):
        psi = endpoint_value(progress - level)
        # (3, row) For paths that stand at a row: the mean of ψ/n, and of the rest of the system's and the user's part.
        # V is linear in its step values, so ψ/n is the V of a path whose step values add up to 1.
        ahead = np.stack([path_value(1, psi, depth), np.zeros_like(psi), np.zeros_like(psi)])
        for i in reversed(range(depth)):
            rows, probabilities, logs, targets = steps[i % 2]
            through = ahead.take(targets, axis=1)
            ends = np.flatnonzero(targets < 0)
            through[0, ends] = path_value(1, psi[rows[ends]], i + 1)
            through[1:, ends] = 0
            through[1 + i % 2] += step_value(logs, i, gamma) * through[0]
            ahead = np.stack([np.bincount(rows, probabilities * part, len(psi)) for part in through])
        values[:, by_turn[SYSTEM][start_progress == level]] = through[1:, start_progress == level]
    return values


def sampled(transitions: Transitions, progress: Floats, depth: int, gamma: float, samples: int) -> Floats:
    """(speaker, entry) The paper's Monte Carlo estimate, from this many paths for each edge."""
    entries = transitions.table.entries
    following = _following(transitions)
    draws = Draws()
    random = np.random.default_rng(0)
    draws.add(entries)
    first = np.flatnonzero(transitions.turns[entries.owner] == SYSTEM)
    first = first[np.argsort(transitions.space.sorted_ranks(transitions.states[entries.owner[first]]), kind="stable")]
    values = np.zeros((2, len(following)))
    for chunk in np.array_split(first, len(first) * samples // _PATHS_AT_ONCE + 1):
        taken = chunk.repeat(samples)
        start = entries.owner[taken]
        last = start.copy()
        paths = np.arange(len(taken))
        parts = np.zeros((2, len(taken)))
        lengths = np.zeros(len(taken))
        for i in range(depth):
            parts[i % 2, paths] += step_value(np.log(entries.value[taken]), i, gamma)
            lengths[paths] += 1
            going = following[taken] >= 0
            paths = paths[going]
            rows = following[taken[going]]
            last[paths] = rows
            taken = draws.draw(rows, random.integers(POINTS, size=len(rows)))
        worth = path_value(parts, endpoint_value(progress[last] - progress[start]), lengths)
        values[:, chunk] = worth.reshape(2, len(chunk), samples).mean(axis=2)
    return values
