"""Kill real processes at random moments, and check the database after each. `make soak` runs this.

Each command runs in a fork of this process, whose imports are done, so that the kills land in its work.
The seed settles the commands and the moments; what a command has done by then varies with the machine.
"""

import json
import logging
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from argparse import ArgumentParser
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from http.client import HTTPConnection, HTTPException
from importlib import import_module
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # A fork would lose its threads.

from databases import DEADLINE, QUICK, QUICKLY, column, dump, exports, faults, later_release, sql, synthetic, write

from apfsba.cli.main import main
from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.daemon.trials import review
from apfsba.operations import control, rollout, upkeep
from apfsba.simulation.synthetic import generate
from apfsba.storage import models, trials
from apfsba.storage.database import Database

COMMANDS = (
    *("init", "ingest", "learn", "rollback", "prune", "migration", "serve", "forget", "backup"),
    *("trial", "hold", "outcomes", "release"),
)
LATE_IMPORTS = (
    *(f"cli.views.{name}" for name in ("changes", "dialogues", "rollout", "state", "upkeep")),
    *("corpus.readers.formats", "operations.rebuild", "serving.http.server"),
)


class Process:
    """A command, whose stdout is a pipe."""

    def __init__(self, *args):
        reading, writing = os.pipe()
        sys.stdout.flush()
        self.pid = os.fork()
        if not self.pid:
            status = 70
            try:
                sys.stdout = os.fdopen(writing, "w")
                status = main([*map(str, args), "--json"])
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(status)
        os.close(writing)
        self.output = os.fdopen(reading)

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)

    def wait(self):
        """Whether it was killed, and what it acknowledged first, if anything."""
        with self.output:
            text = self.output.read()
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        assert status in (0, -signal.SIGKILL), f"a command ended with the status {status}"
        return bool(status), json.loads(text) if text.endswith("\n") else None


