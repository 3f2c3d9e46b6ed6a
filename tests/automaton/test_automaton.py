import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import corpora, dialogues_of, model_of, named, state_after

from apfsba.automaton import nearest
from apfsba.automaton.alphabet import Alphabet
from apfsba.automaton.arrays import Options
from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.distributions import mix
from apfsba.automaton.draws import POINTS, Draws
from apfsba.automaton.index import Index
from apfsba.automaton.space import Parts, Space
from apfsba.automaton.transitions import Transitions
from apfsba.errors import InputError
from apfsba.policies.manager import Manager
from apfsba.simulation.synthetic import generate
from apfsba.tasks.file import load_task, parse_task

WORKED = ["ask / give / order", "ask / give / order", "ask / give", "ask / huh / ask / give / order", "ask"]


def probabilities(model, text, smoothed=None):
    smoothed = smoothed or model.transitions
    return named(model, mix(model.space, smoothed.table, *smoothed.mixture(state_after(model, text)[0])))


def borrowed(model, text):
    state, transitions = state_after(model, text)[0], model.transitions
    (lender,) = model.space.describe(transitions.states[transitions.rows(state)])
    return lender[1:], transitions.distances(state)[0]


def test_probabilities_are_those_worked_by_hand():
    model = model_of(WORKED)
    assert probabilities(model, "") == {"ask": 1}
    assert probabilities(model, "ask") == {"END": 0.2, "give": 0.6, "huh": 0.2}
    assert probabilities(model, "ask / give") == {"END": 0.25, "order": 0.75}
    assert model.manager.size() == (6, 9)


@pytest.mark.parametrize(
    ("weight", "lender", "distance"),
    [
        # (ask | huh, zap | known) is 1 + λ from (ask | huh | nothing), and 2 from (ask | give | known).
        (0.5, (("ask",), ("huh",), ()), 1.5),
        (3, (("ask",), ("give",), ("known",)), 2),
        # At λ = 1 they tie, and the second was visited four times to the first's once.
        (1, (("ask",), ("give",), ("known",)), 2),
    ],
)
def test_the_distance_g(weight, lender, distance):
    assert borrowed(model_of(WORKED, attribute_weight=weight), "ask / give / ask / huh+zap") == (lender, distance)


@pytest.mark.parametrize("order", [1, -1])
def test_equally_visited_states_and_equally_likely_actions_go_by_sorted_order(order):
    model = model_of(["ask / b / x", "ask / a / z", "ask / b / y", "ask / a"][::order])
    assert borrowed(model, "ask / c") == ((("ask",), ("a",), ()), 1)
    decided = [
        named(model, Manager(model, "mp").decide(state_after(model, text)[0]).choices)
        for text in ("ask / a", "ask / b")
    ]
    assert decided == [{"END": 1}, {"x": 1}]


def test_smoothing_lends_edges_but_never_attributes():
    model = model_of(["ask / give / order"] * 2, attribute_weight=0)
    assert probabilities(model, "ask / huh") == {"order": 1}
    assert not dialogues_of(model.space, ["ask / huh / order"]).completed()[0]


def test_policies_see_no_backend_edges_but_the_counts_keep_them():
    model = model_of(["ask / give / sold_out"] * 3 + ["ask / give / order"])
    assert probabilities(model, "ask / give") == {"order": 1}
    assert [edge["count"] for edge in model.export()["manager"] if edge["acts"] == ("sold_out",)] == [3]


@pytest.mark.parametrize(("paper", "share"), [(True, 0.001), (False, 0.2)])
def test_simulated_counts_are_capped_except_under_paper(paper, share):
    model = model_of(["ask / give / order"], paper=paper)
    model = model.with_simulated(np.tile(dialogues_of(model.space, ["ask / give / ask"]).edges, 999))
    assert probabilities(model, "ask / give")["order"] == share
    assert model.manager.dialogues() == (1, 999)


def test_the_interpolated_user_allows_what_the_nearest_state_forbids():
    paper, interpolated = (model_of(WORKED, paper=paper) for paper in (True, False))
    assert probabilities(paper, "ask / huh / ask", paper.user_model) == {"give": 1}
    assert 0 < probabilities(interpolated, "ask / huh / ask", interpolated.user_model)["huh"] < 0.5


@pytest.mark.parametrize("paper", [True, False])
def test_a_model_with_no_user_turn_says_so(paper):
    model = model_of(["ask / give"], [""], paper=paper)
    with pytest.raises(InputError, match="no user turn"):
        probabilities(model, "ask", model.user_model)


@given(corpora, corpora, st.booleans())
def test_probabilities_sum_to_one_at_seen_and_unseen_states(seen, unseen, paper):
    model = model_of(seen, paper=paper)
    states = model.space.ends(dialogues_of(model.space, seen + unseen).edges)[0]
    for smoothed in (model.transitions, model.user_model):
        options = mix(model.space, smoothed.table, *smoothed.mixture(states))
        assert np.bincount(options.owner, options.value) == pytest.approx(np.ones(len(states)))


