"""Growing the two trees of `learned.py` from real dialogues."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags, Ints, bounds_of, run_starts
from apfsba.automaton.changes import Change, changes
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.history import History, common_cues
from apfsba.automaton.learned import Replies, StoredStates, StoredTree
from apfsba.automaton.signal_facts import SignalFacts, fit_scales
from apfsba.automaton.space import Space
from apfsba.automaton.tree import LEAF, Facts, Growth, Tree, grow
from apfsba.errors import InputError

_MOST_REPLIES = 2_000
_MOST_TURNS = 60_000  # The latest so many feed the form tree.
_MOST_SLOT_CELLS = 40_000_000  # Examples times facts, for the slot tree.
_SCRIPTED = 0.02  # Logs are a script if equal histories get different replies less often than this.
_USUAL = 0.05  # The share of a change's old or new turns from which a reply counts as part of it.


class _Recipe(NamedTuple):
    forms: Growth
    slots: Growth
    backoff: float


_FOR_SAMPLES = _Recipe(Growth(5, 0.5), Growth(7.5, 0.5), 8)
_FOR_SCRIPTS = _Recipe(Growth(0.01, 0), Growth(0.01, 0), 0.1)


def learn_states(dialogues: Dialogues, stories: int) -> StoredStates:
    """The states that best predict the system's own choices in these dialogues, of which so many are stories."""
    if not dialogues:
        raise InputError("the dialogues behind this version were forgotten, so no states can be learned from them")
    space, cues = dialogues.space, common_cues(dialogues)
    dialogues = dialogues.select(dialogues.bounds[-1] - dialogues.bounds[1:] < 2 * _MOST_TURNS)
    steps = list(dialogues.choices())
    scales, slots = fit_scales(context for step in steps for context in step.contexts)
    history = History(space, cues, SignalFacts(scales, slots))
    facts = np.concatenate([history.facts(step.states, step.past, step.contexts.tolist()) for step in steps])
    said = np.concatenate([step.symbols for step in steps])
    symbols = _commonest(space, said)
    places = np.full(len(space.alphabet), -1)
    places[symbols] = np.arange(len(symbols))
    facts, labels = facts[places[said] >= 0], places[said][places[said] >= 0]
    replies = Replies(space, history, symbols)
    scripted = 2 * stories >= len(dialogues) or _disagreement(dialogues) < _SCRIPTED
    recipe = _FOR_SCRIPTS if scripted else _FOR_SAMPLES

    owners = np.concatenate([step.dialogues for step in steps])[places[said] >= 0]
    # A story may be a fragment from the middle of a dialogue, so its earlier turns say little by being absent.
    preferred = history.present if 2 * stories >= len(dialogues) else []
    forms = _Examples(history, history.names, facts, replies.form[labels], labels, owners, labels, preferred)
    turns, acts = _slot_examples(replies, replies.form[labels])
    named = replies.holds[labels[turns], acts].astype(np.int64)
    slot_facts = _slot_facts(facts, turns, acts, replies.columns(replies.slot_facts))
    naming = _Examples(history, replies.slot_facts, slot_facts, named, named, owners[turns], labels[turns])
    form_tree, leaves = forms.grow(recipe.forms)
    slot_tree, slot_leaves = naming.grow(recipe.slots)
    states: StoredStates = {
        "cues": cues,
        "scales": scales,
        "signal_slots": slots,
        "replies": [space.alphabet.spelled(symbol) for symbol in symbols.tolist()],
        "forms": form_tree,
        "slots": slot_tree,
        "backoff": recipe.backoff,
    }
    moments = dialogues.moments
    if moments is None or not np.ptp(moments):
        return states
    if scripted:  # A script's trees explain a change away, with leaves too small to show it.
        leaves = forms.grow(_FOR_SAMPLES.forms)[1]
        slot_leaves = naming.grow(_FOR_SAMPLES.slots)[1]
    of_forms = changes(leaves, forms.labels, forms.dialogues, moments)
    of_slots = changes(slot_leaves, naming.labels, naming.dialogues, moments)
    if not of_forms and not of_slots:
        return states
    form_tree, changed_forms = forms.regrow(recipe.forms, of_forms) if of_forms else (form_tree, [])
    slot_tree, changed_slots = naming.regrow(recipe.slots, of_slots) if of_slots else (slot_tree, [])
    found = [(forms, one) for one in of_forms] + [(naming, one) for one in of_slots]
    pairs = {pair for examples, one in found for pair in examples.successions(one)}
    since = max(moments[examples.dialogues[one.recent[0]]] for examples, one in found)
    states["recent"] = {
        "forms": form_tree,
        "slots": slot_tree,
        "changed_forms": changed_forms,
        "changed_slots": changed_slots,
        "successors": [(states["replies"][old], states["replies"][new]) for old, new in sorted(pairs)],
        "share": float(np.mean(moments >= since)),
    }
    return states


