"""Small databases whose every dialogue can be told apart, and ways to look inside one."""

import json
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from apfsba import migrations
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.options import SessionOptions
from apfsba.operations import init
from apfsba.simulation.synthetic import generate
from apfsba.storage import models, schema, verify
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task, parse_task

TASK = """name = "tiny"
max_turns = 20

[success]
any = [["told"]]

[[rule]]
user = ["inform(place)"]
set = ["heard"]

[[rule]]
system = ["tell"]
if = ["heard"]
set = ["told"]
"""
DEADLINE = 600
"""Seconds to wait for anything. Only a hang should reach it, however busy the machine is."""
QUICK = SessionOptions(dialogues=100, policies=("mp",), evaluation=100)
QUICKLY = ("--policy", "mp", "--eval-dialogues", 100)
REBUILD_TABLES = """
    for table in ("versions", "dialogues"):
        with op.batch_alter_table(table, recreate="always", table_kwargs={"sqlite_autoincrement": True}) as batch:
            batch.add_column(sa.Column("note", sa.Text))
"""


def call(name, completes=True, role="train", **keys):
    """A dialogue with an act of its own, `says_NAME`."""
    answer = "inform(place=Harbour)", "inform(time=noon)", f"says_{name}"
    return Dialogue((("request(place)",), answer, ("tell" if completes else "give_up",), ("bye",)), name, role, **keys)


def write(path, dialogues):
    Path(path).write_text("".join(json.dumps(one.to_record()) + "\n" for one in dialogues))
    return path


def found(path="apfsba.db", dialogues=None, task=TASK):
    dialogues = dialogues or [call("a"), call("b"), call("c", completes=False)]
    init.init(path, dialogues, parse_task(task), Settings(), QUICK, source="first.jsonl")
    return Database(path)


def synthetic(path="apfsba.db", calls=60):
    """Bus enquiries, all for training, which keeps sessions quick."""
    init.init(path, generate(calls), load_task("bus"), Settings.of(split={"train": 100}), QUICK, source="synthetic")
    return Database(path)


def heard(database, version=None, model="user"):
    """How many real times a version's model counted each `call`."""
    automaton = getattr(models.open_version(database, version)[1], model)
    edges, names = automaton.edges(), Counter()
    for symbol, real in zip(automaton.space.ends(edges)[1], automaton.real[edges], strict=True):
        names.update({act[5:]: int(real) for act in automaton.space.alphabet.acts(symbol) if act.startswith("says_")})
    return dict(+names)


def sql(path, statement, *values):
    """Run a statement as a user's own SQLite client would."""
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
        connection.execute("PRAGMA ignore_check_constraints=ON")
        return connection.execute(statement, values).fetchall()


def column(path, statement):
    return [row[0] for row in sql(path, statement)]


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def exports(database):
    """The SHA-256 of what `export` prints for each version."""
    return {
        number: sha256(json.dumps(models.open_version(database, number)[1].export()).encode() + b"\n").hexdigest()
        for number in column(database.path, "SELECT id FROM versions ORDER BY id")
    }


def faults(database):
    with database.read() as connection:
        return list(verify.faults(connection))


def eventually(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return value


@contextmanager
def later_release(folder, upgrade=REBUILD_TABLES):
    """This release with one more migration, whose function has this body."""
    scripts = Path(folder).resolve() / "later-migrations"
    shutil.copytree(Path(migrations.__file__).parent, scripts, dirs_exist_ok=True)
    shutil.rmtree(scripts / "versions" / "__pycache__", ignore_errors=True)
    opening = f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = 'later', '{schema.REVISION}'"
    (scripts / "versions" / "later.py").write_text(f"{opening}\ndef upgrade():{upgrade}")
    with patch.object(migrations, "__file__", str(scripts / "__init__.py")), patch.object(schema, "REVISION", "later"):
        yield
