import random
import sys
from collections import UserDict, UserList, deque
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from types import MappingProxyType

import numpy as np
import pytest
from databases import eventually
from served import record
from toys import WITHOUT_LABELS

from apfsba import limits
from apfsba.api import ConflictError, InputError, Service, UnknownVersionError
from apfsba.automaton.alphabet import END
from apfsba.automaton.dialogues import Dialogues
from apfsba.daemon import live
from apfsba.serving import manager_cache as managers
from apfsba.simulation.synthetic import generate
from apfsba.storage.database import Database

OPENING = ("welcome", "request(departure)")


def histories(count, seed=5):
    dialogues = generate(count, seed, habits="changed")
    return [one.turns[:end] for one in dialogues for end in range(0, len(one.turns) + 1, 2)]


def decide(service, turns, **options):
    return service.start(record(turns)["turns"], **options).decide()


def test_a_reply_holds_the_acts_the_attributes_and_the_latest_values(db):
    conversation = Service(db).start()
    opening = conversation.reply()
    assert "welcome" in opening.acts
    assert (opening.end, opening.version, opening.smoothed, opening.reason) == (False, 1, False, "policy")
    first = conversation.reply(["inform(departure=Elm Square)"])
    second = conversation.reply(["negate", "Inform(Departure=Dune Road)"])
    assert (first.attributes, first.slots) == (("heard_departure",), {"departure": "Elm Square"})
    assert second.slots == {"departure": "Dune Road"}
    assert conversation.turns[::2] == (opening.acts, first.acts, second.acts)


@pytest.mark.parametrize("mapping", [dict, MappingProxyType, UserDict])
@pytest.mark.parametrize("sequence", [tuple, list, deque, UserList])
def test_a_conversation_is_taken_up_from_any_sequences_and_mappings(db, sequence, mapping):
    service = Service(db)
    first = service.start()
    said = {"system": first.reply().acts, "user": ["inform(departure=A)"]}
    first.hear(said["user"])
    again = service.start(sequence(mapping({"speaker": who, "acts": sequence(acts)}) for who, acts in said.items()))
    assert (again.turns, again.decide()) == (first.turns, first.decide())


def test_an_act_may_be_any_kind_of_string(db):
    acts = [Enum("Acts", {"YES": "affirm"}, type=str).YES, np.str_("bye")]
    turn = Service(db).start([{"speaker": "user", "acts": acts}]).turns[-1]
    assert [(type(act), act) for act in turn] == [(str, "affirm"), (str, "bye")]


@pytest.mark.parametrize("acts", ["bye", "", b"", {"bye": 1}, ("bye", 1), None])
def test_text_and_other_values_do_not_pass_for_a_sequence_of_acts(db, acts):
    with pytest.raises(InputError, match="not a list of strings"):
        Service(db).start([{"speaker": "user", "acts": acts}])


def test_a_hang_up_ends_the_dialogue(db):
    conversation = Service(db).start()
    conversation.reply()
    reply = conversation.reply("bye")
    assert (reply.acts, reply.end, reply.reason) == ((), True, "hang_up")
    assert conversation.turns[-1] == ("bye",)


def test_the_user_may_speak_first_and_neighbouring_turns_are_joined(db):
    service = Service(db)
    conversation = service.start()
    conversation.hear(["inform(departure=A)"])
    conversation.hear(["inform(time=9)"])
    assert conversation.turns == ((), ("inform(departure=A)", "inform(time=9)"))
    assert conversation.decide() == decide(service, conversation.turns)


def test_the_system_does_not_speak_twice_and_a_refused_turn_changes_nothing(db):
    conversation = Service(db).start()
    opening = conversation.reply()
    with pytest.raises(InputError, match="user's turn"):
        conversation.reply()
    for add in (conversation.say, conversation.hear):
        with pytest.raises(InputError, match="not an act"):
            add(["inform(a=1)", "inform("])
    assert conversation.turns == (opening.acts,)
    assert conversation.reply([]).slots == {}


def test_a_backend_turn_moves_the_attributes(db):
    conversation = Service(db).start(record([OPENING, ("inform(time=03:00)",)])["turns"])
    conversation.say(["no_bus", "request(time)"])
    assert conversation.reply([]).attributes == ("no_bus",)


