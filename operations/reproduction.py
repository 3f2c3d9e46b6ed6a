"""The paper's experiment (its sections 4 and 5) on any corpus, from start to end and with no database."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.roles import FEED_MANAGER, FEED_USER
from apfsba.errors import InputError
from apfsba.evaluation.simulated import Evaluation, Figures, evaluate, headline
from apfsba.evaluation.sweeps.grid import BASELINE, Grid
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.evaluation.sweeps.surface import FreshRun, summarise
from apfsba.evaluation.sweeps.workers import Workers
from apfsba.policies.manager import Manager
from apfsba.progress import Progress, counter, silent
from apfsba.simulation.learning import learn
from apfsba.simulation.users import Users
from apfsba.storage.intake import Intake, roles_of
from apfsba.tasks.task import Task

_CURVE_POINTS = 20


def reproduce(
    dialogues: Iterable[Dialogue],
    task: Task,
    grid: Grid,
    learning: int,
    cell_dialogues: int,
    seed: int,
    workers: Workers,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Split the corpus in half, sweep, learn online, and sweep again. The seed settles the split and all the luck."""
    calls, before = _halves(dialogues, task, Settings.of(paper=True, seed=seed))
    corpus = _statistics(calls, before)
    after, curve = _learning_curve(before, learning, cell_dialogues, seed, progress)
    models = {"before": before, "after": after}
    parcels = {stage: Snapshot.of(model) for stage, model in models.items()}
    figures: dict[str, dict[str, Figures]] = {snapshot.name: {} for snapshot in parcels.values()}
    rows = [(snapshot, row) for snapshot in parcels.values() for row in grid.all_rows()]
    advance = counter(progress, "sweeping", sum(len(row) for _, row in rows))

    def keep(name: str, found: dict[str, Figures]) -> None:
        figures[name] |= found
        advance(len(found))

    workers.run(rows, cell_dialogues, seed, keep)
    progress("measuring the best cells afresh", 0, 0)
    fresh = {stage: FreshRun(workers, snapshot, cell_dialogues, seed) for stage, snapshot in parcels.items()}
    logged = Evaluation(calls.completed().astype(np.int8), calls.lengths().astype(np.int16), np.zeros((2, 0)), {})
    return {
        "task": task.name,
        "seed": seed,
        "learning": learning,
        "dialogues": cell_dialogues,
        **grid._asdict(),
        "corpus": corpus,
        "logged": {key: value for key, value in logged.figures().items() if key != "failures"},
        "curve": curve,
        "learned": Evaluation.minus(*(fresh[stage].evaluate(BASELINE)[0] for stage in ("after", "before"))).figures(),
        **{
            stage: _sizes(model)
            | summarise(grid, figures[parcels[stage].name], fresh[stage])
            | {"corners": [_corners(grid, policy, fresh[stage]) for policy in grid.policies]}
            for stage, model in models.items()
        },
    }


def _halves(dialogues: Iterable[Dialogue], task: Task, settings: Settings) -> tuple[Dialogues, Model]:
    """All the calls, and the model that `init --paper` would make of them."""
    intake = Intake(task, dialogues)
    read = intake.reduced.values()
    roles = roles_of(read, settings, {})
    halves = [[role in feeding for role in roles] for feeding in (FEED_MANAGER, FEED_USER)]
    if not all(map(any, halves)):
        raise InputError("the dialogues are too few to split between a manager and a user model")
    symbols = np.fromiter((symbol for one in read for symbol in one.symbols), np.int64)
    calls = Dialogues.walk(Space(task, intake.alphabet), symbols, np.array([len(one.symbols) for one in read]))
    return calls, Model.of(settings, *map(calls.select, halves))


def _statistics(calls: Dialogues, model: Model) -> dict[str, int]:
    """The paper's Table 1, and the size of each half."""
    space, user_turns = calls.space, int(((np.diff(calls.bounds) - 1) // 2).sum())
    return {
        "dialogues": len(calls),
        "attributes": len(space.task.attributes),
        "system_turns": int(calls.lengths().sum()) - user_turns,
        "user_turns": user_turns,
        "system_acts": len(space.alphabet.spoken(SYSTEM)),
        "user_acts": len(space.alphabet.spoken(USER)),
        "manager_dialogues": model.manager.dialogues()[0],
        "user_dialogues": model.user.dialogues()[0],
    }


def _sizes(model: Model) -> dict[str, int]:
    keys = ("manager_states", "manager_edges", "user_states", "user_edges")
    return dict(zip(keys, model.manager.size() + model.user.size(), strict=True))


def _learning_curve(
    model: Model, learning: int, dialogues: int, seed: int, progress: Progress
) -> tuple[Model, list[Figures]]:
    """The model after online learning, and MP's figures on the way, closest together at the start."""
    advance, curve, done, merged = counter(progress, "learning", learning), [], 0, 0
    for stop in sorted({learning * i**2 // _CURVE_POINTS**2 for i in range(_CURVE_POINTS + 1)}):
        model, passed = learn(model, stop - done, [seed, done], advance=advance)
        done, merged = stop, merged + passed
        found = evaluate(Manager(model, BASELINE), Users.training(model), dialogues, seed).figures()
        states, edges = model.manager.size()
        curve.append({"simulated": done, "merged": merged, "states": states, "edges": edges, **headline(found)})
    return model, curve


def _corners(grid: Grid, policy: str, fresh: FreshRun) -> Figures:
    """The longest and most user-aware cell, against the shortest and least."""
    near, far = (grid.cell(policy, grid.depths[end], grid.betas[end]) for end in (0, -1))
    return {"policy": far, "against": near, **Evaluation.minus(*fresh.evaluate(far, near)).figures()}
