"""Looking into stored versions: what changed, how they talk, and their shape. Nothing here writes."""

from typing import Any

from apfsba.daemon import groups
from apfsba.daemon.progress import Progress, counter, silent
from apfsba.policies.manager import Manager
from apfsba.simulation.backbone import backbone
from apfsba.simulation.difference import changed_decisions, only_in
from apfsba.simulation.evaluation import evaluate
from apfsba.simulation.samples import sample
from apfsba.storage import models, versions
from apfsba.storage.database import Database
from apfsba.storage.versions import Name


def diff(
    database: Database,
    names: tuple[Name, Name],
    policy: str | None,
    users: str | None,
    dialogues: int,
    seed: int,
    top: int,
    progress: Progress = silent,
) -> dict[str, Any]:
    """From version A to B, both meeting B's users with the same luck. Versions of two tasks are not compared."""
    with database.read() as connection:
        pair, tasks = [versions.get(connection, name) for name in names], versions.task_names(connection)
        a, b = (
            {"version": one.id, "task": tasks[one.task], "policy": one.policy, "states": one.states, "edges": one.edges}
            for one in pair
        )
        if pair[0].task != pair[1].task:
            nothing = dict.fromkeys(("added", "removed", "decisions", "change"))
            return {"a": a, "b": b, "same_task": False, **nothing}
        new = models.load(database, connection, pair[1])
        old = models.load(database, connection, pair[0], new.space)
        group = groups.named(connection, pair[1], new, users)
    first, second = (Manager(model, policy or one.policy) for model, one in zip((old, new), pair, strict=True))
    advance = counter(progress, "evaluating", 2 * dialogues)
    before, after = (evaluate(one, group.users, dialogues, seed, advance) for one in (first, second))
    return {
        "a": a | group.result(first.spec, seed, before),
        "b": b | group.result(second.spec, seed, after),
        "same_task": True,
        "added": only_in(new.manager, old.manager, top),
        "removed": only_in(old.manager, new.manager, top),
        "decisions": changed_decisions(first, second, group.users, dialogues, seed, top),
        "change": after.minus(before).figures(),
    }


def simulate(
    database: Database, name: Name, policy: str | None, users: str | None, dialogues: int, seed: int, failures: bool
) -> dict[str, Any]:
    version, model, group = groups.open_version(database, name, users)
    manager = Manager(model, policy or version.policy)
    about = {"version": version.id, "policy": manager.spec, "users": group.name, "seed": seed, "failures": failures}
    return about | sample(manager, group.users, dialogues, seed, failures)


def graph(database: Database, name: Name, which: str, edges: int) -> dict[str, Any]:
    version, model = models.open_version(database, name)
    about = {"version": version.id, "task": model.space.task.name, "model": which}
    return about | backbone(model.user if which == "user" else model.manager, edges)
