"""What a new user types by mistake, and terminals that are not the author's."""

import io
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import pytest
from databases import DEADLINE
from rich.text import Text

from apfsba.cli import commands
from apfsba.cli.output import prepare_streams, progress_bar
from apfsba.cli.program import program
from apfsba.cli.views import chat, parts, report
from apfsba.operations import demo
from apfsba.storage.database import Database


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["lern"], "there is no command 'lern'; the closest is 'learn'"),
        (["task", "chek"], "the closest is 'check'\nSee `apfsba task --help`"),
        (["rebuild", "calls.csv"], "required: --task"),
        (["status", "\x1b[31m"], "unrecognized arguments: \\x1b[31m"),
        (["learn", "--seed", "9" * 30], "from 0 to 4,611,"),
        (["learn", "--dialogues", "1,5"], "not a whole number"),
        (["init", "calls.csv", "--task", "bus", "--lambda", "1e308"], "from 0 to 1,000,000"),
        (["learn", "--seed", "9" * 5000], "not a whole number"),
        (["learn", "--sesions", "2"], "there is no option '--sesions'; the closest is '--sessions'"),
        (["status", "--\x1b[31m"], "there is no option '--\\x1b[31m'"),
        (["rollback"], "required: N"),
        (["graph", "--model", "both"], "--model: 'both' is not one of 'manager', 'user'"),
        (["init", "calls.csv", "--task", "bus", "--db", "--paper"], "--db needs a value\nSee `apfsba init --help`"),
        (["report", "--last"], "--last needs a value"),
        (["prune", "--yes=no"], "does not take a value"),
        (["dialogues", "x"], "ids go with --requeue"),
        (["dialogues", "--state", "waiting", "--requeue"], "--requeue is not allowed with --state"),
        (["tag", "x", "--version", "1", "--delete"], "--delete is not allowed with --version"),
        (["sweep", "--jobs", "1", "--cluster", "x"], "--cluster is not allowed with --jobs"),
        (["report", "--db", "."], "is a folder"),
        (["init", "calls.csv", "--task", "bus", "--db", "."], "is a folder"),
        (["rollback", "1", "--db", ""], "--db is empty"),
    ],
)
def test_a_mistake_gets_its_cause_in_two_lines(cli, args, said):
    message = cli.error(*args)
    assert said in message
    assert message.count("\n") <= 2


def test_no_command_lists_the_commands(cli):
    assert "Start with `apfsba demo`" in cli.error()
    assert "Print a first task" in cli.error("task")


@pytest.mark.parametrize(
    ("args", "status"),
    [([], 2), (["--db", "x"], 2), (["lern"], 2), (["status"], 1), (["-h"], 0), (["task", "check", "-h"], 0)],
)
def test_the_exit_status(cli, args, status):
    assert cli.run(*args)[0] == status


def test_help_lists_every_command_under_its_purpose(cli):
    modules = [import_module(f"{commands.__name__}.{one.name}") for one in pkgutil.iter_modules(commands.__path__)]
    defined = {value for module in modules for value in vars(module).values() if isinstance(value, click.Command)}
    assert defined == {*program.commands.values(), *program.commands["task"].commands.values()}
    assert "Learn:\n  learn      Run learning sessions now.\n  daemon " in cli("--help")


