"""Judging a recipe on folds of the training calls, and pooling what the groups of users say."""

import numpy as np
import pytest
from toys import ORDERING, dialogues_of

from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.daemon.promotion import judge
from apfsba.evaluation.evidence import CrossValidation, Evidence
from apfsba.evaluation.simulated import Evaluation
from apfsba.tasks.file import parse_task


def evidence(passes, dialogues=10_000, calls=0):
    passed = (np.arange(dialogues) < passes).astype(np.int8)
    return Evaluation(passed, np.ones(dialogues, np.int16), np.zeros((2, calls)), {})


@pytest.mark.parametrize("simulated", [0, 200])
def test_no_fold_is_judged_by_a_manager_that_learned_from_it(simulated):
    """Only the first fold's calls show how to order, so only the other folds' managers can."""
    texts = ["ask / give / order / give"] * 30 + ["ask / give"] * 20
    folds, everyone = np.repeat([0, 1, 2], [30, 10, 10]), np.ones(50, np.bool_)
    calls = dialogues_of(Space(parse_task(ORDERING)), texts)
    assert CrossValidation.possible(everyone, everyone, folds)
    own, *others = CrossValidation(Settings.of(True), calls, everyone, everyone, folds).evaluate("mp", simulated, 300)
    assert [one.tc.value for one in (own, *others)] == [0, 1, 1]


def test_groups_of_users_count_by_their_real_calls():
    pooled = Evidence([evidence(10_000, calls=30), evidence(0, calls=10)])
    assert pooled.level().tc.value == 0.75


def test_a_refusal_shows_even_a_tiny_loss_as_a_loss():
    verdict = judge(Evidence([evidence(8_999)]), {1: Evidence([evidence(9_000)])})
    assert not verdict.passed
    assert verdict.reason == "simulated TC -0.0 points against version 1, at worst -0.0"
