"""How trials end, on synthetic outcomes: `python -m benchmarks.trials [RUNS] [PART]`.

Each run gives running sums to the product's own `decide` after every dialogue.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from random import Random
from statistics import median
from typing import NamedTuple

from apfsba.evaluation.sequential import SHARES, Comparison, decide
from apfsba.figures import KeyOutcomes, Outcomes, Stage
from apfsba.tasks.file import load_task

LIMIT = 4_000
SESSION_EVERY = 100
REGULARS, THEIR_CALLS, THEIR_SPREAD = 10, 0.8, 0.2
TURN_COST = load_task("bus").turn_cost


@dataclass(frozen=True)
class Case:
    base: float  # The active version's success.
    gain: float
    successors: float | None = None  # The gain of each newer version that takes the trial over.
    drift: float = 0  # Added to both sides' success each time that the share grows.
    regulars: bool = False  # Whether a few keys, each with a success of its own, make most calls.
    name: str = ""
    most_runs: int | None = None  # For a case whose runs seldom end, and so are slow.


class Run(NamedTuple):
    ending: str
    version: int
    dialogues: int
    extra_failures: float  # Expected, given how many dialogues each version on trial had.


def dialogue(random: Random, chance: float) -> Outcomes:
    """At least 8 turns, and about 16 for a success and 22 for a failure."""
    success = random.random() < chance
    turns = 2 * min(30, 4 + int(random.expovariate(1 / (4.5 if success else 7.5))))
    return Outcomes(1, success, turns, turns * turns, success * turns)


def run(case: Case, seed: int) -> Run:
    random = Random(f"{case.base}-{case.gain}-{case.successors}-{seed}")
    regulars = [(random.random(), random.uniform(-THEIR_SPREAD, THEIR_SPREAD)) for _ in range(REGULARS)]
    by_position, alike = {}, Counter()
    stages = [Stage(1, SHARES[0], Outcomes(), Outcomes())]
    extra_failures = 0.0

    def by_key():
        return [KeyOutcomes(*sums, keys) for sums, keys in alike.items()]

    def record():
        earlier = Random(seed)
        return Outcomes.total(dialogue(earlier, case.base) for _ in range(200))

    for number in range(1, LIMIT + 1):
        version, share, on_trial, control = stages[-1]
        regular = case.regulars and random.random() < THEIR_CALLS
        position, ease = random.choice(regulars) if regular else (random.random(), 0)
        tried = position < share
        usual = case.base + ease + case.drift * SHARES.index(share)
        chance = min(1, usual + tried * (case.gain if version == 1 else case.successors))
        extra_failures += usual - chance
        one = dialogue(random, chance)
        calls, successes = by_position.get((position, tried), (0, 0))
        by_position[position, tried] = calls + 1, successes + one.successes
        alike[tried, calls + 1, successes + one.successes] += 1
        if calls:
            alike[tried, calls, successes] -= 1
            alike += Counter()  # Drops what has fallen to zero.
        if tried:
            stages[-1] = Stage(version, share, Outcomes.total((on_trial, one)), control)
        else:
            stages[-1] = Stage(version, share, on_trial, Outcomes.total((control, one)))

        decision = decide(stages, version, TURN_COST, record, by_key)
        if decision.lost_on or decision.won:
            return Run("promoted" if decision.won else "withdrawn", version, number, extra_failures)
        session = case.successors is not None and number % SESSION_EVERY == 0
        succeeded = session and Comparison.of(stages, version, TURN_COST).replaceable
        if succeeded or decision.share > share:
            stages.append(Stage(version + succeeded, max(share, decision.share), Outcomes(), Outcomes()))
    return Run("open", version, LIMIT, extra_failures)


PARTS = {
    "plain": [Case(base, gain) for base in (0.5, 0.7, 0.9, 0.97) for gain in (-0.2, -0.05, 0, min(0.05, 1 - base))],
    "successors": [
        Case(0.7, 0.05, successors=gain, name=f"newer versions at {100 * gain:+.0f} take over")
        for gain in (-0.2, -0.05, 0.05)
    ],
    "drift": [
        Case(0.6, -0.05, drift=0.15, name="callers get easier as the share grows"),
        Case(0.8, 0.05, drift=-0.15, name="callers get harder as the share grows"),
    ],
    "regulars": [
        *(Case(0.7, gain, regulars=True, name="ten keys make 80% of calls") for gain in (-0.2, -0.05)),
        Case(0.7, 0.05, regulars=True, name="ten keys make 80% of calls, in 20 runs", most_runs=20),
    ],
}


def row(case: Case, count: int) -> str:
    runs = [run(case, seed) for seed in range(count)[: case.most_runs]]
    promoted, withdrawn, still_open = (
        [one for one in runs if one.ending == ending] for ending in ("promoted", "withdrawn", "open")
    )
    newer = f" ({sum(one.version > 1 for one in promoted)} newer)" * (case.successors is not None)
    cells = (
        case.name or "plain",
        f"{case.base:.0%}",
        f"{100 * case.gain:+.0f}",
        f"{len(promoted)}{newer}",
        len(withdrawn),
        len(still_open),
        f"{median(one.dialogues for one in runs):,.0f}",
        round(median(one.extra_failures for one in runs)),
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    print("| case | active | points | promoted | withdrawn | open | dialogues | extra failures |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for part in sys.argv[2:] or PARTS:
        for case in PARTS[part]:
            print(row(case, count), flush=True)


if __name__ == "__main__":
    main()
