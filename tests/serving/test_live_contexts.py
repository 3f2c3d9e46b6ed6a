"""Signals, allowed acts and probabilities, from a conversation to storage and back."""

import io
import json
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from databases import QUICKLY, call, column, faults, found, sql
from served import Server

from apfsba.api import InputError, Service
from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.daemon import ingestion
from apfsba.daemon.live import LiveManager
from apfsba.storage import dialogues, models
from apfsba.storage.database import Database

HEARD = {"speaker": "user", "acts": ["inform(place=a)"], "signals": {"confidence": 0.4}}
SEEN = {"confidence": 0.4, "confidence(place)": 0.4}


@pytest.fixture
def seen(monkeypatch):
    """The contexts that live managers were given."""
    contexts, decision = [], LiveManager.decision

    def watched(self, states, edges, context, ledger):
        contexts.append(context)
        return decision(self, states, edges, context, ledger)

    monkeypatch.setattr(LiveManager, "decision", watched)
    return contexts


def waiting():
    """The contexts at the system's steps in the waiting dialogues."""
    database = Database("apfsba.db")
    space = models.open_version(database)[1].space
    with database.read() as connection:
        encoded = models.encode(connection, space, dialogues.waiting(connection))
    if encoded.contexts is None:
        return None
    return [list(part[::2]) for part in np.split(encoded.contexts, encoded.bounds[1:-1])]


def test_stored_dialogues_show_the_manager_what_live_ones_did(seen):
    found()
    conversation = Service().start()
    seen.clear()
    for acts, signals in [
        (["inform(place=a)"], {"confidence": np.float32(0.25), "n": 3}),
        (["inform(time=b)", "request(place)"], {"confidence": 0.5}),
        (["affirm"], {"confidence(time)": 1}),
        (["inform(place=c)"], None),
    ]:
        conversation.hear(acts, signals=signals)
        conversation.decide(allowed=["Tell"])
        conversation.say(["other"])
    conversation.hear(["bye"], signals={"n": 0})
    assert [context.signals for context in seen] == [
        {"confidence": 0.25, "n": 3, "confidence(place)": 0.25},
        {"confidence": 0.5, "confidence(place)": 0.25, "confidence(time)": 0.5},
        {"confidence(place)": 0.25, "confidence(time)": 1},
        {"confidence(time)": 0.5},
    ]
    assert {context.allowed for context in seen} == {frozenset({"tell"})}
    live = seen.copy()
    conversation.submit()
    assert waiting() == [[NO_CONTEXT, *live, Context({"n": 0, "confidence(time)": 0.5})]]


def test_the_probability_is_that_of_the_draw_and_is_stored(db):
    service = Service()
    turns = [{"speaker": "system", "acts": service.start().decide().acts}, HEARD | {"acts": ["inform(departure=a)"]}]
    replies = [service.start(turns, policy="rs", seed=seed).decide() for seed in range(1000)]
    drawn = Counter((reply.acts, reply.probability) for reply in replies)
    assert len(drawn) > 1
    assert [times / 1000 for times in drawn.values()] == pytest.approx([chance for _, chance in drawn], abs=0.05)
    for say in (lambda one: one.reply(), lambda one: one.say([act.upper() for act in one.decide().acts])):
        say(conversation := service.start(turns, policy="rs", seed=0))
        conversation.submit()
    assert [contexts[1].probability for contexts in waiting()] == [replies[0].probability] * 2


def test_an_ending_keeps_its_allowed_acts(db):
    conversation = Service().start()
    assert conversation.reply(["bye"], allowed=["a"]).end
    conversation.submit()
    assert waiting() == [[NO_CONTEXT, Context({}, frozenset("a"), 1)]]


def test_a_refused_field_changes_nothing(db):
    conversation = Service().start()
    for fields in ({"signals": {"a": float("inf")}}, {"allowed": "bye"}):
        with pytest.raises(InputError):
            conversation.reply(["affirm"], **fields)
    assert (conversation.turns, conversation.contexts) == ((), ())


def test_dialogues_without_contexts_store_none():
    ingestion.ingest(found(), [call("x")])
    assert (waiting(), column("apfsba.db", "SELECT count(*) FROM contexts")) == (None, [0])


def test_verify_and_forget_cover_contexts(cli):
    database = found()
    given = NO_CONTEXT, Context({"secret": 1}), NO_CONTEXT
    ingestion.ingest(database, [call("x", contexts=given), call("y")])
    assert (waiting(), faults(database)) == ([list(given), [NO_CONTEXT] * 3], [])
    (content,) = column(database.path, "SELECT content FROM contexts")
    for damaged in (zlib.compress(b"[]"), content[:-1] + bytes([content[-1] ^ 1])):
        sql(database.path, "UPDATE contexts SET content = ?", damaged)
        assert faults(database) == ["dialogues whose signals, allowed acts and probabilities cannot be read: 1"]
    assert "damaged" in cli.error("learn")
    cli("forget", "x", *QUICKLY)
    assert faults(database) == []
    assert content[:-1] not in database.path.read_bytes()


def test_http_takes_them_and_late_outcomes(cli):
    found()
    said = {"speaker": "system", "acts": ["tell"], "allowed": ["tell"], "probability": 0.5}
    posted = {"id": 7, "version": 1, "turns": [HEARD, said]}
    with Server(cli) as server:
        assert server("/v1/next", {"turns": [HEARD], "allowed": ["tell"]})["probability"] == 1
        for bad in ({"turns": [HEARD], "allowed": "tell"}, {"turns": [HEARD | {"signals": {"a": "b"}}]}):
            assert server.send("/v1/next", bad)[0] == 422
        assert server.send("/v1/outcomes", {"id": 7, "success": False})[0] == 404
        server("/v1/dialogues", posted)
        for bad in ({"id": 7}, {"id": 7, "success": None}, {"id": [], "success": True}, b"[]"):
            assert server.send("/v1/outcomes", bad)[0] == 422
        assert [server("/v1/outcomes", {"id": 7, "success": False})["changed"] for _ in range(2)] == [True, False]
        assert server("/v1/dialogues", posted)["duplicates"] == 1
    assert waiting() == [[NO_CONTEXT, Context(SEEN, frozenset({"tell"}), 0.5)]]
    assert cli.json("report")["live"]["tc"] == 0


def test_explain_and_chat_take_them(cli, seen, monkeypatch):
    found()
    expected = Context(SEEN, frozenset({"tell", "give_up"}))
    cli("explain", "user: inform(place=a @b=c) @ confidence=0.4", "--allowed", "tell, give_up")
    assert seen[-1] == expected
    Path("turns.json").write_text(json.dumps({"turns": [HEARD], "allowed": ["tell", "give_up"]}))
    cli("explain", "--file", "turns.json")
    assert seen[-1] == expected
    typed = "allowed: tell, give_up\ninform(place=a) @ confidence=0.4\nsystem: give_up\nsubmit\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    cli("chat")
    assert seen[-1] == waiting()[0][1] == expected
