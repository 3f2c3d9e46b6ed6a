"""Small tasks and models, written as text."""

import json
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.outcomes import Labelled
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import Dialogue
from apfsba.policies.manager import Manager
from apfsba.policies.registry import POLICIES
from apfsba.tasks.file import parse_task

WITHOUT_LABELS = {name: kind for name, kind in POLICIES.items() if not kind.from_outcomes}
ORDERING = """
max_turns = 20
backend = ["sold_out"]
hang_up = ["bye"]
[success]
any = [["ordered"]]
[[rule]]
user = ["give"]
set = ["known"]
[[rule]]
system = ["order"]
if = ["known"]
set = ["ordered"]
"""


def turns(text):
    """`"ask / give+yes / order"` as a dialogue's turns."""
    return tuple(tuple(filter(None, turn.strip().split("+"))) for turn in text.split("/")) if text else ()


def allows(task, acts, attributes):
    """What the guards mean, said plainly."""
    return not any(guard.condition.unmet(attributes) and guard.acts.match(acts) for guard in task.guards)


def dialogues_of(space, texts):
    return Dialogues.of(space, map(turns, texts))


def model_of(manager, user=None, task=ORDERING, paper=True, **settings):
    space = Space(parse_task(task))
    logs = dialogues_of(space, manager)
    model = Model.of(Settings.of(paper, **settings), logs, dialogues_of(space, user or manager))
    return replace(model, labelled=lambda: Labelled(logs, logs.completed()))


def state_after(model, text):
    """A one-state batch, and its (1, turn) past."""
    edges = dialogues_of(model.space, [text]).edges
    return model.space.ends(edges[-1:])[0], edges[None, :-1]


def named(model, options):
    """One state's options as a dict, with symbols written as `turns` reads them."""
    words = ["+".join(model.space.alphabet.acts(symbol)) if symbol else "END" for symbol in options.symbol]
    return dict(zip(words, np.round(options.value, 9).tolist(), strict=True))


def said(model, policy, text):
    return set(named(model, Manager(model, policy).decide(*state_after(model, text)).choices))


def write(path, labelled):
    records = (Dialogue(turns(text), success=label).to_record() for text, label in labelled)
    path.write_text("\n".join(map(json.dumps, records)))


_EXCHANGE = st.tuples(
    st.sampled_from(["ask", "order", "sold_out", "ask+greet", ""]),
    st.sampled_from(["give", "huh", "give+huh", "", "bye"]),
)
corpora = st.lists(st.lists(_EXCHANGE.map(" / ".join), min_size=1, max_size=5).map(" / ".join), min_size=1, max_size=8)
