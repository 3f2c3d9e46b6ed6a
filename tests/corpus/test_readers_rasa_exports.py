"""Rasa's exports and a bot's folder, as they really come. All the data is synthetic."""

import csv
import io
import json

import pytest
from databases import found

from apfsba.corpus.readers import ReadOptions, read
from apfsba.errors import InputError


def said(intent, **data):
    return {"event": "user", "text": "SECRET", "parse_data": {"intent": {"name": intent}} | data}


def did(name):
    return {"event": "action", "name": name}


def loop(name):
    return {"event": "active_loop", "name": name}


def slot(name, value):
    return {"event": "slot", "name": name, "value": value}


def timed(events, sender="ann"):
    return [event | {"timestamp": 100 + i / 2, "sender_id": sender} for i, event in enumerate(events)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def turns(*paths, **options):
    return [dialogue.turns for dialogue in read(paths, ReadOptions(**options))]


def tracked(folder, events):
    return turns(write(folder, {"a.json": json.dumps({"sender_id": "ann", "events": events})}))


LISTEN, REWIND, TWO_STAGE = did("action_listen"), {"event": "rewind"}, "action_two_stage_fallback"
START = [did("action_session_start"), {"event": "session_started"}, LISTEN]
HELLO = [*START, said("hi"), did("utter_hi"), LISTEN]
CALL = [*HELLO, said("bye"), did("utter_bye"), LISTEN]
GREETED = ((), ("hi",), ("utter_hi",))
TURNS = (*GREETED, ("bye",), ("utter_bye",))
UNSURE = [said("nlu_fallback"), did(TWO_STAGE), loop(TWO_STAGE), LISTEN]
CLARIFIED = [*UNSURE, said("out_of_scope"), did(TWO_STAGE), LISTEN, said("bye"), did(TWO_STAGE), loop(None), REWIND]


@pytest.mark.parametrize(
    ("message", "acts"),
    [
        (said("faq/dogs"), ("faq",)),
        (
            said("go", entities=[{"entity": "port", "value": "Oban", "role": "to", "group": "2"}]),
            ("go", "inform(port=Oban)", "inform(port.to.2=Oban)"),
        ),
        (said("go", entities=[{"entity": "port", "value": "a,SECRET=b", "role": "my SECRET"}]), ("go", "inform(port)")),
        (said("go", entities=[{"entity": "port", "value": None}]), ("go",)),
        (said("4711") | {"text": "/4711"}, ()),
        (said(None, commands=[{"command": "start flow", "flow": "pay"}]), ("start_flow(pay)",)),
        (said(None, commands=[{"command": "set slot", "name": "pin", "value": "SECRET"}]), ("inform(pin)",)),
        (said(None, commands=[{"command": "cannot handle", "reason": "SECRET"}]), ("cannot_handle",)),
    ],
)
def test_a_message_as_acts(tmp_path, message, acts):
    assert tracked(tmp_path, [message, slot("flow_hashes", {"pay": "1"}), did("ok")]) == [((), acts, ("ok",))]


def test_a_two_stage_fallback_leaves_only_the_clarified_message(tmp_path):
    assert tracked(tmp_path, [*HELLO, *CLARIFIED, LISTEN, said("bye"), did("utter_bye")]) == [TURNS]


def test_what_starts_a_session_is_no_part_of_the_one_before(tmp_path):
    opening = [slot("session_started_metadata", {"page": 1}), did("action_session_start"), slot("name", "Ann")]
    assert tracked(tmp_path, [*HELLO, *opening, *HELLO[1:]]) == [GREETED, GREETED]


def test_every_export_of_a_conversation_begins_with_the_turns_of_the_one_before(tmp_path):
    asked = [did("form"), slot("requested_slot", "city"), LISTEN]
    form = [said("book"), did("form"), loop("form"), LISTEN, said("tell"), slot("day", 1), *asked]
    form += [said("help"), did("utter_help"), *asked, said("tell"), slot("city", "Rome"), did("form"), loop(None)]
    events = timed([*HELLO, *CLARIFIED, LISTEN, *form, did("submit"), LISTEN, *UNSURE])
    (earlier,) = read([write(tmp_path, {"a.jsonl": lines(events[: len(HELLO)])})])
    for end in range(len(HELLO), len(events) + 1):
        (later,) = read([write(tmp_path, {"a.jsonl": lines(events[:end])})])
        *settled, last = earlier.turns
        assert (later.id, later.turns[: len(settled)]) == (earlier.id, tuple(settled))
        assert later.turns[len(settled)][: len(last)] == last
        earlier = later
    assert earlier.turns[-1] == ("submit",)


@pytest.mark.parametrize("names", [("b.jsonl", "a.jsonl"), ("rasa_event.log.1", "rasa_event.log")])
def test_rotated_files_that_overlap_are_one_dialogue(tmp_path, names):
    events = timed(CALL)
    assert turns(write(tmp_path, {names[0]: lines(events[:7]), names[1]: lines(events[3:])})) == [TURNS]


def test_single_events_go_in_time_order_and_a_tracker_keeps_its_own(tmp_path):
    events = [event | {"timestamp": int(event["timestamp"])} for event in timed(CALL)]
    assert turns(write(tmp_path / "a", {"a.jsonl": lines(events[::-1] * 2)})) == [TURNS]
    assert tracked(tmp_path / "b", [event | {"timestamp": 99 - i} for i, event in enumerate(CALL)]) == [TURNS]


def test_the_sql_table_as_json_and_as_csv(tmp_path):
    rows = [
        {"id": i, "sender_id": sender, "type_name": event["event"], "data": json.dumps(event | {"timestamp": 5 + i})}
        for i, event in enumerate(CALL)
        for sender in ("ann", "007")
    ]
    table = io.StringIO()
    csv.writer(table).writerows([rows[0], *(row.values() for row in rows)])
    write(tmp_path, {"a.csv": table.getvalue(), "a.jsonl": lines(rows)})
    for path in (tmp_path / "a.csv", tmp_path / "a.jsonl", tmp_path):
        assert [(one.group, one.turns) for one in read([path])] == [("ann", TURNS), ("007", TURNS)]


def test_events_without_a_sender_are_refused(tmp_path):
    with pytest.raises(InputError, match=r'a\.jsonl:1: events with no "sender_id"'):
        turns(write(tmp_path, {"a.jsonl": lines(CALL)}))


def story(intent):
    return f"stories:\n- story: a\n  steps:\n  - intent: {intent}\n  - action: ok\n"


BESIDE_STORIES = {
    "data/stories.yml": story("learnt"),
    "data/nlu.yml": "nlu:\n- lookup: city\n  examples: |\n    - Rome\n",
    "data/cities.csv": b"city\nK\xf6ln\n",
    "data/broken.json": "{oops",
    "data/test_more.yml": story("tested"),
    "actions/diary.json": '{"events": [{"event": "concert"}]}',
    "actions/menu.jsonl": '{"dish": "soup"}\n',
    "deploy/role.yaml": "rules:\n{{- if .Values }}\n",
    "models/a.zip": "not a corpus",
    "results/failed_test_stories.yml": story("failed"),
    ".rasa/cache/a.yml": story("cached"),
    "env/pyvenv.cfg": "",
    "env/lib/rasa/data/stories.yml": story("installed"),
    "tests/conversations.yml": story("tested"),
    "exports/events.jsonl": lines(timed(CALL)),
}


@pytest.mark.parametrize("more", [{}, {"domain.yml": "intents: [hi]", "data/game.json": '{"turns": 3}'}])
def test_only_a_bots_stories_and_exports_are_read(tmp_path, more):
    notes = []
    found = [one.turns for one in read([write(tmp_path, BESIDE_STORIES | more)], notify=notes.append)]
    assert found == [TURNS, ((), ("learnt",), ("ok",))]
    assert any("`apfsba test` reads: 2," in note for note in notes)
    tested = [((), ("tested",), ("ok",))]
    assert turns(tmp_path / "tests", test_stories=True) == turns(tmp_path / "data/test_more.yml") == tested


def test_a_broken_export_in_a_bots_folder_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match=r"a\.json:1: not valid JSON"):
        turns(
            write(tmp_path, {"domain.yml": "", "data/a.yml": story("hi"), "a.json": '{"sender_id": "a", "events": ['})
        )


