"""95% intervals of shares and means, in plain Python."""

import math

from apfsba.figures import Headline, Interval, Outcomes

Z = 1.96


def wilson(share: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a share of so many independent trials."""
    centre = share + Z**2 / (2 * trials)
    spread = Z * math.sqrt(share * (1 - share) / trials + (Z / (2 * trials)) ** 2)
    low, high = ((centre + sign * spread) / (1 + Z**2 / trials) for sign in (-1, 1))
    return max(0.0, min(low, share)), min(1.0, max(high, share))


def headline(sums: Outcomes) -> Headline:
    """Of one real dialogue or more."""
    tc = sums.mean()
    adl = sums.turns / sums.dialogues
    variance = max(sums.squared_turns / sums.dialogues - adl**2, 0)
    spread = Z * math.sqrt(variance / max(sums.dialogues - 1, 1))
    return Headline(tc, wilson(tc, sums.dialogues), adl, (max(adl - spread, 0), adl + spread))


def difference(first: Headline, second: Headline) -> Headline:
    """The first less the second, for separate dialogues. For TC this is Newcombe's interval."""
    tc = _less(first.tc, first.tc_interval, second.tc, second.tc_interval)
    return Headline(*tc, *_less(first.adl, first.adl_interval, second.adl, second.adl_interval))


def _less(first: float, around_first: Interval, second: float, around_second: Interval) -> tuple[float, Interval]:
    value = first - second
    below = math.hypot(first - around_first[0], around_second[1] - second)
    above = math.hypot(around_first[1] - first, second - around_second[0])
    return value, (value - below, value + above)
