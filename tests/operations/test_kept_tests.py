"""`apfsba test`, and what kept tests stop."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from databases import QUICK, QUICKLY, TASK, call, dump, faults, found, sql, write
from toys import turns

from apfsba.api import Service
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.expectations import Case
from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.daemon.trials import may_succeed
from apfsba.operations import testing
from apfsba.simulation.synthetic import generate
from apfsba.storage import trials
from apfsba.storage.database import Database

ASKED = "system: request(place)", "user: inform(place=Harbour), inform(time=noon), says_a"
HELP = "system: request(place)", "user: help"
NAME = "kept test 1 ('inform(place), inform(time), says_a / tell')"


@pytest.fixture
def database(monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    made = found()
    yield made
    assert faults(made) == []


def file(*texts):
    return write("tests.jsonl", [Dialogue(turns(text), f"t{i}") for i, text in enumerate(texts)])


def change_habit(database, amount=40):
    """Logs in which the reply that `ASKED` gets has changed."""
    asked = call("a").turns[:2]
    ingestion.ingest(
        database, [Dialogue((*asked, ("tell", "chat"), ("bye",)), f"new{i}", "train") for i in range(amount)]
    )


def standing(cli):
    status = cli.json("status")
    return status["active"], status["head"], status["trial"] and status["trial"]["version"]


class TestVerdicts:
    def test_a_failure_says_where_what_and_why(self, database, cli):
        file(
            "request(place) / inform(place=X)+inform(time=Y)+says_a / Tell",
            "request(place) / inform(place)+inform(time)+says_a / dance",
        )
        status, out, _ = cli.run("test", "tests.jsonl")
        assert status == 1
        for text in (
            "t1 (tests.jsonl:2), turn 3",
            "expected  dance",
            "said      tell",
            "the policy's choice; the logs",
        ):
            assert text in out
        status, out, _ = cli.run("test", "tests.jsonl", "--json", "--keep")
        result = json.loads(out)
        assert (status, result["passed"], result["failed"], result["turns"], result["kept"]) == (1, 1, 1, 4, [1])
        assert [(one["expected"], one["said"]) for one in result["failures"]] == [(["dance"], ["tell"])]

    def test_what_is_not_expected(self, cli):
        found(task='backend = ["sold_out"]\n' + TASK)
        result = cli.json("test", file(" / inform(place) / tell / more", "request(place) / inform(place) / sold_out"))
        assert (result["passed"], result["turns"]) == (2, 2)
        assert "nothing to test" in cli.error("test", "user: hi", "system: sold_out")

    def test_typed_turns(self, database, cli):
        assert cli.json("test", *ASKED, "system: tell")["turns"] == 2
        wrong_history = "system: dance", "user: inform(place)"
        assert cli.json("test", *wrong_history, "--say", "tell")["turns"] == 1
        assert cli.run("test", *wrong_history, "system: tell")[0] == 1
        assert cli.run("test", *ASKED, "--say", "tell", "--allowed", "give_up")[0] == 1
        assert cli.json("test", "--say", "request(place)")["ok"]

    @pytest.mark.parametrize(
        ("words", "cause"),
        [
            ((), "no test is kept"),
            (("--keep",), "needs files or turns"),
            (("a.jsonl", "user: hi"), "either files"),
            (("system: hi", "--say", "x"), "must be the user's"),
            (("robot: hi",), "the speaker is"),
            (("absent.jsonl",), "No such file"),
        ],
    )
    def test_mistakes(self, database, cli, words, cause):
        assert cause in cli.error("test", *words)

    def test_it_decides_as_the_server_does_with_or_without_values(self, db, cli):
        task = cli("task", "show") + '\n[[rule]]\nwhen = ["confidence < 0.5"]\nset = ["unsure"]\n'
        Path("t.toml").write_text(task + '[[reply]]\nwhen = ["confidence(time) < 0.3"]\nsay = ["pardon"]\n')
        cli("rebuild", "--task", "t.toml", *QUICKLY)
        service = Service()
        cases = []
        served = []
        for number, logged in enumerate(generate(40)):
            allowed = [None, frozenset({"request(time)", "confirm(time)", "pardon"})]
            contexts = [Context({"confidence": (number + i) % 9 / 9}, allowed[i % 4 == 3]) for i in range(200)]
            dialogue = Dialogue(logged.turns, contexts=(Context(), *contexts[: len(logged.turns) // 2]))
            cases.append(Case(str(number), dialogue))
            record = dialogue.to_record()["turns"]
            for i in range(0, len(record), 2):
                reply = service.start(record[:i]).decide(allowed=record[i].get("allowed"))
                expected = {act.partition("=")[0].rstrip(")") for act in record[i]["acts"]}
                if "no_bus" not in expected and (reply.end or {act.rstrip(")") for act in reply.acts} != expected):
                    served.append((str(number), i + 1, None if reply.end else reply.acts, reply.reason))
        assert {"fixed", "policy"} <= {reason for *_, reason in served}
        for given in (cases, [case.without_values(frozenset()) for case in cases]):
            failures = testing.run_tests(Database(db), None, given).failures
            assert [(one.dialogue, one.turn, one.said, one.reason) for one in failures] == served

    def test_rasa_s_test_stories(self, shared, cli):
        bot = shared / "corpora/rasa/helpdesk-assistant"
        cli("init", bot / "tests/test_conversations.yml", bot / "data", "--task", self.drafted(cli, bot), *QUICKLY)
        result = json.loads(cli.run("test", bot / "tests", "--keep", "--json")[1])
        assert result["passed"]
        assert cli.json("test")["passed"] == len(result["kept"])

    @staticmethod
    def drafted(cli, bot):
        Path("task.toml").write_text(cli("task", "draft", bot / "data"))
        return "task.toml"


class TestKeeping:
    def test_keep_list_run_and_drop(self, database, cli):
        for _ in range(2):
            assert cli.json("test", *ASKED, "--say", "tell", "--keep")["kept"] == [1]
        assert "Harbour" not in "".join(dump(database.path))
        assert "says_a / tell" in cli("tests")
        assert cli.json("test")["passed"] == 1
        assert "no kept test 7" in cli.error("tests", "--drop", 1, "--drop", 7)
        cli("tests", "--drop", 1)
        assert cli.json("tests") == []

    def test_stand_ins_keep_only_which_values_are_equal(self):
        case = Case("c", Dialogue(turns("a(x=Rome) / b(y=rome)+b(x=Rome)+b(z=Oslo)+b(class=first)"), "id", group="g"))
        masked = case.without_values(frozenset({"class"})).dialogue
        assert masked == Dialogue(turns("a(x=value1) / b(y=Value1)+b(x=value1)+b(z=value2)+b(class=first)"))

    def test_a_damaged_test_does_not_stop_a_rollback(self, database, cli):
        cli("test", *ASKED, "--say", "tell", "--keep")
        sql(database.path, "UPDATE tests SET content = '{'")
        assert "kept test 1 cannot be read" in cli("rollback", 1)
        assert "kept test 1 cannot be read" in cli.error("verify")
        cli("tests", "--drop", 1)


class TestStopping:
    @pytest.fixture(autouse=True)
    def _kept(self, database, cli):
        cli("test", *ASKED, "--say", "tell", "--keep")

    def test_sessions_go_on_and_lose_nothing_until_the_reply_is_fixed(self, database, cli):
        change_habit(database)
        for _ in range(5):
            outcome = run_session(database, QUICK)
            assert not outcome.promoted
            assert NAME in outcome.reason
        assert standing(cli) == (1, 6, None)
        assert cli.json("dialogues")["counts"]["merged"] == 43
        for words in (["status"], ["report"], ["report", "--version", 6]):
            assert f"Version 6 fails {NAME}" in cli(*words)
        cli("prune", "--keep", 1)
        cli("fix", *ASKED, "--say", "tell")
        assert run_session(database, QUICK).promoted
        assert cli.json("status")["failed_tests"] == []

    def test_by_hand(self, database, cli):
        change_habit(database)
        run_session(database, QUICK)
        for command in ("promote", "trial"):
            assert "--force" in cli.error(command, 2)
        assert standing(cli) == (1, 2, None)
        assert NAME in cli("promote", 2, "--force")
        assert "Warning" not in cli("rollback", 1)
        assert NAME in cli("rollback", 2)
        assert NAME in cli("forget", "b", *QUICKLY)

    def test_a_test_that_is_kept_while_a_session_runs(self, database, cli):
        cli("tests", "--drop", 1)
        change_habit(database)

        def progress(stage, *_):
            if stage == "storing":
                cli("test", *ASKED, "--say", "tell", "--keep")

        assert "fails kept test 2" in run_session(database, QUICK, progress).reason

    def test_no_trial_begins_and_none_is_taken_over(self, database, cli):
        ingestion.ingest(database, [replace(call(f"k{i}"), key=f"k{i}", version=1, success=True) for i in range(6)])
        assert "goes on trial" in run_session(database, QUICK).reason
        self.feed(database, 60, 0.95, 0.9)
        change_habit(database)
        with database.read() as connection:
            assert may_succeed(connection, trials.current(connection))
        assert run_session(database, QUICK).reason == f"it fails {NAME}"
        assert standing(cli) == (1, 3, 2)
        cli("trial", "--stop")
        assert run_session(database, QUICK).reason == f"it fails {NAME}"
        assert standing(cli) == (1, 4, None)

    def test_a_forced_trial_that_wins_waits_and_a_new_test_ends_a_trial(self, database, cli):
        change_habit(database)
        run_session(database, QUICK)
        cli("trial", 2, "--force")
        assert "its trial has ended" in cli("test", *ASKED, "system: tell", "--keep")
        cli("trial", 2, "--force", "--share", "50%")
        self.feed(database, 200, 0.95, 0.4)
        assert "it has won" in cli("trial")
        assert standing(cli) == (1, 2, 2)
        cli("tests", "--drop", 1, "--drop", 2)
        assert standing(cli) == (2, 2, None)

    @pytest.mark.parametrize("task", [TASK, TASK.replace("20", "30")], ids=["amendment", "rebuild"])
    def test_a_task_that_loses_a_fix(self, database, cli, task):
        cli("fix", *HELP, "--say", "handoff")
        cli("test", *HELP, "--say", "handoff", "--keep")
        Path("task.toml").write_text(task)
        before = dump(database.path)
        assert "would fail kept test 2" in cli.error("rebuild", "--task", "task.toml", "--eval-dialogues", 100)
        assert "would fail kept test 2" in cli.error("fix", *HELP, "--say", "dance")
        assert dump(database.path) == before
        _, out, err = cli.run("rebuild", "--task", "task.toml", "--eval-dialogues", 100, "--force")
        assert "version 3 fails kept test 2" in out
        assert "lacks 1 of the fixed replies" in out + err
        cli("fix", "user: other", "--say", "dance")  # A test that failed already stops nothing.

    @staticmethod
    def feed(database, pairs, tried, control):
        with database.read() as connection:
            trial = trials.current(connection)
        served = []
        for side, version, rate in ((True, trial.version, tried), (False, trial.control, control)):
            keys = [key for key in map("fed{}".format, range(20 * pairs)) if trial.tries(key) == side][:pairs]
            served += [
                replace(call("z"), id=key, key=key, version=version, success=i < rate * pairs)
                for i, key in enumerate(keys)
            ]
        ingestion.ingest(database, served)
