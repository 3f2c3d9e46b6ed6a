"""The report's live part and the alerts, from stored dialogues alone."""

import logging
import subprocess
import sys
from dataclasses import replace
from itertools import count

import pytest
from databases import QUICK, TASK, found, sql, write
from served import Server

from apfsba.api import Service
from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.alert_log import AlertLog
from apfsba.daemon.ingestion import ingest
from apfsba.daemon.session import run_session
from apfsba.evaluation import shifts
from apfsba.operations import control, reports, rollout

NAMES = map(str, count())


def calls(amount, good=1, said="inform(place)", **keys):
    """A share `good` of them, spread evenly, pass the rule. With `labelled`, that is their label too."""
    labelled = keys.pop("labelled", True)
    for number in range(amount):
        passes = int((number + 1) * good) > int(number * good)
        turns = ("request(place)",), (said,), ("tell" if passes else "give_up",), ("bye",)
        yield Dialogue(turns, next(NAMES), **{"success": passes if labelled else None, "role": "train"} | keys)


def old_bot(labelled=True):
    """It succeeds in 60%, and version 1, which learns from its successes, is simulated at 100%."""
    return found(dialogues=[*calls(200, 0.6, labelled=labelled), *calls(10, 0.6, labelled=labelled, role="test")])


def kinds(database):
    return [alert.kind for alert in control.status(database).alerts]


def words(text):
    return " ".join(text.split())


def rows(cli):
    listed = cli.json("report")["real"]["rows"]
    return {(row["served_by"], row["version"] or row["policy"], row["judged_by"]): row for row in listed}


@pytest.mark.parametrize(
    ("amount", "good", "opening"),
    [
        (0, 1, "It is too early to say whether version 1 is better than the old bot: it has served no"),
        (10, 1, "It is too early to say"),
        (100, 0.62, "It is too early to say"),
        (
            100,
            0.9,
            "Version 1 is better than the old bot: 90.0% success in 100 live dialogues against 60.0%, by labels",
        ),
        (100, 0.3, "Version 1 is worse than the old bot"),
    ],
)
def test_the_report_opens_with_its_answer(cli, amount, good, opening):
    ingest(old_bot(), calls(amount, good, version=1))
    for text in (cli("report"), cli("report", "--version", 1)):
        assert words(text).startswith(opening)
        assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("sent", [True, False])
def test_outcomes_of_only_one_kind_give_no_verdict(cli, sent):
    live = calls(200, 0.6, version=1)
    ingest(old_bot(), (one if one.success == sent else replace(one, success=None) for one in live))
    assert cli.json("report")["real"]["answer"]["verdict"] == "too early to say"


@pytest.mark.parametrize("old_labelled", [True, False])
def test_labels_are_never_compared_with_the_rule(cli, old_labelled):
    ingest(old_bot(old_labelled), calls(100, version=1, success=None if old_labelled else False))
    answer = cli.json("report")["real"]["answer"]
    assert (answer["judged_by"], answer["live"]["tc"], answer["old_bot"]["tc"]) == ("rule", 1, 0.6)
    assert "the task's rule judges both" in words(cli("report"))
    assert {judge for *_, judge in rows(cli)} == {"labels", "rule"}


def test_the_rule_sees_the_old_bots_signals(cli):
    task = TASK.replace('user = ["inform(place)"]', 'user = ["inform(place)"]\nwhen = ["confidence > 0.5"]')
    heard = ((NO_CONTEXT, Context({"confidence": confidence}), NO_CONTEXT) for confidence in (0.9, 0.9, 0.9, 0.1))
    found(dialogues=[one for given in heard for one in calls(1, labelled=False, contexts=given)], task=task)
    assert rows(cli)["old bot", None, "rule"]["all_time"]["tc"] == 0.75


def test_another_policy_has_its_own_row_and_lately_is_apart_from_all_time(cli):
    ingest(old_bot(), [*calls(200, 0.5, version=1), *calls(200, version=1), *calls(50, 0, version=1, policy="rs")])
    listed = rows(cli)
    own, other = listed["version", 1, "labels"], listed["policy", "rs", "labels"]
    assert (own["all_time"]["tc"], own["lately"]["tc"], other["all_time"]["dialogues"]) == (0.75, 1, 50)
    assert cli.json("report")["live"] == {"calls": 400, "tc": 0.75, "adl": 4}
    assert cli.json("status")["alerts"] == []


