"""The three groups of users that a version is measured with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from sqlalchemy import Connection

from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.habits import changed_habits
from apfsba.automaton.model import Model
from apfsba.automaton.outcomes import Labelled
from apfsba.corpus.roles import HELD_OUT
from apfsba.errors import InputError
from apfsba.figures import Figures, FreshResult
from apfsba.simulation.users import Users
from apfsba.storage import dialogues, models, pointers, versions
from apfsba.storage.database import Database
from apfsba.storage.dialogues import Stored
from apfsba.storage.provenance import Tally
from apfsba.storage.versions import Name, Version

NO_DIALOGUES = Tally()
SMALL_CORPUS = 200
"""With fewer validation dialogues than this, the training dialogues are cross-validated too."""


def successes(stored: Sequence[Stored], encoded: Dialogues) -> int:
    """How many of these real dialogues went well: by their own label, or else by the task's rule."""
    verdicts = zip(stored, encoded.completed().tolist(), strict=True)
    return sum(passed if one.success is None else one.success for one, passed in verdicts)


def tally(stored: Sequence[Stored], encoded: Dialogues, earlier: Tally = NO_DIALOGUES) -> Tally:
    """A name for a set of real dialogues, and their own figures, perhaps on top of an earlier tally."""
    if not stored:
        return earlier
    digests = "".join([earlier.user_set, *(one.digest for one in stored)])
    return Tally(
        user_set=blake2b(digests.encode(), digest_size=8).hexdigest(),
        dialogues=earlier.dialogues + len(encoded),
        completed=earlier.completed + successes(stored, encoded),
        turns=earlier.turns + int(encoded.lengths().sum()),
    )


@dataclass(frozen=True)
class Group:
    name: str
    tally: Tally
    model: Model
    logs: Dialogues | None = None  # Those held out; the training users are the model's own.
    labelled: Labelled | None = None  # The latest held out that have a label, whether or not habits have changed.

    @cached_property
    def users(self) -> Users:
        return Users.held_out(self.model.settings, self.logs) if self.logs else Users.training(self.model)

    def result(self, policy: str, seed: int, figures: Figures) -> FreshResult:
        return FreshResult(policy, self.name, self.tally.user_set, self.tally.dialogues, seed, figures)


def held_out(connection: Connection, model: Model, role: str, line: int | None, new: Sequence[Stored]) -> Group | None:
    """The users of the latest dialogues with this role, in a version's line or `new`, unless no user speaks in them."""
    most = None if model.settings.paper else models.FITTED_DIALOGUES
    earlier = dialogues.held_out(connection, role, line, most) if line else []
    stored = dialogues.latest_sample(earlier + [one for one in new if one.role == role], most)
    if not any("," in one.symbols for one in stored):
        return None
    encoded = models.encode(connection, model.space, stored)
    labelled = Labelled.of(encoded, [one.success for one in stored])
    if not model.settings.paper and (habits := changed_habits(Automaton(model.space).merge(encoded.edges), encoded)):
        recent = dialogues.latest_sample(stored, max(habits.dialogues, SMALL_CORPUS))
        numbers = {one.id for one in recent}
        encoded = encoded.select([one.id in numbers for one in stored])
        stored = recent
    return Group(role, tally(stored, encoded), model, encoded, labelled)


def open_version(database: Database, name: Name, users: str | None) -> tuple[Version, Model, Group]:
    """A version, its model, and the `named` group of users."""
    with database.read() as connection:
        version = versions.get(connection, name)
        model = models.load(database, connection, version)
        return version, model, named(connection, version, model, users)


def named(connection: Connection, version: Version, model: Model, name: str | None, line: int | None = None) -> Group:
    """The group that a user asks for. By default it is the validation users, or else the training users.

    Held-out dialogues are those of `line`, by default head's. A role that is asked for and that the line lacks is
    looked for in head's line and the queue.
    """
    head = pointers.read(connection).head
    group = None if name == "train" else held_out(connection, model, name or "validation", line or head, ())
    if group is None and name in HELD_OUT:
        group = held_out(connection, model, name, head, dialogues.waiting(connection))
    if group is None and name not in (None, "train"):
        raise InputError(f"the database holds no {name} dialogues; use --users train, or ingest some with that role")
    return group or Group("train", version.users["train"], model)
