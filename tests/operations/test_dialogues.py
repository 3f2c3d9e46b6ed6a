"""The commands `dialogues`, `forget` and `rebuild`."""

from pathlib import Path

import pytest
from databases import QUICK, QUICKLY, TASK, call, dump, exports, faults, found, heard, write

from apfsba.daemon import ingestion
from apfsba.daemon.session import OvertakenError, run_session
from apfsba.operations import control, rebuild
from apfsba.storage.erasure import Selection


def states(cli, *args):
    return {one["id"]: one["state"] for one in cli.json("dialogues", *args)["dialogues"]}


def on_disk():
    return b"".join(path.read_bytes() for path in Path().glob("apfsba.db*") if path.is_file())


def keeping(*slots):
    Path("task.toml").write_text(f"keep_values = {list(slots)}\n{TASK}")
    return "rebuild", "--task", "task.toml", *QUICKLY


@pytest.fixture
def mixed():
    """A database with a dialogue in every state."""
    database = found(dialogues=[call("a"), call("v", role="validation")])
    ingestion.ingest(database, [call("b"), call("failed", completes=False)], "second.jsonl")
    run_session(database, QUICK)
    ingestion.ingest(database, [call("x"), call("y")], "third.jsonl")
    run_session(database, QUICK)
    control.move(database, 2, rollback=True)
    ingestion.ingest(database, [call("new")])
    return database


class TestDialogues:
    def test_states_follow_head(self, cli, mixed):
        listed = cli.json("dialogues")
        assert listed["counts"] == {"waiting": 1, "merged": 2, "failed the gate": 1, "held out": 1, "set aside": 2}
        assert [(one["import"], one["dialogues"]) for one in listed["imports"]] == [(1, 2), (2, 2), (3, 2)]
        assert states(cli, "--import", 2) == {"b": "merged", "failed": "failed the gate"}
        assert states(cli, "--state", "set-aside", "--last", 1) == {"y": "set aside"}
        cli("promote", 3)
        assert states(cli, "--state", "set aside") == {}

    def test_requeued_dialogues_count_once(self, cli, mixed):
        assert "its state is 'merged'" in cli.error("dialogues", "--requeue", "x", "a")
        assert cli.json("dialogues", "--requeue", "--import", 2) == {"requeued": 0}
        assert cli.json("dialogues", "--requeue", "x") == {"requeued": 1}
        assert "Queued 1 dialogue again" in cli("dialogues", "--requeue")
        cli("promote", 3)  # Which holds them already.
        assert heard(mixed, run_session(mixed, QUICK).version) == dict.fromkeys(
            ["a", "b", "failed", "x", "y", "new"], 1
        )

    def test_users_text_stays_text(self, cli):
        ingestion.ingest(found(), [call("[red]\x1b[2J" + "x" * 90)], "[bold]\x1b]0;logs")
        shown = cli("dialogues")
        assert "[red]\\x1b[2J" in shown
        assert "[bold]\\x1b]0;logs" in shown
        assert "\x1b" not in shown
        assert max(map(len, shown.splitlines())) <= 80


