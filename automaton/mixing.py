"""Fitting an interpolated model's mixture weights, so that each real dialogue is as likely as the others make it."""

import numpy as np

from apfsba.automaton.arrays import Floats, Ints, softmax
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.interpolation import UNFITTED_MIXING, VIEWS, Interpolated, mixing_features

_STEPS = 30_000  # More steps than this add time and no accuracy to so few weights.
_PENALTY = 0.5  # How hard the mixing parameters are held to the unfitted ones, which matters on small corpora.
_ROUNDS = 12


def fit_mixing(model: Interpolated, dialogues: Dialogues) -> Floats:
    """(turn, view, feature) The best mixing parameters θ for dialogues that are among the model's counts."""
    spacing = len(dialogues.edges) // _STEPS + 1
    dialogues = dialogues.select(np.arange(len(dialogues)) % spacing == 0)
    states, symbols = model.space.ends(dialogues.edges)
    rows, _ = model.mixture(states)
    counts, visits, variety = _without_own_dialogue(model, dialogues.owners(), rows, symbols)
    turns = model.space.parts(states).turn
    known = counts.any(axis=1)
    fitted = []
    for turn, prior in enumerate(UNFITTED_MIXING):
        steps = known & (turns == turn)
        fitted.append(_maximise(counts[steps], visits[steps], variety[steps], prior))
    return np.round(fitted, 3)


def _without_own_dialogue(
    model: Interpolated, owners: Ints, rows: Ints, symbols: Ints
) -> tuple[Floats, Floats, Floats]:
    """(step, view) each: what the other dialogues give for the step's symbol, its row, and the symbols in that row."""
    table = model.table
    entries = table.find(rows, symbols[:, None])
    _, same_entry, own = np.unique(entries * len(owners) + owners[:, None], return_inverse=True, return_counts=True)
    _, same_row, own_visits = np.unique(rows * len(owners) + owners[:, None], return_inverse=True, return_counts=True)
    counts = (table.entries.value[entries] * table.totals[rows]).round() - own[same_entry].astype(np.float64)
    only_own = np.bincount(same_row.ravel(), ((counts == 0) / own[same_entry]).ravel()).round()
    visits = table.totals[rows] - own_visits[same_row]
    variety: Floats = np.diff(table.bounds)[rows] - only_own[same_row]
    return counts, visits, variety


def _maximise(counts: Floats, visits: Floats, variety: Floats, prior: Floats) -> Floats:
    """Penalised maximum likelihood, by Newton steps that take the curvature from the steps' own gradients."""
    features = mixing_features(visits, variety)
    unseen = np.where(visits > 0, 0, -np.inf)
    probabilities = counts / np.maximum(visits, 1)

    def score(mixing: Floats) -> tuple[float, Floats]:
        weights = softmax(np.einsum("svf,vf->sv", features, mixing) + unseen)
        joint = weights * probabilities
        likelihood = joint.sum(axis=1, keepdims=True) + 1e-300
        penalty = _PENALTY / 2 * np.square(mixing - prior).sum()
        return np.log(likelihood).sum() - penalty, joint / likelihood - weights

    mixing = prior
    step_size = 1.0
    best, residuals = score(mixing)
    for _ in range(_ROUNDS):
        gradients = (residuals[:, :, None] * features).reshape(-1, prior.size)
        curvature = gradients.T @ gradients + _PENALTY * np.eye(prior.size)
        step = np.linalg.solve(curvature, gradients.sum(axis=0) - _PENALTY * (mixing - prior).ravel())
        tried = mixing + step_size * step.reshape(len(VIEWS), -1)
        value, tried_residuals = score(tried)
        if value > best:
            mixing = tried
            best = value
            residuals = tried_residuals
            step_size = min(1, 2 * step_size)
        else:
            step_size /= 4
    return mixing
