"""A version that is another one under an amended task. It shares that one's counts, so it is stored at once."""

from dataclasses import asdict, replace

from sqlalchemy import Connection

from apfsba.storage import checksums, rows, versions
from apfsba.storage.versions import Version
from apfsba.tasks.task import Task

KIND = "amend"


def amend(connection: Connection, parent: Version, task: Task) -> Version:
    """The task must give every dialogue the states that the parent's does."""
    number = versions.store_task(connection, task)
    return versions.add(
        connection,
        parent.root,
        parent=parent.id,
        kind=KIND,
        task=number,
        settings=asdict(parent.settings),
        policy=parent.policy,
        fit=parent.fit,
        backlog=parent.backlog + 1,
        checksum=checksums.of_counts(connection, number, parent.fit, rows.require_sound(connection, parent)),
        states=parent.states,
        edges=parent.edges,
        simulated=parent.simulated,
        provenance=replace(parent.provenance, session=None, taken=0, amends=parent.provenance.amends or parent.id),
        users=parent.users,
    )
