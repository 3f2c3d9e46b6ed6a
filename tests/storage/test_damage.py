"""Altered rows, damaged files and unusable disks: a clear message each, and nothing made worse."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from databases import QUICK, QUICKLY, call, column, dump, eventually, exports, faults, found, heard, sql, write

from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.operations import control
from apfsba.simulation.synthetic import generate
from apfsba.storage.database import Database

READING = ("status", "versions", "report", "report --version 2", "dialogues", "prune", "verify")
LOADING = ("export", "evaluate --dialogues 100", "learn", "rollback 2", "promote 2", "prune --yes")
WRITING = ("ingest more.jsonl", "tag x", "dialogues --requeue", "backup copy.db", "forget a", "rebuild --task bus")
ONE_COUNT = "(version, model, state, symbol) = (SELECT version, model, state, symbol FROM counts WHERE version = 2)"
ALTERED_VERSION = {
    "a count": f"UPDATE counts SET simulated = simulated + 1 WHERE {ONE_COUNT}",
    "a count in words": f"UPDATE counts SET real = 'many' WHERE {ONE_COUNT}",
    "a count's state": f"UPDATE counts SET state = -5 WHERE {ONE_COUNT}",
    "a count's state in words": f"UPDATE counts SET state = 'here' WHERE {ONE_COUNT}",
    "no counts": "DELETE FROM counts",
    "a symbol": """UPDATE symbols SET acts = '["yell"]', spelling = '["yell"]' WHERE acts = '["tell"]'""",
    "a spelling": """UPDATE symbols SET spelling = '{' WHERE acts = '["tell"]'""",
    "a missing symbol": """DELETE FROM symbols WHERE acts = '["tell"]'""",
    "attributes": """UPDATE attributes SET names = '["other"]' WHERE names = '["heard"]'""",
    "the task": "UPDATE tasks SET source = replace(source, '20', '21')",
    "a task that is not TOML": "UPDATE tasks SET source = '['",
    "a missing task": "DELETE FROM tasks",
    "the fit": "UPDATE fits SET content = '{}'",
    "the settings": """UPDATE versions SET settings = '{"colour": 1}' WHERE id = 2""",
    "the policy": "UPDATE versions SET policy = 'rs' WHERE id = 2",
    "its making": "UPDATE versions SET making = '{', users = '[]', states = 'few' WHERE id = 2",
    "its root": "UPDATE versions SET root = 9 WHERE id = 2",
}
ALTERED_ELSEWHERE = {
    "states whose parts": "UPDATE states SET turn = 1 - turn WHERE id = (SELECT max(id) FROM states)",
    "missing row of states": "DELETE FROM states WHERE id = (SELECT max(id) FROM states)",
    "symbols whose acts": "UPDATE symbols SET spelling = '5' WHERE spelling LIKE '%says_waits%'",
    "dialogues whose turns": "UPDATE dialogues SET symbols = '[3,999]' WHERE waiting",
    "cannot be read": "UPDATE dialogues SET symbols = 'lost' WHERE waiting",
    "more than once": "INSERT INTO takes VALUES (2, 1, 1)",
}


@pytest.fixture(scope="module")
def _learned(tmp_path_factory):
    database = found(tmp_path_factory.mktemp("learned") / "apfsba.db")
    control.move(database, run_session(database, QUICK).version, rollback=False)
    ingestion.ingest(database, [call("waits")])
    return database


@pytest.fixture
def path(_learned):
    """A database whose version 2 is active, and in which a dialogue waits."""
    write("more.jsonl", [call("more")])
    _learned.copy_to(Path("apfsba.db"))
    return Path("apfsba.db")


def run(cli, command):
    """The exit status and stderr of a command, made quick. A traceback would fail the test."""
    words = command.split()
    quick = {"learn": (*QUICKLY, "--dialogues", 100), "forget": QUICKLY, "rebuild": QUICKLY}.get(words[0], ())
    return cli.run(*words, *quick)[::2]


@pytest.mark.parametrize("what", ALTERED_VERSION)
def test_an_altered_version_is_noticed_and_never_used(cli, path, what):
    sql(path, ALTERED_VERSION[what])
    assert "version 2 does not match its checksum" in cli.error("verify")
    for command in LOADING:
        status, err = run(cli, command)
        assert (status, "restore a backup" in err) == (1, True), command
    for command in READING + WRITING:
        assert run(cli, command)[0] in (0, 1), command


def test_a_rollback_leaves_a_damaged_version_behind(cli, path):
    sql(path, ALTERED_VERSION["its making"])
    assert len(cli.json("versions")) == 2
    cli("rollback", 1)
    cli("prune", "--yes")
    assert cli.json("verify") == {"ok": True, "faults": []}


@pytest.mark.parametrize("fault", ALTERED_ELSEWHERE)
def test_verify_notices_other_altered_rows(cli, path, fault):
    sql(path, ALTERED_ELSEWHERE[fault])
    assert fault in cli.error("verify")
    for command in ("learn", "forget a", "rebuild --task bus", "prune --yes"):
        assert run(cli, command)[0] in (0, 1), command


def test_a_loop_of_parents_does_not_hang(cli, path):
    sql(path, "UPDATE versions SET parent = 2, backlog = 1")
    assert all(run(cli, command)[0] in (0, 1) for command in READING + LOADING)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged or cut short"),
        (lambda path: os.truncate(path, 0), "not an apfsba database"),
        (lambda path: path.write_text("dialogue_id,speaker,acts\n" * 50), "not an apfsba database"),
        (lambda path: path.unlink() or sql(path, "CREATE TABLE versions (id)"), "not an apfsba database"),
        (lambda path: sql(path, "UPDATE alembic_version SET version_num = '9999'"), "a newer release"),
    ],
    ids=["truncated", "empty", "text", "someone else's", "newer"],
)
def test_an_unusable_file_is_explained_and_left_as_it_is(cli, path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    for command in (*READING, *LOADING, *WRITING, "daemon"):
        status, err = run(cli, command)
        assert (status, message in err) == (1, True), (command, err)
    assert "never overwritten" in cli.error("init", "more.jsonl", "--task", "bus")
    assert path.read_bytes() == before


def test_a_page_of_noise_is_noticed(cli, path):
    (page,) = column(path, "SELECT rootpage FROM sqlite_master WHERE name = 'counts'")
    with path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(range(256)) * 16)
    assert all("damaged" in cli.error(command) for command in ("verify", "export", "learn"))


def test_a_missing_database_is_not_created(cli):
    assert "there is no database here" in cli.error("status")
    assert list(Path().iterdir()) == []


def test_a_read_only_folder(path):
    script = """import os, sys
