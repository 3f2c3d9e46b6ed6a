"""The tables, as queries see them. Only the migrations make them, and a test holds the two equal."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    CheckConstraint,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

REVISION = "0002"
APPLICATION_ID = 0x41504642
STORED_SYMBOL_BITS = 20
"""A state's id packs its parts, each symbol in this many bits, so that counts load without a join."""
PACKED_STATE = f"id = ((attributes << {STORED_SYMBOL_BITS} | system) << {STORED_SYMBOL_BITS} | user) << 1 | turn"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _required(name: str, kind: Any = Integer, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _link(name: str, table: str, on_delete: str | None = None, **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete=on_delete), **{"nullable": False, **options})


tasks = Table("tasks", metadata, _id(), _required("name", Text), _required("source", Text), _required("digest", Text))

symbols = Table(
    "symbols",
    metadata,
    _id(),  # 0 is the ending, which has no speaker and no acts.
    Column("speaker", Integer),  # 0 for the system, 1 for the user.
    Column("acts", JSON),  # Sorted, in lower case.
    Column("spelling", JSON),  # As first written.
    UniqueConstraint("speaker", "acts"),
)

attributes = Table("attributes", metadata, _id(), _required("names", JSON, unique=True))

states = Table(
    "states",
    metadata,
    _id(),
    _required("turn"),
    _link("system", "symbols"),
    _link("user", "symbols"),
    _link("attributes", "attributes"),
    CheckConstraint(PACKED_STATE, name="packed"),
)

fits = Table("fits", metadata, _id(), _required("digest", Text, unique=True), _required("content", JSON))

versions = Table(
    "versions",
    metadata,
    _id(),
    _link("parent", "versions", nullable=True, index=True),
    _required("root"),  # The version that began its line, from real dialogues alone: init, rebuild or forget.
    _required("kind", Text),
    _required("created", Text, default=now),
    _link("task", "tasks"),
    _required("settings", JSON),
    _required("policy", Text),  # The configuration that it serves.
    _link("fit", "fits"),
    _required("backlog"),  # The cost of replaying changes since the last whole copy of the counts; 0 if it is one.
    _required("checksum", Text),  # Of its counts, their names, its task and its fit.
    _required("seal", Text),  # Of this row.
    _required("states"),
    _required("edges"),
    _required("simulated"),  # Dialogues simulated along its line.
    _required("making", JSON),  # The seed and options of its session, and what was decided about it.
    _required("users", JSON),  # For each group of users: its set, its real dialogues, and their own figures.
    sqlite_autoincrement=True,
)

counts = Table(
    "counts",
    metadata,
    _link("version", "versions", "CASCADE", primary_key=True),
    _required("model", primary_key=True),  # 0 for the manager, 1 for the user model, 2 for simulated failures.
    _link("state", "states", primary_key=True),
    _link("symbol", "symbols", primary_key=True),
    _required("real"),  # Both are totals, stored by the versions in which they changed.
    _required("simulated"),
    sqlite_with_rowid=False,
)

tags = Table("tags", metadata, _required("name", Text, primary_key=True), _link("version", "versions"))

imports = Table(
    "imports",
    metadata,
    _id(),
    _required("created", Text, default=now),
    _required("source", Text),
    sqlite_autoincrement=True,
)

dialogues = Table(
    "dialogues",
    metadata,
    _id(),
    _required("name", Text, unique=True),  # The log's own id, or one made from its acts.
    _required("digest", Text),  # Of its acts without values.
    _link("import_id", "imports", nullable=True, index=True),  # Null if it came through the server or the API.
    _required("kept", JSON),  # The slots whose values stayed in its symbols.
    _required("role", Text, index=True),
    Column("group_digest", Text, index=True),  # Keyed with the secret, as are `mark` and `former`.
    Column("success", Boolean),  # The application's own verdict.
    Column("served_by", Integer),
    Column("completed", Boolean),  # Of a served dialogue: the verdict, or else the task's rule.
    _required("length"),
    Column("time", Text),
    _required("waiting", Boolean),
    _required("symbols", JSON),
    _required("moment", server_default="0"),  # In seconds since 1970: its `time`, or else when it was stored.
    Column("policy", Text),  # The configuration that served it, if not the version's own.
    _required("keyed", Boolean, server_default="0"),  # Whether it was served with a key, which is not stored.
    Column("logged", Boolean),  # The label that it came with, which `success` may have corrected.
    _required("growth", server_default="0"),  # How often a longer form has replaced it.
    Column("run", Integer),  # If its log gave it no id: the file that it came in, with those that continued it.
    Column("place", Integer),  # In that run.
    Column("mark", Text),  # A hash of its values, if its id was made from its acts.
    Column("former", Text),  # A hash of the id that release 0.1.0 made for it.
    Column("fingerprint", Text),  # Of the secret that keyed its hashes.
    _required("legacy", Boolean, server_default="0"),  # Whether its turns are as release 0.1.0 read them.
    Index("ix_dialogues_run", "run", "place", sqlite_where=text("run IS NOT NULL")),
    Index("ix_dialogues_former", "former", sqlite_where=text("former IS NOT NULL")),
    Index("ix_dialogues_keyed", "moment", sqlite_where=text("keyed = 1")),
    Index("ix_dialogues_waiting", "waiting", sqlite_where=text("waiting = 1")),
    Index("ix_dialogues_policy", "policy", "served_by", "moment", "id", "success", "completed", "length"),
    sqlite_autoincrement=True,
)

