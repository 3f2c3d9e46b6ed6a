"""What is left of an arriving dialogue once its text and values are dropped."""

from itertools import cycle
from typing import NamedTuple

from apfsba.automaton.alphabet import Alphabet
from apfsba.corpus import identity, times
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.errors import excerpt
from apfsba.storage import contexts
from apfsba.storage.groups import plain_hash
from apfsba.tasks.task import Task, counted_turns


class Reduced(NamedTuple):
    name: str
    digest: str  # Of its acts without values.
    role: str | None
    group: str | None  # Its `plain_hash`.
    success: bool | None
    served_by: int | None
    completed: bool | None
    length: int
    time: str | None
    moment: int
    policy: str | None
    keyed: bool
    symbols: tuple[int, ...]
    origin: str
    handwritten: bool
    midway: bool
    contexts: bytes | None
    whole: Dialogue | None  # If its id was made from its acts, so that only its values tell it from another.

    def described(self, cause: str) -> str:
        return f"{self.origin}{': ' if self.origin else ''}the dialogue {excerpt(self.name)} {cause}"


def reduce(dialogue: Dialogue, task: Task, alphabet: Alphabet, now: int) -> Reduced:
    completed = dialogue.success
    if completed is None and dialogue.version:
        completed = task.passes(task.marked(dialogue))
    name = str(dialogue.id)
    symbols = tuple(map(alphabet.add, cycle((SYSTEM, USER)), dialogue.turns))
    digest = identity.bare_digest(map(alphabet.acts, symbols))
    when = times.parse(dialogue.time, dialogue.day_first)
    return Reduced(
        name,
        digest,
        dialogue.role,
        dialogue.group and plain_hash(dialogue.group),
        dialogue.success,
        dialogue.version,
        completed,
        counted_turns(dialogue.turns),
        when.isoformat() if when else None,
        times.moment(when, now),
        dialogue.policy,
        dialogue.key is not None,
        symbols,
        dialogue.origin,
        dialogue.handwritten,
        dialogue.midway,
        contexts.pack(dialogue.contexts),
        dialogue if identity.number_of(name) or identity.stem_of(name, digest) else None,
    )