from apfsba.cli.main import main
main(["ingest", "more.jsonl"]), main(["init", "more.jsonl", "--task", "bus", "--db", "warm.db", "--policy", "mp"])
import apfsba.daemon.session
os.chdir(sys.argv[1])
if os.geteuid() == 0:  # Who could write anywhere. The imports are done, since others may not read the checkout.
    os.setuid(65534)
commands = ["ingest more.jsonl", "learn", "rollback 1", "init more.jsonl --task task.toml --db new.db"]
sys.exit(sum(main(command.split()) for command in commands))"""
    with tempfile.TemporaryDirectory() as name:
        Path("task.toml").write_text(column(path, "SELECT source FROM tasks")[0])
        for file in (path, "more.jsonl", "task.toml"):
            Path(shutil.copy(file, name)).chmod(0o444)
        before = {file: file.read_bytes() for file in Path(name).iterdir()}
        Path(name).chmod(0o555)
        done = subprocess.run([sys.executable, "-c", script, name], capture_output=True, text=True)
        assert {file: file.read_bytes() for file in Path(name).iterdir()} == before
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert (done.returncode, len(errors)) == (4, 4), done.stderr
    assert all("folder" in line for line in errors)


def test_commands_that_cannot_grow_a_file_store_nothing(cli, path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    before = dump(path)
    write("many.jsonl", generate(200))
    for command in ("ingest many.jsonl", "backup new.db", "init many.jsonl --task bus --db new.db"):
        process = cli.start(*command.split(), preexec_fn=limit)
        err = process.communicate()[1]
        assert (process.returncode, "full" in err, "draft" in err, "Traceback" in err) == (1, True, False, False), err
    assert (dump(path), list(Path().glob("*new.db*"))) == (before, [])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="a running process's limits cannot be changed here")
def test_the_daemon_carries_on_when_space_returns(cli, path):
    database, unlimited = Database(path), resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (33_000, unlimited[1]))

    daemon = cli.start("daemon", "--every", "0.1s", "--dialogues", 100, *QUICKLY, preexec_fn=limit)
    assert "full" in next(line for line in daemon.stderr if "session failed" in line)
    assert control.status(database).head == 2
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, unlimited)
    eventually(lambda: control.status(database).head > 2)
    assert (heard(database, 3)["waits"], faults(database)) == (1, [])


@pytest.fixture
def small_disk():
    (folder := Path("disk").resolve()).mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder]
    if sys.platform != "linux" or os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("free", [0, 48_000])
def test_a_disk_that_is_really_full(cli, path, small_disk, monkeypatch, free):
    database = Database(shutil.copy(path, small_disk))
    monkeypatch.setenv("APFSBA_DB", str(database.path))
    before = exports(database)
    write("many.jsonl", generate(200))
    (small_disk / "filler").write_bytes(bytes(max(0, shutil.disk_usage(small_disk).free - free)))
    for command in ("ingest many.jsonl", "learn", "forget a", "backup"):
        status, err = run(cli, command)
        assert (status, "full" in err or "No space" in err) == (1, True), (command, err)
    (small_disk / "filler").unlink()
    assert (exports(database), faults(database)) == (before, [])
    assert cli.json("ingest", "many.jsonl")["queued"] == 200
