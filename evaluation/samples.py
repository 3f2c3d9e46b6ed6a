"""Simulated dialogues in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apfsba.automaton.arrays import Ints
from apfsba.automaton.model import Model
from apfsba.corpus.dialogue import SPEAKERS, SYSTEM
from apfsba.evaluation.simulated import ENDINGS, endings
from apfsba.policies.manager import Manager
from apfsba.simulation.simulator import Simulator
from apfsba.simulation.users import Users

SEARCHED = 20_000
"""The dialogues among which failures are looked for."""


@dataclass(frozen=True)
class SampleTurn:
    speaker: str
    acts: tuple[str, ...] | None
    set: Sequence[str]  # Attributes.
    cleared: Sequence[str]
    backend: bool
    distance: float  # G to the state whose edges the manager borrowed.


@dataclass(frozen=True)
class SampleDialogue:
    number: int
    success: bool
    length: int
    ended_by: str
    unmet: Sequence[str]
    turns: list[SampleTurn]


@dataclass(frozen=True)
class Samples:
    simulated: int
    failed: int
    dialogues: list[SampleDialogue]


def sample(manager: Manager, users: Users, wanted: int, seed: int, failures: bool = False) -> Samples:
    """The first dialogues, or the first failures, of the evaluation with this seed."""
    space = manager.model.space
    size = max(wanted, SEARCHED * failures)
    first = failed = 0
    found: list[SampleDialogue] = []
    for batch in Simulator(manager, users).run(size, [seed], traced=size):
        dialogues = batch.dialogues()
        chosen = np.flatnonzero(~(batch.passed & failures))[: wanted - len(found)]
        for i, ending in zip(chosen.tolist(), endings(batch, chosen).tolist(), strict=True):
            final = space.attribute_sets[space.parts(batch.finals[i : i + 1]).attributes[0]]
            found.append(
                SampleDialogue(
                    number=first + i + 1,
                    success=bool(batch.passed[i]),
                    length=int(batch.lengths[i]),
                    ended_by=ENDINGS[ending],
                    unmet=space.task.unmet(final),
                    turns=_turns(manager.model, dialogues.edges[dialogues.bounds[i] : dialogues.bounds[i + 1]]),
                )
            )
        first += len(batch.finals)
        failed += int((~batch.passed).sum())
    return Samples(size, failed, found)


def _turns(model: Model, edges: Ints) -> list[SampleTurn]:
    """The last edge is the ending, or the turn that went past the limit, and is left out."""
    space = model.space
    states, symbols = space.ends(edges)
    masks = [space.attribute_sets[i] for i in space.parts(states).attributes.tolist()]
    distances = model.transitions.distances(states[::2]).tolist()
    return [
        SampleTurn(
            speaker=SPEAKERS[i % 2],
            acts=space.alphabet.spelled(symbol),
            set=space.task.names(masks[i + 1] & ~masks[i]),
            cleared=space.task.names(masks[i] & ~masks[i + 1]),
            backend=imposed,
            distance=distances[i // 2] if i % 2 == SYSTEM and not imposed else 0.0,
        )
        for i, (symbol, imposed) in enumerate(zip(symbols[:-1].tolist(), space.imposed[symbols].tolist(), strict=False))
    ]
