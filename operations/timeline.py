"""Real success over time, in a few steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from apfsba.storage.live import Ending

_MOST_STEPS = 24
_IN_A_STEP = 20  # Dialogues, on average and at least.
_CLOSE_SECONDS = 3_600


@dataclass(frozen=True)
class Timeline:
    served_by: str
    by_labels: bool
    start: str | None  # Both are None if the steps are equal numbers of dialogues, and not equal times.
    end: str | None
    tc: list[float | None]  # None where no dialogue was held.


def timeline(served_by: str, endings: Sequence[Ending]) -> Timeline | None:
    """Of dialogues that were judged alike, oldest first. None if they are too few."""
    size = min(len(endings) // _IN_A_STEP, _MOST_STEPS)
    if size < 2:
        return None
    first, last = endings[0].moment, endings[-1].moment
    tenth = len(endings) // 10  # A few stragglers make no time axis for dialogues that all came at once.
    timed = first > 0 and endings[-1 - tenth].moment - endings[tenth].moment >= _CLOSE_SECONDS
    steps: list[list[bool]] = [[] for _ in range(size)]
    for place, one in enumerate(endings):
        step = (one.moment - first) * size // (last - first + 1) if timed else place * size // len(endings)
        steps[step].append(one.success)
    start, end = (datetime.fromtimestamp(moment, UTC).isoformat() if timed else None for moment in (first, last))
    tc = [sum(step) / len(step) if step else None for step in steps]
    return Timeline(served_by, bool(endings[0].labelled), start, end, tc)
