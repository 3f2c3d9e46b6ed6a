"""Learning from real outcomes, on synthetic dialogues."""

import json
import random
from statistics import mean

import lightgbm
import numpy as np
import pytest
from labelled import READ_BACK, orders

from apfsba.api import Service
from apfsba.policies.value import boosting
from apfsba.simulation.synthetic import converse_labelled, generate_labelled

ORDERED = ["system: ask(dish)", "user: inform(dish)", "system: ask(size)", "user: inform(size)"]


def start(cli, records, *options):
    with open("logs.jsonl", "w") as file:  # noqa: PTH123
        file.writelines(json.dumps(record) + "\n" for record in records)
    return cli.json("init", "logs.jsonl", "--eval-dialogues", 100, *options)


def estimate(cli):
    report = cli.json("report")
    (row,) = [one for one in report["results"] if (one["users"], one["policy"]) == ("test", report["policy"])]
    return row


def test_the_stored_trees_give_lightgbms_own_predictions():
    draw = np.random.default_rng(0)
    rows = draw.integers(30, size=(2_000, 12)).astype(np.uint8)
    targets = (rows[:, 0] > 9) * rows[:, 5] / 30 + draw.normal(0, 0.1, len(rows))
    dataset = lightgbm.Dataset(rows.astype(np.float32), targets - targets.mean(), params=boosting._PARAMETERS)
    expected = lightgbm.train(boosting._PARAMETERS | {"seed": 0}, dataset, 20).predict(rows) + targets.mean()
    trees = boosting.regress(rows, targets, 20)
    assert trees(rows) == pytest.approx(expected, abs=1e-8)
    assert trees(rows[:3]) == pytest.approx(expected[:3], abs=1e-8)


def test_it_learns_to_read_the_order_back_and_can_say_why(cli):
    assert start(cli, orders(1_000))["policy"] == "value"
    why = cli.json("explain", *ORDERED)
    best, other = why["actions"]
    assert (why["acts"], other["acts"]) == ([READ_BACK], ["place_order"])
    assert (best["value"], other["value"]) == pytest.approx((0.88, 0.49), abs=0.06)
    assert (best["successes"] / best["real"], other["successes"] / other["real"]) == pytest.approx((0.9, 0.5), abs=0.06)
    assert f"Says {READ_BACK} in place of place_order" in cli("diff", 1, 1)
    row = estimate(cli)
    assert row["evidence"] == "estimated"
    assert row["tc_interval"][0] < 0.9 < row["tc_interval"][1]
    assert "the logs" in cli("report")


def test_it_stops_reading_back_once_callers_have_come_to_hate_it(cli):
    start(cli, orders(3_000, reading_back=0.5))
    assert cli.json("explain", *ORDERED)["acts"] == [READ_BACK]
    for seed in (1, 2):
        with open("new.jsonl", "w") as file:  # noqa: PTH123
            for one in orders(300, seed, reading_back=0.5):
                annoyed = any(READ_BACK in turn["acts"] for turn in one["turns"])
                print(json.dumps(one | {"success": one["success"] and not annoyed}), file=file)
        cli("ingest", "new.jsonl")
        cli("learn", "--eval-dialogues", 100)
    assert cli.json("explain", *ORDERED)["acts"] == ["place_order"]


def test_a_session_with_nothing_new_does_not_simulate_or_change_the_answer(cli):
    start(cli, orders(1_000))
    (session,) = cli.json("learn", "--eval-dialogues", 100)["sessions"]
    assert (session["simulated"], session["policy"], session["promoted"]) == (0, "value", True)
    assert cli.json("explain", *ORDERED)["acts"] == [READ_BACK]
    assert estimate(cli)["evidence"] == "estimated"


@pytest.mark.parametrize("seed", range(3))
def test_with_shuffled_labels_it_keeps_to_the_logs(cli, seed):
    records = list(orders(1_000, seed))
    labels = random.Random(seed).sample([one["success"] for one in records], len(records))
    assert (
        start(cli, (one | {"success": label} for one, label in zip(records, labels, strict=True)))["policy"] == "tree"
    )
    assert cli.json("explain", *ORDERED)["acts"] == ["place_order"]


def test_labels_that_arrive_late_teach_the_next_session(cli, tmp_path):
    records = list(orders(1_000))
    (tmp_path / "task.toml").write_text(
        '[success]\nany = [["done"]]\n[[rule]]\nsystem = ["place_order"]\nset = ["done"]'
    )
    start(cli, ({"id": one["id"], "turns": one["turns"]} for one in records), "--task", "task.toml")
    assert cli.json("explain", *ORDERED)["acts"] == ["place_order"]
    (tmp_path / "labelled.jsonl").write_text("\n".join(map(json.dumps, records)))
    cli("ingest", "labelled.jsonl")
    (session,) = cli.json("learn", "--eval-dialogues", 100)["sessions"]
    assert (session["policy"], session["promoted"]) == ("value", True)
    assert cli.json("explain", *ORDERED)["acts"] == [READ_BACK]
    assert cli.json("report")["logged"]["train"]["tc"] == pytest.approx(0.62, abs=0.05)
    assert f"estimated {100 * cli.json('diff', 1, 2)['lead']:+.1f} points" in session["reason"]