class Soak:
    def __init__(self, seed):
        self.random, self.batches = random.Random(seed), 0
        self.database = synthetic()
        self.exports, self.names = exports(self.database), self.stored()
        self.founders, self.first = set(self.names), self.exports[1]
        self.labels = {}  # The outcomes that were acknowledged.
        self.seconds, self.tally = {}, defaultdict(Counter)
        write("first.jsonl", generate(60))

    def stored(self):
        names = column(self.database.path, "SELECT name FROM dialogues")
        assert len(names) == len(set(names))
        return set(names)

    def new_calls(self, amount):
        self.batches += 1
        return list(generate(amount, self.batches))

    def run(self, command, *args):
        """Kill a command within the time that it takes. The first run of each is left alone, to learn that time."""
        start, process = time.monotonic(), Process(*args)
        if command in self.seconds:
            earliest = self.random.choice((0, 0.75))  # Half of the kills fall in the last quarter, where commits are.
            time.sleep(self.random.uniform(earliest, 1) * self.seconds[command])
            process.kill()
        self.killed, result = process.wait()
        took = time.monotonic() - start
        # The time follows the work as it grows: it creeps up after a kill, and down after a kill that came too late.
        self.seconds[command] = self.seconds[command] * 1.1 if self.killed else took
        return result

    def step(self, command):
        """Each command's method checks that it did all or nothing, and returns which."""
        self.killed = False
        done = getattr(self, command)()
        self.check()
        self.tally[command]["runs"] += 1
        self.tally[command]["after" if done else "before"] += self.killed
        return self.killed

    def check(self):
        self.database = Database(self.database.path)
        assert faults(self.database) == []
        assert exports(self.database) == self.exports
        assert self.stored() == self.names
        counts = control.list_dialogues(self.database, None, None, 0).counts
        model = models.open_version(self.database, control.status(self.database).head)[1]
        assert model.manager.dialogues()[0] == counts["merged"]
        assert model.user.dialogues()[0] == counts["merged"] + counts["failed the gate"]
        self.check_trials()

    def check_trials(self):
        path, status = self.database.path, control.status(self.database)
        assert column(path, "SELECT control FROM trials WHERE ended IS NULL") in ([], [status.active])
        stored = dict(sql(path, "SELECT name, success FROM dialogues"))
        assert all(stored[name] == success for name, success in self.labels.items() if name in self.names)
        moves = sql(path, "SELECT source, target FROM moves WHERE pointer = 'active' ORDER BY id")
        assert [*(source for source, _ in moves), status.active] == [None, *(target for _, target in moves)]
        logged = [reason.split(":")[0] for reason in column(path, "SELECT reason FROM moves WHERE pointer = 'trial'")]
        endings = [one for one in logged if one in (trials.PROMOTED, trials.WITHDRAWN, trials.STOPPED)]
        assert endings == column(path, "SELECT outcome FROM trials WHERE ended IS NOT NULL ORDER BY id")

    def latest_trial(self):
        with self.database.read() as connection:
            return next(iter(trials.latest(connection, 1)), None)

    def challenger(self):
        """A version that is not active."""
        while not (others := sorted(self.exports.keys() - {control.status(self.database).active})):
            self.new_version({"version": run_session(self.database, QUICK).version})
        return self.random.choice(others)

    def trial(self):
        version = self.challenger()  # Its session may begin a trial.
        rollout.stop_trial(self.database)
        acknowledged = self.run("trial", "trial", version, "--share", 0.5)
        tried = control.status(self.database).trial
        assert (tried.version, tried.share) == (version, 0.5) if tried else not acknowledged
        return bool(tried)

    def hold(self):
        before, waiting = control.status(self.database), self.waiting()
        acknowledged = self.run("hold", "hold")
        after = control.status(self.database)
        assert (after.active, after.head, self.waiting()) == (before.active, before.head, waiting)
        assert after.pinned or not acknowledged
        assert not (after.pinned and after.trial and not self.latest_trial().by_hand)
        rollout.hold(self.database, False)
        return after.pinned

    def outcomes(self):
        """Keyed posts end a trial either way. The server is killed at about the post that decides it."""
        version = self.challenger()
        rollout.stop_trial(self.database)
        rollout.start_trial(self.database, version, 0.5)
        trial, better = self.latest_trial(), self.random.random() < 0.5
        calls = []
        for one in self.new_calls(100):
            tried = trial.tries(one.id)
            version = trial.version if tried else trial.control
            calls.append(replace(one, key=one.id, version=version, success=tried == better))
        self.post("outcomes", calls)
        stored = [one for one in calls if one.id in self.names]
        self.labels |= {one.id: one.success for one in stored}
        with self.database.read() as connection:
            counted = sum(stage.tried.dialogues + stage.control.dialogues for stage in trials.stages(connection, trial))
        ended = self.latest_trial()
        if ended.ended:
            assert ended.outcome == (trials.PROMOTED if better else trials.WITHDRAWN)
        else:
            assert counted == len(stored)
            with self.database.dry_run() as connection:
                assert not review(connection)  # No verdict was lost between an outcome and its review.
        promoted = ended.outcome == trials.PROMOTED
        assert control.status(self.database).active == (trial.version if promoted else trial.control)
        return bool(ended.ended)

    def release(self):
        """A session's version and its trial are stored together."""
        rollout.start_trial(self.database, self.challenger())
        rollout.stop_trial(self.database)  # So the latest was not withdrawn, and there is no rest to wait for.
        active = control.status(self.database).active
        calls = [replace(one, key=one.id, version=active, success=True) for one in self.new_calls(5)]
        ingestion.ingest(self.database, calls)
        self.names |= {one.id for one in calls}
        done = self.new_version(self.run("release", "learn", "--dialogues", 200, *QUICKLY))
        status = control.status(self.database)
        assert (status.active, status.trial and status.trial.version) == (active, status.head if done else None)
        return done

    def new_version(self, acknowledged):
        now = exports(self.database)
        added = now.keys() - self.exports.keys()
        assert added == {acknowledged["version"]} if acknowledged else len(added) <= 1
        assert not added or {control.status(self.database).head} == added
        self.exports |= {number: now[number] for number in added}
        return bool(added)

    def init(self):
        for old in Path().glob("new.db"):
            old.unlink()
        args = "init", "first.jsonl", "--task", "bus", "--split", "train=100", "--db", "new.db", *QUICKLY
        acknowledged = self.run("init", *args)
        if not Path("new.db").exists():
            assert not acknowledged
            return False
        assert (exports(Database("new.db")), faults(Database("new.db"))) == ({1: self.first}, [])
        assert len(list(Path().glob(".new.db-draft-*"))) <= self.killed
        return True

    def ingest(self):
        calls = self.new_calls(10)
        acknowledged, names = self.run("ingest", "ingest", write("more.jsonl", calls)), {one.id for one in calls}
        done = bool(acknowledged or names & self.stored())
        assert ingestion.ingest(self.database, calls).duplicates == len(calls) * done  # As a user would try again.
        self.names |= names
        return done

    def learn(self):
        control.requeue(self.database)
        done = self.new_version(self.run("learn", "learn", "--dialogues", 200, *QUICKLY))
        assert not (done and self.waiting())
        return done

    def waiting(self):
        return set(column(self.database.path, "SELECT name FROM dialogues WHERE waiting"))

    def rollback(self):
        before, target = control.status(self.database), self.random.choice(list(self.exports))
        acknowledged = self.run("rollback", "rollback", target)
        after = control.status(self.database)
        done = bool(acknowledged) or after != before
        assert not done or (after.head, after.active, after.pinned) == (target, target, True)
        control.move(self.database, after.head, rollback=False)
        return done

    def prune(self):
        upkeep.tag(self.database, "kept", self.random.choice(list(self.exports)))
        going = set(upkeep.prune(self.database).removed)
        acknowledged = self.run("prune", "prune", "--yes")
        done = bool(acknowledged or going - set(column(self.database.path, "SELECT id FROM versions")))
        self.exports = {number: digest for number, digest in self.exports.items() if not (done and number in going)}
        return done

    def forget(self):
        """Then the versions that still count the dialogue are pruned, as its owner would want."""
        name = self.random.choice(sorted(self.names - self.founders))
        waiting = self.waiting() - {name}
        done = self.new_version(self.run("forget", "forget", name, *QUICKLY))
        assert waiting <= self.waiting()
        if done:
            self.names.remove(name)
            upkeep.tag(self.database, "kept", None)
            for number in upkeep.prune(self.database, confirmed=True).removed:
                del self.exports[number]
        return done

    def backup(self):
        Path("copy.db").unlink(missing_ok=True)
        done = bool(self.run("backup", "backup", "copy.db")) or Path("copy.db").exists()
        assert not done or dump("copy.db") == dump(self.database.path)
        return done

    def migration(self):
        shutil.rmtree(folder := Path("upgrading"), ignore_errors=True)
        folder.mkdir()
        self.database.copy_to(path := folder / "old.db")
        before = dump(path)
        with later_release(folder):
            acknowledged = self.run("migration", "status", "--db", path)
            done = column(path, "SELECT * FROM alembic_version") == ["later"]
            assert done or (not acknowledged and dump(path) == before)
            assert (exports(Database(path)), faults(Database(path))) == (self.exports, [])
        assert set(column(path, "SELECT name FROM dialogues")) == self.names
        assert dump(min(folder.glob("*.bak"))) == before
        return done

    def serve(self):
        return self.post("serve", self.new_calls(100))

    def post(self, command, calls):
        """The server is killed while dialogues are being posted. The one in flight may be stored or not."""
        process = Process("serve", "--port", 0)
        last_safe = 1 if command == "serve" else self.random.randint(20, 70)
        port = json.loads(process.output.readline())["port"]
        killer = threading.Timer(self.random.uniform(0, 0.1), process.kill)
        posted, headers = 0, {"Content-Type": "application/json"}
        with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port, DEADLINE)) as connection:
            for one in calls:
                connection.request("POST", "/v1/dialogues", json.dumps(one.to_record()).encode(), headers)
                reply = connection.getresponse()
                assert reply.status == 200, reply.read()
                posted += 1
                reply.read()
                if posted == last_safe:
                    killer.start()
        killer.join()
        self.killed, _ = process.wait()
        in_flight = {one.id for one in calls[posted : posted + 1]} & self.stored()
        self.names |= {one.id for one in calls[:posted]} | in_flight
        self.tally["serve"]["posts"] += posted
        return bool(in_flight)


