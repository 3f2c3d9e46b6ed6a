"""True and estimated success after learning from labelled synthetic calls: `python -m benchmarks.outcomes [RUNS]`."""

import sys
import tempfile
from pathlib import Path
from statistics import mean

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import from_record
from apfsba.operations import init, reports
from apfsba.simulation.synthetic import converse_labelled, generate_labelled
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task

LOGGED, CALLERS, FIRST_SEED = 2_000, 1_500, 300


def true_success(path: Path, seed: int) -> float:
    service = Service(path)

    def manager(turns):
        reply = service.start(turns).decide()
        return None if reply.end else reply.acts

    return mean(one["success"] for one in converse_labelled(manager, CALLERS, seed))


def main() -> None:
    covered = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(FIRST_SEED, FIRST_SEED + int(sys.argv[1] if sys.argv[1:] else 10)):
            path = Path(folder, f"{seed}.db")
            init.init(path, map(from_record, generate_labelled(LOGGED, seed)), load_task("bus"), Settings())
            report = reports.report(Database(path))
            findings, truth = report.provenance.outcomes, true_success(path, 10 * seed)
            estimates = [row.result.figures for row in report.summary.results if row.result.evidence == "estimated"]
            found = findings.no_estimate
            for figures in estimates:
                low, high = figures.tc_interval
                covered.append(low <= truth <= high)
                found = f"estimated {figures.tc:.1%} ({low:.1%} to {high:.1%})"
            print(f"seed {seed}: logs {findings.success:.1%}, {report.summary.policy} {truth:.1%}, {found}", flush=True)
    print(f"the interval covers the truth in {sum(covered)} of {len(covered)} runs")


if __name__ == "__main__":
    main()
