"""Whether a version may replace the active one."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from apfsba.evaluation.evidence import Evidence
from apfsba.evaluation.simulated import Estimate

_Z = 1.645  # A one-sided 95% bound.
_MARGIN = 0.01  # The loss of TC that the bound must rule out.
_GAIN = 0.002


class Verdict(NamedTuple):
    passed: bool
    gained: bool
    reason: str


def _change(candidate: Evidence, rival: Evidence) -> Estimate:
    """The change in TC. Folds can narrow its bound, but never outvote a loss with the validation users."""
    validated = candidate.evaluations[0].minus(rival.evaluations[0]).tc
    return validated if validated.value < 0 else candidate.minus(rival).tc


def judge(
    candidate: Evidence, rivals: Mapping[int, Evidence], favoured: bool = False, outdated: Collection[int] = ()
) -> Verdict:
    """A candidate passes if it is no worse than any rival, and the paired bound rules out a real loss.

    The first rival is the active version. The other is the first of its line, so that small losses cannot add up.
    A `favoured` candidate has better evidence behind it than simulation, and passes unless it is worse beyond doubt.
    So it does against the `outdated` rivals, which still say what the real dialogues have stopped saying.
    """
    changes = {version: _change(candidate, rival) for version, rival in rivals.items()}
    short = [v for v, change in changes.items() if change.value < -1e-12 or change.interval(_Z)[0] < -_MARGIN]
    lenient = changes if favoured else outdated
    short = [version for version in short if version not in lenient or changes[version].interval(_Z)[1] < -_MARGIN]
    version = (short or list(changes))[0]
    change = changes[version]
    validated = candidate.evaluations[0].minus(rivals[version].evaluations[0]).tc
    # A loss keeps its sign however small it is, or a refusal would give "+0.0" as its reason.
    found, pooled, worst = (
        100 * round(value, 12) + 0.0 for value in (validated.value, change.value, change.interval(_Z)[0])
    )
    folds = "" if change == validated else f", or {pooled:+.1f} with cross-validation folds pooled in"
    reason = f"simulated TC {found:+.1f} points against version {version}{folds}, at worst {worst:+.1f}"
    return Verdict(not short, not short and change.value > _GAIN, reason)


def judge_by_outcomes(lead: float | None, active: int) -> Verdict:
    """`lead` is the candidate's estimated gain over the active version, in success less the cost of exchanges."""
    if lead is None:
        return Verdict(True, False, f"too few labelled validation dialogues compare it with version {active}")
    reason = f"estimated {100 * lead:+.1f} points against version {active}, from held-out real dialogues"
    return Verdict(lead > -_GAIN, lead > _GAIN, reason)
