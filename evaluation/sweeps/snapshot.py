"""A model and its users as plain data, from which another process can rebuild them."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import uuid4

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Ints, padded
from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Parts, Space
from apfsba.simulation.users import Users
from apfsba.tasks.file import parse_task


@dataclass(frozen=True, eq=False)
class Snapshot:
    task: str
    settings: Settings
    fitted: dict[str, Any]
    symbols: list[tuple[int, tuple[str, ...]]]  # The speaker and acts of each symbol after the ending.
    attribute_sets: list[int]
    sources: Ints  # (edge,) The key of the state that it leaves.
    said: Ints  # (edge,)
    counts: Ints  # (manager, user or failed; real or simulated, edge)
    behind_manager: tuple[Ints, Ints]  # Dialogues, as `Dialogues.walk` takes them.
    held_out: tuple[Ints, Ints] | None
    name: str = field(default_factory=lambda: uuid4().hex)  # By which a worker knows one that it has opened.

    @staticmethod
    def of(model: Model, held_out: Dialogues | None = None) -> "Snapshot":
        behind_manager, space = _flat(model.logs()), model.space
        size, automata = len(space.edges), (model.manager, model.user, model.failed)
        counts = np.array([[padded(one.real, size), padded(one.simulated, size)] for one in automata])
        edges = np.flatnonzero(counts.any(axis=(0, 1)))
        sources, said = space.ends(edges)
        spelled = zip(space.alphabet.symbols[1:], space.alphabet.spellings[1:], strict=True)
        return Snapshot(
            space.task.source,
            model.settings,
            model.fitted,
            [(speaker, acts) for (speaker, _), acts in spelled],
            list(space.attribute_sets),
            space.parts(sources).key(),
            said,
            counts[:, :, edges],
            behind_manager,
            _flat(held_out) if held_out else None,
        )

    def open(self) -> tuple[Model, Users]:
        space = Space(parse_task(self.task))
        symbol = np.array([END, *(space.alphabet.add(*one) for one in self.symbols)])
        attributes = np.array(list(map(space.attribute_set, self.attribute_sets)))
        old = Parts.of(np.asarray(self.sources))
        parts = Parts(old.turn, symbol[old.system], symbol[old.user], attributes[old.attributes])
        edges = space.edge(space.states.add(parts.key()), symbol[self.said])
        counts = np.zeros((3, 2, len(space.edges)), np.int64)
        counts[:, :, edges] = self.counts

        def walk(dialogues: tuple[Ints, Ints]) -> Dialogues:
            return Dialogues.walk(space, symbol[dialogues[0]], np.array(dialogues[1]))

        manager, user, failed = (Automaton(space, *pair) for pair in counts)
        model = Model(self.settings, manager, user, failed, cache(lambda: walk(self.behind_manager)), dict(self.fitted))
        return model, Users.held_out(self.settings, walk(self.held_out)) if self.held_out else Users.training(model)


def _flat(dialogues: Dialogues) -> tuple[Ints, Ints]:
    symbols = dialogues.space.ends(dialogues.edges)[1]
    return symbols[symbols != END], np.diff(dialogues.bounds) - 1
