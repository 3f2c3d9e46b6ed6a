"""Online learning (the paper's Algorithm 1): simulate with RS, and merge the dialogues that pass QM."""

from collections.abc import Callable, Sequence

import numpy as np

from apfsba import limits
from apfsba.automaton.model import Model
from apfsba.policies.manager import Manager
from apfsba.simulation.simulator import BATCH, Simulator
from apfsba.simulation.users import Users

_GROWTH = 0.25
_LEAST_BATCH = 100


def learn(
    model: Model,
    dialogues: int,
    seed: Sequence[int],
    batch: int | None = None,
    advance: Callable[[int], None] = lambda _: None,
) -> tuple[Model, int]:
    """The model after this many simulated dialogues, and how many of them were merged.

    A batch of 1 is the paper's algorithm to the letter. By default a batch is a quarter of the dialogues that the
    manager already holds, so that no one batch moves its probabilities far.
    """
    limits.within(dialogues, limits.SIMULATED_DIALOGUES, "dialogues to simulate")
    users = Users.training(model)
    done = 0
    merged = 0
    held = sum(model.manager.dialogues())
    while done < dialogues:
        grown = max(_LEAST_BATCH, int(_GROWTH * (held + merged)))
        size = min(batch or grown, 2 * BATCH, dialogues - done)
        for simulated in Simulator(Manager(model, "rs"), users).run(size, [*seed, done], traced=size):
            dialogue, edges = map(np.concatenate, zip(*simulated.steps, strict=True))
            passed = simulated.passed.take(dialogue)
            model = model.with_simulated(edges[passed], edges[~passed])
            merged += int(simulated.passed.sum())
        done += size
        advance(size)
    return model, merged
