"""The synthetic callers with confidences and true outcomes."""

import json
from statistics import mean

import pytest
from labelled import READ_BACK, confirming_below, orders

from apfsba.corpus.dialogue import from_record
from apfsba.simulation.synthetic import converse_labelled, generate_labelled, outcomes


def success(records):
    return mean(record["success"] for record in records)


def says(record, name):
    return any(act.startswith(name) for turn in record["turns"] for act in turn["acts"])


def test_confirming_when_unsure_is_truly_best():
    never, unsure, always = (list(converse_labelled(confirming_below(cut), 1000, 1)) for cut in (0, 0.6, 2))
    assert success(unsure) > max(success(never), success(generate_labelled(1000, 1))) + 0.15
    assert success(unsure) > success(always) + 0.03
    assert sum(len(one["turns"]) for one in unsure) < sum(len(one["turns"]) for one in always)


def test_only_mishearing_fails_a_result(monkeypatch):
    def told():
        return [one for one in converse_labelled(confirming_below(0), 200, 1) if says(one, "inform(result")]

    assert success(told()) < 0.7
    monkeypatch.setattr(outcomes, "LINE", 1e-9)
    assert success(told()) == 1


@pytest.mark.parametrize("acts", [["inform(result)"], ["query", "inform(result)"], None])
def test_a_result_out_of_nowhere_is_no_success(acts):
    assert success(converse_labelled(lambda _: acts, 50, 1)) == 0


def test_the_old_bot_gives_results_with_and_without_confirming():
    told = [one for one in generate_labelled(400) if says(one, "inform(result")]
    assert 0.1 < mean(not says(one, ("confirm", "echo")) for one in told) < 0.5


def test_example_prints_records_that_can_be_read(cli):
    records = list(map(json.loads, cli("example", "--outcomes", "--calls", 30, "--rich").splitlines()))
    assert records == list(generate_labelled(30, rich=True))
    assert {from_record(record).success for record in records} == {True, False}
    heard = [turn for record in records for turn in record["turns"][1::2] if "bye" not in turn["acts"]]
    assert all(0 <= turn["signals"]["confidence"] <= 1 for turn in heard)


def test_reading_an_order_back_raises_success():
    records = list(orders(3000))
    read = [one for one in records if says(one, READ_BACK)]
    unread = [one for one in records if not says(one, READ_BACK)]
    assert (len(read) / 3000, success(read), success(unread)) == pytest.approx((0.3, 0.9, 0.5), abs=0.03)
