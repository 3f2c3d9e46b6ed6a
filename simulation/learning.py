"""Online learning (the paper's Algorithm 1): simulate with RS, and merge the dialogues that pass QM."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from apfsba import limits
from apfsba.automaton.model import Model
from apfsba.policies.manager import Manager
from apfsba.simulation.simulator import BATCH, Simulator
from apfsba.simulation.users import Users

_GROWTH = 0.25
_LEAST_BATCH = 100
STRAY_TURNS = 150_000


class Learned(NamedTuple):
    model: Model
    dialogues: int  # Those simulated.
    merged: int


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
    learned = learn_within_budget(model, dialogues, seed, batch, advance, stray_turns=None)
    return learned.model, learned.merged


def learn_within_budget(
    model: Model,
    dialogues: int,
    seed: Sequence[int],
    batch: int | None = None,
    advance: Callable[[int], None] = lambda _: None,
    stray_turns: int | None = STRAY_TURNS,
) -> Learned:
    """As `learn`, but it stops early once so many turns have strayed to states that the model does not keep.

    Such turns cost the most and teach nothing, and on a task with many attributes nearly all turns are such. It stops
    between batches, so `learn` gives the same model from the number of dialogues that were simulated.
    """
    limits.within(dialogues, limits.SIMULATED_DIALOGUES, "dialogues to simulate")
    users = Users.training(model)
    done = 0
    merged = 0
    strayed = 0
    held = sum(model.manager.dialogues())
    while done < dialogues and (stray_turns is None or strayed < stray_turns):
        grown = max(_LEAST_BATCH, int(_GROWTH * (held + merged)))
        size = min(batch or grown, 2 * BATCH, dialogues - done)
        for simulated in Simulator(Manager(model, "rs"), users).run(size, [*seed, done], traced=size):
            dialogue, edges = map(np.concatenate, zip(*simulated.steps, strict=True))
            passed = simulated.passed.take(dialogue)
            model = model.with_simulated(edges[passed], edges[~passed])
            merged += int(simulated.passed.sum())
            if stray_turns is not None:
                strayed += int(np.count_nonzero(~model.manager.has_edges(model.space.ends(edges)[0])))
        done += size
        advance(size)
    return Learned(model, done, merged)
