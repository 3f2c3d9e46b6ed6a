import json

import pytest

from apfsba.corpus.readers import read
from apfsba.errors import InputError


def stories(folder, *texts):
    for i, text in enumerate(texts):
        (folder / f"{i}.yml").write_text(text, "utf-8")
    notes = []
    return [d.turns for d in read([folder], notify=notes.append)], "\n".join(notes)


def test_entities_slots_and_forms(tmp_path):
    text = """
stories:
- story: booking
  steps:
  - intent: yes
    entities: [{city: Rome}, day, {entity: seat, value: aisle, role: out}]
  - action: form
  - active_loop: form
  - slot_was_set: [{requested_slot: name}, {price: null}]
  - action: action_listen
  - user: I am [Ann](name)
    intent: tell
rules:
- rule: greet
  steps: [{intent: hi}, {action: utter_hi}]
"""
    found, notes = stories(tmp_path, text)
    user = ("yes", "inform(city=Rome)", "inform(day)", "inform(seat=aisle)", "inform(seat.out=aisle)")
    system = ("form", "active_loop(form)")
    assert found == [((), user, system, ("tell", "inform(name=Ann)", "slot_was_reset(price)"))]
    assert "Rasa rules" in notes


def test_or_steps_branch_and_checkpoints_join_across_files(tmp_path):
    first = "stories: [{story: a, steps: [{or: [{intent: hi}, {intent: hey}]}, {action: ask}, {checkpoint: asked}]}]"
    second = """
stories:
- {story: b, steps: [{checkpoint: asked}, {intent: ok}]}
- {story: c, steps: [{checkpoint: asked, slot_was_set: [{member: true}]}, {intent: never}]}
- {story: d, steps: [{user: Hello there}, {bot: Hi}]}
"""
    found, notes = stories(tmp_path, first, second)
    assert sorted(found) == [((), (greeting,), ("ask",), ("ok",)) for greeting in ("hey", "hi")]
    assert "no story reaches" in notes
    assert "end-to-end" in notes


def test_a_loop_through_a_checkpoint_ends(tmp_path):
    text = """
stories:
- {story: a, steps: [{action: ask}, {checkpoint: c}]}
- {story: b, steps: [{checkpoint: c}, {intent: what}, {action: ask}, {checkpoint: c}]}
- {story: c, steps: [{checkpoint: c}, {intent: ok}]}
"""
    found, notes = stories(tmp_path, text)
    assert (("ask",), ("what",), ("ask",), ("ok",)) in found
    assert "loops" in notes


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("  - intent: a\n    action: b", "0.yml:4: a step has exactly one of"),
        ("  - action: a\n    action: b", "0.yml:5: .*is a dash missing"),
        ("\t- action: a", "0.yml:4: .*not tabs"),
        ("  - intent:\xa0a\n    entities: []", "no-break space"),
    ],
)
def test_a_broken_story_is_refused_with_its_line(tmp_path, steps, message):
    with pytest.raises(InputError, match=message):
        stories(tmp_path, f"stories:\n- story: a\n  steps:\n{steps}\n")


def said(intent, time=1):
    return {"event": "user", "timestamp": time, "text": "private", "parse_data": {"intent": {"name": intent}}}


def did(name):
    return {"event": "action", "name": name}


EVENTS = [
    *(did("action_session_start"), {"event": "session_started"}, {"event": "slot", "name": "old", "value": 1}),
    *(did("action_listen"), said("hi"), did("utter_hi"), {"event": "bot", "text": "Hello"}, did("action_listen")),
    *(said("mumble"), did("action_default_fallback"), {"event": "rewind"}, did("action_listen")),
    *(said("book"), {"event": "slot", "name": "city", "value": "Rome"}, did("oops"), {"event": "undo"}, did("done")),
    *({"event": "restart"}, said("bye", 2), did("utter_bye")),
]
SESSIONS = [
    ((), ("hi",), ("utter_hi",), ("book", "slot_was_set(city=Rome)"), ("done",)),
    ((), ("bye",), ("utter_bye",)),
]


def test_each_session_of_a_tracker_is_a_dialogue(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"sender_id": "ann", "events": EVENTS}))
    dialogues = list(read([tmp_path / "a.json"]))
    assert [(d.group, d.turns) for d in dialogues] == [("ann", turns) for turns in SESSIONS]
    assert dialogues[0].id != dialogues[1].id


