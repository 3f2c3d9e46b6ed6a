"""Failures with callers that the manager never met, with default settings: `python -m benchmarks.transfer [TASK]`."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import Dialogue, Turns
from apfsba.corpus.readers import read
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import run_session
from apfsba.operations import control, init
from apfsba.operations.measurement import evaluate_version
from apfsba.simulation.synthetic import converse, generate
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task
from apfsba.tasks.task import counted_turns
from benchmarks.corpora import public

SPLITS, SESSIONS, DIALOGUES, CALLERS = 5, 3, 10_000, 2_000

Figures = tuple[float, float]
"""The share of dialogues that failed, and ADL."""


def with_test_users(database: Database, version: int, policy: str | None) -> Figures:
    (found,) = evaluate_version(database, version, [policy] if policy else [], "test", DIALOGUES, 1).results
    return 1 - found.figures.tc, found.figures.adl


def with_generator(database: Database, version: int, policy: str | None) -> Figures:
    """The generator's own callers, who are new for each split and the same for each manager."""
    service, task, seed = Service(database.path), load_task("bus"), int(database.path.stem.rpartition("-")[2])
    conversation = service.start()

    def manager(turns: Turns) -> tuple[str, ...] | None:
        nonlocal conversation
        if not turns:
            conversation = service.start(version=version, policy=policy)
        for i in range(len(conversation.turns), len(turns)):
            (conversation.say, conversation.hear)[i % 2](turns[i])
        reply = conversation.decide()
        return None if reply.end else reply.acts

    played = [one.turns for one in converse(manager, CALLERS, seed=1 + seed)]
    return 1 - mean(map(task.passes, played)), mean(map(counted_turns, played))


def one_split(task: str, dialogues: list[Dialogue], seed: int, folder: Path) -> dict[tuple[str, str], Figures]:
    init.init(path := folder / f"{task}-{seed}.db", dialogues, load_task(task), Settings(seed=seed))
    database = Database(path)
    for _ in range(SESSIONS):
        run_session(database, SessionOptions())
    status = control.status(database)
    head, active = status.head, status.active
    found = {}
    for users, measure in [("test users", with_test_users)] + [("generator", with_generator)] * (task == "bus"):
        found[users, "mp before learning"] = measure(database, 1, "mp")
        found[users, "mp after learning"] = measure(database, head, "mp")
        found[users, "version 1 as served"] = measure(database, 1, None)
        found[users, "last active as served"] = measure(database, active, None)
    print(f"{task}, split {seed}: version {active} of {head} is active, and serves {status.policy}", flush=True)
    return found


def main() -> None:
    corpora = {task: list(read(paths)) for task, paths in public().items()} | {"bus": list(generate())}
    with tempfile.TemporaryDirectory() as folder:
        for task in sys.argv[1:] or corpora:
            figures = defaultdict(list)
            for seed in range(SPLITS):
                for key, pair in one_split(task, corpora[task], seed, Path(folder)).items():
                    figures[key].append(pair)
            for (users, manager), pairs in figures.items():
                failed, lengths = zip(*pairs, strict=True)
                each = " ".join(f"{100 * share:.1f}" for share in failed)
                print(f"{task:7} {users:11} {manager:25} fails {mean(failed):6.2%} ADL {mean(lengths):.1f} ({each})")


if __name__ == "__main__":
    main()