def test_the_chart_goes_by_time_unless_all_came_at_once(cli):
    database = old_bot()
    ingest(database, [*calls(40, version=1), *calls(40, 0, version=1)])
    assert reports.report(database).real.timelines[-1].tc == [1, 1, 0, 0]
    assert "▇▇▁▁" in cli("report")
    sql(database.path, "UPDATE dialogues SET moment = 1e9 + 86400 * success")
    assert reports.report(database).real.timelines[-1].tc == [0, None, None, 1]
    assert "2001-09-09 01:46 to 2001-09-10 01:46" in cli("report")


def test_idle_versions_do_not_push_one_that_served_off_the_list(cli):
    database = old_bot()
    for _ in range(4):
        run_session(database, QUICK)
    ingest(database, calls(1, version=2))
    control.move(database, 5, rollback=False)
    assert [row["version"] for row in cli.json("report", "--last", 1)["history"]] == [1, 2, 5]


def test_the_row_to_quote_becomes_live_with_enough_labels(cli):
    def quoted():
        (row,) = (row for row in cli.json("report", "--version", 1)["results"] if row["users"] == "test")
        return row

    database = old_bot()
    ingest(database, [*calls(99, 0, version=1), *calls(9, version=1, policy="rs"), *calls(9, version=1, success=None)])
    before = quoted()
    assert before["evidence"] != "live"
    ingest(database, calls(1, version=1))
    assert quoted().items() >= {"evidence": "live", "tc": 0.01, "dialogues": 100}.items()
    assert before.items() >= quoted()["earlier"].items()
    sql(database.path, "DELETE FROM results")
    sql(database.path, "UPDATE dialogues SET policy = 'rs' WHERE served_by AND NOT success")
    assert quoted().items() >= {"evidence": "live", "dialogues": 1, "earlier": None}.items()


@pytest.mark.parametrize("labelled", [True, False])
def test_alerts_of_success_come_and_go_with_their_cause(cli, labelled):
    database = old_bot(labelled=False)
    ingest(database, calls(300, 0.97, version=1, labelled=labelled))
    assert kinds(database) == []
    cli("ingest", write("bad.jsonl", calls(36, 0.44, version=1, labelled=labelled)))
    assert kinds(database) == ["under_estimate", "success_fell"]
    for alert in cli.json("status")["alerts"]:
        assert list(alert) == ["kind", "message"]
        assert ("by labels" in alert["message"]) == labelled
        assert alert["message"] in words(cli("status"))
        assert alert["message"] in words(cli("report"))
    ingest(database, calls(40, version=1, labelled=labelled))
    assert kinds(database) == []


def test_a_promotion_hides_no_gap_and_a_rollback_ends_one():
    database = old_bot(labelled=False)
    for _ in range(2):
        run_session(database, QUICK)
    ingest(database, calls(40, 0.44, version=2))
    control.move(database, 3, rollback=False)
    assert kinds(database) == ["under_estimate"]
    control.move(database, 1, rollback=True)
    assert kinds(database) == []


def test_a_version_that_won_a_trial_is_held_to_its_figure_there():
    database = old_bot(labelled=False)
    run_session(database, QUICK)
    control.move(database, 1, rollback=False)
    rollout.start_trial(database, 2, 0.5)
    ingest(database, [*calls(200, 0.7, version=2, key=""), *calls(200, 0.3, version=1, key="")])
    assert (control.status(database).active, kinds(database)) == (2, [])
    ingest(database, calls(40, 0.1, version=2))
    assert "the 70% that version 2 had on trial" in control.status(database).alerts[0].message


def test_new_acts_are_named_until_the_active_version_has_learned_them():
    database = old_bot(labelled=False)
    ingest(database, [one for odd in range(4) for one in (*calls(30), *calls(1, said=f"odd_{odd}"))])
    assert kinds(database) == []
    service = Service(database.path)
    for _ in range(15):
        conversation = service.start([{"speaker": "system", "acts": ["request(place)"]}])
        conversation.hear(["ask(ramp=yes)"])
        conversation.submit()
    raised = {alert.kind: alert for alert in control.status(database).alerts}
    assert raised["new_acts"].acts == ("ask(ramp)",)
    assert "'ask(ramp)' in 15 of the latest 20" in raised["new_acts"].message
    assert "unseen_states" in raised
    control.move(database, run_session(database, QUICK).version, rollback=False)
    ingest(database, calls(30, said="ask(ramp)"))
    assert {"new_acts", "unseen_states"}.isdisjoint(kinds(database))


