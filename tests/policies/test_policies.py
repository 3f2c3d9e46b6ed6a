import numpy as np
import pytest
from toys import ORDERING, dialogues_of, model_of, named, state_after

from apfsba.automaton.arrays import Options
from apfsba.errors import InputError
from apfsba.evaluation.simulated import evaluate
from apfsba.policies.manager import Manager
from apfsba.policies.registry import POLICIES, parse_spec
from apfsba.simulation.users import Users

LOGS = [
    "ask / give / order / bye",
    "ask / give / sold_out / give / sold_out",
    "ask / huh / order / give / ask+greet / give / order",
    "ask+greet /  / ask / huh",
    "ask / huh / order",
]
UNSEEN = ["new / huh / order / new+give / sold_out / bye", " / huh / ask / zap", "order / bye / ask / give"]
GUARDED = ORDERING + '[[guard]]\nacts = ["order"]\nif = ["known"]'


def decision(model, policy, text):
    (said,) = named(model, Manager(model, policy).decide(*state_after(model, text)).choices)
    return said


@pytest.mark.parametrize("paper", [True, False])
@pytest.mark.parametrize("policy", [*POLICIES, "tcp:samples=5"])
def test_the_contract_of_every_policy(policy, paper):
    model = model_of(LOGS, task=GUARDED, paper=paper)
    space, manager = model.space, Manager(model, policy)
    logged = space.ends(model.manager.edges())[1]
    for _, states, _, past, _ in dialogues_of(space, LOGS + UNSEEN).system_steps():
        owner, symbol, probability = manager.decide(states, past).choices
        parts = space.parts(states[owner])
        assert np.bincount(owner, probability) == pytest.approx(np.ones(len(states)))
        assert manager.policy.draws or len(owner) == len(states)
        assert np.isin(symbol, logged).all()
        assert not space.imposed[symbol].any()
        assert space.allowed(parts.attributes, symbol).all()
        assert not symbol[space.hangs_up[parts.user]].any()
        again = Manager(model, manager.spec)
        one_by_one = Options.joined(*(again.decide(states[[i]], past[[i]]).choices for i in range(len(states))))
        assert one_by_one.symbol.tolist() == symbol.tolist()


def test_a_configuration_has_one_spelling():
    spellings = ["TCP", "tcp:beta=.50, depth=5", " tcp:depth=5,beta=0.5,gamma=1,"]
    assert {str(parse_spec(text)) for text in spellings} == {"tcp:depth=5,beta=0.5"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("best", "no policy 'best'"),
        ("mp:depth=2", "no parameter 'depth'"),
        ("ap:depth=0", "whole number from 1 to 100"),
        ("ap:depth=2.5", "whole number"),
        ("ap:beta=nan", "a number from 0"),
        ("ap:gamma", "gamma is ''"),
    ],
)
def test_a_wrong_configuration_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_spec(text)


def test_the_planner_prefers_the_rarer_prompt_that_works_better():
    logs = ["ask"] * 60 + ["ask / give / order"] * 60 + ["coax"] * 3 + ["coax / give / order"] * 57
    model = model_of(logs, paper=False)
    assert (decision(model, "mp", ""), decision(model, "plan", "")) == ("ask", "coax")
    planned, usual = (evaluate(Manager(model, name), Users.training(model), 2_000, 0) for name in ("plan", "mp"))
    assert planned.tc.value > usual.tc.value + 0.3


def test_the_planner_doubts_a_lucky_few():
    model = model_of(["ask"] * 20 + ["ask / give / order"] * 80 + ["coax / give / order"] * 4, paper=False)
    assert decision(model, "plan:caution=0,loyalty=0", "") == "coax"
    assert decision(model, "plan:caution=10,loyalty=0", "") == "ask"


def test_simulated_dialogues_are_no_evidence_to_the_planner():
    logs = ["ask"] * 5 + ["ask / give / order"] * 45 + ["coax"] * 45 + ["coax / give / order"] * 5
    model = model_of(logs, paper=False)
    model = model.with_simulated(np.tile(dialogues_of(model.space, ["coax / give / order"]).edges, 10_000))
    assert (decision(model, "mp", ""), decision(model, "plan", "")) == ("coax", "ask")


def test_the_planner_allows_for_what_the_backend_imposes():
    logs = ["ask / give / sold_out"] * 60 + ["ask / give / order"] * 60 + ["coax / give / order"] * 60
    assert decision(model_of(logs, paper=False), "plan", "") == "coax"


def test_imitation_remembers_more_than_the_state():
    logs = ["hi / tea / wait / ok / pour", "hi / cake / wait / ok / cut"] * 10
    model = model_of(logs, paper=False)
    histories = ["hi / tea / wait / ok", "hi / cake / wait / ok"]
    assert [decision(model, "imitate", text) for text in histories] == ["pour", "cut"]
    assert [decision(model, "mp", text) for text in histories] == ["cut", "cut"]
