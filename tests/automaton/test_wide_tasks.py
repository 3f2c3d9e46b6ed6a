"""The short cuts for tasks with many attributes and acts give what the plain way gives."""

import random
from itertools import combinations

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from toys import model_of

from apfsba import limits
from apfsba.automaton.nearest import Candidates
from apfsba.automaton.space import Parts, Space
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.errors import InputError
from apfsba.policies.manager import Manager
from apfsba.simulation.learning import learn, learn_within_budget
from apfsba.tasks.file import parse_task
from apfsba.tasks.task import bits


def space_of(attributes):
    return Space(parse_task(f"[success]\nany = [[]]\n[[rule]]\nset = {[f'a{i}' for i in range(attributes)]}"))


@pytest.mark.parametrize("weight", [0, 0.3, 1, 7, 300])
@pytest.mark.parametrize("sets", [3, 20, 200])
def test_the_nearest_state_is_right_however_large_the_distances(weight, sets):
    space, draws = space_of(600), random.Random(0)

    def states(size, held):
        masks = [sum(1 << i for i in draws.sample(range(600), draws.randint(0, held))) for _ in range(sets)]
        return [
            (*(sorted(draws.sample("abcde", draws.randint(0, 3))) for _ in "su"), draws.choice(masks))
            for _ in range(size)
        ]

    def parts(rows):
        add = space.alphabet.add
        ids = [
            (0, add(SYSTEM, tuple(said)), add(USER, tuple(heard)), space.attribute_set(mask))
            for said, heard, mask in rows
        ]
        return Parts(*np.array(ids).T)

    def g(one, other):
        acts = sum(map(Levenshtein.distance, one[:2], other[:2]))
        return round(acts + weight * (one[2] ^ other[2]).bit_count(), 9)

    known = states(60, 10)
    candidates = Candidates(space, parts(known), weight)
    for held in (0, 10, 600, 10):
        queries = states(30, held)
        plain = np.array([[g(query, one) for one in known] for query in queries])
        found, distances = candidates.nearest(parts(queries))
        assert found.tolist() == plain.argmin(axis=1).tolist()
        assert distances == pytest.approx(plain.min(axis=1))


def test_attribute_sets_sort_as_their_lists_of_names():
    space = space_of(5)
    sets = np.array([space.attribute_set(mask) for mask in range(32)])
    ranks = space.ranks_of(Parts(0 * sets, 0 * sets, 0 * sets, sets))
    assert ranks.argsort().tolist() == sorted(range(32), key=space.task.names)


def test_rules_are_found_by_any_kind_of_pattern():
    patterns = ["*", "*(day)", "inform(*)", "inform(day)", "inform(day=mon)", "in*y)", "bye", "by", "inform(d*"]
    rules = "".join(f'[[rule]]\nuser = ["{pattern}", "hello"]\nset = ["a"]\n' for pattern in patterns)
    task = parse_task(
        f'keep_values = ["day"]\n[success]\nany = [["a"]]\n{rules}[[rule]]\nsystem = ["ask"]\nset = ["a"]'
    )
    acts = ["inform(day=mon)", "inform(day=tue)", "inform(city)", "deny(day)", "bye", "hello", "other"]
    for said in (one for size in range(3) for one in combinations(acts, size)):
        plain = [i for i, rule in enumerate(task.rules) if not rule.user or rule.user.match(said)]
        assert list(bits(task.matching(USER, said))) == plain


@pytest.fixture
def varied():
    draws, slots = random.Random(0), [f"s{i}" for i in range(30)]
    task = f'[success]\nany = [["s0"]]\n[[rule]]\neach = {slots}\nuser = ["give({{x}})"]\nset = ["{{x}}"]'
    logs = [
        " / ".join(f"ask({slot}) / give({draws.choice(slots)})" for slot in draws.sample(slots, 6)) for _ in range(100)
    ]
    return model_of(logs, task=task, paper=False)


def test_learning_stops_at_its_budget_and_can_be_repeated_from_the_count(varied):
    stopped = learn_within_budget(varied, 5_000, [0], stray_turns=2_000)
    assert 100 < stopped.dialogues < 1_000
    again, merged = learn(varied, stopped.dialogues, [0])
    assert (again.export(), merged) == (stopped.model.export(), stopped.merged)


def test_turns_at_known_states_spend_no_budget():
    model = model_of(["ask / give / order"] * 20, paper=False)
    assert learn_within_budget(model, 1_000, [0], stray_turns=500).dialogues == 1_000


def test_a_plan_with_too_many_moves_is_refused(varied, monkeypatch):
    monkeypatch.setattr(limits, "PLANNED_MOVES", 10_000)
    with pytest.raises(InputError, match=r"too varied for the policy plan.*10,000 moves"):
        Manager(varied, "plan")
