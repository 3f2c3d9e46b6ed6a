"""Alerts in the daemon's log."""

import logging
import threading

from apfsba.daemon import alerts
from apfsba.errors import InputError
from apfsba.storage.database import Database

log = logging.getLogger("apfsba")


class AlertLog:
    """Logs each alert once when it appears or names another act, and once when it clears. Any thread may call it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._logged: dict[str, set[str]] = {}  # The acts that were named, for each kind that is raised.
        self._failure = ""

    def update(self) -> None:
        with self._lock:
            try:
                with self._database.read() as connection:
                    raised = alerts.current(connection)
            except InputError as error:
                if str(error) != self._failure:
                    log.error("cannot check for alerts: %s", error)
                self._failure = str(error)
                return
            self._failure = ""
            for kind in sorted(self._logged.keys() - {alert.kind for alert in raised}):
                log.info("the alert %s has cleared", kind)
                del self._logged[kind]
            for alert in raised:
                if alert.kind not in self._logged or not self._logged[alert.kind].issuperset(alert.acts):
                    log.warning("alert %s: %s", alert.kind, alert.message)
                    self._logged.setdefault(alert.kind, set()).update(alert.acts)
