"""A client that puts ids in its act names, and forgetting what it posted."""

from dataclasses import replace

import pytest
from databases import QUICK, QUICKLY, call, column, faults, found, heard
from served import Server

from apfsba import limits
from apfsba.api import Service
from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.meanings import UNLISTED
from apfsba.daemon import admission, ingestion
from apfsba.daemon.session import run_session
from apfsba.errors import InputError
from apfsba.operations import rebuild
from apfsba.storage.database import Database
from apfsba.storage.erasure import Selection
from apfsba.tasks.task import Patterns


def flooding(name, acts):
    return Dialogue(tuple((f"order_{name}x{turn}",) for turn in range(acts)), name, "train", success=True)


def symbols():
    return column("apfsba.db", "SELECT count(*) FROM symbols")[0]


def test_a_flood_adds_no_symbols_and_is_never_said(cli, monkeypatch):
    monkeypatch.delenv("APFSBA_TOKEN", raising=False)
    database = found()
    before = symbols()
    with Server(cli) as server:
        receipts = [server("/v1/dialogues", flooding(f"f{i % 5}", 500).to_record()) for i in range(10)]
        assert [one["queued"] for one in receipts] == [1] * 5 + [0] * 5
        assert symbols() == before + 2
        assert server.next([("request(place)",), ("never_heard",)])["acts"]
    run_session(database, QUICK)
    assert Service().start(version="head").reply().acts == ("request(place)",)


def test_a_drip_is_bounded_and_an_act_that_keeps_coming_gets_in(monkeypatch):
    monkeypatch.setattr(limits, "NEW_ACTS_IN_MONTH", 6)
    database = found()
    before = symbols()
    for i in range(20):
        admission.post(database, flooding(f"f{i}", 2))
    assert symbols() == before + 6 + 2
    for i in range(4):
        admission.post(database, replace(call("wifi"), id=f"w{i}"))
    run_session(database, QUICK)
    assert heard(database, "head")["wifi"] == 2
    assert any(
        UNLISTED in acts and "inform(place)" in acts
        for acts in column("apfsba.db", "SELECT acts FROM symbols WHERE id")
    )


def test_a_full_alphabet_still_answers_and_forget_frees_it(cli, monkeypatch):
    database = found()
    monkeypatch.setattr(limits, "SYMBOLS", symbols() + 41)
    ingestion.ingest(database, [flooding("f", 40)])
    ingestion.ingest(database, [call("last")])  # Its symbol has the highest number.
    with pytest.raises(InputError, match="too many different symbols"):
        ingestion.ingest(database, [call("refused")])
    service = Service()
    for i in range(60):
        conversation = service.start()
        conversation.reply()
        assert conversation.reply(["inform(place=Quay)", f"odd_{i}"]).acts
    assert cli.json("forget", "--act", "ORDER_*", *QUICKLY)["forgotten"] == 1
    assert ingestion.ingest(database, [flooding("g", 38)]).queued == 1
    assert faults(database) == []


@pytest.mark.parametrize(
    ("options", "left"),
    [
        (["--since", "2026-03-02"], "a b c p1"),
        (["--until", "2 March 2026"], "a b c p2 p3"),
        (["--since", "2026-03-02", "--until", "2026-03-03T01:00+02:00"], "a b c p1 p3"),
        (["--act", "says_p2", "--act", "says_a"], "a b c p1 p3"),
        (["--act", "says_a", "--import", 1], "b c p1 p2 p3"),
        (["--group", "555 0100"], "a b p2"),
        (["--group", "555 0100", "--until", "2026-03-02"], "a b c p2 p3"),
    ],
)
def test_dialogues_are_forgotten_by_time_group_or_act(cli, options, left):
    database = found(dialogues=[call("a"), call("b"), call("c", group="555 0100")])
    for day, group in ((1, "555 0100"), (2, None), (3, "555 0100")):
        admission.post(database, call(f"p{day}", group=group, time=f"2026-03-0{day}T12:00:00Z"))
    assert cli.json("forget", *options, "--dry-run") == {"selected": 6 - len(left.split())}
    cli("forget", *options, *QUICKLY)
    assert column("apfsba.db", "SELECT name FROM dialogues ORDER BY name") == left.split()


def test_a_selection_that_is_empty_or_unclear_changes_nothing(cli):
    found()
    assert "no dialogue matches" in cli.error("forget", "--act", "*")
    assert "ambiguous" in cli.error("forget", "--since", "03/04/2026")
    assert "name the dialogues" in cli.error("forget")
    assert cli.json("status")["head"] == 1


def test_forgetting_by_act_points_to_the_posts_whose_acts_were_kept_out(cli, monkeypatch):
    monkeypatch.delenv("APFSBA_TOKEN", raising=False)
    found()
    with Server(cli) as server:
        server("/v1/dialogues", flooding("f", 500).to_record())
    warnings = []
    selection = Selection(acts=Patterns(("order_*",)))
    assert rebuild.selected(Database("apfsba.db"), selection, warnings.append).selected == 0
    assert warnings == [f"--act {UNLISTED} selects 1 more, whose new acts were stored without their names"]
