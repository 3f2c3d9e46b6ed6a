"""Running the kept tests on a version. Where none is kept, no model is loaded and nor is NumPy."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from apfsba.corpus.expectations import Case
from apfsba.errors import InputError
from apfsba.storage import kept_tests
from apfsba.storage.database import Database
from apfsba.storage.versions import Version
from apfsba.tasks.task import Task

if TYPE_CHECKING:
    from apfsba.automaton.model import Model
    from apfsba.daemon.live import LiveManager


class Examiner:
    """It remembers its verdicts, so ask before taking the write lock, and again under it for tests kept meanwhile."""

    def __init__(self, load: Callable[[Connection], "LiveManager"]) -> None:
        self._load = load
        self._live: LiveManager | None = None
        self._passes: dict[int | None, bool] = {}

    @staticmethod
    def of_version(database: Database, version: Version, amended: Task | None = None) -> "Examiner":
        return Examiner(lambda connection: live_manager(database, connection, version, amended))

    @staticmethod
    def of_model(parent: Version, model: "Model", policy: str) -> "Examiner":
        """For a version that is not stored yet."""
        from apfsba.daemon.live import LiveManager

        return Examiner(lambda _: LiveManager(parent, model, policy))

    def failed(self, connection: Connection) -> list[Case]:
        cases = kept_tests.kept(connection)
        for case in cases:
            if case.number not in self._passes:
                from apfsba.daemon.replay import passes

                self._live = self._live or self._load(connection)
                self._passes[case.number] = passes(self._live, case)
        return [case for case in cases if not self._passes[case.number]]


def live_manager(
    database: Database, connection: Connection, version: Version, amended: Task | None = None
) -> "LiveManager":
    from apfsba.automaton.space import Space
    from apfsba.daemon.live import LiveManager
    from apfsba.storage import models

    model = models.load(database, connection, version, Space(amended) if amended else None)
    return LiveManager(version, model, version.policy)


def require_passed(version: int, failed: Sequence[Case]) -> None:
    if failed:
        raise InputError(
            f"version {version} fails {kept_tests.in_words(failed)}, so nothing was changed. "
            f"`apfsba test --version {version}` shows why, and --force overrides the tests"
        )


def require_none_lost(connection: Connection, failed: Sequence[Case], before: Examiner) -> None:
    """A change of task may leave tests failing that failed before, or two could not be mended one after the other."""
    if failed and (lost := [case for case in failed if case not in before.failed(connection)]):
        raise InputError(
            f"the changed task would fail {kept_tests.in_words(lost)}, so nothing was changed. `apfsba task show` "
            "prints the task with its fixed replies, `apfsba tests --drop N` drops a test, and --force overrides them"
        )


def noted(database: Database, version: Version) -> list[str]:
    """Warnings about a version that is served whatever the tests say. Nothing that goes wrong here undoes that."""
    examiner = Examiner.of_version(database, version)
    try:
        with database.read() as connection:
            failed = examiner.failed(connection)
        if failed:
            with database.write() as connection:
                kept_tests.record(connection, version.id, examiner.failed(connection))
    except InputError as error:
        return [f"the kept tests could not be run: {error}"]
    return warnings(version.id, failed)


def warnings(version: int, failed: Sequence[Case]) -> list[str]:
    if not failed:
        return []
    return [f"version {version} fails {kept_tests.in_words(failed)}; no session promotes a version that does"]