class _Examples(NamedTuple):
    """What one tree is grown on. The arrays are (example,)."""

    history: History
    names: list[str]  # Of the facts.
    facts: Facts
    labels: Ints  # What the tree predicts.
    counted: Ints  # What its leaves count.
    dialogues: Ints
    replies: Ints
    preferred: Sequence[int] = ()  # The facts to ask about first.

    def grow(self, growth: Growth, kept: Flags | slice = slice(None)) -> tuple[StoredTree, Ints]:
        thresholds = self.history.thresholds(self.names)
        tree, leaves = grow(self.facts[kept], thresholds, self.labels[kept], growth, self.preferred)
        return _stored(tree, self.names, leaves, self.counted[kept]), leaves

    def regrow(self, growth: Growth, found: Sequence[Change]) -> tuple[StoredTree, list[int]]:
        """The tree without the outdated examples, and its leaves that mostly hold examples from after a change."""
        outdated, recent = np.zeros((2, len(self.labels)), np.bool_)
        for change in found:
            outdated[change.outdated] = True
            recent[change.recent] = True
        tree, leaves = self.grow(growth, ~outdated)
        return tree, np.flatnonzero(2 * np.bincount(leaves, recent[~outdated]) > np.bincount(leaves)).tolist()

    def successions(self, change: Change) -> list[tuple[int, int]]:
        old, new = (
            np.flatnonzero(np.bincount(self.replies[part]) >= _USUAL * len(part)).tolist()
            for part in (change.replaced, change.replacing)
        )
        return [pair for pair in product(old, new) if pair[0] != pair[1]]


def _slot_examples(replies: Replies, forms: Ints) -> tuple[Ints, Ints]:
    """Turns of these forms, each with an act that it could have held: all such pairs, or a sample if they are many."""
    owners, acts = replies.may_hold.nonzero()
    bounds = bounds_of(owners, len(replies.may_hold))
    starts = np.append(0, np.diff(bounds)[forms].cumsum())  # (turn + 1,) The number of its first pair.
    pairs = np.arange(starts[-1], dtype=np.min_scalar_type(starts[-1]))
    np.random.default_rng(0).shuffle(pairs)
    kept = np.sort(pairs[: _MOST_SLOT_CELLS // len(replies.slot_facts)]).astype(np.int64)
    turns = starts.searchsorted(kept, "right") - 1
    return turns, acts[bounds[forms[turns]] + kept - starts[turns]]


def _slot_facts(facts: Facts, turns: Ints, acts: Ints, columns: Ints) -> Facts:
    found = np.empty((len(turns), columns.shape[1]), np.uint8)
    for act, own in enumerate(columns):
        found[acts == act] = facts[turns[acts == act]].take(own, axis=1)
    return found


def _commonest(space: Space, said: Ints) -> Ints:
    """The commonest of these symbols, in sorted order."""
    symbols, amounts = np.unique(said, return_counts=True)
    ranks = space.alphabet.ranks()
    symbols = symbols[np.lexsort((ranks[symbols], -amounts))[:_MOST_REPLIES]]
    ordered: Ints = symbols[ranks[symbols].argsort()]
    return ordered


def _disagreement(dialogues: Dialogues) -> float:
    """Of the later replies to a history that an earlier dialogue had too, the share that were not the usual one."""
    repeated = unusual = 0
    for step in dialogues.choices():
        if not step.past.size:
            continue
        keys = np.column_stack([step.past, step.symbols])
        pairs, amounts = np.unique(keys.view(f"V{keys.strides[0]}"), return_counts=True)
        histories = pairs.view(np.int64).reshape(len(pairs), -1)[:, :-1]
        starts = run_starts(np.append(0, (histories[1:] != histories[:-1]).any(axis=1).cumsum()))
        if len(starts) == len(keys):
            break
        repeated += len(keys) - len(starts)
        unusual += len(keys) - int(np.maximum.reduceat(amounts, starts).sum())
    return unusual / max(repeated, 1)


def _stored(tree: Tree, names: list[str], leaves: Ints, labels: Ints) -> StoredTree:
    nodes = zip(tree.facts.tolist(), tree.thresholds.tolist(), tree.children.tolist(), strict=True)
    counts = Counter(zip(leaves.tolist(), labels.tolist(), strict=True))
    return {
        "nodes": [None if fact == LEAF else (names[fact], threshold, child) for fact, threshold, child in nodes],
        "counts": [(*key, amount) for key, amount in sorted(counts.items())],
    }
