"""Agreement, under `--paper` and on synthetic dialogues, with the plain algorithm in `reference.py`."""

import math
from collections import Counter
from random import Random

import numpy as np
import pytest
import reference

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.policies.manager import Manager
from apfsba.simulation.learning import learn
from apfsba.simulation.simulator import Simulator
from apfsba.simulation.synthetic import generate
from apfsba.simulation.users import Users
from apfsba.tasks.file import load_task, parse_task

MAX_TURNS = 24  # Low enough to cut many dialogues.
SOURCE = load_task("bus").source.replace("max_turns = 80", f"max_turns = {MAX_TURNS}")
TASK = reference.Task(SOURCE)


class Pair:
    """The same manager and user, in the package (`model`) and in the reference (`manager` and `user`)."""

    def __init__(self):
        # A third of the dialogues get a silent opening, which neither ADL nor the turn limit counts.
        logs = [one.turns if i % 3 else ((), *one.turns[1:]) for i, one in enumerate(generate(120))]
        halves = logs[::2], logs[1::2]
        space = Space(parse_task(SOURCE))
        self.model = Model.of(Settings.of(paper=True), *(Dialogues.of(space, half) for half in halves))
        manager, user = ([list(map(reference.symbol, turns)) for turns in half] for half in halves)
        self.manager = reference.Automaton(TASK, manager, sees_backend=False)
        self.user = reference.Automaton(TASK, user, sees_backend=True)

    def simulate(self, policy, dialogues, seed, traced=False):
        simulator = Simulator(Manager(self.model, policy), Users.training(self.model))
        (batch,) = simulator.run(dialogues, seed, traced=dialogues * traced)
        return batch

    def learn(self, dialogues, seed):
        """One batch of the package's learning. The reference is given the same dialogues, and judges them itself."""
        simulated = in_words(self.simulate("rs", dialogues, [seed, 0], traced=True))
        self.model, merged = learn(self.model, dialogues, [seed], batch=dialogues)
        assert merged == sum(reference.merge_if_passed(TASK, self.manager, one) for one in simulated)
        return merged


@pytest.fixture
def pair():
    return Pair()


def in_words(batch):
    dialogues = batch.dialogues()
    symbols = np.split(batch.space.ends(dialogues.edges)[1], dialogues.bounds[1:-1])
    return [[batch.space.alphabet.acts(symbol) for symbol in one if symbol] for one in symbols]


def plain_state(turn, system, user, attributes):
    return reference.State(turn, system, user, frozenset(attributes))


def counts(automaton):
    return {
        (plain_state(edge["turn"], edge["system"], edge["user"], edge["attributes"]), edge["acts"]): edge["count"]
        for edge in automaton.export()
    }


def assert_same_mean(ours, theirs):
    error = math.sqrt(np.var(ours) / len(ours) + np.var(theirs) / len(theirs))
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=3.5 * error)


def test_edge_counts_are_equal(pair):
    assert counts(pair.model.manager) == pair.manager.counts
    assert counts(pair.model.user) == pair.user.counts
    assert any(TASK.is_backend(said) for _, said in pair.manager.counts)


def test_states_borrow_from_the_same_nearest_state(pair):
    space = pair.model.space
    states = np.unique(space.ends(pair.simulate("rs", 100, [0], traced=True).dialogues().edges)[0])
    for ours, theirs in ((pair.model.transitions, pair.manager), (pair.model.user_model, pair.user)):
        assert ours.borrowed(states).sum() > 100
        nearest = space.describe(ours.states[ours.rows(states)])
        for state, found, g in zip(space.describe(states), nearest, ours.distances(states), strict=True):
            expected = theirs.nearest(plain_state(*state))
            assert plain_state(*found) == expected
            assert g == reference.distance(plain_state(*state), expected)


def test_each_simulated_dialogue_gets_the_same_verdict(pair):
    batch = pair.simulate("rs", 1_000, [0], traced=True)
    assert batch.passed.tolist() == list(map(TASK.quality_metric, in_words(batch)))
    assert (batch.passed & (batch.lengths == MAX_TURNS)).any()
    assert (batch.cut & batch.space.completed[batch.space.attributes(batch.finals)]).any()


@pytest.mark.parametrize(("policy", "learned"), [("mp", 0), ("rs", 0), ("rs", 500)])
def test_tc_adl_and_what_is_said_agree_within_sampling_error(pair, policy, learned):
    if learned:
        pair.learn(learned, seed=0)
    random = Random(0)
    theirs = [reference.simulate(TASK, getattr(pair.manager, policy), pair.user, random) for _ in range(2_000)]
    ours = pair.simulate(policy, 20_000, [1])
    assert_same_mean(ours.passed, list(map(TASK.quality_metric, theirs)))
    assert_same_mean(ours.lengths, [min(reference.length(one), MAX_TURNS) for one in theirs])
    # TC and ADL alone hardly tell MP from RS on so few logs. How often each symbol is said does.
    traced = in_words(pair.simulate(policy, 2_000, [2], traced=True))
    for said, _ in Counter(said for one in theirs for said in one).most_common(10):
        assert_same_mean([one.count(said) for one in traced], [one.count(said) for one in theirs])


@pytest.mark.parametrize(("batch", "batches"), [(1, 40), (200, 2)])
def test_learning_merges_the_dialogues_that_pass_and_no_others(pair, batch, batches):
    merged = sum(pair.learn(batch, seed) for seed in range(batches))
    assert 0 < merged < batch * batches
    assert counts(pair.model.manager) == pair.manager.counts
    assert counts(pair.model.user) == pair.user.counts