def test_known_acts_in_a_new_place_are_unseen_states_but_the_systems_own_novelties_are_not():
    database = old_bot()
    ingest(database, (replace(one, turns=(("new_greeting",), *one.turns[1:])) for one in calls(40)))
    assert kinds(database) == []
    ingest(database, calls(40, said="bye"))
    assert kinds(database) == ["unseen_states"]


@pytest.mark.parametrize(("every", "is_raised"), [(4, False), (2, True)])
def test_a_manager_may_meet_more_unseen_states_than_the_logs_did(every, is_raised):
    unseen = shifts.running_totals(i % every == 0 or i % 25 == 1 for i in range(640))
    assert bool(shifts.more_unseen(unseen, shifts.Count(160, 1000))) == is_raised


def test_the_list_of_new_acts_is_short_and_stays_text(cli):
    answer = tuple(f"\x1b[2J{number}" for number in range(30))
    ingest(old_bot(), (replace(one, turns=(one.turns[0], answer)) for one in calls(40)))
    assert cli.json("status")["alerts"][-1]["message"].count("[2j") == 5
    assert "\x1b" not in cli("status")


def test_the_log_has_each_alert_once(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("apfsba"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("apfsba"), "propagate", False)
    caplog.set_level(logging.INFO, "apfsba")
    database = old_bot(labelled=False)
    log = AlertLog(database)
    for good in (0, 0, 1, 1):
        ingest(database, calls(40, good, version=1))
        log.update()
    assert [text.split(":")[0] for text in caplog.messages] == [
        "alert under_estimate",
        "the alert under_estimate has cleared",
    ]


def test_an_idle_daemon_logs_an_alert(cli):
    database = old_bot(labelled=False)
    ingest(database, calls(40, 0, version=1))
    sql(database.path, "UPDATE dialogues SET waiting = 0")
    sql(database.path, "UPDATE pointers SET stale = 100")
    logged = cli.start("daemon").stderr
    assert "daemon started" in logged.readline()
    assert "alert under_estimate: live success is 0%" in logged.readline()
    assert "idle until" in logged.readline()


def test_metrics_and_the_report_follow_posted_dialogues_and_a_trial(cli):
    database = old_bot(labelled=False)
    run_session(database, QUICK)
    control.move(database, 1, rollback=False)
    rollout.start_trial(database, 2, 0.25)
    ingest(database, [*calls(4, 0.5, version=2, key=""), *calls(4, version=1, key="")])
    assert [rows(cli)[side]["lately"]["tc"] for side in (("trial", 2, "labels"), ("control", 1, "labels"))] == [0.5, 1]
    with Server(cli) as server:
        assert 'apfsba_alert{kind="new_acts"} 0.0' in server("/metrics")
        for one in calls(16, 0, said="secret", version=1):
            server("/v1/dialogues", one.to_record())
        text = server("/metrics")
    assert "secret" not in text
    assert set(text.splitlines()) >= {
        'apfsba_alert{kind="new_acts"} 1.0',
        'apfsba_alert{kind="under_estimate"} 1.0',
        'apfsba_alert{kind="success_fell"} 0.0',
        'apfsba_live_dialogues{judged_by="labels",side="active"} 20.0',
        'apfsba_live_success{judged_by="labels",side="active"} 0.2',
        'apfsba_live_success{judged_by="labels",side="trial"} 0.5',
        'apfsba_live_dialogues{judged_by="labels",side="control"} 4.0',
        "apfsba_trial_version 2.0",
        "apfsba_trial_share 0.25",
    }


def test_live_figures_and_alerts_need_no_numpy():
    ingest(old_bot(labelled=False), calls(40, said="new", version=1))
    script = "import sys, apfsba.cli.main as cli; cli.main(['report']); sys.exit('numpy' in sys.modules)"
    assert b"'new'" in subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