def test_single_events_of_several_senders_may_be_interleaved(tmp_path):
    lines = [json.dumps(event | {"sender_id": sender}) for event in EVENTS for sender in ("ann", "bob")]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert [d.turns for d in read([tmp_path / "a.jsonl"]) if d.group == "bob"] == SESSIONS


def test_a_story_and_a_tracker_give_a_form_the_same_turns(tmp_path):
    text = """
stories:
- story: interrupted
  steps: [{intent: book}, {action: form}, {active_loop: form}, {intent: help}, {action: utter_help}, {action: form},
          {slot_was_set: [{city: Rome}]}, {active_loop: null}, {action: submit}]
"""
    asks = {"event": "slot", "name": "requested_slot", "value": "city"}
    events = [
        *(said("book"), did("form"), {"event": "active_loop", "name": "form"}, asks, did("action_listen")),
        *(said("mumble"), did("form"), asks, did("action_listen")),
        *(said("help"), {"event": "action_execution_rejected"}, did("utter_help"), did("form"), asks),
        *(said("tell"), {"event": "slot", "name": "city", "value": "Rome"}, did("form"), asks | {"value": None}),
        *({"event": "active_loop", "name": None}, did("submit")),
    ]
    (tmp_path / "a.json").write_text(json.dumps({"events": events}))
    form = ("form", "active_loop(form)")
    ended = ("form_ended(form)", "slot_was_set(city=Rome)")
    assert (
        stories(tmp_path, text)[0] == [((), ("book",), form, ("help",), ("utter_help", *form), ended, ("submit",))] * 2
    )


@pytest.mark.parametrize(("actions", "note"), [("ba", "in another order"), ("cdc", "repeats an action")])
def test_an_order_that_a_learned_reply_cannot_keep_is_pointed_out(tmp_path, actions, note):
    steps = ([{"intent": "hi"}, *({"action": name} for name in names)] for names in ("ab", actions))
    assert note in stories(tmp_path, json.dumps({"stories": [{"steps": one} for one in steps]}))[1]


@pytest.mark.parametrize(
    ("steps", "heard"),
    [
        ("{intent: faq/dogs}, {metadata: {by: me}}", [("faq",)]),
        ("{intent: go, entities: [{city: null}]}", [("go",)]),
        ("{intent: go, entities: [{city: A, role: to}]}", [("go", "inform(city=A)", "inform(city.to=A)")]),
        ("""{intent: go, user: '[A][{"entity": "a"}, {"entity": "b"}]'}""", [("go", "inform(a=A)", "inform(b=A)")]),
        ("""{intent: go, user: '/go{"a": "A"}'}""", [("go", "inform(a=A)")]),
        ("{intent: go}, {or: [{slot_was_set: [{a: 1}, b]}]}", [("go", f"slot_was_set({s})") for s in ("a=1", "b")]),
    ],
)
def test_a_users_step_as_acts(tmp_path, steps, heard):
    found, _ = stories(tmp_path, f"stories: [{{story: a, steps: [{steps}, {{action: ok}}]}}]")
    assert found == [((), acts, ("ok",)) for acts in heard]


@pytest.mark.parametrize(
    ("step", "condition", "mapping", "reached"),
    [
        ("{slot_was_set: [{size: True}]}", "slot_was_set: [{size: true}]", None, True),
        ("{slot_was_set: [size]}", "slot_was_set: [{size: null}]", None, False),
        ("{slot_was_set: [{size: S}]}", "slots: [{size: L}]", None, False),
        ("{intent: go, entities: [{size: L}]}", "slot_was_set: [{size: L}]", None, True),
        ("{intent: go, entities: [{size: L}]}", "slot_was_set: [{size: L}]", "type: custom", False),
        ("{intent: go, entities: [{cup: L}]}", "slot_was_set: [{size: L}]", "type: from_entity, entity: cup", True),
    ],
)
def test_a_checkpoints_condition_behind_a_link(tmp_path, step, condition, mapping, reached):
    text = f"""
stories:
- {{story: a, steps: [{{action: ask}}, {step}, {{checkpoint: c}}]}}
- {{story: link, steps: [{{checkpoint: c}}, {{checkpoint: d}}]}}
- {{story: b, steps: [{{checkpoint: d, {condition}}}, {{action: extra}}]}}
"""
    (found,), _ = stories(tmp_path, text, f"slots: {{size: {{mappings: [{{{mapping}}}]}}}}" if mapping else "")
    assert ("extra" in found[-1]) == reached
