"""The public API: put a database's manager behind an application, and send finished conversations back.

service = Service("apfsba.db")
conversation = service.start()
opening = conversation.reply()
answer = conversation.reply(["inform(departure=Elm Square)"])
conversation.submit(success=True)
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from apfsba.corpus.dialogue import parse_turns
from apfsba.corpus.errors import InputError
from apfsba.daemon.serving.conversation import Conversation, Reply
from apfsba.daemon.serving.roster import POLL_SECONDS, Roster
from apfsba.storage.database import Database
from apfsba.storage.errors import ConflictError, StorageError, UnknownVersionError

__all__ = ["ConflictError", "Conversation", "InputError", "Reply", "Service", "StorageError", "UnknownVersionError"]


class Service:
    """An open database, which any number of threads may share. It holds no connection or thread, and needs no close."""

    def __init__(self, path: str | Path = "apfsba.db") -> None:
        self._roster = Roster(Database(path))

    def start(
        self,
        turns: Sequence[Mapping[str, object]] = (),
        *,
        version: int | str | None = None,
        policy: str | None = None,
        seed: int | None = None,
    ) -> Conversation:
        """Begin a conversation, or take one up from its `{"speaker", "acts"}` turns.

        By default it talks to the version that is active now, with that version's own policy. The first call after
        a promotion loads the new version, while other threads go on with the old. `seed` fixes a policy's draws.
        """
        history = parse_turns(list(turns))
        self._roster.refresh(POLL_SECONDS)
        return Conversation(self._roster.database, self._roster.get(version, policy), history, seed)
