"""What a user can choose about a learning session."""

from dataclasses import dataclass

USERS = ("train", "validation", "test")
PATIENCE = 5
"""Sessions in a row with no gain, after which the daemon idles."""
SIMULATED = 50_000


@dataclass(frozen=True)
class SessionOptions:
    dialogues: int | None = None  # To simulate. By default `SIMULATED`, or none where that is known not to help.
    seed: int = 0
    batch: int | None = None
    policies: tuple[str, ...] = ()  # By default, those of the parent version.
    evaluation: int = 5_000  # Dialogues for each configuration and group of users.
    allow_missing: bool = False  # Take waiting dialogues that lack values which the task keeps.
