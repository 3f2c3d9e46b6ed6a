"""Posted dialogues, with a flood of one-off acts kept out of the alphabet.

A faulty client may put an id in an act's name. Such acts are stored as one placeholder, and the dialogue still counts.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle

from sqlalchemy import Connection

from apfsba import limits
from apfsba.corpus.acts import Symbol, parse_act
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.meanings import UNLISTED
from apfsba.daemon.ingestion import Ingested, ingest
from apfsba.daemon.served import ServedDialogues
from apfsba.storage import names, outcomes, sightings, versions
from apfsba.storage.database import Database
from apfsba.tasks.task import Task

_SIGHTINGS = 3  # Posts that show an act to be no one-off.

Spoken = tuple[int, Symbol]


def post(database: Database, dialogue: Dialogue) -> Ingested:
    with database.read() as connection:
        task = versions.task(connection, versions.get(connection, "head").task)
        new = names.unstored(connection, _symbols(task, dialogue))
    if new:
        ServedDialogues(database).checked(dialogue)  # One that is refused is no sighting.
        with database.write() as connection:
            dialogue = _admitted(connection, task, dialogue, new)
    return ingest(database, [dialogue])


def _symbols(task: Task, dialogue: Dialogue) -> list[Spoken]:
    return list(zip(cycle((SYSTEM, USER)), map(task.symbol, dialogue.turns)))


def _admitted(connection: Connection, task: Task, dialogue: Dialogue, new: set[Spoken]) -> Dialogue:
    wanted = {act for _, acts in new for act in acts}
    barred = wanted - names.known_acts(connection, wanted)
    room = max(limits.NEW_ACTS_IN_MONTH - sightings.admitted(connection), 0)
    is_retry = len(barred) > room and bool(outcomes.of(connection, [str(dialogue.id)]))  # It is no new sighting.
    if len(barred) <= limits.NEW_ACTS_IN_POST and not is_retry:
        barred -= _admit(connection, barred, room)
    turns = (tuple(_listed(task, act, barred) for act in acts) for acts in dialogue.turns)
    dialogue = replace(dialogue, turns=tuple(turns))

    symbols = _symbols(task, dialogue)
    new = names.unstored(connection, symbols)
    if len(new) <= limits.NEW_SYMBOLS_IN_POST and names.count_symbols(connection) < limits.SYMBOLS // 2:
        return dialogue
    turns = ((UNLISTED,) if said in new else acts for said, acts in zip(symbols, dialogue.turns, strict=True))
    return replace(dialogue, turns=tuple(turns))


def _admit(connection: Connection, acts: Iterable[str], room: int) -> set[str]:
    """Those of some new acts that keep coming back, and as many others as there is `room` for."""
    seen = sightings.add(connection, acts)
    rare = sorted(act for act, times in seen.items() if times < _SIGHTINGS)
    sightings.admit(connection, rare[:room])
    return seen.keys() - rare[room:]


def _listed(task: Task, text: str, barred: set[str]) -> str:
    """A barred act loses the value that the task would have kept, or else all of itself."""
    if barred.isdisjoint(task.symbol([text])):
        return text
    act = parse_act(text)
    return act.bare if act.value is not None and act.slot.casefold() in task.keep_values else UNLISTED
