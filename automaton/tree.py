"""A decision tree over small counts. Its leaves are learned states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apfsba.automaton.arrays import Floats, Ints, run_starts

Facts = NDArray[np.uint8]
"""(example, fact) Small counts, such as how often an act has been said."""

LEAF = -1
_MOST_LEAVES = 4_000
_BYTE = 255
_EXAMPLES_AT_ONCE = 1_000


class Growth(NamedTuple):
    """How readily a tree splits."""

    least_gain: float  # In log likelihood.
    parameter_cost: float  # What is taken from the gain for each probability that a split adds.


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root. An inner node asks whether a fact reaches a threshold, and its children come after it."""

    facts: Ints  # (node,) The fact that it asks about, or `LEAF`.
    thresholds: Ints  # (node,)
    children: Ints  # (node,) Where "no" leads. "Yes" leads to the node after that.

    def parents(self) -> Ints:
        """(node,) The root is its own."""
        inner = np.flatnonzero(self.facts != LEAF)
        parents = np.zeros(len(self.facts), np.int64)
        parents[self.children[inner]] = inner
        parents[self.children[inner] + 1] = inner
        return parents

    def path(self, leaf: int) -> list[tuple[int, int, bool]]:
        """The questions that lead to a leaf, from the root down: the fact, the threshold and the answer."""
        parents = self.parents()
        questions = []
        while leaf:
            node = int(parents[leaf])
            questions.append((int(self.facts[node]), int(self.thresholds[node]), bool(leaf > self.children[node])))
            leaf = node
        return questions[::-1]

    def smoothed(self, counts: Floats, backoff: float) -> Floats:
        """(node, label) Probabilities from the leaves' counts. Each node adds `backoff` examples of its parent's."""
        parents = self.parents()
        totals = counts.copy()
        for node in range(len(parents) - 1, 0, -1):
            totals[parents[node]] += totals[node]
        probabilities = np.full(counts.shape, 1 / counts.shape[1])
        for node, parent in enumerate(parents):
            probabilities[node] = (totals[node] + backoff * probabilities[parent]) / (totals[node].sum() + backoff)
        return probabilities


class _Node(NamedTuple):
    examples: Ints  # Sorted by label.
    labels: Ints  # (label here,)
    totals: Ints  # (label here,)
    yes: Ints  # (label here, question) The examples that answer yes.


def grow(
    facts: Facts, thresholds: Sequence[Sequence[int]], labels: Ints, growth: Growth, preferred: Sequence[int] = ()
) -> tuple[Tree, Ints]:
    """The tree that predicts the labels, and each example's leaf.

    `thresholds` lists those worth asking about for each fact. Of equally good questions, the first fact's wins.
    Other facts are asked about only where no `preferred` one gains enough.
    """
    ranges = zip(facts.min(axis=0, initial=_BYTE).tolist(), facts.max(axis=0, initial=0).tolist(), strict=True)
    questions = [(i, step) for i, (low, high) in enumerate(ranges) for step in thresholds[i] if low < step <= high]
    asked, steps = np.array(questions, np.int64).reshape(-1, 2).T
    answers = np.zeros((len(facts), (len(asked) + 7) // 8 * 8), np.bool_)  # Whole words, for `_tally`.
    for first in range(0, len(facts), _EXAMPLES_AT_ONCE):
        some = slice(first, first + _EXAMPLES_AT_ONCE)
        answers[some, : len(asked)] = facts[some].take(asked, axis=1) >= steps.astype(np.uint8)
    foremost = np.flatnonzero(np.isin(asked, preferred))
    amounts = np.arange(len(labels) + 1)
    n_log_n: Floats = np.log(np.maximum(amounts, 1)) * amounts.astype(np.float64)

    nodes: list[_Node | None] = [_tally(answers, labels, labels.argsort(kind="stable"))]
    rows = []
    leaves = np.zeros(len(labels), np.int64)
    for number, node in enumerate(nodes):  # It runs on over the children that are added.
        assert node is not None
        nodes[number] = None
        question = _best_question(node, n_log_n, growth, foremost) if len(nodes) < 2 * _MOST_LEAVES else None
        if question is None:
            rows.append((LEAF, 0, LEAF))
            leaves[node.examples] = number
        else:
            rows.append((asked[question], steps[question], len(nodes)))
            nodes += _split(node, question, answers, labels)
    return Tree(*np.array(rows, np.int64).T.copy()), leaves


def _best_question(node: _Node, n_log_n: Floats, growth: Growth, foremost: Ints) -> int | None:
    if len(node.labels) < 2 or not node.yes.size:
        return None
    no = node.totals[:, None] - node.yes

    def log_likelihood(counts: Ints) -> Floats:
        found: Floats = n_log_n.take(counts).sum(axis=0) - n_log_n.take(counts.sum(axis=0))
        return found

    added = np.count_nonzero(node.yes, axis=0) + np.count_nonzero(no, axis=0) - len(node.labels) - 1
    gains = log_likelihood(node.yes) + log_likelihood(no) - log_likelihood(node.totals[:, None])
    gains = (gains - growth.parameter_cost * np.maximum(added, 0)).round(6)
    if foremost.size and gains[foremost].max() >= growth.least_gain:
        return int(foremost[gains[foremost].argmax()])
    best = int(gains.argmax())
    return best if gains[best] >= growth.least_gain else None


def _split(node: _Node, question: int, answers: NDArray[np.bool_], labels: Ints) -> list[_Node]:
    """The children for no and yes. Only the smaller is counted, and the other is what remains."""
    yes = answers[node.examples, question]
    yes_is_smaller = 2 * np.count_nonzero(yes) < len(yes)
    smaller = _tally(answers, labels, node.examples[yes == yes_is_smaller])
    places = node.labels.searchsorted(smaller.labels)
    node.totals[places] -= smaller.totals
    node.yes[places] -= smaller.yes
    left = node.totals > 0
    larger = _Node(node.examples[yes != yes_is_smaller], node.labels[left], node.totals[left], node.yes[left])
    return [larger, smaller] if yes_is_smaller else [smaller, larger]


def _tally(answers: NDArray[np.bool_], labels: Ints, examples: Ints) -> _Node:
    """Eight answers are added at once as one word, in runs too short for a byte to overflow."""
    starts = run_starts(labels[examples])
    runs = np.union1d(starts, np.arange(0, len(examples), _BYTE))
    by_run = np.add.reduceat(answers[examples].view(np.uint64), runs).view(np.uint8)
    yes = np.add.reduceat(by_run, runs.searchsorted(starts), dtype=np.int64)
    return _Node(examples, labels[examples[starts]], np.diff(starts, append=len(examples)), yes)
