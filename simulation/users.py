"""A group of simulated users, and the real dialogues that stand behind it."""

from dataclasses import dataclass
from functools import cached_property

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.distributions import Smoothed
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.simulation.sample_cache import SampleCache
from apfsba.simulation.speakers import User


@dataclass(frozen=True, eq=False)
class Users:
    user_model: Smoothed
    logs: Dialogues | None = None  # Given for held-out users, whose intervals allow for how few dialogues there are.

    @staticmethod
    def training(model: Model) -> "Users":
        return model.from_real("users", lambda: Users(model.user_model))

    @staticmethod
    def held_out(settings: Settings, dialogues: Dialogues) -> "Users":
        """Users modelled on these dialogues and nothing else."""
        return Users(Model.of(settings, dialogues, dialogues).user_model, dialogues)

    @cached_property
    def speaker(self) -> SampleCache:
        return SampleCache(User(self.user_model))