def test_a_late_label_overrides_what_the_gate_did(cli, tmp_path):
    def offers(offer, label=None):
        said = [("system", "hello"), ("user", "want_plan"), ("system", offer)]
        turns = [{"speaker": speaker, "acts": [act]} for speaker, act in said]
        return [{"id": f"{offer}-{i}", "success": label, "turns": turns} for i in range(40)]

    (tmp_path / "task.toml").write_text('[success]\nany = [["done"]]\n[[rule]]\nsystem = ["monthly"]\nset = ["done"]')
    start(cli, offers("monthly"), "--task", "task.toml")
    for records in (offers("yearly"), offers("yearly", True) + offers("monthly", False)):
        (tmp_path / "more.jsonl").write_text("\n".join(map(json.dumps, records)))
        cli("ingest", "more.jsonl")
        cli.learn()
    for policy in ("tree", "mp"):
        assert cli.json("explain", "system: hello", "user: want_plan", "--policy", policy)["acts"] == ["yearly"]
    for state, offer in (("merged", "yearly"), ("failed-the-gate", "monthly")):
        assert {one["id"].split("-")[0] for one in cli.json("dialogues", "--state", state)["dialogues"]} == {offer}


def test_two_hundred_dialogues_are_enough_for_a_clear_gain(cli):
    start(cli, orders(200, 1))
    assert cli.json("explain", *ORDERED)["acts"] == [READ_BACK]


def test_a_derived_rule_can_be_met_though_most_dialogues_fail(cli):
    records = [one | {"success": number % 5 < 2} for number, one in enumerate(orders(100, reading_back=0))]
    assert start(cli, records)["rule"]["passed"] > 0


def test_too_few_labels_give_a_reason_in_place_of_an_estimate(cli):
    assert start(cli, orders(100))["policy"] == "tree"
    assert estimate(cli)["evidence"] == "simulated"
    assert "cannot support an estimate" in " ".join(cli("report").split())


def test_sessions_stop_simulating_once_labels_show_no_gain_from_it(cli):
    start(cli, orders(400, reading_back=0))
    first, second = cli.json("learn", "--sessions", 2, "--eval-dialogues", 100)["sessions"]
    assert (first["simulated"], second["simulated"]) == (50_000, 0)
    assert "Sessions do not simulate" in cli("report")


@pytest.mark.parametrize("policy", ["value", "tree", "imitate", "mp", "rs", "plan"])
def test_a_reply_holds_only_allowed_acts(cli, policy):
    start(cli, orders(300), "--policy", policy)
    conversation = Service().start()
    conversation.reply()
    conversation.reply(["inform(dish)"])
    conversation.hear(["inform(size)"])
    for act in (READ_BACK, "place_order", "ask(size)"):
        assert conversation.decide(allowed=[act, "never_logged"]).acts == (act,)
    assert conversation.decide(allowed=[]).end


def test_it_confirms_when_the_recogniser_is_unsure_and_beats_the_old_bot(cli):
    logs = list(generate_labelled(1_500, 3))
    assert start(cli, logs, "--task", "bus")["policy"] == "value"
    service, confirmed = Service(), {True: [], False: []}

    def manager(turns):
        reply = service.start(turns).decide()
        if turns and any(act.startswith("inform") for act in turns[-1]["acts"]):
            unsure = turns[-1]["signals"]["confidence"] < 0.5
            confirmed[unsure].append(any(act.startswith(("confirm", "echo")) for act in reply.acts))
        return None if reply.end else reply.acts

    success = mean(one["success"] for one in converse_labelled(manager, 500, 4))
    assert success > mean(one["success"] for one in logs) + 0.05
    assert mean(confirmed[True]) > mean(confirmed[False]) + 0.1


def test_rules_and_guards_see_signals_in_logs_and_live(cli, tmp_path):
    (tmp_path / "task.toml").write_text(
        '[success]\nany = [["sure"]]\n[[rule]]\nuser = ["inform(size)"]\nwhen = ["confidence >= 0.5"]\nset = ["sure"]\n'
        '[[guard]]\nacts = ["place_order"]\nwhen = ["confidence >= 0.5"]'
    )
    records = [{"id": one["id"], "turns": one["turns"]} for one in orders(100)]
    for number, record in enumerate(records):
        record["turns"][3]["signals"] = {"confidence": 0.9 if number % 4 else 0.1}
    assert start(cli, records, "--task", "task.toml")["rule"]["passed"] == 75
    assert cli.json("task", "check", "logs.jsonl", "--task", "task.toml")["tc"] == 0.75
    for confidence, acts, attributes in ((0.9, ("place_order",), ("sure",)), (0.1, (READ_BACK,), ())):
        reply = Service().start(records[0]["turns"][:3]).reply(["inform(size)"], signals={"confidence": confidence})
        assert (reply.acts, reply.attributes) == (acts, attributes)
