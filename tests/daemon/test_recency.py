"""Callers and replies that change, through real imports and sessions."""

import numpy as np
import pytest
from databases import TASK, found

from apfsba.api import Service
from apfsba.automaton.changes import changes
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon import groups, ingestion, taking
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.promotion import judge
from apfsba.daemon.session import run_session
from apfsba.evaluation.evidence import Evidence
from apfsba.evaluation.simulated import Evaluation
from apfsba.figures import Failures
from apfsba.operations import init
from apfsba.policies.manager import Manager
from apfsba.simulation.simulator import Simulator
from apfsba.storage import models
from apfsba.storage.database import Database
from apfsba.tasks.file import parse_task

OPTIONS = SessionOptions(dialogues=100, policies=("tree",), evaluation=200)


def calls(stem, amount, reply, asked="ask_price", role="train", **keys):
    turns = (("request(place)",), ("inform(place)",), ("tell",), (asked,), (reply,), ("bye",))
    return [Dialogue(turns, f"{stem}{number}", role, **keys) for number in range(amount)]


def begin(dialogues, settings=None):
    init.init("apfsba.db", dialogues, parse_task(TASK), settings or Settings(), OPTIONS, source="old")
    return Database("apfsba.db")


def learn(database, dialogues):
    ingestion.ingest(database, dialogues, dialogues[0].id)
    return run_session(database, OPTIONS)


def conversation(*said):
    talk = Service("apfsba.db").start()
    for acts in said:
        talk.reply()
        talk.hear([acts])
    return talk


def answer(asked="ask_price"):
    return conversation("inform(place)", asked).decide().acts


@pytest.mark.parametrize("replies", [("quote", "refer"), ("inform(fare)", "inform(pass)")])
def test_a_changed_reply_is_served_and_the_rest_stays(replies):
    old, new = replies
    database = begin(calls("a", 400, old) + calls("b", 400, old, asked="ask_cost"))
    assert learn(database, calls("c", 25, new) + calls("d", 25, old, asked="ask_cost")).promoted
    assert (answer(), answer("ask_cost")) == ((new,), (old,))
    version, model = models.open_version(database)
    assert model.manager.dialogues()[0] == model.user.dialogues()[0] == version.users["train"].dialogues


def test_labels_change_the_reply_and_explain_says_why(cli):
    database = begin(calls("a", 600, "quote", success=True))
    history = "system: request(place)", "user: inform(place)", "system: tell", "user: ask_price"
    assert "recent" not in cli("explain", *history)
    learn(database, calls("b", 60, "quote", success=False) + calls("c", 30, "refer", success=True))
    explained = conversation("inform(place)", "ask_price").explain()["learned"]
    assert (answer(), explained["recent"], explained["turns"]) == (("refer",), True, 30)
    assert "only recent turns" in cli("explain", *history)


def test_a_state_that_only_old_logs_settled_gets_the_new_reply_even_when_they_are_out_of_sight(monkeypatch):
    monkeypatch.setattr(taking, "FITTED_DIALOGUES", 200)
    turns = (("request(place)",), ("inform(place)",), ("tell",), ("ask_price", "thanks"), ("quote",), ("bye",))
    rare = [Dialogue(turns, f"rare{number}", "train") for number in range(8)]
    database = begin(rare + calls("a", 400, "quote"))
    for stem, amount in (("b", 40), ("c", 400), ("d", 10)):
        learn(database, calls(stem, amount, "refer"))
        talk = conversation("inform(place)")
        talk.reply()
        assert talk.reply(["ask_price", "thanks"]).acts == ("refer",)


def test_an_archive_that_comes_late_is_not_the_newest():
    database = begin(calls("a", 60, "refer", time="2024-06-01"))
    learn(database, calls("b", 300, "quote", time="1 May 2021"))
    assert answer() == ("refer",)


def test_an_undated_log_shows_no_change_however_it_is_sorted():
    database = begin(calls("a", 300, "quote") + calls("b", 100, "refer") + calls("c", 100, "map", asked="ask_way"))
    model = models.open_version(database)[1]
    assert (answer(), model.successors, "habits" in model.fitted) == (("quote",), [], False)


def test_the_paper_s_model_weighs_all_dialogues_alike():
    database = begin(calls("a", 300, "quote"), Settings.of(paper=True))
    learn(database, calls("b", 100, "refer") + calls("c", 100, "map", asked="ask_way"))
    model = models.open_version(database, "head")[1]
    assert (model.successors, "habits" in model.fitted) == ([], False)


def share_asking(model, users, act):
    (batch,) = Simulator(Manager(model, "tree"), users).run(2_000, [0], traced=2_000)
    symbols = model.space.ends(np.concatenate([edges for _, edges in batch.steps]))[1]
    return sum(model.space.alphabet.acts(symbol) == (act,) for symbol in symbols.tolist()) / 2_000


def test_simulated_users_take_up_a_new_habit():
    database = begin(calls("a", 4_000, "quote", role=None))
    new = calls("b", 225, "map", asked="ask_way", role=None) + calls("c", 75, "quote", role=None)
    assert learn(database, new).promoted
    assert answer("ask_way") == ("map",)
    _, model, training = groups.open_version(database, None, "train")
    assert share_asking(model, training.users, "ask_way") == pytest.approx(0.75, abs=0.06)
    version, model, validation = groups.open_version(database, None, "validation")
    assert version.users["validation"] == validation.tally
    assert validation.tally.dialogues == groups.SMALL_CORPUS
    assert share_asking(model, validation.users, "ask_way") > 0.12  # Among all that were held out, it is 0.05.


def test_held_out_users_are_the_latest_and_an_even_sample_of_one_age(monkeypatch):
    monkeypatch.setattr(models, "FITTED_DIALOGUES", 50)
    topics = [one for name in "xy" for one in calls(name, 100, "quote", asked=f"ask_{name}", role="validation")]
    database = found(dialogues=calls("a", 5, "quote") + topics)
    learn(database, calls("z", 100, "quote", asked="ask_z", role="validation", time="2001-01-01"))
    _, model, group = groups.open_version(database, "head", "validation")
    said = [model.space.alphabet.acts(symbol) for symbol in model.space.ends(group.logs.edges)[1].tolist()]
    assert [said.count((f"ask_{name}",)) for name in "xyz"] == pytest.approx([25, 25, 0], abs=2)
    assert len(group.logs) == 50


def test_only_a_clear_loss_keeps_an_outdated_version_active():
    def failing(amount):
        passed = (np.arange(1_000) >= amount).astype(np.int8)
        return Evidence([Evaluation(passed, passed.astype(np.int16), np.zeros((2, 0)), Failures({}, {}))])

    rivals = {2: failing(0), 1: failing(0)}
    verdicts = [judge(failing(amount), rivals, outdated=old) for amount, old in ((3, [1, 2]), (3, [1]), (50, [1, 2]))]
    assert [verdict.passed for verdict in verdicts] == [True, False, False]


def test_steady_replies_show_no_change_and_the_last_of_several_changes_counts():
    random = np.random.default_rng(0)
    numbers = np.arange(60_000)
    moments = numbers.astype(np.float64)
    assert changes(random.integers(300, size=60_000), random.integers(2, size=60_000), numbers, moments) == []
    labels = np.repeat([0, 1, 0], [500, 100, 30])
    (change,) = changes(0 * labels, labels, numbers[:630], moments)
    assert change.recent.tolist() == list(range(600, 630))
    looping = np.minimum(numbers[:600], 500)  # The last hundred turns are one dialogue's.
    assert changes(0 * looping, labels[:600], looping, moments) == []
