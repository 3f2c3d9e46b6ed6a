"""Keeping for training the dialogues that a split would hold out with the only examples of a user act."""

from collections import Counter
from collections.abc import Mapping, Set
from typing import NamedTuple

_ALWAYS_KEPT = 200
"""So many dialogues are kept even if none is left to hold out, since a small corpus needs its every request."""


class Coverage(NamedTuple):
    kept: frozenset[str]  # The groups that training keeps.
    unlearned: int  # User acts that stay without a training example.


def cover(untrained: Mapping[str, Set[str]], sizes: Mapping[str, int]) -> Coverage:
    """Choose groups until every act has an example, whatever the order in which they were read.

    `sizes` has the dialogues in each group that was drawn to be held out, and `untrained` those of its user acts
    that training lacks. If that would take most of a large held-out share, new acts are what these callers usually
    bring, and the share must show it. Then no group is kept for an act that it alone has.
    """
    holders = Counter(act for acts in untrained.values() for act in acts)
    kept = _covering(untrained, set(holders))
    if sum(sizes[group] for group in kept) > max(_ALWAYS_KEPT, sum(sizes.values()) / 2):
        kept = _covering(untrained, {act for act, groups in holders.items() if groups > 1})
    learned = {act for group in kept for act in untrained[group]}
    return Coverage(kept, len(holders) - len(learned))


def _covering(untrained: Mapping[str, Set[str]], wanted: set[str]) -> frozenset[str]:
    """Groups with more of the acts come first, so that few are needed."""
    kept = []
    for group in sorted(untrained, key=lambda group: (-len(untrained[group]), group)):
        if not wanted.isdisjoint(untrained[group]):
            wanted -= untrained[group]
            kept.append(group)
    return frozenset(kept)
