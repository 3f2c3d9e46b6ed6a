"""The managers that are loaded: the active version's, the one on trial, and a few that were asked for by name."""

import logging
import math
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, NoReturn

from cachetools import LRUCache

from apfsba import limits
from apfsba.corpus.acts import check_text
from apfsba.daemon.live import LiveManager
from apfsba.errors import InputError
from apfsba.policies.registry import parse_spec
from apfsba.storage import models, pointers, trials, versions
from apfsba.storage.database import Database
from apfsba.storage.errors import UnknownVersionError
from apfsba.storage.trials import Trial
from apfsba.storage.versions import Name, Version

POLL_SECONDS = 0.1
KEPT_MANAGERS = 8
KEPT_NAMES = 32
_RETRY_SECONDS = 60
_log = logging.getLogger(__name__)


class _Tried(NamedTuple):
    trial: Trial
    manager: LiveManager


class ManagerCache:
    """A manager is warm before anyone is given it. One that is dropped lives on until its conversations end."""

    def __init__(self, database: Database, *, thrifty: bool = False) -> None:
        """A `thrifty` cache samples or fits no policy but the one that a version serves."""
        self.database = database
        self._thrifty = thrifty
        self._kept: LRUCache[tuple[int, str, str], LiveManager] = LRUCache(KEPT_MANAGERS)
        self._named: dict[Name, Version] = {}  # Replaced whole and never changed, so it needs no lock.
        self._keeping = threading.Lock()
        self._loading = threading.Lock()
        self._refreshing = threading.Lock()
        self._checked = time.monotonic()
        self.active = self._load(self._find(None), None)
        self.explore = 0.0  # The most keyed replies that may be explored, as a share.
        self._tried: _Tried | None = None
        self._failed: tuple[Trial | None, float] = None, 0  # A trial whose version did not load, and when.
        self.refresh()

    def side(self, name: Name, policy: str | None, key: str | None) -> Name:
        """The version for a conversation. Its key decides only if it asks for no version and no policy."""
        tried = self._tried
        if tried and key and name is None and not policy and tried.trial.tries(key):
            return tried.trial.version
        return name

    def ready(self, name: Name, policy: str | None) -> LiveManager | None:
        """The manager, if it can be had at once."""
        tried = self._tried
        loaded = tried.manager if tried and name == tried.trial.version else self.active
        version = loaded.version if name is None or name == loaded.version.id else self._named.get(name)
        if version is loaded.version and not policy:
            return loaded
        return self._lookup(version, policy) if version else None

    def get(self, name: Name, policy: str | None) -> LiveManager:
        """The manager of a version (by default the active one) and a policy (by default the version's own)."""
        if found := self.ready(name, policy):
            return found
        version = self._find(name)
        if name is not None:
            self._named = dict([*self._named.items(), (name, version)][-KEPT_NAMES:])
        if found := self._lookup(version, policy):
            return found
        with self._loading:
            return self._load(version, policy)

    def refresh(self, older_than: float = 0) -> None:
        """Follow active, the trial and the tags, and replace a worn manager. Nobody waits for another's refresh."""
        if time.monotonic() - self._checked < older_than or not self._refreshing.acquire(blocking=False):
            return
        try:
            self._checked = time.monotonic()
            named = {}
            with self.database.read() as connection:
                at = pointers.read(connection)
                version = versions.get(connection, at.active)
                trial = trials.current(connection)
                for name in self._named:
                    with suppress(UnknownVersionError):
                        named[name] = versions.get(connection, name)
            self._named = named
            self.explore = at.explore
            if self._tried and self._tried.trial != trial:
                self._keep(self._tried.manager)
                self._tried = self._tried if trial and trial.id == self._tried.trial.id else None
            if _key(version, None) != _key(self.active.version, None) or self.active.worn:
                self._keep(self.active)  # Its conversations are still coming back, and a rollback may.
                self.active = self._load(version, None)
            if trial:
                self._follow(trial)
        finally:
            self._refreshing.release()

    def _follow(self, trial: Trial) -> None:
        """If the version on trial cannot be loaded, the active one answers everyone until it can."""
        tried = self._tried
        if tried and tried.trial == trial and not tried.manager.worn:
            return
        if self._failed[0] == trial and time.monotonic() - self._failed[1] < _RETRY_SECONDS:
            return
        try:
            self._tried = _Tried(trial, self._load(self._find(trial.version), None))
        except InputError as error:
            self._tried = None
            self._failed = trial, time.monotonic()
            _log.warning("version %s is on trial, but answers nobody: %s", trial.version, error)

    def expire(self) -> None:
        """Let the next `refresh` look at the database, however lately one did."""
        self._checked = -math.inf

    def _find(self, name: Name) -> Version:
        if isinstance(name, str):
            limits.within(len(check_text(name)), limits.NAME_CHARACTERS, "characters in a version's name")
        with self.database.read() as connection:
            return versions.get(connection, name)

    def _lookup(self, version: Version, policy: str | None) -> LiveManager | None:
        key = _key(version, policy)
        with self._keeping:
            found = self._kept.get(key)
        return None if found is None or found.worn else found

    def _load(self, version: Version, policy: str | None) -> LiveManager:
        if found := self._lookup(version, policy):
            return found
        spec = parse_spec(policy or version.policy)
        thrifty = self._thrifty and str(spec) != version.policy
        if thrifty and spec.values.get("samples"):
            raise InputError("a request cannot ask for `samples`, which costs too much; leave it out for exact scores")
        with self.database.read() as connection:
            model = models.load(self.database, connection, version)
        return self._keep(
            LiveManager(
                version, replace(model, logs=_no_fitting, labelled=_no_fitting) if thrifty else model, str(spec)
            )
        )

    def _keep(self, live: LiveManager) -> LiveManager:
        key = _key(live.version, live.manager.spec)
        with self._keeping:
            self._kept[key] = live
        return live


def _no_fitting() -> NoReturn:
    raise InputError("this version has not been fitted for that policy; make one that has with `apfsba learn --policy`")


def _key(version: Version, policy: str | None) -> tuple[int, str, str]:
    return version.id, version.checksum, str(parse_spec(policy)) if policy else version.policy
