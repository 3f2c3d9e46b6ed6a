"""The demo: a database of synthetic calls, and a few scheduled sessions on it."""

from pathlib import Path

from apfsba.corpus.errors import InputError
from apfsba.corpus.example import generate
from apfsba.corpus.settings import Settings
from apfsba.corpus.task_file import load_task
from apfsba.daemon import founding
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.progress import Progress
from apfsba.daemon.runner import Daemon
from apfsba.daemon.schedule import parse_schedule
from apfsba.storage import dialogues, pointers
from apfsba.storage.database import Database

_SOURCE = "the demo's synthetic calls"


def prepare(path: Path, progress: Progress) -> Database:
    """The demo's database, made if need be. Anyone else's is left alone."""
    if not path.exists():
        founding.init(path, generate(), load_task("bus"), Settings(), source=_SOURCE, progress=progress)
    database = Database(path)
    with database.write() as connection:
        if dialogues.first_source(connection) != _SOURCE:
            raise InputError(f"{path} is not the demo's database; name another with --db")
        pointers.wake(connection)
    return database


def run_sessions(database: Database) -> None:
    Daemon(database, SessionOptions(dialogues=10_000), sessions=3).run(parse_schedule("1s"))
