"""A worker's part in a sweep: the figures of a few cells, from a snapshot alone."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Ints, Options
from apfsba.automaton.model import Model
from apfsba.corpus.context import Context
from apfsba.evaluation.simulated import Evaluation, evaluate
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.figures import Figures
from apfsba.policies.manager import Decisions, Manager
from apfsba.simulation.users import Users
from apfsba.tasks.contract import Ledger

_opened = threading.local()  # A space grows as it is used, so the threads of a cluster's worker cannot share one.


class Job(NamedTuple):
    snapshot: Snapshot
    cells: Sequence[str]
    dialogues: int
    seed: int


class _Recorded(Manager):
    """A manager that notes the decisions it is asked for."""

    def __init__(self, model: Model, policy: str) -> None:
        super().__init__(model, policy)
        self._asked: list[Ints] = []

    def decide(
        self,
        states: Ints,
        past: Ints | None = None,
        contexts: Sequence[Context] | None = None,
        ledgers: Sequence[Ledger] | None = None,
    ) -> Decisions:
        if not self.remembers:
            self._asked.append(states)
        return super().decide(states, past, contexts, ledgers)

    def stands_for(self, other: Manager) -> bool:
        """Whether the other agrees on all that was asked, so that with the same draws it holds the same dialogues."""
        if other.remembers or not self._asked:
            return False
        states = np.concatenate(self._asked)
        choices: list[Options] = [Manager.decide(one, states).choices for one in (self, other)]
        return all(map(np.array_equal, *choices))


def measure(job: Job) -> tuple[str, dict[str, Figures]]:
    """The snapshot's name, and each cell's figures. A cell that decides as the one before it is not simulated again."""
    model, users = _open(job.snapshot)
    found: dict[str, Figures] = {}
    latest = None
    for cell in job.cells:
        manager = _Recorded(model, cell)
        if not (latest and latest.stands_for(manager)):
            latest, figures = manager, evaluate(manager, users, job.dialogues, job.seed).figures()
        found[cell] = figures
    return job.snapshot.name, found


def evaluate_whole(job: Job) -> dict[str, Evaluation]:
    """Each cell's outcomes dialogue by dialogue, which a paired comparison needs."""
    model, users = _open(job.snapshot)
    return {cell: evaluate(Manager(model, cell), users, job.dialogues, job.seed) for cell in job.cells}


def _open(snapshot: Snapshot) -> tuple[Model, Users]:
    if getattr(_opened, "name", None) != snapshot.name:
        _opened.content, _opened.name = snapshot.open(), snapshot.name
    content: tuple[Model, Users] = _opened.content
    return content
