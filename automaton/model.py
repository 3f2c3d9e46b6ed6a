"""Everything that one version knows: the manager's automaton, the user's, and what was fitted to them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypedDict, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from apfsba.automaton.arrays import Ints
from apfsba.automaton.counts import Automaton, ExportedEdge
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.distributions import Smoothed
from apfsba.automaton.habits import changed_habits
from apfsba.automaton.interpolation import UNFITTED_MIXING, Interpolated
from apfsba.automaton.learned import LearnedStates, Succession
from apfsba.automaton.learning_states import learn_states
from apfsba.automaton.mixing import fit_mixing
from apfsba.automaton.outcomes import Labelled
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import START, Space
from apfsba.automaton.transitions import Transitions

Value = TypeVar("Value")
_LEAST_VISITS = 4  # In one batch, by dialogues that passed the gate.


class ExportedModel(TypedDict):
    manager: list[ExportedEdge]
    user: list[ExportedEdge]


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    manager: Automaton
    user: Automaton
    failed: Automaton  # The manager's choices in simulated dialogues that the gate kept out.
    logs: Callable[[], Dialogues]  # The manager's real dialogues, fetched only by a policy that is fitted to them.
    fitted: dict[str, Any] = field(default_factory=dict)  # Plain JSON values, stored with the version.
    labelled: Callable[[], Labelled] | None = None  # The training dialogues with a label, failures among them.
    _from_real: dict[Hashable, object] = field(default_factory=dict, repr=False)

    @staticmethod
    def of(settings: Settings, manager: Dialogues, user: Dialogues) -> "Model":
        """The model of these real dialogues."""
        empty = Automaton(manager.space)
        return Model(settings, empty.merge(manager.edges), empty.merge(user.edges), empty, lambda: manager).fit(user)

    @staticmethod
    def empty(settings: Settings, space: Space) -> "Model":
        empty = Automaton(space)
        return Model(settings, empty, empty, empty, lambda: Dialogues.of(space, []))

    @property
    def space(self) -> Space:
        return self.manager.space

    def fit(self, user_dialogues: Dialogues) -> "Model":
        """The model with its mixture weights fitted afresh, to dialogues that its user automaton has counted."""
        inherited = {"successors": self.successors} if self.successors else {}
        model = replace(self, fitted=inherited, _from_real={})
        if not self.settings.paper:
            model.fitted["gates"] = fit_mixing(model.interpolated, user_dialogues).tolist()
            model.interpolated.weigh(model.mixing)
        return model

    def with_habits(self, user_dialogues: Dialogues, all_later: bool) -> "Model":
        """The model whose simulated users have the latest habits. The arguments are those of `changed_habits`."""
        habits = None if self.settings.paper else changed_habits(self.user, user_dialogues, all_later)
        return replace(self, fitted=self.fitted | {"habits": habits.weights}, _from_real={}) if habits else self

    def renewed(self) -> "Model":
        """The model under today's rules. One that release 0.1.0 made was not held to the logs."""
        if self.settings.paper or self.settings.settled:
            return self
        return replace(self, settings=replace(self.settings, settled=Settings.settled), _from_real={})

    def with_simulated(self, passed: Ints, failed: Ints | None = None) -> "Model":
        """The model after the edges of simulated dialogues that passed the gate, and of those that did not."""
        if failed is None or not self.settings.settled:
            return replace(self, manager=self.manager.merge(simulated=passed))
        # A new state that is hardly ever reached can decide nothing, and such states would be most of the model.
        space = self.space
        passes, failures = (np.bincount(edges, minlength=len(space.edges)) for edges in (passed, failed))
        taken = np.flatnonzero(passes + failures)
        sources, symbols = space.ends(taken)
        counted = np.bincount(sources, passes[taken], len(space.states)) >= _LEAST_VISITS
        counted[space.ends(self.manager.edges())[0]] = True
        kept = counted[sources]
        passes[taken[~kept]] = 0
        failures[taken[~(kept & space.chosen(sources, symbols))]] = 0
        return replace(self, manager=self.manager.plus_simulated(passes), failed=self.failed.plus_simulated(failures))

    def sharing(self, other: "Model") -> "Model":
        """This model, with whatever the other has made from the same real counts in the same space."""
        pairs = (self.manager, other.manager), (self.user, other.user)
        same = all(np.array_equal(np.trim_zeros(a.real, "b"), np.trim_zeros(b.real, "b")) for a, b in pairs)
        shared = (self.fitted.keys() & other.fitted.keys()) - {"parameters"}
        same = same and all((key in self.fitted) == (key in other.fitted) for key in ("habits", "successors"))
        same = same and self.settings == other.settings and all(self.fitted[key] == other.fitted[key] for key in shared)
        return replace(self, _from_real=other._from_real) if same else self

    def from_real(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Something that follows from the real counts alone. It is made once, and outlives online learning."""
        if key not in self._from_real:
            self._from_real[key] = make()
        return cast(Value, self._from_real[key])

    @property
    def mixing(self) -> ArrayLike:
        """(turn, view, feature) The parameters θ of the mixture weights, which are stored under the key "gates"."""
        mixing: ArrayLike = self.fitted.get("gates", UNFITTED_MIXING)
        return mixing

    @cached_property
    def transitions(self) -> Transitions:
        """The manager's P and P_f as policies see them, without the backend's edges."""
        weight = self.settings.attribute_weight
        logged = None
        if self.settings.settled:
            real = partial(self.manager.real_part, lambda states: states >= START)
            logged = self.from_real("logged", lambda: Transitions(real(), weight, backend=False))
        return Transitions(self.manager, weight, self.settings.cap, backend=False, logged=logged)

    @property
    def learned(self) -> LearnedStates:
        """The manager's learned states. A version that stores none learns them from its dialogues when asked."""

        def load() -> LearnedStates:
            if "states" not in self.fitted:
                logs = replace(self.logs(), moments=None) if self.settings.paper else self.logs()
                self.fitted["states"] = learn_states(logs, self.settings.stories)
            return LearnedStates(self.space, self.fitted["states"])

        return self.from_real("learned", load)

    @property
    def successors(self) -> list[Succession]:
        """The replies that have given way to others, in this version's learned states or in an ancestor's."""
        recent = self.fitted.get("states", {}).get("recent", {})
        pairs = [*self.fitted.get("successors", ()), *recent.get("successors", ())]
        return sorted({(old and tuple(old), new and tuple(new)) for old, new in pairs}, key=str)

    @property
    def interpolated(self) -> Interpolated:
        return self.from_real(
            "interpolated", lambda: Interpolated(self.user, self.mixing, self.fitted.get("habits", ()))
        )

    @property
    def user_model(self) -> Smoothed:
        """The user model: what users say, and what the backend imposes."""
        if self.settings.paper:
            return self.from_real("nearest", lambda: Transitions(self.user, self.settings.attribute_weight))
        return self.interpolated

    def export(self) -> ExportedModel:
        return {"manager": self.manager.export(), "user": self.user.export()}
