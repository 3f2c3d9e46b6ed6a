"""Looking into stored versions: what changed, how they talk, and their shape. Nothing here writes."""

from typing import Any

from apfsba.daemon import groups
from apfsba.evaluation.backbone import backbone
from apfsba.evaluation.difference import changed_decisions, only_in
from apfsba.evaluation.samples import sample
from apfsba.evaluation.simulated import evaluate
from apfsba.policies.manager import Manager
from apfsba.progress import Progress, counter, silent
from apfsba.storage import models, versions
from apfsba.storage.database import Database
from apfsba.storage.results import SIMULATED
from apfsba.storage.versions import Name, Version


def diff(
    database: Database,
    names: tuple[Name, Name],
    policy: str | None,
    users: str | None,
    dialogues: int | None,
    seed: int | None,
    top: int,
    progress: Progress = silent,
) -> dict[str, Any]:
    """From version A to B, by default measured as the newer one's session did. Two tasks are not compared."""
    with database.read() as connection:
        pair, tasks = [versions.get(connection, name) for name in names], versions.task_names(connection)
        a, b = (
            {"version": one.id, "task": tasks[one.task], "policy": one.policy, "states": one.states, "edges": one.edges}
            for one in pair
        )
        if pair[0].task != pair[1].task:
            nothing = dict.fromkeys(("added", "removed", "decisions", "change", "notes"))
            return {"a": a, "b": b, "same_task": False, **nothing}
        new = models.load(database, connection, pair[1])
        old = models.load(database, connection, pair[0], new.space)
        later, its_model = (pair[0], old) if pair[0].id > pair[1].id else (pair[1], new)
        group = groups.named(connection, later, its_model, users, later.id)
    dialogues = dialogues or later.provenance["evaluation"]
    seed = later.settings.seed if seed is None else seed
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
        "change": after.minus(before).figures() | SIMULATED,
        "notes": _unlike_stored(later, min(one.id for one in pair), group, policy, dialogues, seed),
    }


def _unlike_stored(
    later: Version, earlier: int, group: groups.Group, policy: str | None, dialogues: int, seed: int
) -> list[str]:
    """Why the difference may not be the one that the later version's session and report give."""
    judges = "validation" if "validation" in later.users else "train"
    causes = {
        "the policy": policy is not None,
        "the users' logged calls": group.tally["set"] != later.users[judges]["set"],
        "the number of dialogues": dialogues != later.provenance["evaluation"],
        "the seed": seed != later.settings.seed,
    }
    notes = []
    if differing := [cause for cause, differs in causes.items() if differs]:
        notes.append(f"This differs from how version {later.id} was measured when made in: {', '.join(differing)}.")
    if later.kind == "session" and later.provenance["cross_validated"] and earlier != later.id:
        notes.append(f"The session of version {later.id} also weighed cross-validation folds, which are left out here.")
    return notes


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
