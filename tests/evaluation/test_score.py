import json
import math

import pytest
from toys import dialogues_of, model_of

from apfsba.api import Service
from apfsba.evaluation.scoring import score
from apfsba.policies.manager import Manager
from apfsba.simulation.synthetic import generate


def test_figures_are_those_worked_by_hand():
    model = model_of(["ask / give / order / ok"] * 3 + ["ask / huh / ask / give / order / ok"])
    found = score(
        Manager(model, "mp"), dialogues_of(model.space, ["ask / give / order / ok", "ask / huh / order / ok+thanks"])
    )
    assert (found.system_turns, found.system_accuracy, found.user_turns) == (2, 0.5, 4)
    # The user said give (3/4), ok (1), huh (1/4), and something never heard before.
    assert found.user.perplexity == pytest.approx(math.prod([0.75, 1, 0.25, 1e-5]) ** -0.25)
    assert found.baselines["majority"].system_accuracy == 1  # The opening turn is not the majority's.
    assert found.baselines["bigram"].user.f1 == pytest.approx(2 * 3 / (4 + 5))


def test_dialogues_with_nothing_to_score_give_no_figures():
    model = model_of(["ask / give / order"], paper=False)
    found = score(Manager(model, "tree"), dialogues_of(model.space, ["ask"]))
    assert (found.system_accuracy, found.user.perplexity) == (None, None)


def test_the_model_beats_its_baselines_on_new_calls_and_notices_old_ones(db, cli, tmp_path):
    cli("rebuild", "--task", "bus", "--policy", "tree", "--eval-dialogues", 100)
    for name, seed in (("old", 0), ("new", 5)):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(json.dumps(one.to_record()) for one in generate(200, seed)))
    found = cli.json("score", "new.jsonl")
    assert found["trained_on"] == 0
    for baseline in found["baselines"].values():
        assert found["system_accuracy"] > baseline["system_accuracy"]
        assert found["user_perplexity"] < baseline["user_perplexity"]
    assert "ids of training dialogues" in cli("score", "old.jsonl")


def test_dstc2_from_the_training_file_alone(shared, cli):
    cli("init", shared / "corpora/dstc2/train.jsonl", "--task", "dstc2", "--split", "train=100", "--policy", "tree")
    found = cli.json("score", shared / "corpora/dstc2/dev.jsonl")
    assert (found["policy"], found["system_turns"]) == ("tree", 3428)
    assert found["system_accuracy"] >= 0.66
    assert found["user_perplexity"] < 7.5


def test_the_score_is_that_of_the_replies_that_callers_get(db, cli, tmp_path):
    calls = list(generate(40, seed=5))
    (tmp_path / "new.jsonl").write_text("\n".join(json.dumps(one.to_record()) for one in calls))
    service, right = Service(db), []
    for call in calls:
        turns = call.to_record()["turns"]
        for at in range(2, len(turns), 2):
            said = {act.partition("=")[0].rstrip(")") for act in turns[at]["acts"]}
            if "no_bus" not in said:
                right.append(said == {act.rstrip(")") for act in service.start(turns[:at]).decide().acts})
    found = cli.json("score", "new.jsonl")
    assert (found["policy"], found["manager_turns"]) == ("mp", len(right))
    assert found["system_accuracy"] == sum(right) / len(right)
