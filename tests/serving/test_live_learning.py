"""The real server and the real daemon, with callers who change their habits."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

from databases import DEADLINE, column, eventually
from served import Server

from apfsba.automaton.settings import Settings
from apfsba.daemon.options import SessionOptions
from apfsba.operations import init
from apfsba.simulation.synthetic import converse, generate
from apfsba.tasks.file import load_task

TASK = load_task("bus")
NEW_QUESTION = ("welcome", "request(departure)"), ("request(step_free)",)
LOGGED, OWN, SCRIPTED, JUDGES = 600, 200, 600, 120


def test_it_learns_a_new_habit_from_posts_and_a_rollback_under_load_loses_nothing(cli, monkeypatch):
    monkeypatch.delenv("APFSBA_TOKEN", raising=False)
    init.init("apfsba.db", generate(LOGGED), TASK, Settings(), SessionOptions(policies=("tree",), evaluation=2_000))
    with Server(cli) as server, ThreadPoolExecutor(4) as threads:

        def manager(turns, version=None):
            reply = server.next(turns, version=version)
            return None if reply["end"] else reply["acts"]

        def callers(version=None):
            """The same callers each time. Their dialogues show the decisions that they met."""
            return list(converse(partial(manager, version=version), JUDGES, seed=9, habits="changed"))

        def post(dialogue, **more):
            assert server("/v1/dialogues", dialogue.to_record() | more)["queued"] == 1

        first = cli.start("daemon", "--every", "1h", "--dialogues", 50_000, "--eval-dialogues", 2_000)
        eventually(lambda: cli.json("status")["head"] == 2)
        cli("promote", 2)  # Simulation alone hardly moves the served policy, so the gate may go either way.
        eventually(lambda: server("/health")["version"] == 2)
        first.terminate()
        assert first.wait(DEADLINE) == 0
        assert cli.json("report")["simulated"] == 50_000
        assert server.next(NEW_QUESTION)["smoothed"]
        before = callers()

        # The manager cannot find the answer by itself. It learns it from calls that another system took.
        for dialogue in converse(manager, OWN, seed=5, habits="changed"):
            post(dialogue, version=2)
        list(threads.map(post, generate(SCRIPTED, seed=3, habits="changed")))
        daemon = cli.start("daemon", "--every", "10s", "--dialogues", 5_000, "--eval-dialogues", 2_000)
        eventually(lambda: server("/health")["version"] > 2)
        # The daemon goes on, so the first version that it promoted is judged, whichever is active by now.
        learned = min(column("apfsba.db", "SELECT target FROM moves WHERE pointer = 'active' AND target > 2"))
        after = callers(learned)
        tc = [sum(TASK.passes(one.turns) for one in calls) / JUDGES for calls in (before, after)]
        assert tc[1] > tc[0] + 0.2
        assert (
            server.next(NEW_QUESTION, version=learned).items()
            >= {"smoothed": False, "acts": ["inform(vehicle)"]}.items()
        )

        stop, replies, posted = threading.Event(), [], []
        decided = [(one.turns[:at], one.turns[at]) for one in before for at in range(0, len(one.turns), 2)]
        decided = [(turns, said) for turns, said in decided if "no_bus" not in said]

        def ask():
            for turns, said in cycle(decided):
                reply = server.next(turns)
                replies.append((reply["version"], tuple(reply["acts"]) == said))
                if stop.is_set():
                    return

        def keep_posting():
            for dialogue in generate(100_000, seed=4, habits="changed"):
                post(dialogue)
                posted.append(dialogue)
                if stop.is_set():
                    return

        load = [threads.submit(work) for work in (ask, ask, keep_posting)]
        try:
            eventually(lambda: len(replies) > 500 and len(posted) > 5)
            assert cli.start("rollback", 2).wait(DEADLINE) == 0
            eventually(lambda: server("/health")["version"] == 2)
            asked, sent = len(replies), len(posted)
            eventually(lambda: len(replies) > asked + 500 and len(posted) > sent + 5)
        finally:
            stop.set()
            for work in load:
                work.result()
        assert all(same for version, same in replies if version == 2)
        assert not all(same for version, same in replies if version > 2)
        assert sum(version != 2 for version, _ in replies[asked:]) <= 2  # Each thread may have had one in hand.
        assert daemon.poll() is None
        daemon.terminate()
        assert callers() == before
        assert daemon.wait(DEADLINE) == 0
    assert sum(cli.json("dialogues")["counts"].values()) == LOGGED + OWN + SCRIPTED + len(posted)
    assert cli.json("verify")["ok"]
    print(f"TC {tc[0]:.1%} to {tc[1]:.1%}; {len(replies):,} requests and {len(posted)} posts across the rollback")
