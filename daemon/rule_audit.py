"""Trying the task's success rule on the real dialogues that a version takes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM
from apfsba.daemon.rule_findings import RuleFindings
from apfsba.storage import dialogues, models
from apfsba.storage.dialogues import Stored
from apfsba.storage.versions import Version
from apfsba.tasks.check import REPLAYED, Judge, Reservoir, baselines, met_by_useless


def audit(connection: Connection, space: Space, new: Sequence[Stored], parent: Version | None) -> RuleFindings:
    """The parent's findings with these dialogues added."""
    earlier = RuleFindings.of(parent) if parent else None
    if parent and not earlier:
        new = [*dialogues.taken(connection, parent.id), *new]
    calls = models.encode(connection, space, new)
    earlier = earlier or RuleFindings(useless=_useless(calls))
    passed = calls.completed()
    verdicts = Counter(zip(passed.tolist(), (one.success for one in new), strict=True))
    return earlier._replace(
        dialogues=earlier.dialogues + len(new),
        passed=earlier.passed + int(passed.sum()),
        labelled=earlier.labelled + sum(one.success is not None for one in new),
        false_passes=earlier.false_passes + verdicts[True, False],
        false_failures=earlier.false_failures + verdicts[False, True],
    )


def _useless(calls: Dialogues) -> list[str]:
    """What `task check` finds, from the same sample of the calls."""
    space, sample = calls.space, Reservoir[int](REPLAYED)
    for number in range(len(calls)):
        sample.add(number)
    edges, times = np.arange(calls.edges.max() + 1), np.bincount(calls.edges)
    totals = np.bincount(space.ends(edges)[1], times, len(space.alphabet)).astype(int).tolist()
    said = {acts: n for (who, acts), n in zip(space.alphabet.symbols, totals, strict=True) if who == SYSTEM and n}
    paths = (calls.edges[calls.bounds[number] : calls.bounds[number + 1] - 1] for number in sample.items)
    logged = [tuple(map(space.alphabet.acts, space.ends(path)[1].tolist())) for path in paths]
    return met_by_useless(baselines(Judge(space.task), logged, Counter(said)))
