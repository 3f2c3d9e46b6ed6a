"""False alerts and the delay to true ones: `python -m benchmarks.alerts [RUNS]`, or `... callers`.

The first draws outcomes at random and looks after every dialogue that adds to a test's evidence. The second serves the
synthetic callers from a real database.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import median

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import from_record
from apfsba.daemon import alerts, ingestion
from apfsba.daemon.options import SessionOptions
from apfsba.evaluation import shifts
from apfsba.operations import init
from apfsba.simulation.synthetic import converse, converse_labelled, generate, generate_labelled
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task

DIALOGUES, TRAINING, BEFORE = 5_000, 1_000, 1_000
SETTINGS = ((0.95, 0.02), (0.8, 0.1), (0.5, 0.3))  # Success, and the share of dialogues with an unseen state.
GAP = 0.03  # Unchanged traffic is this far under its promise.
ODDITIES = range(1, 1_001)  # Rare acts, whose rates follow Zipf's law. One dialogue in five has one.
WEIGHTS = list(accumulate(1 / rank for rank in ODDITIES))


def oddity(random: Random) -> int | None:
    return random.choices(ODDITIES, cum_weights=WEIGHTS)[0] if random.random() < 0.2 else None


def false_alerts(random: Random, success: float, unseen_rate: float) -> set[str]:
    usual = shifts.Count(sum(random.random() < unseen_rate for _ in range(TRAINING)), TRAINING)
    heard = {None, *(oddity(random) for _ in range(TRAINING))}
    failures, unseen, said_at, raised = [0], [0], defaultdict(set), set()
    for number in range(DIALOGUES):
        failures.append(failures[-1] + (random.random() >= success))
        unseen.append(unseen[-1] + (random.random() < unseen_rate))
        found = {}
        if failures[-1] > failures[-2]:
            found[alerts.UNDER_ESTIMATE] = shifts.under_promise(failures, success + GAP)
            found[alerts.FALL] = shifts.fall(failures)
        if unseen[-1] > unseen[-2]:
            found[alerts.UNSEEN_STATES] = shifts.more_unseen(unseen, usual)
        if (act := oddity(random)) not in heard:
            said_at[act].add(number)
            window = range(max(number + 1 - max(shifts.WINDOWS), 0), number + 1)
            found[alerts.NEW_ACTS] = shifts.new_habit(
                list(accumulate(map(said_at[act].__contains__, window), initial=0)), TRAINING
            )
        raised.update(kind for kind, shift in found.items() if shift)
    return raised


def delays(random: Random, test, before: int, usual: float, changed: float) -> tuple[float, float]:
    """Dialogues from a change to its alert, and from the end of the change, 100 dialogues later, until it clears."""
    totals = shifts.running_totals(random.random() < usual for _ in range(before))

    def until(rate: float, raised: bool | None, most: int = DIALOGUES) -> float:
        for number in range(1, most + 1):
            totals.append(totals[-1] + (random.random() < rate))
            if bool(test(totals)) is raised:
                return number
        return float("inf")

    to_raise = until(changed, True)
    until(changed, None, 100)
    return to_raise, until(usual, False)


def simulate(runs: int) -> None:
    for success, unseen in SETTINGS:
        found = [false_alerts(Random(f"{success}-{seed}"), success, unseen) for seed in range(runs)]
        kinds = dict(Counter(kind for raised in found for kind in raised))
        alerted = sum(map(bool, found))
        print(f"success {success:.0%}, unseen {unseen:.0%}: false alerts in {alerted} of {runs} runs {kinds}")
    changes = {
        "44% against a promised 95%": (lambda totals: shifts.under_promise(totals, 0.95), 0, 0.05, 0.56),
        "80% against a promised 95%": (lambda totals: shifts.under_promise(totals, 0.95), 0, 0.05, 0.2),
        "a fall from 90% to 60%": (shifts.fall, BEFORE, 0.1, 0.4),
        "a fall from 80% to 65%": (shifts.fall, BEFORE, 0.2, 0.35),
        "unseen states from 10% to 40%": (
            lambda totals: shifts.more_unseen(totals, shifts.Count(100, TRAINING)),
            BEFORE,
            0.1,
            0.4,
        ),
        "a new act in 10% of dialogues": (lambda totals: shifts.new_habit(totals, TRAINING), BEFORE, 0, 0.1),
    }
    for name, change in changes.items():
        raised, cleared = zip(*(delays(Random(f"{name}-{seed}"), *change) for seed in range(runs)), strict=True)
        slow = sorted(raised)[runs * 95 // 100]
        print(f"{name}: raised after {median(raised):.0f} (95% by {slow}), cleared after {median(cleared):.0f}")


def serve(path: Path, labelled: bool) -> None:
    """Usual callers and then changed ones, with a look after every twenty."""
    logs = map(from_record, generate_labelled()) if labelled else generate()
    init.init(path, logs, load_task("bus"), Settings(), SessionOptions(evaluation=2_000))
    service, database = Service(path), Database(path)

    def manager(turns):
        records = (
            turns
            if labelled
            else [{"speaker": ("system", "user")[i % 2], "acts": acts} for i, acts in enumerate(turns)]
        )
        reply = service.start(records).decide()
        return None if reply.end else reply.acts

    for habits, calls in (("usual", 600), ("changed", 60)):
        held = (converse_labelled if labelled else converse)(manager, calls, 1, habits=habits)
        served = [from_record((one if labelled else one.to_record()) | {"version": 1}) for one in held]
        first = {}
        for done in range(20, calls + 1, 20):
            ingestion.ingest(database, served[done - 20 : done])
            with database.read() as connection:
                for alert in alerts.current(connection):
                    first.setdefault(alert.kind, f"after {done}: {alert.message}")
        print(
            f"{calls:,} {habits} callers, {'with' if labelled else 'without'} labels:",
            *first.values() or ["no alert"],
            sep="\n  ",
        )


def main() -> None:
    if sys.argv[1:] != ["callers"]:
        simulate(int(sys.argv[1]) if sys.argv[1:] else 200)
        return
    with tempfile.TemporaryDirectory() as folder:
        for labelled in (False, True):
            serve(Path(folder, f"{labelled}.db"), labelled)


if __name__ == "__main__":
    main()
