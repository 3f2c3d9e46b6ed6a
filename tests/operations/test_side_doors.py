"""Nothing reaches callers, or judges a version, except through a session or a promotion."""

from dataclasses import replace
from pathlib import Path

import pytest
from databases import QUICK, QUICKLY, TASK, call, exports, faults, found, heard, write

from apfsba.daemon import ingestion, session
from apfsba.daemon.promotion import Verdict
from apfsba.daemon.session import run_session

OTHER_TASK = TASK + '[[rule]]\nuser = ["bye"]\nset = ["left"]\n'
REMAKES = [("forget", "b"), ("rebuild", "--task", "other.toml")]


@pytest.fixture
def database():
    Path("other.toml").write_text(OTHER_TASK)
    return found(dialogues=[call("a"), call("b"), call("v", role="validation")])


def queue_junk(database):
    ingestion.ingest(database, [call("junk"), call("junk_judge", role="validation")], "junk.jsonl")


def judges(cli, version):
    return cli.json("report", "--version", version)["logged"]["validation"]["calls"]


def standing(cli):
    status = cli.json("status")
    return status["head"], status["active"], status["pinned"], status["waiting"]


class TestRemaking:
    @pytest.mark.parametrize("command", REMAKES)
    def test_waiting_dialogues_go_on_waiting(self, cli, database, command):
        queue_junk(database)
        assert "Left 2 dialogues waiting" in cli(*command, *QUICKLY)
        assert ("junk" in heard(database), judges(cli, 2), standing(cli)) == (False, 1, (2, 2, False, 2))
        assert cli.json("evaluate", "--dialogues", 100)["results"][0]["calls"] == 1

    @pytest.mark.parametrize("command", REMAKES)
    def test_what_a_session_refused_is_not_served(self, cli, database, command, monkeypatch):
        monkeypatch.setattr(session, "judge", lambda *_: Verdict(False, False, "worse"))
        queue_junk(database)
        run_session(database, QUICK)
        assert cli.json(*command, *QUICKLY)["requeued"] == 2
        assert ("junk" in heard(database), judges(cli, 3), standing(cli)) == (False, 1, (3, 3, False, 2))

    def test_rebuild_respects_a_hold_and_learning_goes_on(self, cli, database):
        cli("rollback", 1)
        assert "version 1 stays active" in cli(*REMAKES[1], *QUICKLY)
        assert "against version 2" in run_session(database, QUICK).reason
        assert (standing(cli), faults(database)) == ((3, 1, True, 0), [])

    def test_forget_replaces_a_held_version_with_nothing_but_its_own_dialogues(self, cli, database):
        cli("rollback", 1)
        queue_junk(database)
        run_session(database, replace(QUICK, policies=("rs",)))
        cli(*REMAKES[1], "--eval-dialogues", 100)
        cli("forget", "b", "--eval-dialogues", 100)
        assert (standing(cli), cli.json("status")["policy"]) == ((4, 4, True, 2), "mp")
        assert exports(database)[4] == exports(found("fresh.db", [call("a")]))[1]

    def test_forget_leaves_a_held_version_that_never_counted_the_dialogue(self, cli, database):
        cli("rollback", 1)
        queue_junk(database)
        run_session(database, QUICK)
        cli("forget", "junk", *QUICKLY)
        assert (standing(cli), heard(database, 3)) == ((3, 1, True, 0), {"a": 1, "b": 1})


class TestRollback:
    @pytest.mark.parametrize("back", [("dialogues", "--requeue"), ("promote", 2)])
    def test_held_out_dialogues_are_set_aside_and_can_come_back(self, cli, database, back):
        queue_junk(database)
        cli("promote", run_session(database, QUICK).version)
        assert cli.json("rollback", 1)["set_aside"] == 2
        assert judges(cli, run_session(database, QUICK).version) == 1
        cli(*back)
        assert (judges(cli, run_session(database, QUICK).version), faults(database)) == (2, [])

    @pytest.mark.parametrize("command", ["rollback", "promote"])
    def test_a_move_to_the_active_version_sets_nothing_aside(self, cli, database, command):
        cli("rollback", 1)
        queue_junk(database)
        run_session(database, QUICK)
        assert cli.json(command, 1)["set_aside"] == 0
        assert cli.json("dialogues")["counts"].items() >= {"set aside": 0, "waiting": 2}.items()


class TestValues:
    KEEPING = f'keep_values = ["place"]\n{TASK}'

    @pytest.fixture
    def stripped(self, cli):
        """Back under a task that keeps values, with a dialogue that was stored without them."""
        database = found(dialogues=[call("a")], task=self.KEEPING)
        Path("task.toml").write_text(TASK)
        cli("rebuild", "--task", "task.toml", *QUICKLY)
        cli("ingest", write("late.jsonl", [call("late")]))
        cli("rollback", 1)
        return database

    def test_a_dialogue_waits_until_its_file_is_read_again(self, cli, stripped):
        outcome = run_session(stripped, QUICK)
        assert (outcome.taken, standing(cli)[3]) == (0, 1)
        assert "1 left waiting, stored without the values of place" in str(outcome)
        assert "values of place" in cli("status")
        assert cli.json("ingest", "late.jsonl")["restored"] == 1
        cli("promote", 1)
        made = run_session(stripped, replace(QUICK, dialogues=0)).version
        assert exports(stripped)[made] == exports(found("fresh.db", [call("a"), call("late")], self.KEEPING))[1]

    def test_it_can_be_taken_without_them_on_request(self, cli, stripped):
        assert heard(stripped, cli.learn("--allow-missing")["version"]) == {"a": 1, "late": 1}
