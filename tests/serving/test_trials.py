"""Live trials, through the Python API, the commands and a real server."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from databases import QUICK, QUICKLY, TASK, call, column, dump, eventually, faults, found, sql, write
from served import Server

from apfsba.api import InputError, Service, UnknownVersionError
from apfsba.corpus.dialogue import Outcome
from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.evaluation.sequential import Comparison, decide
from apfsba.figures import KeyOutcomes, Outcomes, Stage
from apfsba.operations import rollout
from apfsba.storage import trials

KEYS = [f"caller-{number}" for number in range(200)]
NUMBERS = count()


@pytest.fixture
def database(monkeypatch):
    """Version 1 is active, and version 2 is head."""
    monkeypatch.setenv("COLUMNS", "300")
    made = found()
    rollout.hold(made)
    session(made)
    rollout.hold(made, False)
    yield made
    assert faults(made) == []


def session(database, progress=lambda *_: None):
    ingestion.ingest(database, [call(f"logged{next(NUMBERS)}")])
    return run_session(database, QUICK, progress)


def talk(service, success):
    """One conversation with a new key, whose outcome depends on the version that it meets."""
    conversation = service.start(key=f"new-{next(NUMBERS)}")
    conversation.reply()
    conversation.submit(success=success(conversation.version))
    return conversation


def trial_of(database):
    with database.read() as connection:
        return trials.current(connection)


def feed(database, pairs, tried, control, labels=(True, False)):
    """A log of so many keyed dialogues on each side, with these shares of success, and only these `labels`."""
    trial, calls = trial_of(database), []
    for side, rate in ((True, tried), (False, control)):
        keys = (key for key in (f"fed-{number}" for number in NUMBERS) if bool(trial and trial.tries(key)) == side)
        version = trial.version if side and trial else rollout.show(database).active
        for i in range(pairs if rate is not None else 0):
            key = next(keys)
            success = label if (label := i < rate * pairs) in labels else None
            calls.append(replace(call("a"), id=key, key=key, version=version, success=success))
    ingestion.ingest(database, calls)
    return calls


def standing(cli):
    status = cli.json("status")
    return status["active"], status["trial"] and status["trial"]["version"]


def log(pointer="trial"):
    return column("apfsba.db", f"SELECT reason FROM moves WHERE pointer = '{pointer}' ORDER BY id")


def on_trial(service):
    return {key for key in KEYS if service.start(key=key).version != 1}


class TestSides:
    def test_a_key_keeps_its_side_across_restarts_and_as_the_share_grows(self, database, cli):
        cli("trial", 2)
        first = on_trial(Service())
        assert 8 < len(first) < 35
        assert on_trial(Service()) == first
        feed(database, 30, 0.9, 0.9)
        assert cli.json("status")["trial"] == {"version": 2, "share": 0.5}
        assert log()[-1].startswith("widened to 50%: 90.0% of 30 in 4.0 turns on trial, against 90.0% of 30")
        later = on_trial(Service())
        assert first < later
        assert 75 < len(later) < 125
        with Server(cli) as server:
            assert {key for key in KEYS if server.next(key=key)["version"] == 2} == later
            assert server.next()["version"] == server.next(key=min(later), version=1)["version"] == 1

    def test_no_key_means_active_and_a_named_version_wins_but_does_not_count(self, database, cli):
        cli("trial", 2, "--share", "100%")
        service = Service()
        assert service.start(key="a").version == 2
        for conversation in (service.start(), service.start(key="a", version=1), service.start(key="a", policy="rs")):
            conversation.reply()
            assert (conversation.version, conversation.submit(success=False)) == (1, True)
        assert "no outcomes came back" in cli("trial")

    def test_a_damaged_version_on_trial_leaves_active_answering(self):
        made = found()
        rollout.hold(made)
        rollout.start_trial(made, session(made).version, 1)
        sql(made.path, "UPDATE counts SET real = real + 1 WHERE version = 2")
        assert Service().start(key="a").version == 1

    def test_keys_are_not_stored(self, database, cli):
        cli("trial", 2)
        conversation = Service().start(key="+44 7700 900123")
        conversation.reply()
        conversation.submit(success=True)
        assert "1 in" in cli("trial")
        assert not any(b"900123" in file.read_bytes() for file in Path().glob("apfsba.db*") if file.is_file())
        cli("trial", "--stop")
        assert column(database.path, "SELECT position FROM assignments") == [0]


class TestWithdrawal:
    def test_the_submit_that_decides_it_stops_it(self, database, cli):
        cli("trial", 2, "--share", 0.5)
        service = Service()
        for _ in range(100):
            talk(service, lambda version: version == 1)
            if not trial_of(database):
                break
        assert on_trial(service) == set()
        assert standing(cli) == (1, None)
        assert log()[-1].startswith("withdrawn: 0.0% of ")

    def test_late_outcomes_stop_it_and_a_correction_counts_once(self, database, cli):
        cli("trial", 2, "--share", 0.5)
        service = Service()
        conversations = [talk(service, lambda _: None) for _ in range(40)]
        assert "no outcomes came back" in cli("trial")
        for one in conversations[:3]:
            service.outcome(one.id, one.version == 2)
        for one in conversations:
            service.outcome(one.id, one.version == 1)
            assert faults(database) == []
        assert on_trial(service) == set()
        assert log()[-1].startswith("withdrawn: 0.0% of ")

    @pytest.mark.parametrize("posts_key", [True, False])
    def test_a_running_server_stops_it(self, database, cli, posts_key):
        cli("trial", 2, "--share", 0.5)
        talk(Service(), lambda _: True)  # One dialogue with its key must not hide all those without.
        with Server(cli) as server:
            tried = next(key for key in KEYS if server.next(key=key)["version"] == 2)
            for key in KEYS[:60]:
                version = server.next(key=key)["version"]
                details = {"id": key, "version": version, "success": version == 1} | ({"key": key} if posts_key else {})
                server("/v1/dialogues", call("a").to_record() | details)
            assert log()[-1].startswith("withdrawn: ")
            eventually(lambda: server.next(key=tried)["version"] == 1)

    def test_a_version_that_is_widened_to_everyone_can_still_lose(self, database, cli):
        cli("trial", 2, "--share", 0.5)
        feed(database, 25, 0.8, 0.8)
        cli("trial", 2, "--share", 1)
        feed(database, 40, 0, None)
        assert standing(cli) == (1, None)


class TestPromotion:
    def test_a_better_version_is_promoted_and_a_running_session_is_not_lost(self, database, cli):
        cli("trial", 2)

        def meanwhile(stage, *_):
            if stage == "storing":
                feed(database, 100, 0.9, 0.5)

        made = session(database, meanwhile)
        assert (made.version, made.promoted, made.reason) == (3, False, "version 2 won its trial meanwhile")
        assert standing(cli) == (2, None)
        evidence = "90.0% of 100 in 4.0 turns on trial, against 50.0% of 100 in 4.0 turns"
        assert (log()[-1], log("active")[-1]) == (f"promoted: {evidence}", f"won its trial: {evidence}")
        assert Service().start().version == 2

    def test_sessions_start_a_trial_pass_it_on_and_rest_after_a_withdrawal(self, database, cli):
        feed(database, 5, None, 1)
        assert (session(database).promoted, standing(cli)) == (False, (1, 3))
        assert "needs more outcomes" in session(database).reason
        feed(database, 100, 0.9, 0.9)
        assert "inherits its evidence" in session(database).reason
        assert standing(cli) == (1, 5)
        assert "90.0% of 100" in cli("trial")
        feed(database, 30, 0.1, 0.9)
        assert standing(cli) == (1, None)
        feed(database, 99, None, 1)
        assert "begins 100 keyed outcomes after" in session(database).reason
        feed(database, 1, None, 1)
        assert (session(database).version, standing(cli)) == (7, (1, 7))

    def test_a_trial_runs_while_active_is_held_and_its_winner_waits(self, database, cli):
        counts = cli.json("dialogues")["counts"]
        cli("hold")
        assert (cli.json("dialogues")["counts"], cli.json("status")["head"]) == (counts, 2)
        cli("trial", 2)
        feed(database, 100, 0.9, 0.5)
        assert session(database).reason == "active is held"
        assert standing(cli) == (1, 2)
        assert "it has won" in cli("trial")
        cli("hold", "--off")
        assert standing(cli) == (2, None)
        assert [reason.split(":")[0] for reason in log("active")[-3:]] == ["held", "no longer held", "won its trial"]

    @pytest.mark.parametrize("labels", [[True], [False]])
    def test_a_worse_version_gains_nothing_while_only_one_kind_of_outcome_comes(self, database, cli, labels):
        cli("trial", 2)
        calls = feed(database, 1000, 0.35, 0.55, labels)
        assert cli.json("status")["trial"] == {"version": 2, "share": 0.1}
        ingestion.label(database, [Outcome(one.id, not labels[0]) for one in calls if one.success is None])
        assert standing(cli) == (1, None)

    def test_a_better_version_wins_although_many_outcomes_never_come(self, database, cli):
        cli("trial", 2)
        feed(database, 300, 0.5, 0.5, labels=())
        feed(database, 150, 0.9, 0.5)
        assert standing(cli) == (2, None)

    def test_a_waiting_winner_whose_outcomes_are_corrected_no_longer_wins(self, database, cli):
        cli("hold")
        cli("trial", 2)
        calls = feed(database, 100, 0.9, 0.5)
        assert "apfsba promote 2" in cli("trial")
        ingestion.label(database, [Outcome(one.id, False) for one in calls[:43]])
        assert "it has won" not in cli("trial")
        assert log()[-1].startswith("no longer wins: 47.0% of 100")

    def test_corrections_after_a_promotion_raise_an_alert(self, database, cli):
        cli("trial", 2)
        calls = feed(database, 200, 0.9, 0.6)
        assert standing(cli) == (2, None)
        ingestion.label(database, [Outcome(one.id, False) for i, one in enumerate(calls[:200]) if i % 5])
        (alert,) = (one for one in cli.json("status")["alerts"] if one["kind"] == "under_estimate")
        assert "the 60% that version 1 had" in alert["message"]

    def test_a_winner_after_a_rollback_brings_its_dialogues_back(self, database, cli):
        cli("promote", 2)
        cli("rollback", 1)
        assert cli.json("dialogues")["counts"]["set aside"] == 1
        cli("trial", 2)
        feed(database, 100, 0.9, 0.5)
        cli("hold", "--off")
        assert (standing(cli), cli.json("status")["head"]) == ((2, None), 2)
        assert cli.json("dialogues")["counts"]["set aside"] == 0

    def test_the_figures_of_a_trial_compare_the_sides_at_the_same_time(self, database, cli):
        cli("hold")
        cli("trial", 2, "--share", 0.1)
        feed(database, 10, 0.4, None)
        feed(database, 90, None, 0.4)
        cli("trial", 2, "--share", 0.5)
        feed(database, 50, 0.8, 0.8)
        assert re.search(r"73.3% of 60 .* 54.3% of 140 .*\(\+0.0 points side by side\)", cli("trial"))

    def test_under_manual_promotion_only_a_person_moves_active(self, database, cli):
        feed(database, 5, None, 1)
        session(database)
        assert cli.json("settings", "--promotion", "manual")["stopped"] == 3
        assert (session(database).reason, standing(cli)) == ("only a person promotes", (1, None))
        cli("trial", 3)
        feed(database, 100, 0.9, 0.5)
        assert standing(cli) == (1, 3)
        assert cli.json("promote", 3)["set_aside"] == 0
        assert standing(cli) == (3, None)
        assert cli.json("dialogues")["counts"]["set aside"] == 0
        assert (cli.json("settings")["promotion"], log("settings")) == ("manual", ["promotion is manual"])


class TestOtherCommands:
    @pytest.mark.parametrize(
        ("command", "active"),
        [
            (("trial", "--stop"), 1),
            (("rollback", 1), 1),
            (("promote", 2), 2),
            (("forget", "b", *QUICKLY), 3),
            (("rebuild", "--task", "task.toml", *QUICKLY), 3),
        ],
    )
    def test_they_end_a_trial_and_log_its_evidence(self, database, cli, command, active):
        Path("task.toml").write_text(TASK.replace("20", "30"))
        cli("trial", 2)
        feed(database, 4, 0.5, 0.75)
        cli(*command)
        assert standing(cli) == (active, None)
        assert log()[-1].startswith("stopped: by ")
        assert "50.0% of 4 in 4.0 turns on trial, against 75.0% of 4" in log()[-1]
        service = Service()
        assert {service.start(key=key).version for key in KEYS} == {active}

    def test_a_dialogue_of_a_trial_can_be_forgotten(self, database, cli):
        cli("trial", 2)
        cli("forget", talk(Service(), lambda _: True).id, *QUICKLY)
        assert column(database.path, "SELECT * FROM assignments") == []

    def test_prune_keeps_the_version_on_trial(self, database, cli):
        cli("trial", 2)
        session(database)
        session(database)
        assert cli.json("prune", "--yes")["removed"] == [3]
        assert on_trial(Service())

    @pytest.mark.parametrize(
        ("change", "fault"),
        [
            ("UPDATE trials SET ended = NULL", "trials that are open at once: 2"),
            ("UPDATE pointers SET active = 2", "which is not active"),
            ("UPDATE tallies SET successes = 0", "do not match its dialogues"),
        ],
    )
    def test_verify_checks_trials(self, cli, change, fault):
        made = found()
        rollout.hold(made)
        session(made)
        for command in ([2], ["--stop"], [2]):
            cli("trial", *command)
        feed(made, 2, 1, 1)
        sql(made.path, change)
        assert fault in " ".join(faults(made))


class TestInput:
    def test_a_dialogue_under_another_policy_is_stored_under_it(self, database):
        for policy in (None, "mp", "rs"):
            conversation = Service().start(key="a", policy=policy)
            conversation.reply()
            conversation.submit(success=True)
        stored = sql(database.path, "SELECT policy, keyed FROM dialogues WHERE served_by = 1 ORDER BY id")
        assert stored == [(None, 1), (None, 1), ("rs", 0)]

    def test_a_version_that_never_existed_is_refused_and_nothing_is_lost(self, database, cli):
        before = dump(database.path)
        calls = [call("sound", version=1), call("stray", version=9)]
        assert "version 9" in cli.error("ingest", write("calls.jsonl", calls))
        with pytest.raises(UnknownVersionError):
            ingestion.ingest(database, calls)
        with Server(cli) as server:
            assert server.send("/v1/dialogues", calls[1].to_record())[0] == 404
            assert server.send("/v1/next", {"turns": [], "key": ["a"]})[0] == 422
            assert dump(database.path) == before
            assert server("/v1/dialogues", calls[1].to_record() | {"version": 2})["queued"] == 1

    def test_bad_options_change_nothing(self, database, cli):
        before = dump(database.path)
        for command, cause in {
            "trial 1": "is active",
            "trial 9": "version 9",
            "trial 2 --share 0": "above 0",
            "trial 2 --share 20": "not a share",
            "trial 2 --share nan": "not a share",
            "trial --share 0.2": "needs a version",
            "trial 2 --stop": "takes no version",
            "settings --explore 2": "not a share",
            "settings --promotion never": "manual",
        }.items():
            assert cause in cli.error(*command.split())
        with pytest.raises(InputError, match="key"):
            Service().start(key=["a"])
        assert dump(database.path) == before


class TestEvidence:
    @staticmethod
    def side(dialogues, rate):
        return Outcomes(dialogues, round(dialogues * rate))

    def test_easier_callers_at_a_larger_share_do_not_make_a_worse_version_win(self):
        stages = [
            Stage(2, 0.1, self.side(200, 0.45), self.side(1_800, 0.5)),
            Stage(2, 0.5, self.side(1_000, 0.85), self.side(1_000, 0.9)),
        ]
        tried, control = Stage.sides(stages)
        assert tried.mean() > control.mean()
        assert Comparison.of(stages, 2, 0).lost

    @pytest.mark.parametrize(("rate", "won"), [(0.7, False), (0.78, True)])
    def test_a_version_cannot_win_on_inherited_evidence_alone(self, rate, won):
        stages = [
            Stage(2, 0.5, self.side(400, 0.8), self.side(400, 0.7)),
            Stage(3, 0.5, self.side(200, rate), self.side(200, 0.7)),
        ]
        assert Comparison.of(stages, 3, 0).won == won

    @pytest.mark.parametrize(
        ("tried", "won"),
        [([KeyOutcomes(True, 1, 1, 90), KeyOutcomes(True, 1, 0, 10)], True), ([KeyOutcomes(True, 100, 90, 1)], False)],
    )
    def test_one_happy_caller_is_not_enough(self, tried, won):
        stages = [Stage(2, 0.1, self.side(100, 0.9), self.side(900, 0.7))]
        keys = [*tried, KeyOutcomes(False, 1, 1, 630), KeyOutcomes(False, 1, 0, 270)]
        assert decide(stages, 2, 0, Outcomes, lambda: keys).won == won
