"""Finding where behaviour has changed over time, by likelihood-ratio tests that chance very rarely passes.

Dialogues of one moment are never told apart, so an undated log shows no change however it is sorted.
"""

from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags, Floats, Ints, run_starts

LEAST_EVIDENCE = 12.0  # A log likelihood ratio. One test passes by chance about once in a million.
_LEAD = 2.0  # Standard errors, by which the new label must lead the old one since the change.


class Change(NamedTuple):
    """At one leaf, the commonest label has given way to another. Each array holds places among the examples."""

    outdated: Ints  # All from before the change.
    recent: Ints  # All since.
    replaced: Ints  # The outdated ones with the old label.
    replacing: Ints  # The recent ones with the new label.


def evidence(early_yes: Floats, early_no: Floats, late_yes: Floats, late_no: Floats) -> Floats:
    """The log likelihood ratio of two shares, one early and one late, against one share throughout."""

    def fit(yes: Floats, no: Floats) -> Floats:
        return _n_log_n(yes) + _n_log_n(no) - _n_log_n(yes + no)

    return fit(early_yes, early_no) + fit(late_yes, late_no) - fit(early_yes + late_yes, early_no + late_no)


def _n_log_n(amounts: Floats) -> Floats:
    found: Floats = amounts * np.log(np.maximum(amounts, 1))
    return found


def changes(leaves: Ints, labels: Ints, dialogues: Ints, moments: Floats) -> list[Change]:
    """The latest change at each leaf that has one. `moments` is (dialogue,), and the other arrays are (example,)."""
    keys = (leaves * len(moments) + dialogues) * (labels.max(initial=0) + 1) + labels
    is_first = np.zeros(len(keys), np.bool_)  # A dialogue that goes round in a loop is one piece of evidence.
    is_first[np.unique(keys, return_index=True)[1]] = True
    times = moments[dialogues]
    order = np.lexsort((times, leaves))
    found = []
    for examples in np.split(order, run_starts(leaves[order])[1:]):
        change = None
        recent = examples
        while turn := _turning_point(labels[recent], times[recent], is_first[recent]):
            place, old, new = turn
            before, recent = recent[:place], recent[place:]
            outdated = examples[: -len(recent)]
            change = Change(outdated, recent, before[labels[before] == old], recent[labels[recent] == new])
        if change:
            found.append(change)
    return found


def _turning_point(labels: Ints, times: Floats, counted: Flags) -> tuple[int, int, int] | None:
    """Among examples in order of time: where a new label takes over, the old label and the new."""
    names, places = np.unique(labels, return_inverse=True)
    cuts = np.flatnonzero(np.diff(times)) + 1
    if len(names) < 2 or not cuts.size:
        return None
    running = ((places[:, None] == np.arange(len(names))) & counted[:, None]).cumsum(axis=0, dtype=np.float64)
    early = running[cuts - 1]  # (cut, label)
    late = running[-1] - early
    old, new, rows = early.argmax(axis=1), late.argmax(axis=1), np.arange(len(cuts))
    late_old, late_new = late[rows, old], late[rows, new]
    leads = late_new - late_old > _LEAD * np.sqrt(late_new + late_old)
    ratios = leads * evidence(early[rows, old], early[rows, new], late_old, late_new)
    best = int(ratios.argmax())
    return (int(cuts[best]), int(names[old[best]]), int(names[new[best]])) if ratios[best] >= LEAST_EVIDENCE else None
