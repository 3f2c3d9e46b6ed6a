"""DSTC, Schema-Guided Dialogue and ConvLab."""

import json
import zipfile

import pytest

from apfsba.corpus.readers import ReadOptions, read
from apfsba.errors import InputError


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1))
    return path


@pytest.fixture
def dstc(tmp_path):
    heard = [{"slu-hyp": [{"act": "request", "slots": [["slot", "phone"]]}], "score": 0.7}, {"slu-hyp": []}]
    prompt = [{"act": "offer", "slots": [["name", "Roma"], ["area", "north"]]}]
    turn = {"output": {"dialog-acts": prompt}, "input": {"live": {"slu-hyps": heard}}}
    write(tmp_path / "data/day/call/log.json", {"session-id": "s1", "caller-id": "ann", "turns": [turn]})
    said = {"semantics": {"json": [{"act": "bye", "slots": []}]}}
    label = {"session-id": "s1", "turns": [said], "task-information": {"feedback": {"success": False}}}
    write(tmp_path / "data/day/call/label.json", label)
    return tmp_path


def test_dstc_folders_give_what_the_system_heard(dstc):
    (dialogue,) = read([dstc])
    assert dialogue.turns == (("offer(name=Roma)", "offer(area=north)"), ("request(phone)",))
    assert (dialogue.id, dialogue.group, dialogue.success) == ("s1", "ann", False)
    assert dialogue.contexts[1].signals == {"confidence": 0.7}
    assert next(read([dstc], ReadOptions(user_acts="gold"))).contexts == ()


def test_dstc_file_lists_and_gold_acts(dstc):
    (dstc / "config").mkdir()
    (dstc / "config/dev.flist").write_text("day/call\n")
    assert [d.turns[1] for d in read([dstc / "config/dev.flist"], ReadOptions(user_acts="gold"))] == [("bye",)]
    (dstc / "data/day/call/label.json").unlink()
    with pytest.raises(InputError, match=r"need a label\.json"):
        list(read([dstc], ReadOptions(user_acts="gold")))


def sgd(name, *services):
    wish = {"act": "INFORM_INTENT", "slot": "intent", "values": ["FindBus"]}
    offer = {"act": "OFFER", "slot": "fare", "values": ["$5"], "canonical_values": ["5"]}
    turns = [{"speaker": who, "frames": [{"actions": [act]}]} for who, act in (("USER", wish), ("SYSTEM", offer))]
    return {"dialogue_id": name, "services": services, "turns": turns}


def test_sgd_is_filtered_by_service(tmp_path):
    path = write(tmp_path / "dialogues_001.json", [sgd("1", "Bus"), sgd("2", "Bus", "Inn"), sgd("3", "Inn")])
    assert len(list(read([path]))) == 3
    (dialogue,) = read([path], ReadOptions(services=("bus",)))
    assert dialogue.turns == ((), ("inform_intent(FindBus)",), ("offer(fare=5)",))
    with pytest.raises(InputError, match="the input names 'Bus, Inn'"):
        list(read([path], ReadOptions(services=("Car",))))


def convlab(system_acts):
    asked = {"categorical": [{"intent": "inform", "domain": "inn", "slot": "area", "value": "north"}]}
    turns = [{"speaker": "user", "dialogue_acts": asked}, {"speaker": "system", "dialogue_acts": system_acts}]
    return [{"dataset": "inns", "dialogue_id": "inns-train-0", "domains": ["inn"], "turns": turns}]


def test_convlab_reads_alike_zipped_or_not(tmp_path):
    path = write(tmp_path / "dialogues.json", convlab({"binary": [{"intent": "bye", "domain": "general", "slot": ""}]}))
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(path, "data/dialogues.json")
    expected = ("inns-train-0", ((), ("inform(inn-area=north)",), ("bye",)))
    assert [(d.id, d.turns) for d in read([path, tmp_path / "data.zip"])] == [expected] * 2


def test_a_corpus_without_system_acts_is_refused(tmp_path):
    with pytest.raises(InputError, match="no system acts"):
        list(read([write(tmp_path / "dialogues.json", convlab({}))]))
