"""What the reports say, from stored results alone."""

from typing import Any

from sqlalchemy import Connection

from apfsba.daemon.rule_findings import RuleFindings
from apfsba.storage import dialogues, pointers, results, versions
from apfsba.storage.database import Database
from apfsba.storage.results import Result
from apfsba.storage.versions import Name, Version

_COMPARABLE = ("policy", "users", "user_set", "seed", "dialogues")


def report(database: Database, name: Name = None, last: int = 12) -> dict[str, Any]:
    """One version in full, by default the active one, and the `history` of the latest versions."""
    with database.read() as connection:
        at, version = pointers.read(connection), versions.get(connection, name)
        latest = [row["version"] for row in versions.listing(connection, last)]
        shown = versions.chosen(connection, [version.root, at.active, at.head, *latest])
        live, tasks = (
            dialogues.served(connection, [version.id, *(one.id for one in shown)]),
            versions.task_names(connection),
        )

        def summary(one: Version, found: list[Result]) -> dict[str, Any]:
            return {
                "version": one.id,
                "parent": one.parent,
                "kind": one.kind,
                "active": one.id == at.active,
                "head": one.id == at.head,
                "task": tasks[one.task],
                "task_id": one.task,
                "policy": one.policy,
                "states": one.states,
                "edges": one.edges,
                "simulated": one.simulated,
                "results": found,
                "live": live.get(one.id),
            }

        rule = RuleFindings.of(version)
        return summary(version, _beside_parent(connection, version)) | {
            "created": version.created,
            "making": version.provenance,
            "warnings": rule.warnings() if rule else [],
            "parent_policy": version.parent and versions.get(connection, version.parent).policy,
            "judged_by": "validation" if "validation" in version.users else "train",
            "logged": {group: _logged(tally) for group, tally in version.users.items()},
            "history": [summary(one, _curve(connection, one)) for one in shown],
        }


def _logged(tally: dict[str, Any]) -> dict[str, Any]:
    return {"calls": tally["calls"], "tc": tally["completed"] / tally["calls"], "adl": tally["turns"] / tally["calls"]}


def _curve(connection: Connection, version: Version) -> list[Result]:
    """The served configuration's results, and MP's, which show what learning alone did."""
    policies = dict.fromkeys((version.policy, "mp"))
    return [result for policy in policies for result in results.of(connection, version.id, "version", policy=policy)]


def _beside_parent(connection: Connection, version: Version) -> list[Result]:
    """A version's results, each with its `parent`'s where that was measured on the same task and in the same way."""
    earlier: dict[object, Result] = {}
    if version.parent and versions.get(connection, version.parent).task == version.task:
        for result in results.of(connection, version.parent, "version", "comparison"):
            earlier[tuple(map(result.get, _COMPARABLE))] = {"tc": result["tc"], "adl": result["adl"]}
    found = results.of(connection, version.id, "version")
    return [result | {"parent": earlier.get(tuple(map(result.get, _COMPARABLE)))} for result in found]