def test_a_conversation_has_a_longest_length(db):
    conversation = Service(db).start(record([("welcome",), ()] * (limits.TURNS // 2))["turns"])
    with pytest.raises(InputError, match="too many turns"):
        conversation.reply()


def test_a_conversation_stays_on_its_version_and_new_ones_follow_the_pointer(db, cli):
    service = Service(db)
    earlier = service.start()
    cli.learn()
    cli("promote", 2)
    later = eventually(lambda: (one := service.start()).version == 2 and one)
    cli("rollback", 1)
    eventually(lambda: service.start().version == 1)
    assert (earlier.reply().version, later.reply().version, service.start(version=2).version) == (1, 2, 2)


@pytest.mark.parametrize("name", [7, 0, -1, 10**30, "latest"])
def test_an_unknown_version_never_means_another(db, name):
    with pytest.raises(UnknownVersionError):
        Service(db).start(version=name)


def test_a_submitted_dialogue_counts_once_and_keeps_no_values(db, cli):
    service = Service(db)
    conversation, other = service.start(), service.start(policy="tcp")
    conversation.reply(["inform(departure=Zanzibar)"])
    assert [conversation.submit(success=True), conversation.submit(success=True)] == [True, False]
    with pytest.raises(ConflictError):
        conversation.submit(success=False)
    other.reply()
    assert other.submit(id="trial")
    assert cli.json("status")["waiting"] == 2
    assert cli.json("report")["live"] == {"calls": 1, "tc": 1, "adl": 2}
    assert not any(b"zanzibar" in file.read_bytes().lower() for file in db.parent.iterdir() if file.is_file())


@pytest.mark.parametrize("policy", WITHOUT_LABELS)
def test_the_memos_change_no_decision(db, policy):
    service = Service(db)
    manager = service.start(policy=policy)._live.manager
    space = manager.model.space
    for turns in histories(15) * 2:
        edges = Dialogues.of(space, [turns]).edges
        choices = manager.decide(space.ends(edges[-1:])[0], edges[None, :-1]).choices
        reply = decide(service, turns, policy=policy)
        assert (None if reply.end else reply.acts) in [
            None if symbol == END else space.alphabet.spellings[symbol] for symbol in choices.symbol
        ]


def test_draws_follow_the_probabilities_and_a_seed_fixes_them(db):
    service = Service(db)
    drawn = [service.start(policy="rs", seed=seed).decide().acts for seed in range(2_000)]
    assert drawn[:50] == [service.start(policy="rs", seed=seed).decide().acts for seed in range(50)]
    actions = service.start(policy="rs").explain()["actions"]
    assert len(actions) > 1
    assert np.allclose([drawn.count(one["acts"]) / 2_000 for one in actions], [a["chance"] for a in actions], atol=0.04)


def test_threads_that_meet_unseen_acts_at_once_decide_as_one_thread_does(db):
    draws = random.Random(0)
    asked = [(*turns[:-1], (*turns[-1], f"new{draws.randrange(300)}")) for turns in histories(60) if turns]
    alone, shared, before = Service(db), Service(db), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as threads:
            replies = list(threads.map(lambda turns: decide(shared, turns), asked))
    finally:
        sys.setswitchinterval(before)
    assert replies == [decide(alone, turns) for turns in asked]


@pytest.mark.parametrize("policy", [None, "tcp"])
@pytest.mark.parametrize("bound", ["NEW_SYMBOLS", "NEW_EDGES", "NEW_CHARACTERS"])
def test_endless_new_acts_do_not_grow_the_space_for_ever(db, monkeypatch, bound, policy):
    monkeypatch.setattr(live, bound, 50)
    monkeypatch.setattr("apfsba.api.POLL_SECONDS", 0)
    service = Service(db)
    earlier = service.start(policy=policy)
    size, replies = len(earlier._live.space.alphabet), set()
    for number in range(120):
        conversation = service.start(record([OPENING, (f"new{number}",)])["turns"], policy=policy)
        replies.add(conversation.decide().acts)
        assert len(conversation._live.space.alphabet) <= size + 52
    assert len(replies) == 1
    assert "welcome" in earlier.reply().acts


def test_only_a_few_managers_stay_loaded(db):
    loaded = managers.ManagerCache(Database(db))
    active, policies = loaded.active, [f"mpp:depth={depth}" for depth in range(1, managers.KEPT_MANAGERS + 4)]
    for policy in policies:
        assert loaded.get(1, policy) is loaded.ready(None, policy.upper())
    assert sum(bool(loaded.ready(None, policy)) for policy in policies) == managers.KEPT_MANAGERS
    assert loaded.ready(None, None) is active
