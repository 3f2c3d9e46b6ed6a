"""Trying the task's success rule on the real dialogues that a version takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM
from apfsba.storage import dialogues, models
from apfsba.storage.dialogues import Stored
from apfsba.storage.provenance import RuleFindings
from apfsba.storage.versions import Version
from apfsba.tasks.check import REPLAYED, Judge, Reservoir, baselines, met_by_useless


def audit(
    connection: Connection, space: Space, new: Sequence[Stored], parent: Version | None, relabelled: bool
) -> RuleFindings:
    """The parent's findings with these dialogues added."""
    earlier = parent.provenance.rule if parent and not relabelled else None
    if parent and not earlier:
        new = [*dialogues.taken(connection, parent.id), *new]
    encoded = models.encode(connection, space, new, with_contexts=False)
    earlier = earlier or RuleFindings(useless=_useless(encoded))
    passed = encoded.completed()
    verdicts = Counter(zip(passed.tolist(), (one.success for one in new), strict=True))
    return replace(
        earlier,
        dialogues=earlier.dialogues + len(new),
        passed=earlier.passed + int(passed.sum()),
        labelled=earlier.labelled + sum(one.success is not None for one in new),
        false_passes=earlier.false_passes + verdicts[True, False],
        false_failures=earlier.false_failures + verdicts[False, True],
    )


def _useless(encoded: Dialogues) -> list[str]:
    """What `task check` finds, from the same sample of the dialogues."""
    space, sample = encoded.space, Reservoir[int](REPLAYED)
    for number in range(len(encoded)):
        sample.add(number)
    edges, times = np.arange(encoded.edges.max() + 1), np.bincount(encoded.edges)
    totals = np.bincount(space.ends(edges)[1], times, len(space.alphabet)).astype(int).tolist()
    said = {acts: n for (who, acts), n in zip(space.alphabet.symbols, totals, strict=True) if who == SYSTEM and n}
    paths = (encoded.edges[encoded.bounds[number] : encoded.bounds[number + 1] - 1] for number in sample.items)
    logged = [tuple(map(space.alphabet.acts, space.ends(path)[1].tolist())) for path in paths]
    return met_by_useless(baselines(Judge(space.task), logged, Counter(said)))
