import json
from pathlib import Path

import pytest
from served import record
from toys import WITHOUT_LABELS

from apfsba.api import Service

ASKED = "system: welcome, request(departure)"


def test_at_a_known_state_mps_scores_are_the_shares_of_the_counts(db, cli):
    found = cli.json("explain", ASKED, "user: inform(departure=Elm Square)", "--policy", "mp")
    assert (found["smoothed"], found["distance"], found["nearest"]) == (False, 0, found["state"])
    assert found["state"]["attributes"] == ["heard_departure"]
    counts = [action["real"] for action in found["actions"]]
    assert counts == sorted(counts, reverse=True)
    assert [action["score"] for action in found["actions"]] == pytest.approx([n / sum(counts) for n in counts])


def test_an_unseen_state_names_the_one_that_it_borrows_from(db, cli):
    turns = ASKED, "user: inform(departure=Elm Square), request(wifi)"
    found = cli.json("explain", *turns)
    assert (found["smoothed"], found["distance"]) == (True, 1)
    assert (found["state"]["user"], found["nearest"]["user"]) == (
        ["inform(departure)", "request(wifi)"],
        ["inform(departure)"],
    )
    assert "smoothed to the nearest, at distance 1" in cli("explain", *turns)


@pytest.mark.parametrize("policy", [name for name, kind in WITHOUT_LABELS.items() if not kind.draws])
def test_the_best_score_is_what_the_manager_says(db, cli, policy):
    turns = record([("welcome", "request(departure)"), ("inform(departure=A)",)])
    Path("call.json").write_text(json.dumps(turns))
    best = cli.json("explain", "--file", "call.json", "--policy", policy)["actions"][0]
    assert (tuple(best["acts"]), best["chance"]) == (Service().start(turns["turns"], policy=policy).decide().acts, 1)


def test_no_turns_means_the_opening(db, cli):
    assert "Decision: welcome" in cli("explain")


def test_users_text_stays_text(db, cli):
    Path("call.json").write_text(json.dumps(record([(), ("[red]a\x1b[2J(b=[/x]\x07)",)])))
    shown = cli("explain", "--file", "call.json")
    assert r"[red]a\x1b[2j(b)" in shown
    assert r"b=[/x]\x07" in shown


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["affirm"], "names no speaker"),
        (["robot: affirm"], "robot"),
        ([ASKED], "user's turn"),
        (["--version", 9], "no version 9"),
        (["--file", "missing.json"], "missing.json"),
        (["--file", "apfsba.db"], "not one JSON object"),
    ],
)
def test_mistakes_are_named(db, cli, args, cause):
    assert cause in cli.error("explain", *args)
