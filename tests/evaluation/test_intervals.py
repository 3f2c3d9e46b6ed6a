import numpy as np
import pytest
from toys import dialogues_of, model_of

from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.interpolation import Interpolated
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.daemon.choice import best_policy, contenders
from apfsba.daemon.promotion import judge
from apfsba.evaluation.evidence import Evidence
from apfsba.evaluation.simulated import Evaluation, evaluate
from apfsba.policies.manager import Manager
from apfsba.simulation.synthetic import generate
from apfsba.simulation.users import Users
from apfsba.tasks.file import load_task


@pytest.mark.parametrize("failure", ["ask", "ask / give / sold_out"])
def test_one_coin_a_call_has_the_variance_of_so_many_coins(failure):
    model = model_of(["ask / give / order"])
    users = Users.held_out(model.settings, dialogues_of(model.space, [failure] * 16 + ["ask / give / order"] * 64))
    found = evaluate(Manager(model, "mp"), users, 100_000, 0)
    assert found.tc.variance == pytest.approx(0.8 * 0.2 / 80, rel=0.05)


def test_simulating_more_does_not_make_few_calls_many():
    model = model_of(["ask / give / order"])
    users = Users.held_out(model.settings, dialogues_of(model.space, ["ask / give / order"] * 20))
    figures = evaluate(Manager(model, "mp"), users, 100_000, 0).figures()
    assert figures.tc_interval == pytest.approx([0.839, 1], abs=0.001)  # Wilson's interval for 20 of 20.


def test_the_spread_is_that_of_really_resampling_the_calls():
    space = Space(load_task("bus"))
    train, held = (
        Dialogues.of(space, [one.turns for one in generate(size, seed)]) for size, seed in ((400, 1), (120, 2))
    )
    manager, source = Manager(Model.of(Settings(), train, train), "mp"), Model.of(Settings(), held, held)
    found, random, again = evaluate(manager, Users(source.user_model, held), 20_000, 0), np.random.default_rng(0), []
    for _ in range(30):
        copies = random.multinomial(len(held), np.full(len(held), 1 / len(held)))
        counts = Automaton(space).merge(held.edges.repeat(copies[held.owners()]))
        resampled = evaluate(manager, Users(Interpolated(counts, source.mixing)), 2_000, 0)
        again.append([resampled.tc.value, resampled.adl.value])
    assert np.sqrt([found.tc.variance, found.adl.variance]) == pytest.approx(np.std(again, axis=0, ddof=1), rel=0.35)


def evidence(tc, spread=0.0, length=10):
    """Of 10,000 dialogues and 100 calls, whose resampling moves TC by `spread`."""
    slopes = np.stack([np.full(100, spread / 10), np.zeros(100)])
    passed = (np.arange(10_000) < tc * 10_000).astype(np.int8)
    return Evidence([Evaluation(passed, np.full(10_000, length, np.int16), slopes, {})])


@pytest.mark.parametrize(
    ("candidate", "active", "first", "passed", "gained"),
    [
        (evidence(0.9), evidence(0.9), evidence(0.8), True, False),
        (evidence(0.92, 0.005), evidence(0.9), evidence(0.8), True, True),
        (evidence(0.92, 0.03), evidence(0.9), evidence(0.8), False, False),  # Ahead, but it may be noise.
        (evidence(0.92, 0.03), evidence(0.9, 0.03), evidence(0.8), True, True),  # The noise is shared, and cancels.
        (evidence(0.898), evidence(0.9), evidence(0.8), False, False),
        (evidence(0.9), evidence(0.88), evidence(0.91), False, False),
    ],
)
def test_promotion_needs_a_paired_bound_against_active_and_first(candidate, active, first, passed, gained):
    assert judge(candidate, {7: active, 1: first})[:2] == (passed, gained)


def with_folds(judged, fold):
    return Evidence([*judged.evaluations, *fold.evaluations * 3])


def test_folds_can_confirm_a_gain_but_not_by_saying_nothing_nor_against_a_validation_loss():
    active, noisy = with_folds(evidence(0.9), evidence(0.9)), evidence(0.905, 0.02)
    assert judge(with_folds(noisy, evidence(0.93)), {1: active}).passed
    assert not judge(with_folds(noisy, evidence(0.9)), {1: active}).passed
    assert not judge(with_folds(evidence(0.89), evidence(0.99)), {1: active}).passed


def test_the_best_configuration_is_served_and_a_random_one_only_alone():
    assert best_policy({"mp": evidence(0.9), "tcp": evidence(0.92)}) == "tcp"
    assert best_policy({"mp": evidence(0.9, length=30), "tcp": evidence(0.9, length=20)}) == "tcp"
    assert contenders(["mp", "rs", "plan", "tcp"]) == ["mp", "tcp"]
    assert contenders(["plan", "mp", "imitate"]) == ["imitate"]
    assert (contenders(["rs", "plan"]), contenders(["rs"])) == (["plan"], ["rs"])