def test_help_imports_no_heavy_library(cli):
    _, imports = cli.start("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).communicate(timeout=60)
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in names
    assert not names & {"numpy", "sqlalchemy", "rich", "pydantic"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ro", "plain,rollback"),
        ("--db x task d", "plain,draft"),
        ("learn --ses", "plain,--sessions"),
        ("evaluate --users v", "plain,validation"),
        ("init --task bus lo", "file,lo"),
    ],
)
def test_the_shell_completes(cli, monkeypatch, typed, offered):
    monkeypatch.setenv("_APFSBA_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"apfsba {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert cli().split() == [offered]


def test_the_last_database_on_the_line_counts(db, cli):
    db.rename("other.db")
    assert cli.json("--db", "other.db", "status")["head"] == 1
    assert cli.json("--db", "missing.db", "status", "--db=other.db")["head"] == 1


@pytest.mark.parametrize(
    ("args", "named"),
    [(["--requeue=x"], "'x'"), (["--requeue", "-5"], "'-5'"), (["--requeue", ""], "''")],
)
def test_an_id_reaches_requeue_however_it_is_written(db, cli, args, named):
    status, _, message = cli.run("dialogues", *args)
    assert status == 1
    assert named in message


def test_the_release(cli):
    assert cli("--version").startswith("apfsba 0.")


def test_the_database_may_be_named_before_a_subcommand(cli):
    Path("calls.jsonl").write_text(cli("example", "--calls", 20))
    assert "[success]" in cli("task", "--db", "other.db", "draft", "calls.jsonl")


def test_what_the_program_prints_can_be_typed_back(db, cli):
    [result] = cli.json("evaluate", "--dialogues", "1,000", "--users", "training")["results"]
    assert (result["dialogues"], result["users"]) == (1000, "train")
    assert cli("dialogues", "--state", "held out") == cli("dialogues", "--state", "held-out")


@pytest.mark.parametrize("command", ["report", "export"])
def test_a_closed_pipe_is_not_a_mistake(db, cli, command):
    reader, writer = os.pipe()
    os.close(reader)
    process = cli.start(command, stdout=writer)
    os.close(writer)
    assert (process.communicate(timeout=DEADLINE)[1], process.returncode) == ("", 141)


def test_an_ascii_terminal_gets_stand_ins(monkeypatch):
    monkeypatch.setattr(sys, "stdout", Terminal(raw := io.BytesIO(), "ascii"))
    prepare_streams()
    print(f"1–2 β é {parts.BARS}", flush=True)
    assert raw.getvalue() == b"1-2 beta \\xe9 _.-=+*#\n"


def test_a_progress_bar_leaves_room_for_ctrl_c(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal(raw := io.BytesIO(), "utf-8"))
    with progress_bar() as progress:
        progress("sweeping version 1000", 1, 100_000_000)
    terminal.flush()
    drawn = [Text.from_ansi(frame).plain.strip() for frame in raw.getvalue().decode().splitlines()]
    assert 50 < max(map(len, drawn)) <= 77


def test_the_demo_names_the_program_as_it_was_called(db, cli, monkeypatch):
    monkeypatch.setattr(demo, "run", lambda *_: Database(db))
    monkeypatch.setattr(sys, "argv", [".venv/bin/apfsba", "demo"])
    assert "  .venv/bin/apfsba chat" in cli("demo")


def test_chat_takes_help_and_exit(db, cli):
    out, _ = cli.start("chat", stdin=subprocess.PIPE).communicate("exit\nwhy\n", DEADLINE)
    assert "Decision" not in out
    out, _ = cli.start("chat", stdin=subprocess.PIPE).communicate("/help\n", DEADLINE)
    assert "Known acts" in out


def test_chat_says_that_a_sentence_is_not_an_act():
    def remarks(text):
        return " ".join(map(str, chat.heard(text, [text], ["bye"])))

    assert "not sentences" in remarks("I want a bus")
    assert "not sentences" not in remarks("inform(stop=Elm Square)")


def test_a_rare_failure_is_not_shown_as_none():
    assert [report._rare(share) for share in (0, 0.0001, 0.002)] == ["0.0%", "<0.1%", "0.2%"]


def test_the_wrong_task_is_pointed_out(db, cli):
    said, quick = "No logged dialogue passes", ("--task", "dstc2", "--policy", "mp", "--eval-dialogues", 100)
    Path("calls.jsonl").write_text(cli("example", "--calls", 20))
    assert said not in cli("report")
    assert said in cli.run("init", "calls.jsonl", "--db", "other.db", *quick)[2]
    assert said in cli("report", "--db", "other.db")
    assert "no stored dialogue passes" in cli.error("rebuild", "--allow-missing", *quick)
    assert cli.json("status")["head"] == 1
