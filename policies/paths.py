"""The paper's path policies, which take the edge whose paths are worth most on average."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from apfsba import limits
from apfsba.automaton.arrays import Floats, Ints, Options
from apfsba.automaton.model import Model
from apfsba.automaton.transitions import Transitions
from apfsba.corpus.context import Context
from apfsba.policies import path_values
from apfsba.policies.policy import EdgePolicy, Parameter

_latest: WeakKeyDictionary[Transitions, tuple[object, Floats]] = WeakKeyDictionary()
"""An automaton's latest path values, which serve every β in a sweep."""


class MaximumProbabilityPath(EdgePolicy):
    """MPP prefers probable paths."""

    parameters: ClassVar[Mapping[str, Parameter]] = {
        "depth": Parameter(5, 1, limits.DEPTH),
        "beta": Parameter(0.5, 0, 100),
        "gamma": Parameter(1.0, 0, 1),
        "samples": Parameter(0, 0, limits.SAMPLES),
    }

    def __init__(self, model: Model, values: Mapping[str, float]) -> None:
        super().__init__(model, values)
        transitions = model.transitions
        key = type(self), values["depth"], values["gamma"], values["samples"]
        if transitions not in _latest or _latest[transitions][0] != key:
            _latest[transitions] = key, self._path_values(transitions)
        system, user = _latest[transitions][1]
        entries = transitions.table.entries._replace(value=system + values["beta"] * user)
        self._table = replace(transitions.table, entries=entries)

    def progress(self, attributes: int) -> float:
        """A path's gain is the rise in this."""
        return 0

    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        return self._table.options(self.model.transitions.rows(states))

    def _path_values(self, transitions: Transitions) -> Floats:
        space = transitions.space
        sets, places = np.unique(space.parts(transitions.states).attributes, return_inverse=True)
        progress = np.array([self.progress(space.attribute_sets[i]) for i in sets.tolist()], np.float64)[places]
        depth = int(self.values["depth"])
        gamma = self.values["gamma"]
        samples = int(self.values["samples"])
        if samples:
            return path_values.sampled(transitions, progress, depth, gamma, samples)
        return path_values.exact(transitions, progress, depth, gamma)


class AttributedPath(MaximumProbabilityPath):
    """AP also rewards a path for each attribute that it adds."""

    def progress(self, attributes: int) -> float:
        return attributes.bit_count()


class TaskCompletionPath(MaximumProbabilityPath):
    """TCP also rewards a path for each milestone that it adds."""

    def progress(self, attributes: int) -> float:
        return 0.25 * (attributes & self.model.space.task.milestones).bit_count()
