"""The demo: a database of a few synthetic dialogues, and scheduled sessions as more come in."""

from dataclasses import replace
from pathlib import Path

from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import from_record
from apfsba.daemon import ingestion
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.runner import Daemon
from apfsba.daemon.schedule import parse_schedule
from apfsba.errors import InputError
from apfsba.operations import control, init
from apfsba.progress import Progress
from apfsba.simulation.synthetic import generate_labelled
from apfsba.storage import dialogues
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task

_SOURCE = "the demo's synthetic calls"
_FIRST = ["train"] * 250 + ["validation", "test"] * 300
_SESSIONS, _ARRIVING = 3, 500


def prepare(path: Path, progress: Progress) -> Database:
    """The demo's database, made if need be. Anyone else's is left alone."""
    if not path.exists():
        logs = map(from_record, generate_labelled(len(_FIRST), 0))
        generated = (replace(one, role=role) for one, role in zip(logs, _FIRST, strict=True))
        init.init(
            path,
            generated,
            load_task("bus"),
            Settings(),
            SessionOptions(evaluation=2_000),
            source=_SOURCE,
            progress=progress,
        )
    database = Database(path)
    with database.read() as connection:
        if dialogues.first_source(connection) != _SOURCE:
            raise InputError(f"{path} is not the demo's database; name another with --db")
    return database


def run_sessions(database: Database) -> None:
    def arrive() -> None:
        generated = map(from_record, generate_labelled(_ARRIVING, control.status(database).head))
        ingestion.ingest(database, (replace(one, role="train") for one in generated), _SOURCE)

    Daemon(database, SessionOptions(dialogues=10_000, evaluation=2_000), _SESSIONS, arrive).run(parse_schedule("1s"))
