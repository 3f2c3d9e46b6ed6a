"""Completing a task that has no success rule, from stored dialogues or from logs."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import Dialogue, from_record
from apfsba.corpus.roles import DEFAULT_SPLIT, assign_role
from apfsba.storage import models
from apfsba.storage.dialogues import Stored
from apfsba.tasks.check import TaskCheck, check_task
from apfsba.tasks.drafting.deriving import derive_task, labelled_sample
from apfsba.tasks.drafting.survey import Sampled
from apfsba.tasks.task import Condition, Task


def derive_from_stored(connection: Connection, outline: Task, stored: Sequence[Stored]) -> Task:
    """Test dialogues have no say, so that they stay a fair test."""
    sample = labelled_sample((one for one in stored if one.role != "test"), lambda one: one.success)
    space = Space(replace(outline, rules=(), success=(Condition(),)))
    encoded = models.encode(connection, space, sample)
    symbols = list(map(space.alphabet.acts, space.ends(encoded.edges)[1].tolist()))
    bounds = encoded.bounds.tolist()
    return derive_task(
        outline, [Sampled(tuple(symbols[bounds[i] : bounds[i + 1] - 1]), one.success) for i, one in enumerate(sample)]
    )


def derive_and_check(outline: Task, dialogues: Iterable[Dialogue], samples: int) -> TaskCheck:
    """The logs may be a stream that can be read only once, so they wait in a temporary file."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as held:

        def outside_test() -> Iterator[Dialogue]:
            for one in dialogues:
                held.write(json.dumps([one.to_record(), one.origin]) + "\n")
                if (one.role or assign_role(one.group or str(one.id), DEFAULT_SPLIT)) != "test":
                    yield one

        sample = labelled_sample(outside_test(), lambda one: one.success)
        task = derive_task(
            outline, [Sampled(tuple(map(outline.symbol, outline.marked(one))), one.success) for one in sample]
        )
        held.seek(0)
        checked = check_task(task, (from_record(*json.loads(line)) for line in held), samples)
    return replace(checked, derived=task.success_in_words())
