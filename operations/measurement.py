"""Measuring a stored version on request. Nothing here writes to the database."""

from collections.abc import Iterable, Sequence
from typing import Any

from apfsba.automaton.dialogues import Dialogues
from apfsba.corpus.dialogue import Dialogue, Turns
from apfsba.daemon import groups
from apfsba.evaluation.scoring import score
from apfsba.evaluation.simulated import evaluate
from apfsba.policies.manager import Manager
from apfsba.progress import Progress, counter, silent
from apfsba.storage import models
from apfsba.storage.database import Database
from apfsba.storage.dialogues import count_taken
from apfsba.storage.versions import Name


def evaluate_version(
    database: Database,
    name: Name,
    policies: Sequence[str],
    users: str | None,
    dialogues: int,
    seed: int,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Results for these configurations, by default the one that the version serves."""
    version, model, group = groups.open_version(database, name, users)
    managers = [Manager(model, policy) for policy in policies or [version.policy]]
    advance = counter(progress, "evaluating", len(managers) * dialogues)
    found = [group.result(one.spec, seed, evaluate(one, group.users, dialogues, seed, advance)) for one in managers]
    return {"version": version.id, "results": found}


def score_version(database: Database, name: Name, new: Iterable[Dialogue]) -> dict[str, Any]:
    """How well the manager that a version serves predicts these dialogues, and how many of them it was trained on."""
    (version, model), ids = models.open_version(database, name), []

    def turns(dialogue: Dialogue) -> Turns:
        ids.append(str(dialogue.id))
        return dialogue.turns

    figures = score(Manager(model, version.policy), Dialogues.of(model.space, map(turns, new)))
    with database.read() as connection:
        return {"version": version.id, **figures, "trained_on": count_taken(connection, version.id, ids)}
