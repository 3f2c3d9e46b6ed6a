"""The daemon: sessions on a schedule, until it is told to stop."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from filelock import Timeout

from apfsba.daemon import pacing
from apfsba.daemon.alert_log import AlertLog
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import OvertakenError, run_session
from apfsba.errors import InputError, describe
from apfsba.storage.database import Database
from apfsba.storage.locks import locked

log = logging.getLogger("apfsba")
_GRACE_SECONDS = 1.2
_ALERT_SECONDS = 30  # Between looks for alerts, however far apart the sessions are.


class Daemon:
    def __init__(
        self,
        database: Database,
        options: SessionOptions,
        sessions: int | None = None,
        before: Callable[[], object] = lambda: None,
    ) -> None:
        """It stops by itself after `sessions`, if that is given. `before` is called ahead of each one."""
        self._database, self._options, self._left, self._before = database, options, sessions, before
        self._working, self._idle = threading.Lock(), False
        self._alerts = AlertLog(database)
        self._stopping = False  # Not an Event, whose lock a signal handler could find held by its own thread.

    def run(self, trigger: BaseTrigger) -> bool:
        """Run a session now and at each later time, until SIGINT or SIGTERM.

        Returns whether the last session has let go. If not, the process may end all the same: a session stores in
        one transaction.
        """
        with self._alone(), self._signals():
            # Sessions run in the scheduler's own thread, so they never overlap and never keep the process alive.
            scheduler = BackgroundScheduler(executors={"default": DebugExecutor()}, timezone=UTC)
            scheduler.add_job(
                self._tick, trigger, next_run_time=datetime.now(UTC), misfire_grace_time=None, coalesce=True
            )
            log.info("daemon started on %s", self._database.path)
            scheduler.start()
            self._watch()
            let_go = self._working.acquire(timeout=_GRACE_SECONDS)
            if let_go:
                self._working.release()
                scheduler.shutdown()
            log.info("daemon stopped")
        return let_go

    def _watch(self) -> None:
        looked = time.monotonic()
        while not self._stopping:
            if time.monotonic() - looked >= _ALERT_SECONDS:
                self._alerts.update()
                looked = time.monotonic()
            time.sleep(0.1)

    def _tick(self) -> None:
        with self._working:
            try:
                self._before()
                self._alerts.update()  # The session may learn away the cause.
                if not self._stopping and self._has_work():
                    log.info("%s", run_session(self._database, self._options, self._check))
            except KeyboardInterrupt:
                log.info("session interrupted; nothing was stored")
            except OvertakenError as error:
                log.info("%s", error)
            except (InputError, MemoryError) as error:
                log.error("session failed: %s", describe(error))
            except Exception:
                log.exception("session failed")
            if self._left is not None:
                self._left -= 1
                if self._left <= 0 or self._idle:
                    self._stop()

    def _has_work(self) -> bool:
        with self._database.read() as connection:
            idle = not pacing.has_work(connection)
        if idle and not self._idle:
            log.info("nothing more to gain; idle until enough dialogues arrive or head is moved")
        self._idle = idle
        return not idle

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _check(self, stage: str, done: int, total: int) -> None:
        if self._stopping:
            raise KeyboardInterrupt("the daemon was stopped")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                # It waits a little, since `status` takes this lock for an instant to see whether it is free.
                stack.enter_context(locked(self._database.path, "daemon", timeout=0.5))
            except Timeout:
                raise InputError(f"a daemon is already running on {self._database.path}") from None
            yield

    @contextmanager
    def _signals(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
