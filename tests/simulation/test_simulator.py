import numpy as np
import pytest
from toys import ORDERING, model_of

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.draws import POINTS
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.evaluation.simulated import evaluate
from apfsba.policies import learned
from apfsba.policies.manager import Manager
from apfsba.simulation import sample_cache as shortcuts
from apfsba.simulation.learning import learn
from apfsba.simulation.simulator import Simulator
from apfsba.simulation.speakers import System
from apfsba.simulation.synthetic import generate
from apfsba.simulation.users import Users
from apfsba.tasks.file import load_task

WORKED = ["ask / give / order", "ask / give / order", "ask / give", "ask / huh / ask / give / order", "ask"]


def run(model, policy="mp", dialogues=100_000, seed=0):
    return evaluate(Manager(model, policy), Users.training(model), dialogues, seed)


def bus_model(paper=False, met_first=()):
    space = Space(load_task("bus"))
    Dialogues.of(space, [one.turns for one in met_first])
    calls = Dialogues.of(space, [one.turns for one in generate(150)])
    return Model.of(Settings.of(paper), calls, calls)


@pytest.mark.parametrize(
    ("policy", "tc", "adl", "ended_by"),
    [
        # The user leaves at once (1 turn, 0.2), gives at once (2 turns, 0.6) or at the second asking (4 turns, 0.2).
        # MP then always orders, and RS three times in four.
        ("mp", 0.8, 0.2 * 1 + 0.6 * 3 + 0.2 * 5, {"user": 0.2}),
        ("rs", 0.6, 0.2 * 1 + 0.6 * 2.75 + 0.2 * 4.75, {"user": 0.2, "system": 0.2}),
    ],
)
def test_tc_and_adl_are_those_worked_by_hand(policy, tc, adl, ended_by):
    figures = run(model_of(WORKED), policy).figures()
    assert (figures.tc, figures.adl) == pytest.approx((tc, adl), rel=0.006)
    assert figures.failures.ended_by == pytest.approx(ended_by, abs=0.005)
    assert figures.failures.unmet == pytest.approx({"ordered": 1 - tc}, abs=0.005)


def test_the_interval_covers_the_true_tc_95_times_in_100():
    model = model_of(WORKED)
    intervals = [run(model, "rs", 300, seed).figures().tc_interval for seed in range(400)]
    assert 0.92 < np.mean([low < 0.6 < high for low, high in intervals]) < 0.98


def test_the_backend_imposes_as_often_as_the_user_model_has_it():
    model = model_of(["ask / give / order"], ["ask / give / sold_out"] + ["ask / give / ask"] * 3)
    assert run(model).tc.value == pytest.approx(0.75, abs=0.005)


def test_nobody_speaks_after_a_hang_up():
    model = model_of(["ask / give+bye / order"], ["ask / give+bye / sold_out"])
    figures = run(model, dialogues=100).figures()
    assert (figures.tc, figures.adl, figures.failures.ended_by) == (0, 2, {"user": 1})


@pytest.mark.parametrize(
    ("text", "limit", "tc", "adl"),
    [
        ("ask / give / order", 3, 1, 3),
        ("ask / give / order / thanks", 3, 0, 3),
        (" / give / order", 2, 1, 2),
        (" / give / order / thanks", 2, 0, 2),
    ],
)
def test_a_dialogue_that_would_pass_the_limit_fails_and_a_silent_opening_is_free(text, limit, tc, adl):
    figures = run(model_of([text], task=ORDERING.replace("20", str(limit))), dialogues=10).figures()
    assert (figures.tc, figures.adl) == (tc, adl)
    assert figures.failures.ended_by == ({} if tc else {"turn limit": 1})


@pytest.mark.parametrize("paper", [True, False])
def test_the_memo_changes_no_dialogue(paper, monkeypatch):
    quick = run(bus_model(paper), "rs", 30_000)
    monkeypatch.setattr(shortcuts, "_WORTH_A_LOOK", np.inf)
    slow = run(bus_model(paper), "rs", 30_000)
    assert (quick.lengths == slow.lengths).all()
    assert (quick.passed == slow.passed).all()


