"""Learned states: two decision trees over a dialogue's history, with the real turns counted at their leaves.

A reply's *form* is its acts without their slots, such as `confirm(*)`. The form tree counts replies. The slot tree
counts, for a slot that a reply's form could have named, whether it did. It asks about "this slot", so what it learns
from one slot serves all.

    P(reply) = P(its form) × its slots' odds / the sum of the same over the logged replies of that form
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Floats, Ints
from apfsba.automaton.forest import Forest
from apfsba.automaton.history import ALWAYS, NEVER, Cue, History
from apfsba.automaton.signal_facts import OWN_SLOT, Scales, SignalFacts
from apfsba.automaton.space import Space
from apfsba.automaton.tree import LEAF, Facts, Tree
from apfsba.corpus.acts import Act, Symbol, split_act
from apfsba.corpus.dialogue import SYSTEM

_NEGLIGIBLE = 0.002  # Next to the likeliest form.


class StoredTree(TypedDict):
    nodes: list[tuple[str, int, int] | None]  # A fact's name, the threshold and the child for "no". None is a leaf.
    counts: list[tuple[int, int, int]]  # A leaf, a label and its count.


Succession = tuple[Symbol | None, Symbol | None]
"""A reply, and one that has taken its place in some situation. None is the ending."""


class RecentTrees(TypedDict):
    """The two trees grown again, without the turns that a change has outdated."""

    forms: StoredTree
    slots: StoredTree
    changed_forms: list[int]  # The leaves that go by recent turns only.
    changed_slots: list[int]
    successors: list[Succession]
    share: float  # Of the dialogues, those since the latest change.


class StoredStates(TypedDict):
    """Learned states as plain values, which name acts and facts in words."""

    cues: list[Cue]
    scales: Scales
    signal_slots: list[str]
    replies: list[tuple[str, ...] | None]  # None is the ending.
    forms: StoredTree  # Its labels are places in `replies`.
    slots: StoredTree  # Its labels are 1 where the slot was named, and 0 where it was not.
    backoff: float
    recent: NotRequired[RecentTrees]


class Replies:
    """The logged replies, taken apart into forms and acts with a slot."""

    def __init__(self, space: Space, history: History, symbols: Ints) -> None:
        parsed = [[split_act(act) for act in space.alphabet.acts(symbol)] for symbol in symbols.tolist()]
        forms = [(symbol == END, frozenset(map(kind_of, acts))) for symbol, acts in zip(symbols, parsed, strict=True)]
        numbers = {form: number for number, form in enumerate(dict.fromkeys(forms))}
        self.form = np.array([numbers[form] for form in forms])  # (reply,)
        self.acts = sorted({act for acts in parsed for act in acts if act.slot}, key=str)
        # (reply, act), and (form, act): whether the reply holds the act, and whether some reply of the form does.
        places = {act: place for place, act in enumerate(self.acts)}
        self.holds = np.zeros((len(parsed), len(self.acts)))
        for row, acts in zip(self.holds, parsed, strict=True):
            row[[places[act] for act in acts if act.slot]] = 1
        self.may_hold = np.zeros((len(numbers), len(self.acts)), np.float32)
        np.maximum.at(self.may_hold, self.form, self.holds)
        identities = [f"the act is {kind}" for kind in sorted({kind_of(act) for act in self.acts})]
        identities += [f"the slot is {slot}" for slot in sorted({act.slot for act in self.acts})]
        self.slot_facts = [*history.own_slot_names, *identities, *history.names]
        self._columns = history.columns

    def columns(self, names: list[str]) -> Ints:
        """(act, name) The column of the history's facts that answers each of the slot tree's facts for each act."""

        shared = np.array([self._columns.get(name, NEVER) for name in names], np.int64)
        places = defaultdict(list)
        for place, name in enumerate(names):
            if name not in self._columns:
                places[name].append(place)
        own = [name for name in places if OWN_SLOT in name]
        found = np.tile(shared, (len(self.acts), 1))
        for row, act in zip(found, self.acts, strict=True):
            for name in own:
                row[places[name]] = self._columns.get(name.replace(OWN_SLOT, act.slot), NEVER)
            row[places[f"the act is {kind_of(act)}"] + places[f"the slot is {act.slot}"]] = ALWAYS
        return found


def kind_of(act: Act) -> str:
    """An act with any slot, such as `confirm(*)`."""
    return str(act._replace(slot=act.slot and "*"))


class _CountedTree:
    def __init__(self, stored: StoredTree, labels: int) -> None:
        self.names = [node[0] if node else "never" for node in stored["nodes"]]  # Node i asks about fact i.
        rows = [(i, node[1], node[2]) if node else (LEAF, 0, LEAF) for i, node in enumerate(stored["nodes"])]
        self.tree = Tree(*np.array(rows, np.int64).T.copy())
        self.counts = np.zeros((len(rows), labels))  # (node, label) Only leaves have any.
        for leaf, label, amount in stored["counts"]:
            self.counts[leaf, label] = amount

    def conditions(self, history: History, leaf: int) -> list[str]:
        return [
            history.words(self.names[fact], threshold, reached) for fact, threshold, reached in self.tree.path(leaf)
        ]


Leaves = NDArray[np.int16]
"""(history, 1 + act) The leaf of the form tree, then that of the slot tree for each act, or -1 if no reply needs it."""


class SlotCounts(NamedTuple):
    """A leaf of the slot tree, as it applies to one act."""

    act: str
    conditions: list[str]
    named: int
    turns: int
    recent: bool  # Whether older turns are left out, because they named other slots.


class LearnedStates:
    def __init__(self, space: Space, stored: StoredStates, recent: RecentTrees | None = None) -> None:
        self._space = space
        self._stored = stored
        self.changed = frozenset(recent["changed_forms"] if recent else ())  # The states that go by recent turns.
        self._changed_slots = frozenset(recent["changed_slots"] if recent else ())
        trees = recent or stored
        signals = SignalFacts(stored["scales"], stored["signal_slots"])
        self.history = History(space, [Cue(*cue) for cue in stored["cues"]], signals)
        spelled = stored["replies"]
        self.symbols = np.array([END if acts is None else space.alphabet.add(SYSTEM, tuple(acts)) for acts in spelled])
        self._replies = replies = Replies(space, self.history, self.symbols)
        self._forms = _CountedTree(trees["forms"], len(spelled))
        self._slots = _CountedTree(trees["slots"], 2)
        form_columns = np.array([[self.history.columns[name] for name in self._forms.names]])
        self._form_forest = Forest(self._forms.tree, form_columns)
        self._slot_forest = Forest(self._slots.tree, replies.columns(self._slots.names))
        self._of_form = np.eye(len(replies.may_hold))[replies.form]  # (reply, form)
        forms = self._forms.tree.smoothed(self._forms.counts @ self._of_form, stored["backoff"])
        forms[forms < _NEGLIGIBLE * forms.max(axis=1, keepdims=True)] = 0
        self._form_probabilities = forms  # (node, form)
        self._needed = (forms > 0).astype(np.float32) @ replies.may_hold > 0  # (node, act)
        slots = self._slots.tree.smoothed(self._slots.counts, stored["backoff"])
        log_odds = np.log(np.clip(slots[:, 1] / np.maximum(slots[:, 0], 1e-9), 1e-4, 1e4))
        self._log_odds = np.append(log_odds, 0)  # (node + 1,) The last is for an act that is not needed.
        self.turns = self._forms.counts.sum(axis=1)  # (node,) The real turns at each learned state.

    @cached_property
    def current(self) -> "LearnedStates":
        """These states, or where replies have changed, those of the turns that are not outdated."""
        return LearnedStates(self._space, self._stored, self._stored["recent"]) if "recent" in self._stored else self

    @property
    def recent_share(self) -> float:
        """The share of the dialogues that came since replies last changed."""
        return self._stored["recent"]["share"] if "recent" in self._stored else 1

    def __len__(self) -> int:
        return int((self._forms.tree.facts == LEAF).sum())

    def locate(self, facts: Facts) -> Ints:
        """Each history's learned state: its leaf of the form tree."""
        rows = np.arange(len(facts))
        return self._form_forest.leaves(facts, rows, 0 * rows)

    def leaves(self, facts: Facts) -> Leaves:
        """Every leaf that each history's probabilities depend on."""
        found = np.full((len(facts), 1 + len(self._replies.acts)), -1, np.int16)
        found[:, 0] = located = self.locate(facts)
        rows, acts = self._needed.take(located, axis=0).nonzero()
        found[:, 1:][rows, acts] = self._slot_forest.leaves(facts, rows, acts)
        return found

    def probabilities(self, leaves: Leaves) -> Floats:
        """(history, reply) How likely the logged system was to say each of `symbols`."""
        odds: Floats = self._log_odds.take(leaves[:, 1:]) @ self._replies.holds.T
        np.minimum(odds, 500, out=odds)
        np.maximum(odds, -500, out=odds)
        np.exp(odds, out=odds)
        share = self._form_probabilities.take(leaves[:, 0], axis=0) / (odds @ self._of_form)
        odds *= share.take(self._replies.form, axis=1)
        return odds

    @property
    def reply_counts(self) -> Ints:
        """(node, reply) The real turns of each reply at each learned state."""
        return self._forms.counts.astype(np.int64)

    def counts(self, leaf: int) -> dict[int, int]:
        """The real turns of each symbol at a learned state."""
        return dict(zip(self.symbols.tolist(), self._forms.counts[leaf].astype(int).tolist(), strict=True))

    def conditions(self, leaf: int) -> list[str]:
        """What holds at a learned state, in words."""
        return self._forms.conditions(self.history, leaf)

    def by_form(self, amounts: Ints) -> Floats:
        """(row, reply) Amounts for each reply, each summed over the replies of its form."""
        totals: Floats = (amounts @ self._of_form).take(self._replies.form, axis=1)
        return totals

    def own_columns(self, names: list[str], most: int) -> Ints:
        """(reply + 1, act, name) The columns of facts about the slots that each reply names, up to so many.

        A reply with fewer repeats its slots. One with none, like the last row, has facts that never hold.
        """
        by_act = self._replies.columns(names)
        width = int(np.clip(self._replies.holds.sum(axis=1).max(), 1, most))
        columns = np.full((len(self.symbols) + 1, width, len(names)), NEVER)
        for own, held in zip(columns, self._replies.holds, strict=False):
            if held.any():
                own[:] = by_act[np.resize(held.nonzero()[0], width)]
        return columns

    def slot_counts(self, facts: Facts, symbol: int) -> list[SlotCounts]:
        """Why a reply names its slots, after one history."""
        acts = self._replies.holds[self.symbols == symbol].nonzero()[1]
        found = []
        for act, leaf in zip(acts.tolist(), self._slot_forest.leaves(facts, 0 * acts, acts).tolist(), strict=True):
            slot = self._replies.acts[act].slot
            conditions = [one.replace(OWN_SLOT, slot) for one in self._slots.conditions(self.history, leaf)]
            counts = self._slots.counts[leaf]
            name = str(self._replies.acts[act])
            found.append(SlotCounts(name, conditions, int(counts[1]), int(counts.sum()), leaf in self._changed_slots))
        return found