contexts = Table(
    "contexts",
    metadata,
    _link("dialogue", "dialogues", "CASCADE", primary_key=True),
    _required("content", LargeBinary),  # Its signals, allowed acts and probabilities; see `storage/contexts.py`.
)

sightings = Table(
    "sightings",
    metadata,
    _id(),
    _required("digest", unique=True),  # Of an act that a post brought and the alphabet lacked.
    _required("posts"),
    _required("moment"),  # Of the first.
    _required("admitted", Boolean),
)

takes = Table(
    "takes",
    metadata,
    _link("version", "versions", "CASCADE", primary_key=True),
    _link("dialogue", "dialogues", "CASCADE", primary_key=True, index=True),
    _required("merged", Boolean),  # False if its role or the gate kept it from the manager.
    sqlite_with_rowid=False,
)

results = Table(
    "results",
    metadata,
    _id(),
    _link("version", "versions", "CASCADE"),
    _required("purpose", Text),  # "version", "comparison" or "sweep".
    _required("policy", Text),
    _required("users", Text),
    _required("user_set", Text),
    _required("seed"),
    _required("dialogues"),
    _required("calls"),
    _required("tc", Float),
    _required("tc_interval", JSON),
    _required("adl", Float),
    _required("adl_interval", JSON),
    _required("failures", JSON),
    _required("evidence", Text, server_default="simulated"),
    UniqueConstraint("version", "purpose", "policy", "users", "user_set", "seed", "dialogues"),
)

sessions = Table(
    "sessions",
    metadata,
    _id(),
    _required("started", Text, default=now),
    Column("finished", Text),
    _required("outcome", Text, index=True),  # "running", "stored", "overtaken", "interrupted" or "failed".
    Column("version", Integer),
    _required("message", Text, default=""),
)

pointers = Table(
    "pointers",
    metadata,
    _id(),  # There is one row.
    _link("head", "versions"),
    _link("active", "versions"),
    _required("pinned", Boolean, default=False),  # After a rollback or a hold, active stays where it is.
    _required("generation", default=0),  # Rises with every change that a running session must not write over.
    _required("stale", default=0),  # Sessions in a row with no gain from simulation.
    _required("losses", default=0),  # Sessions in a row that were not promoted.
    _required("manual", Boolean, server_default="0"),  # Whether only a person promotes.
    _required("explore", Float, server_default="0.15"),  # The most keyed replies that may be explored, as a share.
    _required("changes", server_default="0"),  # Such as late labels, that no session has seen yet.
)

trials = Table(
    "trials",
    metadata,
    _id(),
    _required("created", Text, default=now),
    Column("ended", Text),
    _required("control"),  # The active version.
    _required("version"),  # The latest that it has tried.
    _required("share", Float),
    _required("grows", Boolean),
    _required("by_hand", Boolean),
    _required("turn_cost", Float),
    _required("outcome", Text),  # "running", "won", "promoted", "withdrawn" or "stopped".
    Column("last_dialogue", Integer),  # The newest stored one when it ended.
)

assignments = Table(
    "assignments",
    metadata,
    _link("dialogue", "dialogues", "CASCADE", primary_key=True),
    _link("trial", "trials"),
    _required("version"),  # That was on trial when the dialogue came, and its share.
    _required("share", Float),
    _required("tried", Boolean),  # False on the control side.
    Column("position", Integer),  # A coarse hash of its key, until the trial ends. Null if the key was not posted.
    Index("ix_assignments_trial", "trial", "position"),
)

tallies = Table(  # Running sums over the labelled assignments, so that a review need not read them.
    "tallies",
    metadata,
    _link("trial", "trials", primary_key=True),
    _required("version", primary_key=True),
    _required("share", Float, primary_key=True),
    _required("tried", Boolean, primary_key=True),
    _required("with_key", Boolean, primary_key=True),  # Whether the key was posted.
    _required("dialogues"),
    _required("successes"),
    _required("turns"),
    _required("squared_turns"),
    _required("successful_turns"),
)

tests = Table(
    "tests",
    metadata,
    _id(),
    _required("created", Text, default=now),
    _required("name", Text),
    _required("content", Text),  # A dialogue as JSON, with stand-ins for its values.
    _required("first"),  # The turns before this one are only history.
    sqlite_autoincrement=True,
)

test_failures = Table(  # Those that were found when a version was made, served or tried.
    "test_failures",
    metadata,
    _link("version", "versions", "CASCADE", primary_key=True),
    _link("test", "tests", "CASCADE", primary_key=True),
)

moves = Table(
    "moves",
    metadata,
    _id(),
    _required("created", Text, default=now),
    _required("pointer", Text),
    Column("source", Integer),
    _required("target"),
    _required("reason", Text),
)
