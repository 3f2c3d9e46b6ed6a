"""States that decision trees learn from a dialogue's history."""

import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from toys import ORDERING, dialogues_of, model_of, said, turns, write

from apfsba.api import Service
from apfsba.automaton.forest import Forest
from apfsba.automaton.history import ALWAYS, NEVER
from apfsba.automaton.model import Model
from apfsba.automaton.settings import PAPER_POLICIES, Settings
from apfsba.automaton.signal_facts import SignalFacts, fit_scales
from apfsba.automaton.tree import LEAF, Growth, grow
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.options import SessionOptions
from apfsba.evaluation.agreement import agreement
from apfsba.operations import init
from apfsba.policies.learned import LearnedAutomaton
from apfsba.policies.manager import Manager
from apfsba.policies.policy import Parameter
from apfsba.tasks.file import parse_task


def test_a_tree_finds_the_facts_that_matter_and_ignores_noise():
    facts = np.random.default_rng(0).integers(4, size=(3_000, 20)).astype(np.uint8)
    labels = (facts[:, 3] >= 2) * (1 + (facts[:, 11] >= 1))
    tree, leaves = grow(facts, [(1, 2, 3)] * 20, labels, Growth(5, 0.5))
    assert tree.path(int(leaves[labels == 2][0])) == [(3, 2, True), (11, 1, True)]
    assert len(set(leaves)) == 3
    rows = np.arange(len(facts))
    forest, facts = Forest(tree, tree.facts[None] + 2), with_constants(facts)
    assert (forest.leaves(facts, rows, 0 * rows) == leaves).all()
    assert [forest.leaves(row[None], rows[:1], rows[:1])[0] for row in facts[:50]] == [*leaves[:50]]


def with_constants(facts):
    return np.insert(facts, [0, 0], [NEVER, ALWAYS], axis=1)


def test_each_kind_of_example_reaches_the_leaf_whose_conditions_it_meets():
    random = np.random.default_rng(0)
    facts = random.integers(4, size=(400, 6)).astype(np.uint8)
    tree, _ = grow(facts, [(1, 2, 3)] * 6, random.integers(3, size=400), Growth(0.01, 0))
    facts = with_constants(facts)
    columns = random.integers(facts.shape[1], size=(50, len(tree.facts)))
    columns[0] = ALWAYS
    rows, kinds = np.indices((len(facts), len(columns))).reshape(2, -1)
    forest = Forest(tree, columns)
    leaves = forest.leaves(facts, rows, kinds)
    for row, kind, leaf in list(zip(rows, kinds, leaves, strict=True))[::7]:
        node = 0
        while tree.facts[node] != LEAF:
            node = tree.children[node] + (facts[row, columns[kind, node]] >= tree.thresholds[node])
        assert [leaf] == [node] == forest.walk(facts[row].tobytes(), [kind])


def test_every_story_is_reproduced_though_only_its_beginning_tells_it_apart():
    stories = [f"hi / want_{x} / sure / yes / when / today / book_{x}" for x in "abcdefg"]
    model = model_of(stories, paper=False)
    assert agreement(Manager(model, "tree"), dialogues_of(model.space, stories)).share == 1
    assert agreement(Manager(model, "mp"), dialogues_of(model.space, stories)).share < 1


def confirming(draw, slots):
    """A system that confirms whichever slot was just given, but now and then asks again."""
    given = draw.sample(slots, 3)
    return "hi / " + " / ".join(
        f"inform({slot}) / {'confirm' if draw.random() < 0.9 else 'request'}({slot})" for slot in given
    )


def test_what_is_learned_about_some_slots_serves_a_rare_one():
    draw = random.Random(0)
    logs = [confirming(draw, list("abcdef")) for _ in range(200)]
    model = model_of([*logs, "hi / inform(z) / confirm(z)", *["hi / inform(z) / request(z)"] * 2], paper=False)
    assert said(model, "tree", "hi / inform(a) / confirm(a) / inform(z)") == {"confirm(z)"}


def start(cli, tmp_path, logs, *options):
    write(tmp_path / "logs.jsonl", [(text, None) for text in logs])
    (tmp_path / "task.toml").write_text(ORDERING)
    return cli.json("init", "logs.jsonl", "--task", "task.toml", "--eval-dialogues", 100, *options)