@given(corpora, st.randoms())
def test_merge_order_does_not_matter(texts, random):
    whole, shuffled = model_of(texts), random.sample(texts, len(texts))
    piecemeal = model_of(shuffled[:1]).manager
    for text in shuffled[1:]:
        piecemeal = piecemeal.merge(dialogues_of(piecemeal.space, [text]).edges)
    assert piecemeal.export() == whole.manager.export()


@pytest.mark.parametrize("weight", [1, 0.3, 4])
def test_the_shortcut_for_many_candidates_finds_the_same_ones(weight, monkeypatch):
    space = Space(load_task("bus"))
    known, met = (Dialogues.of(space, [one.turns for one in generate(100, seed)]).edges for seed in (0, 1))
    states, automaton = space.ends(met)[0], Automaton(space).merge(known)
    plain = Transitions(automaton, weight)
    expected = plain.rows(states).tolist(), plain.distances(states).tolist()
    for name in ("_MANY", "_SHARING", "_KEPT_BYTES"):
        monkeypatch.setattr(nearest, name, 0)
    quick = Transitions(automaton, weight)
    assert (quick.rows(states).tolist(), quick.distances(states).tolist()) == expected


def test_hundreds_of_attributes_count_in_the_distance():
    names = [f"a{i}" for i in range(300)]
    task = f'[success]\nany = [["a0"]]\n[[rule]]\nuser = ["all"]\nset = {names}'
    assert borrowed(model_of(["ask / none / go"], task=task), "ask / all / ask / none")[1] == 300


def test_the_index_numbers_keys_as_a_dict_would():
    random, index, known = np.random.default_rng(0), Index(), {}
    for size in (1, 50, 5_000, 40_000):
        keys = random.integers(30_000, size=size) << 19
        assert index.find(keys).tolist() == [known.get(key, -1) for key in keys.tolist()]
        ids = index.add(keys)
        assert [known.setdefault(key, i) for key, i in zip(keys.tolist(), ids.tolist(), strict=True)] == ids.tolist()
    assert sorted(known.values()) == list(range(len(index)))


def test_draws_fall_in_proportion_and_never_on_an_impossible_outcome():
    draws, shares = Draws(), [0, 0.001, 0.5, 0, 0.499, 0]
    draws.add(Options(np.array([0]), np.array([9]), np.array([1.0])))
    rows = draws.add(Options(np.zeros(6, int), np.arange(6), np.array(shares)))
    points = np.linspace(0, POINTS - 1, 100_001).astype(int)
    drawn = draws.outcomes.data[draws.draw(rows.repeat(len(points)), points)]
    assert set(drawn) == {1, 2, 4}
    assert np.bincount(drawn, minlength=6) / len(points) == pytest.approx(shares, abs=2e-5)


def test_rounding_settles_no_tie_under_a_fractional_lambda():
    space = Space(parse_task(f"[success]\nany = [[]]\n[[rule]]\nset = {list('abcdefghijkl')}"))
    ask, other = (space.alphabet.add(0, (act,)) for act in ("ask", "other"))
    sets = [space.attribute_set(mask) for mask in (0, 2**2 - 1, 2**12 - 1)]
    # G is 0.1 × 12 to the first and 1 + 0.1 × 2 to the second, which differ as floats.
    known = Parts(*np.array([[0, 0], [ask, other], [2, 2], [sets[2], sets[1]]]))
    found, distance = nearest.Candidates(space, known, 0.1).nearest(Parts(*np.array([[0], [ask], [2], [sets[0]]])))
    assert (found.tolist(), distance.tolist()) == ([0], [1.2])


def test_an_alphabet_does_not_hold_on_to_huge_turns():
    alphabet = Alphabet()
    tracemalloc.start()
    ids = {alphabet.add(1, tuple(f"inform(note={i} {j} {'x' * 9_000})" for j in range(10))) for i in range(600)}
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(ids) == 1
    assert held < 35_000_000


def test_many_points_fall_on_the_entries_that_each_would_alone():
    random = np.random.default_rng(0)
    owners = np.arange(3).repeat([3_000, 1, 200])
    draws = Draws()
    draws.add(Options(owners, np.arange(len(owners)), random.random(len(owners)) ** 4).normalised())
    rows, points = random.integers(3, size=2_000), random.integers(POINTS, size=2_000)
    rows[-1], points[-1] = 2, POINTS - 1
    alone = [draws.draw(rows[i : i + 1], points[i : i + 1])[0] for i in range(len(rows))]
    assert draws.draw(rows, points).tolist() == alone


def test_keys_that_arrive_one_at_a_time_are_found_together():
    keys, index = np.random.default_rng(0).permutation(1 << 20)[:3_000], Index()
    assert [index.add(key[None])[0] for key in keys] == index.add(keys).tolist() == list(range(len(keys)))
