"""What labelled dialogues say about a candidate: whether to serve what outcomes taught, and how well it will do."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from apfsba.automaton.arrays import Floats
from apfsba.automaton.outcomes import Labelled
from apfsba.automaton.settings import DEFAULT_POLICIES
from apfsba.daemon.candidate import Candidate
from apfsba.evaluation.intervals import wilson
from apfsba.evaluation.simulated import Estimate
from apfsba.figures import ESTIMATED, Failures, Figures, Result
from apfsba.policies.manager import Manager
from apfsba.policies.names import AUTOMATON, VALUE, name_of
from apfsba.storage.provenance import OutcomeFindings

if TYPE_CHECKING:
    from apfsba.evaluation.off_policy import OffPolicy

_LEAST_TRAINING = 20  # Labelled dialogues.
_LEAST_TO_ESTIMATE = 150
_LEAST_HELD_OUT = 20
_LEAST_TRIED = 10  # Held-out turns that did, against the logs' habit, what the manager would.
_FEW_TRIED = 2  # Enough where the gain is clear.
_CLEAR = 0.05
_LEAD = 0.002  # Over the automaton, which is simpler to audit.
_Z = 1.645  # A one-sided 95% bound.
_LOSS = 0.03  # Against the logs, which the bound must rule out.
_MOST_BLIND = 1.5  # Departures in a dialogue, where the logs hold nothing but acts.
_WIDEST = 0.4  # Of an interval that is still worth giving.


class Choice(NamedTuple):
    spec: str | None  # None if the policy that learns from outcomes is not to be served.
    reason: str


class Assessor:
    def __init__(self, candidate: Candidate, training: Labelled) -> None:
        self._model = candidate.model
        self._groups = candidate.groups
        self._ventures = candidate.ventures
        held_out = [group.labelled for group in candidate.groups.values() if group.labelled]
        self._success = np.concatenate([one.success for one in (training, *held_out)], dtype=np.float64)
        self._lengths = np.concatenate([one.dialogues.lengths() for one in (training, *held_out)], dtype=np.float64)
        self._choices: dict[tuple[str, ...], Choice] = {}
        self._training = len(training.success)
        self.dialogues = len(self._success)

    @staticmethod
    def of(candidate: Candidate) -> "Assessor | None":
        """None unless the training dialogues hold enough labels, of both kinds."""
        model = candidate.model

        def make() -> Assessor | None:
            training = model.labelled() if model.labelled and not model.settings.paper else None
            if training is None or len(training.success) < _LEAST_TRAINING or len(set(training.success)) < 2:
                return None
            return Assessor(candidate, training) if next(training.dialogues.choices(), None) else None

        return model.from_real("assessor", make)

    @cached_property
    def _off_policy(self) -> "OffPolicy":
        from apfsba.evaluation.off_policy import OffPolicy  # LightGBM is slow to import.

        return OffPolicy(self._model)

    def _held_out(self, role: str) -> Labelled | None:
        labelled = self._groups[role].labelled if role in self._groups else None
        if labelled is None or len(labelled.success) < _LEAST_HELD_OUT:
            return None
        changed_at = self._off_policy.training.changed_at
        moments = labelled.dialogues.moments
        if changed_at and moments is not None and np.count_nonzero(moments >= changed_at) >= _LEAST_HELD_OUT:
            return labelled.select(moments >= changed_at)
        return labelled

    def choose(self, listed: list[str]) -> Choice:
        if tuple(listed) not in self._choices:
            self._choices[tuple(listed)] = self._choose(listed)
        return self._choices[tuple(listed)]

    def _choose(self, listed: list[str]) -> Choice:
        named = [spec for spec in listed if name_of(spec) == VALUE]
        if named == listed:
            return Choice(named[0], "it alone was asked for")
        if not named and listed != list(DEFAULT_POLICIES):
            return Choice(None, "it is not among the policies that were asked for")
        validation = self._held_out("validation")
        if validation is None and not self._ventures:
            return Choice(None, f"fewer than {_LEAST_HELD_OUT} validation dialogues have a label")
        if not self._off_policy.informative():
            return Choice(None, "nothing that was said predicts the labels")
        spec = named[0] if named else VALUE
        if validation is None or self._ventures:
            return Choice(spec, "what was said predicts the labels, and live outcomes judge it")
        own, automaton = self._off_policy.gains(validation, Manager(self._model, spec), Manager(self._model, AUTOMATON))
        points, worst = own.estimate.value, own.estimate.interval(_Z)[0]
        if own.tried < (_FEW_TRIED if worst > _CLEAR else _LEAST_TRIED):
            return Choice(None, "too few held-out turns try what it would say")
        found = (
            f"held-out real dialogues put it {100 * points:+.1f} points against the logs, at worst {100 * worst:+.1f}, "
            f"and the automaton {100 * automaton.estimate.value:+.1f}"
        )
        if points < automaton.estimate.value + _LEAD:
            return Choice(None, f"it gains nothing on the automaton, since {found}")
        return Choice(spec if points >= 0 and worst > -_LOSS else None, found)

    def lead(self, manager: Manager, rival: Manager) -> float | None:
        """A manager's estimated gain over another, in success less the cost of exchanges."""
        validation = self._held_out("validation")
        return self._off_policy.lead(validation, manager, rival) if validation else None

    def estimate(self, manager: Manager, choice: str) -> tuple[Result | None, OutcomeFindings]:
        """Real TC and ADL: the logs' own, plus the manager's gain on the test dialogues."""
        logged = float(self._success.mean())

        def findings(no_estimate: str | None = None) -> OutcomeFindings:
            return OutcomeFindings(self.dialogues, logged, list(wilson(logged, self.dialogues)), choice, no_estimate)

        if self._ventures and manager.policy.from_outcomes:
            return None, findings("its trial measures it with real callers")
        test = self._held_out("test")
        if test is None:
            return None, findings(f"fewer than {_LEAST_HELD_OUT} test dialogues have a label")
        if self._training < _LEAST_TO_ESTIMATE:
            return None, findings(f"fewer than {_LEAST_TO_ESTIMATE} training dialogues have a label")
        success, exchanges = self._off_policy.gains_in_parts(test, manager)
        if success.departures > 0.5 and success.tried < _LEAST_TRIED:
            return None, findings("the manager often departs from the logs, and they hardly ever try what it says")
        if success.blind_departures > _MOST_BLIND:
            return None, findings("the logged replies often depend on something that the logs do not hold")
        tc = _plus(self._success, success.estimate, 1)
        adl = _plus(self._lengths, exchanges.estimate, 2)
        value, low, high = np.clip([tc.value, *tc.interval()], 0, 1).tolist()
        if high - low > _WIDEST:
            return None, findings(f"its interval would be {100 * (high - low):.0f} points wide")
        length, shortest, longest = np.maximum([adl.value, *adl.interval()], 0).tolist()
        figures = Figures(value, (low, high), length, (shortest, longest), len(test.success), Failures({}, {}))
        tally = self._groups["test"].tally
        seed = self._model.settings.seed
        return Result(manager.spec, "test", tally.user_set, len(test.success), seed, figures, ESTIMATED), findings()


def _plus(logged: Floats, gain: Estimate, scale: int) -> Estimate:
    variance = logged.var() / len(logged) + scale**2 * gain.variance
    return Estimate(float(logged.mean() + scale * gain.value), float(variance))
