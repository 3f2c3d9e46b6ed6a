"""Listing, exporting and checking versions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from apfsba.progress import Progress, silent
from apfsba.storage import versions
from apfsba.storage.database import Database
from apfsba.storage.versions import Name

if TYPE_CHECKING:
    from apfsba.automaton.model import ExportedModel


@dataclass(frozen=True)
class Verification:
    ok: bool
    faults: list[str]


def list_versions(database: Database) -> list[versions.Listed]:
    with database.read() as connection:
        return versions.listing(connection)


def export(database: Database, name: Name) -> "ExportedModel":
    """Each model's edges, ready for JSON. No view reads them, and a record for each would only cost time."""
    from apfsba.storage import models  # It brings NumPy, which `list_versions` starts faster without.

    return models.open_version(database, name)[1].export()


def verify(database: Database, progress: Progress = silent) -> Verification:
    from apfsba.storage.verify import faults

    with database.read() as connection:
        found = list(faults(connection, lambda done, total: progress("checking versions", done, total)))
    return Verification(not found, found)
