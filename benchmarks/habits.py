"""How soon synthetic callers' new habit is served: `python -m benchmarks.habits [OLD [FOLDER]]`.

A database of OLD usual calls takes 300 changed calls before each default session. A FOLDER keeps it for the next run.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import Turns
from apfsba.daemon import ingestion
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import run_session
from apfsba.operations import init
from apfsba.simulation.synthetic import converse, generate
from apfsba.simulation.synthetic.caller import STEP_FREE
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task

NEW, SESSIONS, CALLERS, CALLERS_SEED = 300, 2, 1_000, 900
TASK = load_task("bus")


def live_calls(path: Path, habits: str) -> list[Turns]:
    """Synthetic callers' dialogues with the active version."""
    service = Service(path)

    def manager(turns):
        speakers = ("system", "user")
        reply = service.start([{"speaker": speakers[i % 2], "acts": acts} for i, acts in enumerate(turns)]).decide()
        return None if reply.end else reply.acts

    return [one.turns for one in converse(manager, CALLERS, CALLERS_SEED, habits=habits)]


def served(path: Path) -> str:
    calls = live_calls(path, "changed")
    replies = [turns[i + 1] for turns in calls for i in range(len(turns) - 1) if STEP_FREE in turns[i]]
    answered = mean("inform(vehicle)" in reply for reply in replies)
    return f"the new question is answered {answered:.1%} of the time, TC {mean(map(TASK.passes, calls)):.1%}"


def main() -> None:
    old = int(sys.argv[1]) if sys.argv[1:] else 1_840
    with tempfile.TemporaryDirectory() as folder:
        first = Path(sys.argv[2] if sys.argv[2:] else folder, f"usual-{old}.db")
        if not first.exists():
            init.init(first, generate(old), TASK, Settings(), source="usual")
        path = Path(shutil.copy(first, Path(folder, "changed.db")))
        print(f"with usual callers: TC {mean(map(TASK.passes, live_calls(path, 'usual'))):.1%}")
        print(f"after {old:,} usual calls: {served(path)}", flush=True)
        for session in range(1, SESSIONS + 1):
            ingestion.ingest(Database(path), generate(NEW, session, habits="changed"), f"changed-{session}")
            started = time.process_time()
            outcome = run_session(Database(path), SessionOptions())
            seconds = time.process_time() - started
            print(f"session {session}, {seconds:.1f} CPU seconds: {served(path)}\n  {outcome}", flush=True)


if __name__ == "__main__":
    main()
