"""DSTC, Schema-Guided Dialogue and ConvLab."""

import json
import zipfile

import pytest

from apfsba.corpus.published_split import for_init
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


def trip(name, *services):
    def turn(who, service, act):
        return {"speaker": who, "frames": [{"service": service, "actions": [{"act": act, "slot": "day"}]}]}

    turns = [turn(who, one, act) for one in services for who, act in (("USER", "INFORM"), ("SYSTEM", "OFFER"))]
    return {"dialogue_id": name, "services": services, "turns": turns}


def test_slots_of_two_services_stay_apart_unless_one_service_is_asked_for(tmp_path):
    path = write(tmp_path / "dialogues_001.json", [trip("1", "Bus", "Inn"), trip("2", "Bus")])
    both, one = read([path])
    assert both.turns[1::2] == (("inform(Bus-day)",), ("inform(Inn-day)",))
    assert one.turns[1] == ("inform(Bus-day)",)
    (alone,) = read([path], ReadOptions(services=("Bus",)))
    assert (alone.id, alone.turns[1]) == (one.id, ("inform(day)",))


def test_convlab_keeps_its_split_which_is_no_part_of_a_digest(tmp_path):
    (record,) = convlab({"binary": [{"intent": "bye"}]})
    parts = ["train", "validation", "test", "other"]
    found = list(read([write(tmp_path / "a.json", [record | {"data_split": part} for part in parts])]))
    assert [one.role for one in found] == ["train", "validation", "test", None]
    assert len({one.digest() for one in found}) == 1


@pytest.mark.parametrize(
    ("folder", "options", "roles"),
    [
        ("", [], {"train": 12, "validation": 12, "test": 12}),
        ("", ["--split", "train=100"], {"train": 36}),
        ("train", [], {"train": 12}),
    ],
)
def test_init_follows_the_folders_of_sgd_unless_it_is_given_a_split(cli, tmp_path, folder, options, roles):
    for part in ("train", "dev", "test"):
        write(tmp_path / "sgd" / part / "dialogues_001.json", [trip(f"{part}{i}", "Bus") for i in range(12)])
    task = tmp_path / "task.toml"
    task.write_text('[success]\nany = [["done"]]\n[[rule]]\nsystem = ["offer*"]\nset = ["done"]\n')
    assert cli.json("init", tmp_path / "sgd" / folder, "--task", task, *options)["roles"] == roles


def test_init_splits_a_corpus_that_is_all_held_out(tmp_path):
    path = write(tmp_path / "test/dialogues_001.json", [trip("1", "Bus")])
    warnings = []
    assert [one.role for one in read([path])] == ["test"]
    assert [one.role for one in for_init(read([path]), warnings.append)] == [None]
    assert ["split like any log" in text for text in warnings] == [True]


def test_multiwoz_takes_its_acts_from_their_own_file(tmp_path):
    turns = [{"speaker": who, "turn_id": str(i), "frames": []} for i, who in enumerate(["USER", "SYSTEM"] * 2)]
    path = write(tmp_path / "dev/dialogues_001.json", [{"dialogue_id": "A.json", "services": [], "turns": turns}])
    with pytest.raises(InputError, match=r"dialog_acts\.json is not in its folder"):
        list(read([path]))
    said = [
        {"Taxi-Inform": [["leaveat", "09:15"], ["none", "none"]]},
        {"Taxi-Request": [["destination", "?"]]},
        {},
        {"general-bye": [["none", "none"]]},
    ]
    write(tmp_path / "dialog_acts.json", {"A.json": {i: {"dialog_act": acts} for i, acts in enumerate(said)}})
    expected = ((), ("inform(taxi-leaveat=09:15)", "inform(taxi)"), ("request(taxi-destination)",), (), ("bye",))
    assert [(one.role, one.turns) for one in read([tmp_path, path])] == [("validation", expected)] * 2


def test_a_corpus_laid_out_in_links_keeps_its_split(tmp_path):
    blob = write(tmp_path / "blobs/3f0c", [trip("1", "Bus")])
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/dialogues_001.json").symlink_to(blob)
    (tmp_path / "dialogues_002.json").symlink_to(write(tmp_path / "test/dialogues_002.json", [trip("2", "Bus")]))
    assert [one.role for one in read([tmp_path / "dev"])] == ["validation"]
    assert [one.role for one in read([tmp_path / "dialogues_002.json"])] == ["test"]
