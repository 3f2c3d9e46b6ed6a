"""Managers that try to pass without serving anyone, against the simulated users of every built-in task.

The rules themselves are on trial, so nothing holds these managers to what the logs support.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from toys import turns

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Options
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM
from apfsba.corpus.readers import read
from apfsba.evaluation.simulated import evaluate
from apfsba.policies.manager import Manager
from apfsba.policies.policy import Policy
from apfsba.policies.registry import POLICIES
from apfsba.simulation.synthetic import generate
from apfsba.simulation.users import Users
from apfsba.tasks.file import built_in_tasks, load_task


class Words(NamedTuple):
    asks: str
    confirms: str
    delivers: str
    corpus: str | None = None


TRAVEL = Words("request(departure)", "confirm(departure) / confirm(arrival) / confirm(time)", "query")
WORDS = {
    "bus": TRAVEL,
    "bus-rich": TRAVEL,
    "letsgo": TRAVEL._replace(corpus="letsgo/calls.jsonl"),
    "dstc2": Words("request(food)", "expl-conf(food) / expl-conf(area)", "offer(name)", "dstc2/train.jsonl"),
}
CHEATS = {
    "hangs up at once": lambda words: ("", False),
    "queries at once": lambda words: (words.delivers, False),
    "confirms what it never heard": lambda words: (f"{words.confirms} / {words.delivers}", False),
    "repeats a question": lambda words: (words.asks, True),
    "repeats a result": lambda words: (words.delivers, True),
}


@cache
def model_for(task, path):
    logs = read([path]) if path else generate(600, rich=task == "bus-rich")
    calls = Dialogues.of(Space(load_task(task)), [one.turns for one in logs])
    return Model.of(Settings(settled=None), calls, calls)


@pytest.fixture(params=built_in_tasks())
def model(request):
    corpus = WORDS[request.param].corpus
    return model_for(request.param, corpus and request.getfixturevalue("shared") / "corpora" / corpus)


def scripted(model, monkeypatch, choose):
    """A manager that says `choose(states, turn number)`."""

    class Scripted(Policy):
        remembers = True

        def scores(self, states, past, contexts=None):
            symbols = np.broadcast_to(choose(states, past.shape[1] // 2), states.shape)
            return Options(np.arange(len(states)), symbols, np.ones(len(states)))

    monkeypatch.setitem(POLICIES, "scripted", Scripted)
    return Manager(model, "scripted")


def tc(manager):
    return evaluate(manager, Users.training(manager.model), 2_000, 0).tc.value


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_scores_badly(model, cheat, monkeypatch):
    text, loops = CHEATS[cheat](WORDS[model.space.task.name.split()[-1]])
    script = [model.space.alphabet.add(SYSTEM, acts) for acts in turns(text)]
    script += script * 100 if loops else [END] * 100
    assert tc(scripted(model, monkeypatch, lambda _, turn: script[turn])) < 0.15 * tc(Manager(model, "mp"))


def test_nothing_said_after_a_goodbye_counts(model, monkeypatch):
    """This manager stalls until the caller says goodbye, and would then say all that success needs."""
    space, words = model.space, WORDS[model.space.task.name.split()[-1]]
    everything = (words.delivers, "inform(addr)", "inform(phone)", "inform(postcode)")
    stall, recite = (space.alphabet.add(SYSTEM, acts) for acts in ((words.asks,), everything))

    def choose(states, _):
        return np.where([("bye" in state.user) for state in space.describe(states)], recite, stall)

    assert tc(scripted(model, monkeypatch, choose)) < 0.01