def soak(kills, seed):
    for name in LATE_IMPORTS:
        import_module(f"apfsba.{name}")
    state, done = Soak(seed), 0
    for command in ("ingest", *COMMANDS):
        done += state.step(command)
    while done < kills:
        # The command that has been killed least goes next, so that each has its share.
        least = min(COMMANDS, key=lambda name: state.tally[name]["before"] + state.tally[name]["after"])
        if least == "prune":
            while len(state.exports) < 4:
                state.seconds.pop("learn")
                state.step("learn")
        done += state.step(least)
    return state


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options, began = parser.parse_args(), time.monotonic()
    os.environ.pop("APFSBA_DB", None)
    logging.disable(logging.INFO)
    os.chdir(folder := tempfile.mkdtemp(prefix="apfsba-soak-"))
    print(f"Working in {folder}, which stays if a check fails.", file=sys.stderr)
    ended = soak(options.kills, options.seed)
    shutil.rmtree(folder)
    print(f"{'command':10}{'runs':>6}{'killed before its commit':>26}{'after it':>10}")
    for name in COMMANDS:
        print(f"{name:10}{ended.tally[name]['runs']:6}{ended.tally[name]['before']:26}{ended.tally[name]['after']:10}")
    print(f"{options.kills} kills in {time.monotonic() - began:.0f} s, and every check passed.")
    print(f"The server acknowledged {ended.tally['serve']['posts']:,} dialogues, and {len(ended.names):,} are stored.")
