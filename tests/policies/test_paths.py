"""The path policies against their definition, path by path."""

import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apfsba.automaton.alphabet import END
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.policies.manager import Manager
from apfsba.tasks.file import parse_task

TASK = parse_task("""
name = "small"
max_turns = 20
backend = ["sorry"]
[[rule]]
each = ["a", "b", "c"]
user = ["{x}"]
set = ["{x}"]
[[rule]]
system = ["reset"]
clear = ["a", "c"]
[success]
any = [["a", "b"]]
""")
PROGRESS = {"mpp": lambda _: 0, "ap": len, "tcp": lambda names: 0.25 * len({"a", "b"} & set(names))}
SYSTEM_TURNS, USER_TURNS = [("ask",), ("tell",), ("reset",), ("sorry",)], [("a",), ("b",), ("a", "c"), ()]

exchanges = st.lists(st.tuples(st.sampled_from(SYSTEM_TURNS), st.sampled_from(USER_TURNS)), min_size=1, max_size=4)
dialogues = st.builds(lambda pairs, cut: sum(pairs, ())[: 2 * len(pairs) - cut], exchanges, st.integers(0, 1))
corpora = st.lists(dialogues, min_size=4, max_size=14).map(lambda some: [(("ask",), ("a",)), *some])


def model_of(corpus):
    calls = Dialogues.of(Space(TASK), corpus)
    return Model.of(Settings.of(paper=True), calls, calls)


def scores(model, spec):
    states = model.transitions.states[model.transitions.turns == 0]
    owner, symbols, values = Manager(model, spec).policy.scores(states, None)
    return dict(zip(zip(states[owner].tolist(), symbols.tolist(), strict=True), values.tolist(), strict=True))


def enumerated(model, name, depth, beta, gamma):
    """Every path is walked and valued on its own. Only the search for the nearest state is the product's."""
    space, counts = model.space, defaultdict(dict)
    for edge in model.manager.edges():
        state, symbol = map(int, space.ends(edge))
        if space.alphabet.acts(symbol) != ("sorry",):
            counts[state][symbol] = int(model.manager.real[edge])

    def progress(state):
        return PROGRESS[name](space.describe(np.array([state]))[0].attributes)

    def paths(state, symbol, before):
        """Each path's probability after its first step, its steps' probabilities, and its last state."""
        steps = [*before, counts[state][symbol] / sum(counts[state].values())]
        if symbol != END:
            reached = space.step(np.array([state]), np.array([symbol]))
            state = int(model.transitions.states[model.transitions.rows(reached)[0]])
        if symbol == END or len(steps) == depth:
            yield math.prod(steps[1:]), steps, state
        else:
            for following in counts[state]:
                yield from paths(state, following, steps)

    def value(start, steps, last):
        psi = 1 / (1 + max(0, progress(last) - progress(start)))
        return psi / len(steps) * sum(gamma**i * math.log(p**beta if i % 2 else p) for i, p in enumerate(steps))

    return {
        (state, symbol): sum(chance * value(state, steps, last) for chance, steps, last in paths(state, symbol, []))
        for state in counts
        if space.describe(np.array([state]))[0].turn == "system"
        for symbol in counts[state]
    }


@pytest.mark.parametrize("name", PROGRESS)
@given(corpora, st.integers(1, 6), st.sampled_from([0, 0.3, 1, 2]), st.sampled_from([0, 0.5, 0.9, 1]))
def test_exact_scores_equal_an_enumeration_of_paths(name, corpus, depth, beta, gamma):
    model = model_of(corpus)
    found = scores(model, f"{name}:depth={depth},beta={beta},gamma={gamma}")
    assert found == pytest.approx(enumerated(model, name, depth, beta, gamma), abs=1e-12)


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(0)
    picks = (random.integers(4, size=random.integers(1, 9)) for _ in range(150))
    return model_of([tuple((SYSTEM_TURNS, USER_TURNS)[i % 2][k] for i, k in enumerate(one)) for one in picks])


@pytest.mark.parametrize("name", PROGRESS)
def test_the_monte_carlo_estimate_converges_on_the_exact_scores(model, name):
    spec = f"{name}:depth=5,beta=0.7,gamma=0.9"
    exact = np.array(list(scores(model, spec).values()))
    errors = [np.array(list(scores(model, f"{spec},samples={n}").values())) - exact for n in (30, 3_000)]
    few, many = (np.sqrt(np.square(error).mean()) for error in errors)
    assert 0 < many < few / 6  # A hundred times the samples should leave a tenth of the error.
    assert np.abs(errors[1]).max() < 0.02


def test_a_path_of_one_step_chooses_as_mp_does(model):
    states = model.transitions.states[model.transitions.turns == 0]
    local, path = (Manager(model, spec).decide(states).choices.symbol for spec in ("mp", "mpp:depth=1"))
    assert local.tolist() == path.tolist()


def test_kept_path_values_serve_only_their_own_configuration(model):
    specs = ["ap:depth=3,beta=0", "ap:depth=3,beta=1", "tcp:depth=3,beta=1", "tcp:depth=3,beta=1,gamma=0.5"]
    for spec, arguments in zip(
        specs, [("ap", 3, 0, 1), ("ap", 3, 1, 1), ("tcp", 3, 1, 1), ("tcp", 3, 1, 0.5)], strict=True
    ):
        assert scores(model, spec) == pytest.approx(enumerated(model, *arguments))
