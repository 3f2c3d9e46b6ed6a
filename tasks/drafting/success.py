"""Choosing conditions, written `name` or `!name`, from the attributes that dialogues reach."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from apfsba.tasks.drafting.survey import USUAL

Outcome = frozenset[str]
"""The attributes that are set at some point of one dialogue."""

_TOGETHER = 0.75  # The share of good dialogues that must meet all the chosen conditions at once.
_GAIN = 0.01  # The rise in agreement that is worth a change.
_MOST_CHANGES = 8


def holds(condition: str, outcome: Outcome) -> bool:
    return (condition.removeprefix("!") in outcome) != condition.startswith("!")


def usual(candidates: Iterable[str], outcomes: Sequence[Outcome]) -> list[str]:
    """The candidates that usually hold, each alone and all together. Earlier ones go first."""
    chosen = []
    left = list(outcomes)
    for condition in candidates if outcomes else []:
        kept = [outcome for outcome in left if holds(condition, outcome)]
        alone = sum(holds(condition, outcome) for outcome in outcomes)
        if alone >= USUAL * len(outcomes) and len(kept) >= _TOGETHER * len(outcomes):
            chosen.append(condition)
            left = kept
    return chosen


def fit(
    conditions: Sequence[str], fixed: Collection[str], attributes: Sequence[str], labelled: list[tuple[Outcome, bool]]
) -> list[str]:
    """Add or drop one condition at a time while that agrees with clearly more labels.

    A change must not lower the mean of the two labels' own rates, or rare failures would be fitted by passing all.
    """
    everyone = (1 << len(labelled)) - 1  # A set of dialogues is an integer whose bit i stands for labelled[i].
    good = sum(1 << i for i, (_, label) in enumerate(labelled) if label)
    if good in (0, everyone):
        return list(conditions)
    meeting = Counter[str]()
    for i, (outcome, _) in enumerate(labelled):
        meeting.update(dict.fromkeys(outcome, 1 << i))
    meeting.update({f"!{name}": everyone & ~meeting[name] for name in attributes})

    def score(rule: list[str]) -> tuple[int, float]:
        passing = everyone
        for condition in rule:
            passing &= meeting[condition]
        passed = (passing & good).bit_count()
        if 2 * passed < good.bit_count():
            return 0, 0  # Where most dialogues fail, a rule that hardly any can meet would agree with most labels.
        failed = (everyone & ~passing & ~good).bit_count()
        return passed + failed, passed / good.bit_count() + failed / (everyone & ~good).bit_count()

    rule = list(conditions)
    for _ in range(_MOST_CHANGES):
        options = [[other for other in rule if other != condition] for condition in rule if condition not in fixed]
        options += [[*rule, sign + name] for sign in ("", "!") for name in attributes]
        (agreed, balance) = score(rule)
        best = max(options, key=score)
        if score(best)[0] < agreed + max(2, _GAIN * len(labelled)) or score(best)[1] < balance:
            break
        rule = best
    return rule