class TestForget:
    def test_the_new_version_is_the_one_that_the_rest_would_have_made(self, cli, mixed):
        before = exports(mixed)
        result = cli.json("forget", "b", *QUICKLY)
        assert (result["version"], result["forgotten"], result["still_counted_by"]) == (4, 1, [2, 3])
        assert [row["kind"] for row in cli.json("versions") if row["active"] and row["head"]] == ["forget"]
        other = found("other.db", [call("a")])
        ingestion.ingest(other, [call("failed", completes=False)])
        cli("learn", "--db", "other.db", "--dialogues", 0, *QUICKLY)
        assert exports(mixed) == before | {4: exports(other)[2]}
        assert states(cli, "--import", 3) == {"x": "set aside", "y": "set aside"}
        assert faults(mixed) == []

    def test_a_whole_import_can_be_mended_and_read_again(self, cli, mixed):
        assert "until `apfsba prune`" in cli("forget", "--import", 2, *QUICKLY)
        assert [one["import"] for one in cli.json("dialogues")["imports"]] == [1, 3]
        assert cli.json("ingest", write("second.jsonl", [call("failed")]))["import"] == 4
        assert heard(mixed, run_session(mixed, QUICK).version) == {"a": 1, "new": 1, "failed": 1}

    def test_no_trace_stays_in_the_file_or_its_log(self, cli):
        database = found()
        with database.read() as connection:  # An open reader keeps the write-ahead log alive.
            connection.exec_driver_sql("SELECT * FROM versions").all()
            ingestion.ingest(database, [call(f"other{i}") for i in range(150)] + [call("secret")], "leak.jsonl")
            run_session(database, QUICK)
            ingestion.ingest(database, [call("unheard")], "private.jsonl")
        assert all(text in on_disk() for text in (b"secret", b"unheard", b"private.jsonl"))
        assert cli.json("forget", "secret", "--import", 3, *QUICKLY)["compacted"]
        assert not any(text in on_disk() for text in (b"unheard", b"private.jsonl"))
        assert on_disk().count(b"secret") == on_disk().count(b"says_secret") > 0  # Version 2 counted that act.
        cli("prune", "--yes")
        assert b"secret" not in on_disk()
        assert "Made by forget" in cli("report", "--version", 3)
        assert (len(heard(database, run_session(database, QUICK).version)), faults(database)) == (153, [])

    def test_a_held_out_dialogue_no_longer_judges(self, cli, mixed):
        cli("promote", 2)
        assert "No older version" in cli("forget", "v", *QUICKLY)
        assert cli.json("report")["judged_by"] == "train"

    @pytest.mark.parametrize(
        ("args", "cause"),
        [
            ((), "name the dialogues"),
            (("b", "nobody"), "no dialogue with the id 'nobody'"),
            (("\udcff",), "no dialogue with the id"),
            (("--import", 9), "no import 9"),
            (("a", "new", "--import", 2), "no training dialogues would be left"),
            (("a", "b", "new"), "none of the remaining dialogues passes the gate"),
        ],
    )
    def test_a_refusal_changes_nothing(self, cli, mixed, args, cause):
        before = dump(mixed.path)
        assert cause in cli.error("forget", *args)
        assert dump(mixed.path) == before

    def test_a_rollback_meanwhile_erases_nothing(self, cli, mixed):
        def overtake(stage, *_):
            if stage == "storing":
                control.move(mixed, 1, rollback=True)

        with pytest.raises(OvertakenError):
            rebuild.forget(mixed, Selection(["b"]), options=QUICK, progress=overtake)
        assert "b" in states(cli)


class TestRebuild:
    def test_it_equals_an_init_under_the_new_task(self, cli):
        database, changed = found(), TASK + '[[rule]]\nuser = ["bye", "wave"]\nset = ["left"]\n'
        run_session(database, QUICK)
        before = exports(database)
        Path("task.toml").write_text(changed)
        status, _, err = cli.run("rebuild", "--task", "task.toml", *QUICKLY)
        assert (status, "wave" in err) == (0, True)
        assert exports(database) == before | {3: exports(found("fresh.db", task=changed))[1]}
        assert "Version 3 has another task than version 2" in cli("report")
        assert run_session(database, QUICK).version == 4

    def test_the_gate_follows_the_new_task(self, cli, mixed):
        Path("task.toml").write_text(TASK.replace('system = ["tell"]', 'system = ["give_up"]'))
        cli("rebuild", "--task", "task.toml", *QUICKLY)
        assert states(cli, "--import", 2) == {"b": "failed the gate", "failed": "merged"}

    def test_it_asks_for_the_files_of_values_that_were_not_kept(self, cli):
        database, calls = found(), [call("a"), call("b"), call("c", completes=False)]
        before = dump(database.path)
        assert "3 from first.jsonl" in cli.error(*keeping("place"))
        assert "1 from first.jsonl" in cli.error(*keeping("place"), write("some.jsonl", calls[:2]))
        assert "other content" in cli.error(*keeping("place"), write("edited.jsonl", [*calls[:2], call("c")]))
        assert dump(database.path) == before
        assert cli.json(*keeping("place"), write("all.jsonl", [*calls, call("stranger")]))["restored"] == 3
        assert exports(database)[2] == exports(found("fresh.db", task=Path("task.toml").read_text()))[1]
        assert cli.json("status")["waiting"] == 0

    def test_values_that_an_older_task_needs_stay(self, cli):
        database = found(task=f'keep_values = ["time"]\n{TASK}')
        cli(*keeping("place"), write("all.jsonl", [call("a"), call("b"), call("c", completes=False)]))
        assert "noon" not in cli("export")
        cli(*keeping("time"))
        assert exports(database)[3] == exports(database)[1]

    def test_dialogues_with_no_source_can_go_without_values(self, cli):
        ingestion.ingest(database := found(), [call("posted")])
        run_session(database, QUICK)
        assert cli.json(*keeping("unmentioned"))["without_values"] == 0
        write("first.jsonl", [call("a"), call("b"), call("c", completes=False)])
        assert "1 from the server or the API" in cli.error(*keeping("place"), "first.jsonl")
        assert "1 dialogue without values" in cli(*keeping("place"), "first.jsonl", "--allow-missing")
