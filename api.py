"""The public API: put a database's manager behind an application, and send finished conversations back.

service = Service("apfsba.db")
conversation = service.start()
opening = conversation.reply()
answer = conversation.reply(["inform(departure=Elm Square)"])
conversation.submit(success=True)
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from apfsba.corpus.dialogue import live_acts, parse_contexts, parse_key, parse_outcome, parse_turns
from apfsba.daemon import ingestion
from apfsba.errors import InputError
from apfsba.serving.conversation import Conversation, Keyed, Reply
from apfsba.serving.manager_cache import POLL_SECONDS, ManagerCache
from apfsba.storage.database import Database
from apfsba.storage.errors import ConflictError, StorageError, UnknownDialogueError, UnknownVersionError

__all__ = [
    "ConflictError",
    "Conversation",
    "InputError",
    "Reply",
    "Service",
    "StorageError",
    "UnknownDialogueError",
    "UnknownVersionError",
]


class Service:
    """An open database, which any number of threads may share. It holds no connection or thread, and needs no close."""

    def __init__(self, path: str | Path = "apfsba.db") -> None:
        self._managers = ManagerCache(Database(path))

    def start(
        self,
        turns: Sequence[Mapping[str, object]] = (),
        *,
        version: int | str | None = None,
        policy: str | None = None,
        seed: int | None = None,
        key: str | None = None,
    ) -> Conversation:
        """Begin a conversation, or take one up from its `{"speaker", "acts"}` turns.

        By default it talks to the version that is active now, with that version's own policy. The first `start`
        after a promotion loads the new version, while other threads go on with the old. `seed` fixes a policy's draws.

        `key` names the caller or the conversation. It decides the side in a trial, and lets replies be explored.
        """
        given = list(turns)
        history = parse_turns(given, live_acts)
        contexts = parse_contexts(given)
        name = parse_key(key)
        managers = self._managers
        managers.refresh(POLL_SECONDS)
        live = managers.get(managers.side(version, policy, name), policy)
        keyed = Keyed(name, managers.explore, managers.expire) if name else None
        return Conversation(managers.database, live, history, seed, contexts, keyed)

    def outcome(self, id: str, success: bool) -> bool:
        """Set or correct whether a stored dialogue went well, durably. Returns False if it had that label already."""
        labelled = ingestion.label(self._managers.database, [parse_outcome(id, success)])
        self._managers.expire()  # It may have ended a trial.
        return not labelled.unchanged
