"""The roles that a public corpus was published with. They give way to a split that the user chose."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.roles import HELD_OUT

_ROLES = {"train": "train", "test": "test"} | dict.fromkeys(("validation", "valid", "val", "dev"), "validation")


def role_of(part: str) -> str | None:
    """The role of a corpus's part, such as `dev` or `test_unseen`, if its name tells one."""
    return _ROLES.get(part.strip().casefold().replace("-", "_").partition("_")[0])


def in_part(dialogue: Dialogue, part: str) -> Dialogue:
    role = role_of(part)
    return replace(dialogue, role=role, published=True) if role else dialogue


def unassigned(dialogue: Dialogue) -> Dialogue:
    return replace(dialogue, role=None, published=False) if dialogue.published else dialogue


def for_init(dialogues: Iterable[Dialogue], warn: Callable[[str], None]) -> Iterator[Dialogue]:
    """The same dialogues, unless all were published as held out, which would leave nothing to learn from."""
    waiting: list[Dialogue] = []
    roles: set[str | None] = set()  # None stands for any that was not published.
    for one in dialogues:
        roles.add(one.role if one.published else None)
        waiting.append(one)
        if not roles.issubset(HELD_OUT):
            yield from waiting
            waiting.clear()
    if waiting:
        warn("all of these dialogues were published for validation or testing, so they are split like any log")
    elif roles == {"train"}:
        warn("all of these dialogues were published for training, so none is held out; add the rest, or give --split")
    yield from map(unassigned, waiting)
