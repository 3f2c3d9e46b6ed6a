"""The part of the Rasa policy that needs no Rasa, against a real server. `make rasa` tries the rest."""

import json
import os
import socket
import time
from pathlib import Path

import pytest
from databases import DEADLINE
from hypothesis import given, settings
from hypothesis import strategies as st
from served import Server

from apfsba.corpus.dialogue import from_record
from apfsba.corpus.readers import read
from apfsba.serving.rasa_policy import Client, Settings, session_steps, turns_of


def said(intent, confidence=0.9, text="words", **entities):
    found = [{"entity": name, "value": value} for name, value in entities.items()]
    parsed = {"intent": {"name": intent, "confidence": confidence}, "entities": found}
    return {"event": "user", "text": text, "parse_data": parsed}


def did(name):
    return {"event": "action", "name": name}


def slot(name, value):
    return {"event": "slot", "name": name, "value": value}


def loop(name):
    return {"event": "active_loop", "name": name}


def parsed(**data):
    return {"event": "user", "parse_data": data}


PORTS = [{"entity": "port", "value": "Oban", "role": "to", "group": 1}, {"entity": "port", "role": "my own words"}]
COMMANDS = [
    *({"command": "start flow", "flow": "pay"}, {"command": "set slot", "name": "pin", "value": "1"}),
    *({"command": "correct slot", "corrected_slots": [{"name": "pin"}]}, {"command": "cannot handle", "reason": "x"}),
]
EVENTS = [
    *([parsed(entities=PORTS)], [parsed(commands=COMMANDS)], [said("faq/dogs", city=None, note="a,b=c")]),
    *([said("4711", text="/4711")], [slot("flow_hashes", {})], [did("action_session_start")]),
    *([did("action_unlikely_intent")], [did("form"), loop("form"), said("tell"), did("form")]),
    *([said("hi")], [said("tell", 0.4, city="Rome", seats=[1])], [said("nlu_fallback")], [said(None)]),
    *([said("my own words", text="/my own words")], [did("action_listen")], [did("utter_hi")], [did("form")]),
    *([did("form"), loop("form")], [did("other"), loop("other")], [did("form"), loop(None)], [loop(None)]),
    *([loop("form")], [slot("city", "Rome")], [slot("city", None)], [slot("sure", True)], [slot("tags", ["a"])]),
    *([slot("requested_slot", "city")], [{"event": "rewind"}], [{"event": "undo"}], [{"event": "bot"}]),
    [{"event": "session_started"}],
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(EVENTS), min_size=5, max_size=25))
def test_the_policy_reads_events_as_the_tracker_reader_does(tmp_path_factory, groups):
    events = [event for group in groups for event in group] + [did("utter_end")]
    file = tmp_path_factory.getbasetemp() / "tracker.json"
    file.write_text(json.dumps({"events": events}))
    *_, expected = read([file])
    sent = from_record({"turns": [turn.record() for turn in turns_of(session_steps(events))]})
    assert (sent.turns, sent.contexts) == (expected.turns, expected.contexts)


STORIES = """
stories:
- {story: a, steps: [{intent: hi}, {action: utter_hi}, {action: utter_ask}, {intent: bye}, {action: utter_bye}]}
- {story: b, steps: [{intent: order}, {action: form}, {active_loop: form}, {active_loop: null}, {action: send}]}
- {story: c, steps: [{intent: who}, {action: look}, {slot_was_set: [{known: true}]}, {action: utter_hi}]}
"""
TASK = """
[success]
any = [["sent"]]
[[rule]]
system = ["send"]
set = ["sent"]
[[reply]]
when = ["confidence < 0.5"]
say = ["utter_again"]
[[reply]]
user = ["dance"]
say = ["utter_hi", "action_dance"]
[fallback]
acts = ["utter_again"]
"""
ACTIONS = "utter_hi", "utter_ask", "utter_bye", "utter_again", "form", "send", "look", "action_listen"


class Bot:
    """Plays Rasa's part for one sender."""

    def __init__(self, port, sender="ann", **options):
        self.client = Client(Settings(f"http://127.0.0.1:{port}", **{"timeout": DEADLINE} | options))
        self.sender = sender
        self.events = []

    def choose(self, *events, form_runs=False):
        self.events += [{"timestamp": time.time()} | event for event in events]
        choice = self.client.choose(self.sender, self.events, ACTIONS, form_runs)
        if choice:
            self.events.append(did(choice.action) | {"metadata": {"apfsba": choice.decision}, "timestamp": time.time()})
        return choice and choice.action

    def turn(self, *events):
        actions = [self.choose(*events)]
        while actions[-1] not in (None, "action_listen"):
            actions.append(self.choose())
        return actions


@pytest.fixture
def server(cli, monkeypatch):
    monkeypatch.setenv("APFSBA_TOKEN", os.urandom(16).hex())
    Path("stories.yml").write_text(STORIES)
    Path("task.toml").write_text(TASK)
    cli("init", "stories.yml", "--task", "task.toml", "--policy", "mp", "--eval-dialogues", 100)
    with Server(cli) as running:
        yield running


def test_it_plays_replies_and_steps_aside_when_unsure(server):
    assert Bot(server.port).turn(said("hi")) == ["utter_hi", "utter_ask", "action_listen"]
    assert Bot(server.port).turn(said("hi", 0.2)) == ["utter_again", "action_listen"]
    for intent in ("unheard_of", "dance", "restart", "back"):
        assert Bot(server.port).turn(said(intent)) == [None]
    assert Bot(server.port).turn(did(None) | {"action_text": "Hello Ann"}, said("hi")) == [None]
    for events, expected in (([slot("known", True)], "utter_hi"), ([slot("known", None)], None), ([did("x")], None)):
        bot = Bot(server.port)
        assert bot.choose(said("who")) == "look"
        assert bot.choose(*events) == expected

    bot = Bot(server.port)
    assert bot.choose(said("order")) == "form"
    assert bot.choose(loop("form"), slot("requested_slot", "size"), form_runs=True) is None
    assert bot.choose(did("action_listen"), said("tell"), slot("size", "big"), form_runs=True) is None
    assert bot.turn(did("form"), slot("requested_slot", None), loop(None)) == ["send", "action_listen"]


def test_finished_conversations_are_posted_once(server, cli):
    bot = Bot(server.port, success_actions=["utter_ask"], success_slot="happy")
    for events in ([said("hi")], [said("bye")], [said("hi")], [did("rate"), slot("happy", False), said("restart")]):
        bot.turn(*events)
    bot.choose(did("action_restart"))
    assert bot.client.outbox.wait_until_empty(DEADLINE)
    idle = Bot(server.port, "bob", idle_seconds=0.01)
    idle.choose(said("hi"), did("utter_hi"))
    assert idle.client.outbox.wait_until_empty(DEADLINE)
    posted = sorted((one for one in cli.json("dialogues")["dialogues"] if "@" in one["id"]), key=lambda one: one["id"])
    assert [(one["id"][:3], one["success"]) for one in posted] == [("ann", True), ("ann", False), ("bob", None)]


def test_it_steps_aside_if_the_server_is_silent_gone_or_refuses(server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert Bot(silent.getsockname()[1], timeout=0.05).turn(said("hi")) == [None]
    monkeypatch.setenv("APFSBA_TOKEN", "wrong")
    assert Bot(server.port).turn(said("hi")) == [None]
    server.process.kill()
    server.process.wait()
    assert Bot(server.port).turn(said("hi")) == [None]
