"""The planner may not meet the success rule at the caller's expense."""

from toys import ORDERING, model_of, named, state_after

from apfsba.policies.manager import Manager

CANCELLING = ORDERING + '[[rule]]\nuser = ["cancel"]\nclear = ["ordered"]'


def considered(model, text):
    return set(named(model, Manager(model, "plan").decide(*state_after(model, text)).scores))


def test_once_success_is_met_it_still_tells_the_result_that_callers_may_reject():
    told = ["ask / give / order / ok / tell / bye"] * 40 + ["ask / give / order / ok / tell / cancel"] * 40
    model = model_of(told + ["ask / give / order / ok / stall / bye"] * 40, task=CANCELLING, paper=False)
    assert considered(model, "ask / give / order / ok") == {"tell"}


def test_an_ending_forced_by_a_hang_up_is_not_one_that_it_may_choose():
    model = model_of(["ask / give / order"] * 20 + ["ask / give+bye"] * 20, paper=False)
    assert considered(model, "ask / give") == {"order"}
