"""How fast a manager of the task `bus` answers, through the Python API and over HTTP."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

from apfsba.api import Service
from apfsba.corpus.dialogue import Dialogue
from apfsba.operations import control
from apfsba.simulation.synthetic import converse, converse_labelled
from apfsba.storage.database import Database
from benchmarks.corpora import synthetic
from benchmarks.measure import APFSBA, RUNS, Row, fresh, run

_SCRIPT = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", "/v1/next", {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests, summary.duration, failed, latency:percentile(50), latency:percentile(99))
end
"""


def rows(folder: Path) -> Iterator[Row]:
    run(APFSBA, "init", synthetic(folder, 1_840), "--task", "bus", "--db", database := fresh(folder))
    run(APFSBA, "learn", "--db", database)
    for policy in ("tree", "mp"):
        api = _medians([api_latency(database, policy) for _ in range(RUNS)])
        measured = (
            f"median {api['median_us']:.1f} µs, p99 {api['p99_us']:.0f} µs (target 250 µs); "
            f"{api['smoothed']:.0%} at unseen states; asked again, p99 {api['again_p99_us']:.0f} µs"
        )
        yield Row(f"a decision through the API, `{policy}`", "bus", measured)
    yield from _with_outcomes(folder)
    if shutil.which("wrk"):
        http = _medians([http_throughput(database) for _ in range(RUNS)])
        measured = (
            f"{round(http['requests_per_s'], -1):,.0f}/s, p99 {http['p99_ms']:.1f} ms, {http['failed']:.0f} failed"
        )
        yield Row("HTTP requests while the daemon learns", "bus", measured)
    seconds = np.median([switch_seconds(database) for _ in range(RUNS)])
    yield Row("from a promotion to the server's first answer", "bus", f"{seconds:.2f} s")


def _with_outcomes(folder: Path) -> Iterator[Row]:
    database = fresh(folder)
    usage = run(APFSBA, "init", synthetic(folder, 2_000, "--outcomes"), "--db", database)
    yield Row("`init` of 2,000 labelled calls with no task; one run", "bus", f"{usage.seconds:.1f} s", usage.mebibytes)
    for key, what, target in ((None, "a decision", " (target 300 µs)"), ("caller", "a keyed decision", "")):
        service = Service(database)
        median, p99 = _signal_latency(service, key)
        measured = f"median {median:.0f} µs{target}, p99 {p99:.0f} µs"
        yield Row(f"{what} with signals, `{service.start().policy}`; one run", "bus", measured)


def _signal_latency(service: Service, key: str | None) -> list[float]:
    """The median and the 99th percentile, in microseconds. Only a conversation with a key explores."""
    times = []

    def manager(turns: list[dict]) -> tuple[str, ...] | None:
        conversation = service.start(turns, key=key)
        start = time.perf_counter_ns()
        reply = conversation.decide()
        times.append(time.perf_counter_ns() - start)
        return None if reply.end else reply.acts

    list(converse_labelled(manager, 500, 77))
    return (np.percentile(times, [50, 99]) / 1_000).tolist()


def _medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.median([one[key] for one in runs])) for key in runs[0]}


def api_latency(database: Path, policy: str, amount: int = 2_000) -> dict[str, float]:
    """Microseconds for each `reply` of a service just opened, and again once it has met every state.

    Many callers use an act that it has never seen.
    """
    dialogues, service = _dialogues(database, amount, policy), Service(database)
    times, smoothed = _replay(service, policy, dialogues)
    median, p99 = np.percentile(times, [50, 99]).tolist()
    return {
        "decisions": len(times),
        "smoothed": smoothed / len(times),
        "median_us": median,
        "p99_us": p99,
        "again_p99_us": float(np.percentile(_replay(service, policy, dialogues)[0], 99)),
    }


def _replay(service: Service, policy: str, dialogues: list[Dialogue]) -> tuple[list[float], int]:
    """Each decision's microseconds, and how many were at unseen states."""
    times, smoothed = [], 0
    for dialogue in dialogues:
        conversation = service.start(policy=policy)
        heard = [None, *dialogue.turns[1::2]]
        for acts, said in zip(heard, dialogue.turns[::2], strict=False):
            if "no_bus" in said:
                conversation.hear(acts or ())
                conversation.say(said)
                continue
            start = time.perf_counter_ns()
            reply = conversation.reply(acts)
            times.append((time.perf_counter_ns() - start) / 1_000)
            smoothed += reply.smoothed
    return times, smoothed


def http_throughput(database: Path, seconds: int = 10, connections: int = 4) -> dict[str, float]:
    """One server process under `wrk` on loopback, with the daemon at work on a copy."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        copy, bodies, script = (Path(name, file) for file in ("copy.db", "bodies.jsonl", "next.lua"))
        Database(database).copy_to(copy)
        histories = [
            one.turns[:end] for one in _dialogues(copy, 1_000, None) for end in range(0, len(one.turns) + 1, 2)
        ]
        bodies.write_text("".join(json.dumps(Dialogue(turns).to_record()) + "\n" for turns in histories))
        script.write_text(_SCRIPT)
        server = running.enter_context(_started("serve", "--port", "0", "--json", "--db", copy))
        url = json.loads(server.stdout.readline())["url"]
        running.enter_context(_started("daemon", "--every", "0.1s", "--db", copy))
        load = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, url, "--", bodies]
        last = subprocess.run(load, capture_output=True, text=True, check=True).stdout.splitlines()[-1]
    requests, microseconds, failed, median, p99 = map(float, last.split())
    return {
        "requests_per_s": requests / microseconds * 1e6,
        "failed": failed,
        "median_ms": median / 1_000,
        "p99_ms": p99 / 1_000,
    }


def switch_seconds(database: Path) -> float:
    """From a move of the active pointer to the server's first answer from that version, which it has not yet loaded.

    The database needs a version after the first. A copy is moved from the first to head.
    """
    with tempfile.TemporaryDirectory() as name:
        Database(database).copy_to(path := Path(name, "copy.db"))
        copy = Database(path)
        head = control.status(copy).head
        control.move(copy, 1, rollback=True)
        with _started("serve", "--port", "0", "--json", "--db", path) as server:
            client = HTTPConnection("127.0.0.1", json.loads(server.stdout.readline())["port"], timeout=60)
            control.move(copy, head, rollback=False)
            start, serving = time.perf_counter(), None
            while serving != head and time.perf_counter() - start < 60:
                time.sleep(0.01)
                client.request("GET", "/health")
                serving = json.load(client.getresponse())["version"]
            client.close()
            return time.perf_counter() - start


def _dialogues(database: Path, amount: int, policy: str | None) -> list[Dialogue]:
    """The synthetic callers' conversations with the manager: half with the usual habits, and half with changed ones."""
    service = Service(database)

    def manager(turns: tuple[tuple[str, ...], ...]) -> tuple[str, ...] | None:
        reply = service.start(Dialogue(turns).to_record()["turns"], policy=policy).decide()
        return None if reply.end else reply.acts

    halves = [converse(manager, amount // 2, seed=77, habits=habits) for habits in ("usual", "changed")]
    return [dialogue for pair in zip(*halves, strict=True) for dialogue in pair]


@contextmanager
def _started(*args: str | Path) -> Iterator[subprocess.Popen[str]]:
    command, quiet = [APFSBA, *args], subprocess.DEVNULL
    env = os.environ | {"APFSBA_TOKEN": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=quiet, text=True, env=env) as process:
        try:
            yield process
        finally:
            process.terminate()
