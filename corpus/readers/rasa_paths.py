"""Every way through Rasa stories that branch at `or` steps and join at checkpoints."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from math import prod
from typing import NamedTuple

from apfsba import limits
from apfsba.corpus.readers.rasa_steps import Step
from apfsba.corpus.readers.report import Report
from apfsba.errors import InputError

_PASSES = 2  # Through one checkpoint, so that a loop is taken once.


class Checkpoint(NamedTuple):
    name: str
    slots: tuple[tuple[str, str | None], ...]  # The values that it needs in order to start a block.


class Block(NamedTuple):
    """A story, or its part between two checkpoints."""

    story: str
    origin: str
    starts: list[Checkpoint]
    choices: list[list[Step]]  # For each step, its alternatives.
    ends: list[Checkpoint]


def expand(blocks: list[Block], report: Report) -> list[tuple[Block, list[Step]]]:
    """Each path's first block and its steps."""
    following: defaultdict[str, list[tuple[Checkpoint, int]]] = defaultdict(list)
    for i, block in enumerate(blocks):
        for start in block.starts:
            following[start.name].append((start, i))
    openings = [i for i, block in enumerate(blocks) if not block.starts] + [i for _, i in following["STORY_START"]]
    pending: list[tuple[Block, int, list[Step], tuple[str, ...]]] = [(blocks[i], i, [], ()) for i in openings[::-1]]
    paths: list[tuple[Block, list[Step]]] = []
    reached = set()
    work = 0
    while pending:
        first, i, before, passed = pending.pop()
        block = blocks[i]
        reached.add(i)
        ways = prod(map(len, block.choices))
        forks = sum(len(following[end.name]) for end in block.ends)
        work += ways * (len(before) + len(block.choices) + forks)
        if work > limits.STORY_STEPS or len(paths) + ways > limits.STORY_PATHS:
            raise InputError(
                f'{first.origin}: checkpoints and "or" steps expand the stories past the limit of '
                f"{limits.STORY_PATHS:,} dialogues or {limits.STORY_STEPS:,} steps"
            )
        for chosen in product(*block.choices):
            steps = [*before, *chosen]
            onward = list(_onward(block, steps, passed, following, report))
            pending += [(first, j, steps, (*passed, name)) for name, j in onward[::-1]]
            if not onward:
                paths.append((first, steps))
    for i, block in enumerate(blocks):
        if i not in reached:
            report.skip(block.origin, "stories that begin at a checkpoint which no story reaches")
    return paths


def _onward(
    block: Block,
    steps: list[Step],
    passed: tuple[str, ...],
    following: dict[str, list[tuple[Checkpoint, int]]],
    report: Report,
) -> Iterator[tuple[str, int]]:
    slots = dict(pair for step in steps for pair in step.slots) if block.ends else {}
    for end in block.ends:
        if passed.count(end.name) >= _PASSES:
            report.skip(block.origin, "further rounds of loops through a checkpoint")
            continue
        for start, i in following[end.name]:
            if all(_plain(slots.get(name)) == _plain(value) for name, value in start.slots):
                yield end.name, i


def _plain(value: str | None) -> object:
    """YAML has several ways to write one number or truth value."""
    with suppress(ValueError):
        return float(value or "")
    return value.lower() if value and value.lower() in ("true", "false") else value
