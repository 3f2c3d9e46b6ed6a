"""The three groups of users that a version is measured with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection

from apfsba.automaton.calls import Calls
from apfsba.automaton.model import Model
from apfsba.corpus.errors import InputError
from apfsba.simulation.evaluation import Evaluation
from apfsba.simulation.users import Users
from apfsba.storage import dialogues, models, versions
from apfsba.storage.database import Database
from apfsba.storage.dialogues import Stored
from apfsba.storage.results import Result
from apfsba.storage.versions import Name, Version

NO_CALLS = {"set": "", "calls": 0, "completed": 0, "turns": 0}


def tally(stored: Sequence[Stored], calls: Calls, earlier: dict[str, Any] = NO_CALLS) -> dict[str, Any]:
    """A name for a set of real calls, and their own figures, perhaps on top of an earlier tally."""
    if not stored:
        return earlier
    return {
        "set": blake2b("".join([earlier["set"], *(one.digest for one in stored)]).encode(), digest_size=8).hexdigest(),
        "calls": earlier["calls"] + len(calls),
        "completed": earlier["completed"] + int(calls.completed().sum()),
        "turns": earlier["turns"] + int(calls.lengths().sum()),
    }


@dataclass(frozen=True)
class Group:
    name: str
    tally: dict[str, Any]
    model: Model
    calls: Calls | None = None  # Those held out; the training users are the model's own.

    @cached_property
    def users(self) -> Users:
        return Users.held_out(self.model.settings, self.calls) if self.calls else Users.training(self.model)

    def result(self, policy: str, seed: int, evaluation: Evaluation) -> Result:
        about = {"policy": policy, "users": self.name, "user_set": self.tally["set"], "calls": self.tally["calls"]}
        return {**about, "seed": seed, **evaluation.figures()}


def held_out(connection: Connection, model: Model, role: str) -> Group | None:
    """The users of all the stored dialogues with this role, unless no user speaks in them."""
    stored = dialogues.held_out(connection, role)
    if not any("," in one.symbols for one in stored):
        return None
    calls = models.calls(connection, model.space, stored)
    return Group(role, tally(stored, calls), model, calls)


def open_version(database: Database, name: Name, users: str | None) -> tuple[Version, Model, Group]:
    """A version, its model, and the `named` group of users."""
    with database.read() as connection:
        version = versions.get(connection, name)
        model = models.load(database, connection, version)
        return version, model, named(connection, version, model, users)


def named(connection: Connection, version: Version, model: Model, name: str | None) -> Group:
    """The group that a user asks for. By default it is the validation users, or else the training users."""
    group = None if name == "train" else held_out(connection, model, name or "validation")
    if group is None and name not in (None, "train"):
        raise InputError(f"the database holds no {name} dialogues; use --users train, or ingest some with that role")
    return group or Group("train", version.users["train"], model)
