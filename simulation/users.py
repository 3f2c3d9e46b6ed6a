"""A group of simulated users, and the real calls that stand behind it."""

from dataclasses import dataclass
from functools import cached_property

from apfsba.automaton.calls import Calls
from apfsba.automaton.distributions import Smoothed
from apfsba.automaton.model import Model
from apfsba.corpus.settings import Settings
from apfsba.simulation.shortcuts import Shortcuts
from apfsba.simulation.speakers import Caller


@dataclass(frozen=True, eq=False)
class Users:
    world: Smoothed
    calls: Calls | None = None  # Given for held-out users, whose intervals allow for how few calls there are.

    @staticmethod
    def training(model: Model) -> "Users":
        return model.from_real("users", lambda: Users(model.world))

    @staticmethod
    def held_out(settings: Settings, calls: Calls) -> "Users":
        """Users modelled on these calls and nothing else."""
        return Users(Model.of(settings, calls, calls).world, calls)

    @cached_property
    def caller(self) -> Shortcuts:
        return Shortcuts(Caller(self.world))
