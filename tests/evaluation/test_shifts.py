from random import Random

import pytest

from apfsba.evaluation import shifts
from apfsba.evaluation.intervals import difference, headline
from apfsba.figures import Outcomes


def looks(test, *stretches):
    """Whether the test alerts after each dialogue, where each stretch is a number of dialogues and their rate."""
    random, totals = Random(0), [0]
    for dialogues, rate in stretches:
        for _ in range(dialogues):
            totals.append(totals[-1] + (random.random() < rate))
            yield bool(test(totals))


def test_a_wide_gap_alerts_soon_and_a_few_points_never_do():
    def test(failures):
        return shifts.under_promise(failures, 0.95)

    assert list(looks(test, (100, 0.56))).index(True) < 40
    assert not any(looks(test, (5_000, 0.09)))


def test_a_fall_stays_raised_while_it_lasts_and_clears_soon_after():
    raised = list(looks(shifts.fall, (1_000, 0.1), (300, 0.5), (100, 0.1)))
    assert not any(raised[:1_000])
    assert all(raised[1_100:1_300])
    assert not any(raised[1_350:])


def test_a_rise_in_success_is_no_fall():
    assert not any(looks(shifts.fall, (500, 0.5), (500, 0.1)))


def test_the_interval_of_a_difference_is_newcombes():
    """His example: 56 of 70 against 48 of 80."""
    change = difference(headline(Outcomes(70, 56)), headline(Outcomes(80, 48)))
    assert change.tc_interval == pytest.approx((0.0524, 0.3339), abs=1e-4)
