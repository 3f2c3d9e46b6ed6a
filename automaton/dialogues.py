"""Real dialogues as paths through a state space."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apfsba.automaton.alphabet import END, SILENCE
from apfsba.automaton.arrays import Flags, Floats, Ints, bounds_of, spans
from apfsba.automaton.space import START, Space
from apfsba.corpus.context import NO_CONTEXT
from apfsba.corpus.dialogue import SYSTEM, USER, Turns

Contexts = NDArray[np.object_]
"""An array of `Context`."""


class Step(NamedTuple):
    """System turns that stand at the same place in their dialogues."""

    dialogues: Ints  # (dialogue,) Which they are.
    states: Ints  # (dialogue,)
    symbols: Ints  # (dialogue,) What was said there.
    past: Ints  # (dialogue, turn) The edges that led there.
    contexts: Contexts  # (dialogue,)

    def where(self, keep: Flags) -> "Step":
        return Step._make(part[keep] for part in self)


def no_contexts(size: int) -> Contexts:
    contexts = np.empty(size, np.object_)
    contexts.fill(NO_CONTEXT)
    return contexts


@dataclass(frozen=True)
class Dialogues:
    space: Space
    edges: Ints  # (step,) Every dialogue's edges in order, its ending included, one dialogue after another.
    bounds: Ints  # (dialogue + 1,) Where each dialogue begins in `edges`.
    contexts: Contexts | None = None  # (step,) Those of the system's turns, if any dialogue has some.
    moments: Floats | None = None  # (dialogue,) Seconds since 1970. The undated dialogues of one import share one.

    @staticmethod
    def of(space: Space, dialogues: Iterable[Turns]) -> "Dialogues":
        symbols: list[int] = []
        lengths = []
        for turns in dialogues:
            symbols += map(space.alphabet.add, cycle((SYSTEM, USER)), turns)
            lengths.append(len(turns))
        return Dialogues.walk(space, np.array(symbols, np.int64), np.array(lengths, np.int64))

    @staticmethod
    def walk(space: Space, symbols: Ints, lengths: Ints) -> "Dialogues":
        """Follow dialogues of these lengths, whose symbols stand one dialogue after another, all in step."""
        symbols = np.insert(symbols, lengths.cumsum(), END)
        bounds = np.concatenate([[0], (lengths + 1).cumsum()])
        edges = np.empty_like(symbols)
        positions = bounds[:-1]
        states = np.full(len(lengths), START)
        while positions.size:
            edges[positions] = taken = space.edge(states, symbols[positions])
            states = space.targets.data[taken]
            going = states >= 0
            positions = positions[going] + 1
            states = states[going]
        return Dialogues(space, edges, bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def select(self, which: Flags | list[bool]) -> "Dialogues":
        chosen = np.flatnonzero(which)
        owner, positions = spans(self.bounds, chosen)
        return Dialogues(
            self.space,
            self.edges[positions],
            bounds_of(owner, len(chosen)),
            None if self.contexts is None else self.contexts[positions],
            None if self.moments is None else self.moments[chosen],
        )

    def system_steps(self) -> Iterator[Step]:
        """Every system turn, endings included, from the openings on."""
        lengths = np.diff(self.bounds)
        for turn in range(0, lengths.max(initial=0), 2):
            going = np.flatnonzero(lengths > turn)
            starts = self.bounds[going]
            past = self.edges[starts[:, None] + np.arange(turn)]
            contexts = no_contexts(len(going)) if self.contexts is None else self.contexts[starts + turn]
            yield Step(going, *self.space.ends(self.edges[starts + turn]), past, contexts)

    def choices(self) -> Iterator[Step]:
        """The system turns that were the manager's own choice."""
        steps = (step.where(self.space.chosen(step.states, step.symbols)) for step in self.system_steps())
        return (step for step in steps if step.states.size)

    def owners(self) -> Ints:
        """(step,) The dialogue that each step belongs to."""
        return np.arange(len(self)).repeat(np.diff(self.bounds))

    def lengths(self) -> Ints:
        """(dialogue,) Turns as ADL counts them."""
        silent_opening = self.space.ends(self.edges[self.bounds[:-1]])[1] == SILENCE[SYSTEM]
        lengths: Ints = np.diff(self.bounds) - 1 - silent_opening
        return lengths

    def completed(self) -> Flags:
        """(dialogue,) The quality metric QM."""
        final = self.space.parts(self.space.ends(self.edges[self.bounds[1:] - 1])[0])
        return self.space.task.quality_metric(self.space.completed[final.attributes], self.lengths())