def test_explain_shows_the_learned_state_and_its_real_counts(cli, tmp_path):
    logs = ["hi / big / sure / give / order"] * 7 + ["hi / small / sure / give / decline"] * 4
    start(cli, tmp_path, logs, "--split", "train=100")
    so_far = "system: hi", "user: small", "system: sure", "user: give"
    found = cli.json("explain", *so_far)
    assert (found["policy"], found["acts"], found["learned"]["turns"]) == ("tree", ["decline"], 4)
    assert found["actions"][0]["real"] == 4
    assert all(condition in cli("explain", *so_far) for condition in found["learned"]["conditions"])


def test_the_network_is_served_where_the_automaton_cannot_follow_the_logs(cli, tmp_path):
    """The reply is a majority vote of many acts, which a tree splits on badly and a network adds up."""
    draw = random.Random(0)
    votes = [[draw.choice(("for", "against")) + str(i) for i in range(15)] for _ in range(900)]
    logs = [f"hi / {'+'.join(one)} / {'order' if ''.join(one).count('for') > 7 else 'decline'}" for one in votes]
    assert start(cli, tmp_path, logs)["policy"] == "imitate"
    assert "so imitate is served" in " ".join(cli("report").split())


def test_a_later_default_does_not_change_a_stored_version(cli, tmp_path, monkeypatch):
    start(cli, tmp_path, ["ask / give / order / bye"] * 4 + ["ask / give / wait / bye"] * 6, "--split", "train=100")
    cli.learn("--dialogues", 2_000)
    monkeypatch.setitem(LearnedAutomaton.parameters, "least", Parameter(1.0, 0, 1))
    history = [{"speaker": "system", "acts": ["ask"]}, {"speaker": "user", "acts": ["give"]}]
    assert Service().start(history).decide().acts == ("order",)


@pytest.mark.parametrize(("listed", "served"), [(["plan"], "plan"), (["plan", "mp"], "mp"), (["mp", "tree"], "tree")])
def test_plan_is_served_only_to_those_who_ask_for_it_alone(cli, tmp_path, listed, served):
    options = [part for policy in listed for part in ("--policy", policy)]
    assert start(cli, tmp_path, ["ask / give / wait / bye", "ask / give / order"] * 9, *options)["policy"] == served


def test_a_version_made_under_the_first_releases_rules_keeps_its_answers_and_gives_way(cli):
    calls = [Dialogue(turns(text), str(i)) for i, text in enumerate(["hello / want / ask / give / order / bye"] * 9)]
    options = SessionOptions(policies=(*PAPER_POLICIES, "plan"), evaluation=100)
    with patch.object(Model, "renewed", lambda model: model):
        init.init("apfsba.db", calls, parse_task(ORDERING), Settings(split={"train": 100}, settled=None), options)
    (session,) = cli.learn()["sessions"]
    assert (session["policy"], session["promoted"]) == ("tree", True)
    said_by = [
        cli.json("explain", "system: hello", "user: want", "system: ask", "user: huh", "--version", number)["acts"]
        for number in (1, 2)
    ]
    assert said_by == [["hello"], ["ask"]]


def test_stories_are_reproduced_even_where_some_contradict_each_other():
    stories = [f"hi / want_{x} / sure / yes / book_{x}" for x in "abcdefg"]
    model = model_of([*stories, "hi / chat / joke", "hi / chat / shrug"], paper=False)
    model = replace(model, settings=replace(model.settings, stories=9))
    assert agreement(Manager(model, "tree"), dialogues_of(model.space, stories)).share == 1


@pytest.mark.parametrize("lowest", [0, 1_000, 0.996])
def test_a_signal_keeps_its_detail_whatever_its_offset(lowest):
    step = 1 if lowest != 0.996 else 1e-5
    contexts = [Context({"level": lowest + step * i}) for i in range(100)]
    facts = SignalFacts(*fit_scales(contexts)).facts(contexts)[:, 0].tolist()
    assert facts == sorted(facts)
    assert len(set(facts)) > 9
