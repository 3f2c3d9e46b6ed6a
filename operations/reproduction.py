"""The paper's experiment (its sections 4 and 5) on any corpus, from start to end and with no database."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.published_split import unassigned
from apfsba.corpus.roles import FEED_MANAGER, FEED_USER
from apfsba.errors import InputError
from apfsba.evaluation.simulated import Evaluation, evaluate
from apfsba.evaluation.sweeps.grid import Grid
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.evaluation.sweeps.surface import FreshRun, Surface, summarise
from apfsba.evaluation.sweeps.workers import Workers
from apfsba.figures import Failures, Figures, Headline
from apfsba.policies.manager import Manager
from apfsba.policies.names import BASELINE
from apfsba.progress import Progress, counter, silent
from apfsba.records import FLAT
from apfsba.simulation.learning import learn
from apfsba.simulation.users import Users
from apfsba.storage.intake import Intake
from apfsba.storage.splitting import roles_of
from apfsba.tasks.task import Task

_CURVE_POINTS = 20


@dataclass(frozen=True)
class CorpusSize:
    dialogues: int
    attributes: int
    system_turns: int
    user_turns: int
    system_acts: int
    user_acts: int
    manager_dialogues: int
    user_dialogues: int


@dataclass(frozen=True)
class Logged:
    dialogues: int
    figures: Headline = field(metadata=FLAT)


@dataclass(frozen=True)
class CurvePoint:
    simulated: int
    merged: int
    states: int
    edges: int
    figures: Headline = field(metadata=FLAT)


@dataclass(frozen=True)
class Sizes:
    manager_states: int
    manager_edges: int
    user_states: int
    user_edges: int


@dataclass(frozen=True)
class Corners:
    policy: str
    against: str
    change: Headline = field(metadata=FLAT)


@dataclass(frozen=True)
class Stage:
    """The model before learning, or after it."""

    sizes: Sizes = field(metadata=FLAT)
    surface: Surface = field(metadata=FLAT)
    corners: list[Corners]


@dataclass(frozen=True)
class Reproduction:
    task: str
    seed: int
    learning: int  # Dialogues to learn from.
    dialogues: int  # In each cell.
    grid: Grid = field(metadata=FLAT)
    corpus: CorpusSize
    logged: Logged
    curve: list[CurvePoint]
    learned: Headline  # The change that learning made to MP.
    before: Stage
    after: Stage

    @property
    def stages(self) -> dict[str, Stage]:
        return {"before": self.before, "after": self.after}


def reproduce(
    dialogues: Iterable[Dialogue],
    task: Task,
    grid: Grid,
    learning: int,
    cell_dialogues: int,
    seed: int,
    workers: Workers,
    progress: Progress = silent,
) -> Reproduction:
    """Split the corpus in half, sweep, learn online, and sweep again. The seed settles the split and every draw."""
    encoded, before = _halves(dialogues, task, Settings.of(paper=True, seed=seed))
    corpus = _statistics(encoded, before)
    after, curve = _learning_curve(before, learning, cell_dialogues, seed, progress)
    models = {"before": before, "after": after}
    snapshots = {stage: Snapshot.of(model) for stage, model in models.items()}
    figures: dict[str, dict[str, Figures]] = {snapshot.name: {} for snapshot in snapshots.values()}
    rows = [(snapshot, row) for snapshot in snapshots.values() for row in grid.all_rows()]
    advance = counter(progress, "sweeping", sum(len(row) for _, row in rows))

    def keep(name: str, found: dict[str, Figures]) -> None:
        figures[name] |= found
        advance(len(found))

    workers.run(rows, cell_dialogues, seed, keep)
    progress("measuring the best cells afresh", 0, 0)
    fresh = {stage: FreshRun(workers, snapshot, cell_dialogues, seed) for stage, snapshot in snapshots.items()}
    learned = Evaluation.minus(*(fresh[name].evaluate(BASELINE)[0] for name in ("after", "before")))

    def stage(name: str) -> Stage:
        sizes = Sizes(*models[name].manager.size(), *models[name].user.size())
        surface = summarise(grid, figures[snapshots[name].name], fresh[name])
        return Stage(sizes, surface, [_corners(grid, policy, fresh[name]) for policy in grid.policies])

    return Reproduction(
        task=task.name,
        seed=seed,
        learning=learning,
        dialogues=cell_dialogues,
        grid=grid,
        corpus=corpus,
        logged=_logged(encoded),
        curve=curve,
        learned=learned.figures(),
        before=stage("before"),
        after=stage("after"),
    )


def _halves(dialogues: Iterable[Dialogue], task: Task, settings: Settings) -> tuple[Dialogues, Model]:
    """All the dialogues, and the model that `init --paper` would make of them."""
    intake = Intake(task, map(unassigned, dialogues))
    read = intake.distinct()
    roles = roles_of(read, settings, {})
    halves = [[role in feeding for role in roles] for feeding in (FEED_MANAGER, FEED_USER)]
    if not all(map(any, halves)):
        raise InputError("the dialogues are too few to split between a manager and a user model")
    symbols = np.fromiter((symbol for one in read for symbol in one.symbols), np.int64)
    encoded = Dialogues.walk(Space(task, intake.alphabet), symbols, np.array([len(one.symbols) for one in read]))
    return encoded, Model.of(settings, *map(encoded.select, halves))


def _statistics(encoded: Dialogues, model: Model) -> CorpusSize:
    """The paper's Table 1, and the size of each half."""
    space = encoded.space
    user_turns = int(((np.diff(encoded.bounds) - 1) // 2).sum())
    return CorpusSize(
        dialogues=len(encoded),
        attributes=len(space.task.attributes),
        system_turns=int(encoded.lengths().sum()) - user_turns,
        user_turns=user_turns,
        system_acts=len(space.alphabet.spoken(SYSTEM)),
        user_acts=len(space.alphabet.spoken(USER)),
        manager_dialogues=model.manager.dialogues()[0],
        user_dialogues=model.user.dialogues()[0],
    )


def _logged(encoded: Dialogues) -> Logged:
    passed = encoded.completed().astype(np.int8)
    evaluation = Evaluation(passed, encoded.lengths().astype(np.int16), np.zeros((2, 0)), Failures({}, {}))
    return Logged(len(encoded), evaluation.figures().headline())


def _learning_curve(
    model: Model, learning: int, dialogues: int, seed: int, progress: Progress
) -> tuple[Model, list[CurvePoint]]:
    """The model after online learning, and MP's figures on the way, closest together at the start."""
    advance = counter(progress, "learning", learning)
    curve = []
    done = merged = 0
    for stop in sorted({learning * i**2 // _CURVE_POINTS**2 for i in range(_CURVE_POINTS + 1)}):
        model, passed = learn(model, stop - done, [seed, done], advance=advance)
        done = stop
        merged += passed
        found = evaluate(Manager(model, BASELINE), Users.training(model), dialogues, seed).figures()
        states, edges = model.manager.size()
        curve.append(CurvePoint(done, merged, states, edges, found.headline()))
    return model, curve


def _corners(grid: Grid, policy: str, fresh: FreshRun) -> Corners:
    """The longest and most user-aware cell, against the shortest and least."""
    near, far = (grid.cell(policy, grid.depths[end], grid.betas[end]) for end in (0, -1))
    return Corners(far, near, Evaluation.minus(*fresh.evaluate(far, near)).figures())
