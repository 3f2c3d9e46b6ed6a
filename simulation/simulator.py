"""The one simulator. It advances a batch of dialogues in step, for learning, evaluation and sweeps alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from apfsba import limits
from apfsba.automaton.alphabet import SILENCE
from apfsba.automaton.arrays import Flags, Ints, bounds_of
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.space import START, Space
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.policies.manager import Manager
from apfsba.simulation.sample_cache import SampleCache
from apfsba.simulation.speakers import Past, System
from apfsba.simulation.users import Users

_NUMBER_BITS = 17
BATCH = 1 << _NUMBER_BITS
_BATCH_WITH_PAST = 1 << 13


@dataclass(frozen=True)
class Batch:
    space: Space
    finals: Ints  # (dialogue,) The state in which it ended.
    lengths: Ints  # (dialogue,) Turns as ADL counts them.
    cut: Flags  # (dialogue,) Whether the turn limit ended it.
    passed: Flags  # (dialogue,) The quality metric QM.
    steps: list[tuple[Ints, Ints]]  # If traced, for each turn: the dialogues that took it, and their edges.

    def dialogues(self) -> Dialogues:
        """A traced batch, dialogue by dialogue. One that was cut ends with the turn that went past the limit."""
        owners, edges = map(np.concatenate, zip(*self.steps, strict=True))
        return Dialogues(self.space, edges[np.argsort(owners, kind="stable")], bounds_of(owners, len(self.finals)))


class Simulator:
    """A manager talking to a group of users.

    With one seed, dialogue i has the same random draw at its turn t whatever the manager, so results come in pairs.
    """

    def __init__(self, manager: Manager, users: Users) -> None:
        self._space = manager.model.space
        self._remembers = manager.remembers
        self._ledgers = manager.restrictions.ledgers
        self._size = _BATCH_WITH_PAST if manager.remembers else BATCH
        self._speakers = SampleCache(System(manager, users.user_model)), users.speaker

    def run(self, dialogues: int, seed: Sequence[int], traced: int = 0) -> Iterator[Batch]:
        """Simulate in batches, and trace those that hold the first `traced` dialogues."""
        limits.within(dialogues, limits.SIMULATED_DIALOGUES, "dialogues to simulate")
        for first in range(0, dialogues, BATCH):
            random = np.random.default_rng([*seed, first])
            # A dialogue's random bits at a turn are its key times the turn's multiplier. The key also holds its number.
            multipliers = random.bit_generator.random_raw(self._space.task.max_turns + 2).view(np.int64) | 1
            keys = random.bit_generator.random_raw(min(BATCH, dialogues - first)).view(np.int64)
            keys = (keys << _NUMBER_BITS) | np.arange(len(keys))
            for start in range(0, len(keys), self._size):
                yield self._batch(keys[start : start + self._size], multipliers, first + start < traced)

    def _batch(self, keys: Ints, multipliers: Ints, trace: bool) -> Batch:
        space = self._space
        task = space.task
        size = len(keys)
        number_mask = self._size - 1  # The bits of a key that number its dialogue within this batch.
        finals = np.empty(size, np.int64)
        turns = np.empty(size, np.int64)
        cut = np.zeros(size, np.bool_)
        states = np.full(size, START)
        steps = []
        past = Past(np.empty((size, 0), np.int64), np.zeros(size, np.int64)) if self._remembers else None
        for turn, multiplier in enumerate(multipliers):
            edges = self._speakers[turn % 2].edges(states, keys * multiplier, past)
            following = space.targets.data.take(edges, mode="wrap")
            if turn == 0:
                silent = edges == space.edge(np.array([START]), np.array([SILENCE[SYSTEM]]))
            if not task.within_limit(turn + 1):
                numbers = keys & number_mask
                over = (following >= 0) & ~task.within_limit(turn + 1 - silent[numbers])
                cut[numbers] = over
                following[over] = -1
            if trace:
                steps.append((keys & number_mask, edges))
            ended = (following < 0).nonzero()[0]
            numbers = keys.take(ended) & number_mask
            finals[numbers] = states.take(ended)
            turns[numbers] = turn
            if len(ended) == len(states):
                break
            if past is None:
                keys, states = _without(ended, following, keys, following)
            else:
                taken = np.column_stack([past.edges, edges])
                keys, states, taken, ledgers = _without(ended, following, keys, following, taken, past.ledgers)
                if self._ledgers and turn % 2 == USER:
                    ledgers = self._ledgers.along(taken[:, -2:], ledgers)
                past = Past(taken, ledgers)
        lengths = turns - silent
        said = lengths + cut  # The turn that went past the limit counts for QM, but not for ADL.
        passed = task.quality_metric(space.completed[space.attributes(finals)], said)
        return Batch(space, finals, lengths, cut, passed, steps)


def _without(ended: Ints, following: Ints, *arrays: Ints) -> list[Ints]:
    """Drop the dialogues that ended, in place. The last ones move into their rows, so the cost is theirs alone."""
    left = len(following) - len(ended)
    if ended.size:
        movers = left + (following[left:] >= 0).nonzero()[0]
        for array in arrays:
            array[ended[: len(movers)]] = array[movers]
    return [array[:left] for array in arrays]
