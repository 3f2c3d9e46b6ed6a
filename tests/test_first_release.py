"""A database of release 0.1.0, and the programs that its docs show, work with this release.

tests/releases/0.1.0 holds the programs, the database and what that release printed. To record the last two again, run
this file as a script with that release installed.
"""

import io
import json
import lzma
import re
import runpy
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing, contextmanager, redirect_stdout
from hashlib import sha256
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import patch

import pytest
from threadpoolctl import threadpool_limits

from apfsba.cli.main import main

RELEASE = Path(__file__).resolve().parent / "releases/0.1.0"
SCRIPTS = {"reading.sh": True, "upkeep.sh": True, "readme.sh": False, "your-logs.sh": False}
"""Whether each begins with the release's database."""
TALLIES = (".failures.ended_by", ".failures.unmet")
"""Objects whose keys are data: the causes of the failures that happened."""
CALLER = "from Elm Square\nyes\nto Ferry Quay\nyes\nat 05:00\nyes\n\nat 09:00\nyes\n\nthanks, bye\n"
CHAT = (
    "inform(departure=Elm Square), afirm\nwhy\n1\n\n!request(wifi)\nsystem: no_bus, request(time)\nsubmit\nnew\nquit\n"
)


def prepare(database=True):
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)
    if database:
        Path("apfsba.db").write_bytes(lzma.decompress(Path("database.xz").read_bytes()))


def run(program, *args, typed=""):
    """What `apfsba` or `python` prints. It runs in this process, to save the time of the imports."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(out), patch("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode()), "utf-8")):
        if program == "python":
            with patch("sys.argv", list(args)):
                runpy.run_path(args[0], run_name="__main__")
        else:
            assert main(args) == 0, args
    return out.buffer.getvalue().decode()


@contextmanager
def started(*args):
    command = [sys.executable, "-c", "from apfsba.cli.main import main; raise SystemExit(main())", *args]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


def keys(value, path=""):
    """The path of every key, and of every value with its type. Null may stand for any type."""
    if path:
        yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from () if path.endswith(TALLIES) else keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")
    elif value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def script(name):
    """The keys that each line prints with --json."""
    printed = {}
    for line in Path(name).read_text().splitlines()[1:]:
        command, _, file = line.partition(" > ")
        words = shlex.split(command)
        if file:
            Path(file).write_text(text := run(*words), "utf-8")
            values = map(json.loads, text.splitlines()) if file.endswith(".jsonl") else ()
        elif words[1] == "chat":
            values = [run(*words, typed=CHAT)]
        else:
            if name == "reading.sh":
                assert run(*words)
            values = [json.loads(run(*words, "--json"))]
        printed[line] = sorted({key for value in values for key in keys(value)}.union(printed.get(line, ())))
    return printed


def stored():
    exports = [run("apfsba", "export", "--version", number) for number in "123"]
    with closing(sqlite3.connect("apfsba.db")) as connection:
        rows = [list(row) for row in connection.execute(Path("query.sql").read_text())]
    listings = {name: json.loads(run("apfsba", name, "--json")) for name in ("versions", "dialogues")}
    return {"exports": [sha256(text.encode()).hexdigest() for text in exports], "query": rows} | listings


def programs():
    return {
        "serving.py": run("python", "serving.py"),
        "bot.py": run("python", "bot.py", "apfsba.db", typed=CALLER),
        "calls.py": json.loads(run("python", "calls.py")),
        "export.py": sha256(run("python", "export.py").encode()).hexdigest(),
    }


def served():
    """The answers to the curl requests, each sent twice, and to the other requests of docs/serving.md."""
    with started("serve", "--port", "0") as server:
        port = re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1]
        with closing(HTTPConnection("127.0.0.1", int(port))) as connection:

            def send(path, body=None, header="Content-Type: application/json"):
                connection.request("POST" if body else "GET", path, body, dict([header.split(": ")]))
                reply = connection.getresponse()
                return reply.status, reply.read().decode()

            answers = []
            for request in Path("requests.sh").read_text().split("curl -s localhost:8000")[1:]:
                path, _, header, _, body = shlex.split(request)
                answers += [send(path, body, header) for _ in range(2)]
            answers += [send("/v1/next", '{"turns": [], "version": "learned", "policy": "mp", "seed": 1}')]
            answers += [send("/health")]
            mistakes = [
                send("/v1/next", "{"),
                send("/v1/next", "{}"),
                send("/v1/next", "{}", "Content-Type: text/plain"),
                send("/v1/next", '{"turns": [], "version": 99}'),
                send("/v1/dialogues", '{"id": "call-1", "turns": [{"speaker": "system", "acts": ["goodbye"]}]}'),
            ]
            return {
                "answers": [[status, json.loads(body)] for status, body in answers],
                "mistakes": [[status, list(json.loads(body))] for status, body in mistakes],
                "metrics": dict.fromkeys(re.findall(r"^apfsba_\w+(?:\{\w+)?", send("/metrics")[1], re.MULTILINE), True),
            }


def as_far_as(new, old):
    """`new` without the keys that have been added since `old`, and with leave for rounding."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_far_as(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_far_as, new, old))
    return pytest.approx(new) if isinstance(new, float) else new


@pytest.fixture(autouse=True)
def _one_thread():
    """As the command sets for itself, when it is the first to import NumPy."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def recorded():
    return json.loads((RELEASE / "printed.json").read_text("utf-8"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_its_commands_run_and_print_every_key_that_they_did(recorded, name):
    prepare(SCRIPTS[name])
    printed = script(name)
    lost = {line: sorted(set(old.split(", ")) - {"", *printed[line]}) for line, old in recorded[name].items()}
    assert {line: missing for line, missing in lost.items() if missing} == {}


@pytest.mark.parametrize("observe", [stored, programs, served])
def test_its_database_gives_the_same_answers(recorded, observe):
    prepare()
    expected = recorded[observe.__name__]
    assert as_far_as(observe(), expected) == expected


def test_the_daemon_takes_what_was_waiting_in_its_database():
    prepare()
    with started("daemon", "--every", "1h", "--dialogues", "200", "--eval-dialogues", "100") as daemon:
        assert "version 4" in next(line for line in daemon.stderr if re.search("version 4|failed|idle", line))
    assert json.loads(run("apfsba", "status", "--json"))["waiting"] == 0
    assert json.loads(run("apfsba", "verify", "--json"))["ok"]


def test_every_option_of_its_reference_is_still_there():
    for line in (RELEASE / "options.txt").read_text().splitlines():
        command, _, options = line.partition(":")
        assert set(options.split()) <= set(re.findall(r"--[\w-]+", run(*command.split(), "--help"))), command


@contextmanager
def _scratch(database):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(database)
        yield


def record():
    with _scratch(database=False):
        script("database.sh")
        with closing(sqlite3.connect("apfsba.db")) as connection:
            assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)], "not release 0.1.0"
        (RELEASE / "database.xz").write_bytes(lzma.compress(Path("apfsba.db").read_bytes()))
    printed = {}
    for name, database in SCRIPTS.items():
        with _scratch(database):
            printed[name] = {line: ", ".join(found) for line, found in script(name).items()}
    for observe in (stored, programs, served):
        with _scratch(database=True):
            printed[observe.__name__] = observe()
    (RELEASE / "printed.json").write_text(json.dumps(printed, indent=1) + "\n")


if __name__ == "__main__":
    record()