def test_a_full_memo_changes_no_dialogue(monkeypatch):
    roomy = run(bus_model(), "mp", 10_000)
    monkeypatch.setattr(shortcuts, "_MOST_CELLS", 4 * shortcuts._CELLS)
    assert (run(bus_model(), "mp", 10_000).lengths == roomy.lengths).all()


def test_kept_scores_and_skipped_draws_change_no_dialogue(monkeypatch):
    quick = run(bus_model(), "tree", 2_000)
    monkeypatch.setattr(learned, "_KEPT_NUMBERS", 0)
    monkeypatch.setattr(System, "_reach", lambda _, states: np.full(len(states), POINTS))
    slow = run(bus_model(), "tree", 2_000)
    assert (quick.lengths == slow.lengths).all()
    assert (quick.passed == slow.passed).all()


def test_the_ledgers_that_are_carried_forward_are_those_of_the_whole_past(monkeypatch):
    model = bus_model()
    manager, decide_at, met = Manager(model, "tree"), Manager.decide_at, set()

    def checked(self, at, past):
        assert (at.ledgers == self.restrictions.ledgers.along(past)).all()
        met.update(at.ledgers.tolist())
        return decide_at(self, at, past)

    monkeypatch.setattr(Manager, "decide_at", checked)
    evaluate(manager, Users.training(model), 300, 0)
    assert len(met) > 3


@pytest.mark.parametrize("policy", ["rs", "tcp", "ap:samples=3", "plan", "imitate"])
def test_results_do_not_depend_on_the_order_in_which_states_were_met(policy):
    first, second = (learn(bus_model(met_first=met), 500, [1])[0] for met in ((), generate(50, seed=9)))
    assert first.export() == second.export()
    assert run(first, policy, 1_000).figures() == run(second, policy, 1_000).figures()


def test_one_seed_pairs_the_dialogues_of_two_managers():
    model = bus_model()
    first, second = run(model, "mp", 5_000), run(model, "mpp:depth=2", 5_000)
    assert first.minus(second).tc.variance < (first.tc.variance + second.tc.variance) / 2
    assert (run(model, "mp", 5_000, seed=1).lengths != first.lengths).mean() > 0.8


def test_a_trace_is_a_set_of_real_paths():
    model = bus_model()
    (batch,) = Simulator(Manager(model, "rs"), Users.training(model)).run(300, [0], traced=300)
    calls = batch.dialogues().select(~batch.cut)
    assert (calls.lengths() == batch.lengths[~batch.cut]).all()
    assert (calls.completed() == batch.passed[~batch.cut]).all()


@pytest.mark.parametrize("batch", [1, None])
def test_learning_merges_only_what_passes_and_so_changes_a_bad_decision(batch):
    model = model_of(["ask / give"] * 3 + ["ask / give / order"] * 2)
    learned, merged = learn(model, 60, [0], batch)
    assert learned.manager.dialogues() == (5, merged)
    assert learned.user is model.user
    assert [edge["count"] for edge in learned.manager.export() if edge["acts"] is None] == [3, 2 + merged]
    assert (run(model, dialogues=10).tc.value, run(learned, dialogues=10).tc.value) == (0, 1)


def test_default_learning_adds_states_and_edges():
    model = bus_model()
    before, after = model.manager.size(), learn(model, 1_000, [0])[0].manager.size()
    assert after[0] > before[0]
    assert after[1] > before[1]


def test_a_manager_that_remembers_has_the_same_luck_as_one_that_does_not():
    never_used = ORDERING + '[fallback]\nacts = ["sorry"]\nmax_visits = 100'
    plain, remembering = (run(model_of(WORKED, task=task), dialogues=20_000) for task in (ORDERING, never_used))
    assert remembering.minus(plain) == ((0, 0), (0, 0))
