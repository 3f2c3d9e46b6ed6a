"""What arriving dialogues say about who served them, checked against the database."""

from dataclasses import replace

from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.trials import Served
from apfsba.errors import InputError
from apfsba.policies.registry import parse_spec
from apfsba.storage import versions
from apfsba.storage.database import Database


class ServedDialogues:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._policies: dict[int, str | None] = {}
        self.keyed: dict[str, Served] = {}  # By id, those that may count in a trial.

    def checked(self, dialogue: Dialogue) -> Dialogue:
        """The dialogue with a `policy` only if that is not its version's own. The version must have existed."""
        if dialogue.version is None:
            return dialogue
        try:
            own = self._policy_of(dialogue.version)
            policy = dialogue.policy and str(parse_spec(dialogue.policy))
        except InputError as error:
            raise type(error)(f"{dialogue.origin}: {error}" if dialogue.origin else str(error)) from None
        if policy not in (None, own):
            return replace(dialogue, policy=policy, key=None)
        if dialogue.key is not None:
            self.keyed[str(dialogue.id)] = Served(str(dialogue.id), dialogue.version, dialogue.key)
        return replace(dialogue, policy=None)

    def _policy_of(self, version: int) -> str | None:
        if version not in self._policies:
            with self._database.read() as connection:
                self._policies[version] = versions.served_policy(connection, version)
        return self._policies[version]
