"""Measuring a stored version on request. Nothing here writes to the database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from apfsba.automaton.dialogues import Dialogues
from apfsba.corpus.dialogue import Dialogue, Turns
from apfsba.daemon import groups
from apfsba.evaluation.scoring import Score, score
from apfsba.evaluation.simulated import evaluate
from apfsba.figures import Result
from apfsba.policies.manager import Manager
from apfsba.progress import Progress, counter, silent
from apfsba.records import FLAT
from apfsba.storage import models
from apfsba.storage.database import Database
from apfsba.storage.dialogues import count_taken
from apfsba.storage.versions import Name


@dataclass(frozen=True)
class Evaluated:
    version: int
    results: Sequence[Result]


@dataclass(frozen=True)
class Scored:
    version: int
    score: Score = field(metadata=FLAT)
    trained_on: int  # How many of the dialogues have the ids of training dialogues.


def evaluate_version(
    database: Database,
    name: Name,
    policies: Sequence[str],
    users: str | None,
    dialogues: int,
    seed: int,
    progress: Progress = silent,
) -> Evaluated:
    """Results for these configurations, by default the one that the version serves."""
    version, model, group = groups.open_version(database, name, users)
    managers = [Manager(model, policy) for policy in policies or [version.policy]]
    advance = counter(progress, "evaluating", len(managers) * dialogues)
    found = [
        group.result(one.spec, seed, evaluate(one, group.users, dialogues, seed, advance).figures()) for one in managers
    ]
    return Evaluated(version.id, found)


def score_version(database: Database, name: Name, new: Iterable[Dialogue]) -> Scored:
    """How well the manager that a version serves predicts these dialogues, and how many of them it was trained on."""
    version, model = models.open_version(database, name)
    ids = []

    def turns(dialogue: Dialogue) -> Turns:
        ids.append(str(dialogue.id))
        return dialogue.turns

    figures = score(Manager(model, version.policy), Dialogues.of(model.space, map(turns, new)))
    with database.read() as connection:
        return Scored(version.id, figures, count_taken(connection, version.id, ids))