@pytest.mark.parametrize("name", [None, "rasa"])
def test_markdown_stories_are_named_as_such(tmp_path, name):
    with pytest.raises(InputError, match=r"Rasa 1's Markdown.*rasa data convert core"):
        turns(write(tmp_path, {"a.md": "## greet\n* hi\n  - utter_hi\n"}) / "a.md", format=name)


def test_going_back_rewinds_twice_in_one_clock_tick(tmp_path):
    events = timed([*CALL, said("back"), did("action_back"), REWIND])
    assert turns(write(tmp_path, {"a.jsonl": lines([*events, events[-1], events[-1]])})) == [GREETED]


VISIT = [did("action_session_start"), said("greet"), did("utter_hi"), said("thanks"), did("utter_bye")]


def test_a_session_that_the_window_of_an_export_cut_is_left_out(tmp_path):
    events = timed(VISIT)[3:] + [event for sender in "bcde" for event in timed(VISIT, sender)]
    notes = []
    kept = list(read([write(tmp_path, {"a.jsonl": lines(events)})], ReadOptions(), notes.append))
    assert [one.group for one in kept] == list("bcde")
    assert ["sessions that began before the export did: 1" in note for note in notes] == [True]


def test_the_rest_of_a_stored_session_is_not_a_new_dialogue(cli, tmp_path):
    events = timed(VISIT)
    write(
        tmp_path, {"1.jsonl": lines(events[:4]), "2.jsonl": lines(events[3:]), "3.jsonl": lines(timed(VISIT[1:], "b"))}
    )
    found()
    assert cli.json("ingest", tmp_path / "1.jsonl")["queued"] == 1
    rest = cli.json("ingest", tmp_path / "2.jsonl", tmp_path / "3.jsonl")
    assert rest["queued"] == 1
    assert ["is a later part of the stored 'ann@" in text for text in rest["conflicts"]] == [True]
    assert cli.json("ingest", tmp_path / "1.jsonl", tmp_path / "2.jsonl")["conflicts"] == []


def test_a_command_that_clears_a_slot_does_not_give_it(tmp_path):
    commands = [{"command": "set slot", "name": name, "value": value} for name, value in (("day", None), ("port", 0))]
    assert tracked(tmp_path, [said(None, commands=commands), did("utter_ok")]) == [
        ((), ("inform(port)",), ("utter_ok",))
    ]
