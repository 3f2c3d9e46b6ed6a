"""What exploration costs labelled synthetic callers before any session: `python -m benchmarks.exploration`."""

import tempfile
from pathlib import Path
from statistics import mean

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import from_record
from apfsba.operations import init, rollout
from apfsba.simulation.synthetic import converse_labelled, generate_labelled
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task

LOGGED, CALLERS, SEED = 2_000, 3_000, 300
SHARES = (0, 0.05, 0.15)


def succeeds(service: Service, caller: int) -> bool:
    def manager(turns):
        reply = service.start(turns, key=str(caller), seed=0).decide()
        return None if reply.end else reply.acts

    (call,) = converse_labelled(manager, 1, 10 * SEED + caller)
    return call["success"]


def main() -> None:
    logs = list(map(from_record, generate_labelled(LOGGED, SEED)))
    print(f"the old bot: {mean(one.success for one in logs):.1%}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "apfsba.db")
        init.init(path, logs, load_task("bus"), Settings())
        for share in SHARES:
            rollout.configure(Database(path), explore=share)
            service = Service(path)
            success = mean(succeeds(service, caller) for caller in range(CALLERS))
            print(f"exploring {share:.0%}: {success:.1%}", flush=True)


if __name__ == "__main__":
    main()
