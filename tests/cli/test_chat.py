import subprocess

import pytest
from databases import DEADLINE

from apfsba.serving.typos import corrected

KNOWN = ["affirm", "bye", "inform(departure)", "inform(day=monday)", "request(fare)", "request(time)"]


@pytest.fixture
def chat(db, cli):
    def talk(*lines):
        process = cli.start("chat", stdin=subprocess.PIPE)
        out, err = process.communicate("".join(f"{line}\n" for line in lines), DEADLINE)
        assert process.returncode == 0, err
        return out, err

    return talk


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("afirm", "affirm"),
        ("infrom(departur=Elm Square)", "inform(departure=Elm Square)"),
        ("request(tiem)", "request(time)"),
        ("infrm(day=Friday)", "inform(day=Friday)"),
        ("Affirm", "Affirm"),
        ("request(wifi)", "request(wifi)"),
        ("request(name)", "request(name)"),
        ("buy", "buy"),
    ],
)
def test_slips_are_matched_and_new_acts_are_left_alone(typed, meant):
    assert corrected(typed, KNOWN) == meant


def test_acts_can_be_typed_or_chosen_and_why_is_what_explain_says(chat, cli):
    out, _ = chat("infrom(departur=Elm)", "why", "1", "", "!afirm")
    opening = next(line for line in out.splitlines() if line.startswith("system: "))
    assert cli("explain", opening, "user: inform(departure=Elm)").partition("\nTo fix")[0] in out
    first = out.partition("you> 1")[0].rpartition("\n  1 ")[2].splitlines()[0].split("%")[1].strip()
    for remark in ("taken as inform(departure=Elm)", f"taken as {first}", "taken as <silence>", "version: afirm"):
        assert remark in out
    assert cli.json("status")["waiting"] == 0


def test_a_backend_turn_replaces_the_managers_and_a_finished_call_can_be_queued(chat, cli):
    out, err = chat("inform(time=3)", "system: no_bus, request(time)", "bye", "why", "affirm", "submit", "new", "quit")
    assert "the user hung up" in out
    assert "attributes   no_bus" in out
    assert "the dialogue is over" in err
    assert out.count("system: welcome") == 2
    assert cli.json("report")["live"] == {"calls": 1, "tc": 0, "adl": 4}


def test_mistakes_do_not_end_the_chat_and_text_stays_text(chat):
    out, err = chat("99", "inform(", "/nope", "?", "!odd\x1bact")
    assert [cause in err for cause in ("choose a number", "not an act", "no such command")] == [True] * 3
    assert "Known acts: affirm" in out
    assert r"new to this version: odd\x1bact" in out
    assert "\x1b" not in out
