"""Processes that meet a real limit on their memory."""

import subprocess
import sys
from pathlib import Path

import pytest
from databases import column, faults

from apfsba.storage.database import Database

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")

# The limit is set once the libraries are loaded, since their size differs between machines.
LIMITED = """
import resource, sys
import numpy
import apfsba.daemon.runner, apfsba.operations.init, apfsba.operations.learning, apfsba.operations.measurement
from apfsba.cli.main import main
numpy.ones((300, 300)) @ numpy.ones((300, 300))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 60 * 2**20,) * 2)
sys.exit(main(sys.argv[1:]))
"""
TOO_MUCH = "--dialogues", "5000000", "--batch", "200000"


def limited(*args):
    done = subprocess.run([sys.executable, "-c", LIMITED, *args], capture_output=True, text=True, timeout=300)
    assert "Traceback" not in done.stderr
    return done


def test_a_session_says_so_and_its_dialogues_go_on_waiting(cli, db):
    Path("new.jsonl").write_text(cli("example", "--calls", 5, "--seed", 9))
    cli("ingest", "new.jsonl")
    done = limited("learn", *TOO_MUCH)
    assert done.returncode == 1
    assert done.stderr.startswith("error: out of memory")
    assert column(db, "SELECT outcome FROM sessions") == ["failed"]
    assert column(db, "SELECT id FROM versions") == [1]
    assert faults(Database(db)) == []
    assert cli.json("status")["waiting"] > 0
    cli.learn()
    assert cli.json("status")["waiting"] == 0
    assert column(db, "SELECT id FROM versions") == [1, 2]


def test_the_daemon_logs_it_and_carries_on(db):
    command = [sys.executable, "-c", LIMITED, "daemon", "--every", "0.1s", *TOO_MUCH]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        failure = next(line for line in daemon.stderr if "session" in line)
        daemon.terminate()
        rest = daemon.stderr.read()
    assert "session failed: out of memory" in failure
    assert "daemon stopped" in rest
    assert daemon.returncode == 0
    assert faults(Database(db)) == []


def test_init_leaves_no_database(cli):
    Path("logs.jsonl").write_text(cli("example", "--calls", 200, "--rich"))
    done = limited("init", "logs.jsonl", "--task", "bus-rich", "--policy", "rs", "--eval-dialogues", "5000000")
    assert done.returncode == 1
    assert "error: out of memory" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["logs.jsonl"]
