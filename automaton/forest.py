"""Finding the leaves of one decision tree, which reads other facts for each kind of example."""

import numpy as np

from apfsba.automaton.arrays import Ints
from apfsba.automaton.history import ALWAYS, NEVER
from apfsba.automaton.tree import LEAF, Facts, Tree

_STRIDE = 3  # The questions asked between two looks for the examples that have arrived.
_AT_ONCE = 1 << 14  # Examples, so that their arrays stay in the processor's cache.


class Forest:
    """A copy of the tree for each kind, laid end to end. A copy skips the questions that its kind alone answers."""

    def __init__(self, tree: Tree, columns: Ints) -> None:
        """`columns` is (kind, node): the column of the fact that each node asks about."""
        self._size = size = len(tree.facts)
        places = np.arange(columns.size)
        nodes = places % size
        roots = places - nodes
        asked = columns.ravel()
        is_leaf = tree.facts[nodes] == LEAF
        known = ~is_leaf & (asked <= ALWAYS)  # The column of a constant fact is also its value.
        ahead = np.where(known, roots + tree.children[nodes] + (asked >= tree.thresholds[nodes]), places)
        while known[ahead].any():
            ahead = ahead[ahead]
        nodes, is_leaf = nodes[ahead], is_leaf[ahead]
        # (place,) each. A leaf asks a question whose answer is no, and which leads back to itself.
        self._asked = np.where(is_leaf, NEVER, asked[ahead])
        self._thresholds = np.where(is_leaf, 1, tree.thresholds[nodes]).astype(np.uint8)
        self._children = np.where(is_leaf, places, roots + tree.children[nodes])
        self._leaves = np.where(is_leaf, nodes, -1)

    def leaves(self, facts: Facts, rows: Ints, kinds: Ints) -> Ints:
        """The leaf of each example, which is one of these `rows` of the facts."""
        if len(facts) == 1:
            return np.array(self.walk(facts.tobytes(), kinds.tolist()), np.int64)
        flat = facts.ravel()
        leaves = np.empty(len(rows), np.int64)
        for first in range(0, len(rows), _AT_ONCE):
            going = np.arange(first, min(first + _AT_ONCE, len(rows)))
            starts = rows[going] * facts.shape[1]
            places = kinds[going] * self._size
            while going.size:
                for _ in range(_STRIDE):
                    answers = flat.take(self._asked.take(places) + starts) >= self._thresholds.take(places)
                    places = self._children.take(places) + answers
                leaves[going] = found = self._leaves.take(places)
                inner = (found < 0).nonzero()[0]
                going, starts, places = going.take(inner), starts.take(inner), places.take(inner)
        return leaves

    def walk(self, facts: bytes, kinds: list[int]) -> list[int]:
        """The leaves for one row of facts. A live decision would spend its time on NumPy's overheads."""
        asked, thresholds, children = self._asked.data, self._thresholds.data, self._children.data
        leaves = self._leaves.data
        found = []
        for kind in kinds:
            place = kind * self._size
            while column := asked[place]:
                place = children[place] + (facts[column] >= thresholds[place])
            found.append(leaves[place])
        return found
