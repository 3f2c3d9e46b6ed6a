"""A classifier with one hidden layer, small enough to fit in a second on a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from apfsba.automaton.arrays import Flags, Ints, softmax

Weights = Sequence[NDArray[Any]]
"""(feature, hidden), then (hidden, class)."""

_HIDDEN = 128
_BATCH = 128
_STEPS = 3_000
_MOST_PASSES = 40
_RATE = 0.006
_DECAY = 0.1
_KEEP_INPUT, _KEEP_HIDDEN = 0.9, 0.7


def probabilities(weights: Weights, features: NDArray[Any]) -> NDArray[Any]:
    """(example, class)"""
    return softmax(np.maximum(features @ weights[0], 0) @ weights[1])


def fit(features: Flags, labels: Ints, classes: int) -> Weights:
    """Minimise cross-entropy by AdamW with dropout, from a fixed seed."""
    with threadpool_limits(1):  # On a busy machine, threads make these small products twenty times slower.
        return _descend(features, labels, classes)


def _descend(features: Flags, labels: Ints, classes: int) -> Weights:
    random = np.random.default_rng(0)
    shapes = (features.shape[1], _HIDDEN), (_HIDDEN, classes)
    weights = [0.05 * random.standard_normal(shape, np.float32) for shape in shapes]
    means, squares = ([np.zeros(shape, np.float32) for shape in shapes] for _ in range(2))
    steps = max(min(_STEPS, _MOST_PASSES * len(labels) // _BATCH), 200)
    for step in range(1, steps + 1):
        batch = random.integers(len(labels), size=_BATCH)
        inputs = features[batch] * _dropout(random, features.shape[1], _KEEP_INPUT)
        hidden = inputs @ weights[0]
        active = (hidden > 0) * _dropout(random, _HIDDEN, _KEEP_HIDDEN)
        hidden *= active
        error = softmax(hidden @ weights[1])
        error[np.arange(_BATCH), labels[batch]] -= 1
        gradients = inputs.T @ (error @ weights[1].T * active), hidden.T @ error
        rate = _RATE * (1 - step / (steps + 1))
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            _adam(weight, mean, square, gradient, rate)
    return weights


def _adam(weight: NDArray[Any], mean: NDArray[Any], square: NDArray[Any], gradient: NDArray[Any], rate: float) -> None:
    """One step of AdamW, in place, since fresh arrays would cost more than the sums. It overwrites `gradient`."""
    change = gradient - mean
    change *= 0.1
    mean += change
    gradient *= gradient
    gradient += 1e-6
    gradient -= square
    gradient *= 0.01
    square += gradient
    np.divide(mean, np.sqrt(square, out=change), out=change)
    change += np.multiply(weight, _DECAY, out=gradient)
    change *= rate
    weight -= change


def _dropout(random: np.random.Generator, width: int, keep: float) -> NDArray[Any]:
    return (random.random((_BATCH, width), np.float32) < keep) / np.float32(keep)
