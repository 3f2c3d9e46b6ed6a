"""Signals as facts: each number becomes its place on a scale that was cut to fit the logs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from apfsba.automaton.tree import Facts
from apfsba.corpus.context import Context, split_signal

OWN_SLOT = "{slot}"
Scales = dict[str, list[float]]
"""The rising cuts of each signal. Signals about slots share theirs, under a name like `belief({slot})`."""

_CUTS = 32
_HUGE = 1e300  # The distance between two values must be a finite number too.
_RANKS = ("highest", "second highest", "third highest", "fourth highest")
_MOST_FAMILIES = 64


def _family(name: str) -> str:
    stem, slot = split_signal(name)
    return f"{stem}({OWN_SLOT})" if slot else name


def fit_scales(contexts: Iterable[Context]) -> tuple[Scales, list[str]]:
    """Round cuts, half at quantiles and half evenly spread, for the commonest signals; and their slots."""
    by_name = defaultdict(list)
    for context in contexts:
        for name, value in context.signals.items():
            by_name[name].append(value)
    values: dict[str, list[float]] = defaultdict(list)
    for name, seen in by_name.items():
        values[_family(name)] += seen
    scales = {}
    for family in sorted(values, key=lambda family: (-len(values[family]), family))[:_MOST_FAMILIES]:
        scales[family] = _cuts(values[family])
    slots = {split_signal(name)[1] for name in by_name if _family(name) in scales}
    return dict(sorted(scales.items())), sorted(slots - {""})


def _cuts(values: list[float]) -> list[float]:
    met = sorted(set(values))
    if len(met) <= _CUTS:
        return met[1:]
    quantiles = np.quantile(np.clip(values, -_HUGE, _HUGE), np.linspace(0, 1, _CUTS // 2 + 2)[1:-1], method="higher")
    exact = {*quantiles, *np.linspace(quantiles[0], quantiles[-1], _CUTS // 2)}
    roundings = ({float(f"{cut:.{digits}g}") for cut in exact} for digits in range(2, 18))
    rounded = next(cuts for cuts in roundings if 2 * len(cuts) > len(exact))
    return sorted(cut for cut in rounded if cut > met[0])


class SignalFacts:
    """A fact is 0 where its signal is missing, and otherwise 1 more than the number of cuts that it reaches."""

    def __init__(self, scales: Scales, slots: list[str]) -> None:
        self.own_slot_names = [family for family in scales if OWN_SLOT in family]
        plain = [family for family in scales if OWN_SLOT not in family]
        about_slots = [(family, family.replace(OWN_SLOT, slot)) for family in self.own_slot_names for slot in slots]
        given = [(name, name) for name in plain] + about_slots
        self._ranked = min(len(slots), len(_RANKS))
        ranks = [
            (family, f"the {rank} {family.replace(OWN_SLOT, '*')}")
            for family in self.own_slot_names
            for rank in (*_RANKS[: self._ranked], "lowest")
        ]
        self.names = [name for _, name in given + ranks]
        self.general = [*plain, *(name for _, name in ranks)]
        """The facts that name no particular slot."""
        self.cuts = scales | {name: scales[family] for family, name in given + ranks}
        self._given = [name for _, name in given]
        self._plain = len(plain)
        self._slots = len(slots)
        self._table = np.full((len(given), _CUTS + 1), np.inf)  # (signal, cut)
        for row, name in zip(self._table, self._given, strict=True):
            row[: 1 + len(self.cuts[name])] = [-np.inf, *self.cuts[name]]

    def facts(self, contexts: Sequence[Context]) -> Facts:
        missing = [np.nan] * len(self._given)
        values = np.array([list(map(context.signals.get, self._given, missing)) for context in contexts])
        facts: Facts = (values[:, :, None] >= self._table).sum(axis=2, dtype=np.uint8)
        if not self.own_slot_names:
            return facts
        by_slot = facts[:, self._plain :].reshape(len(facts), -1, self._slots)  # (context, family, slot)
        highest = np.sort(by_slot, axis=2)[:, :, : -self._ranked - 1 : -1]
        lowest = (by_slot - np.uint8(1)).min(axis=2, keepdims=True) + np.uint8(1)  # Missing ones wrap round to the top.
        return np.concatenate([facts, np.concatenate([highest, lowest], axis=2).reshape(len(facts), -1)], axis=1)

    def words(self, name: str, threshold: int, reached: bool) -> str:
        """What it means that a fact reaches a threshold, or does not."""
        if threshold == 1:
            return f"{name} is {'known' if reached else 'missing'}"
        cut = self.cuts[name][threshold - 2]
        return f"{name} is {cut:g} or more" if reached else f"{name} is under {cut:g}"
