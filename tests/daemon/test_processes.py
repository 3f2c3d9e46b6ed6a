"""Many processes on one database, and processes that are killed."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from databases import DEADLINE, QUICK, QUICKLY, call, column, eventually, faults, found, heard, write
from served import Server

from apfsba.daemon.session import run_session
from apfsba.operations import control
from apfsba.storage.database import Database


def test_a_short_soak():
    command = [sys.executable, (Path(__file__).parents[1] / "soak.py"), "--kills", "9"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "every check passed" in done.stdout


def test_everything_at_once_loses_no_update_and_is_never_locked_out(cli):
    database = found()
    daemon = cli.start("daemon", "--every", "0.1s", "--dialogues", 100, *QUICKLY, stderr=(log := Path("log")).open("w"))
    eventually(lambda: "daemon started" in log.read_text())  # Until then, a look at its lock could keep it out.
    watched = Path("watched")
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.
    watcher = cli.start("report", "--watch", "--json", stdout=watched.open("w"), preexec_fn=hear_ctrl_c)

    def command(*args):
        out, err = (process := cli.start(*args, "--json")).communicate()
        assert process.returncode == 0, err
        return json.loads(out)

    def ingest():  # Two of these read the same files, and each dialogue must be queued by only one.
        return sum(command("ingest", path)["queued"] for path in files)

    def look_after():
        for args in (("rollback", 1), ("backup", "copy.db"), ("prune", "--yes"), ("rollback", 1)):
            command(*args)

    files = [write(f"{batch}.jsonl", [call(f"{batch}{i}") for i in range(10)]) for batch in "xy"]
    with Server(cli) as server, ThreadPoolExecutor() as pool:
        eventually(lambda: control.status(database).head > 1 and watched.stat().st_size)
        jobs, posted = [pool.submit(job) for job in (ingest, ingest, look_after)], 0
        while not all(job.done() for job in jobs):
            if posted < 100:
                server("/v1/dialogues", call(f"posted{posted}").to_record())
                posted += 1
            for _ in range(10):
                assert server.next()["acts"] == ["request(place)"]
            control.status(database)
        assert jobs[0].result() + jobs[1].result() == 20
        jobs[2].result()
    for process in (daemon, watcher):
        process.send_signal(signal.SIGINT)
        assert process.wait(DEADLINE) == 0
    assert "failed" not in log.read_text()
    assert column(database.path, "SELECT reason FROM moves WHERE pointer = 'active'").count("rollback") == 2
    control.requeue(database)
    assert list(heard(database, run_session(database, QUICK).version).values()) == [1] * (3 + 20 + posted)
    assert faults(database) == faults(Database("copy.db")) == []


def test_learners_in_several_processes_take_turns(cli):
    database = found()
    learners = [cli.start("learn", "--sessions", 3, "--dialogues", 100, *QUICKLY) for _ in range(2)]
    assert [learner.wait() for learner in learners] == [0, 0]
    assert column(database.path, "SELECT version FROM sessions") == [2, 3, 4, 5, 6, 7]
