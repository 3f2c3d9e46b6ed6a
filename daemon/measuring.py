"""Measuring a candidate and its rivals, and choosing what it serves. Nothing here reads the database."""

from collections.abc import Sequence
from dataclasses import dataclass

from apfsba.automaton.model import Model
from apfsba.automaton.settings import DEFAULT_POLICIES
from apfsba.daemon.assessing import Assessor
from apfsba.daemon.candidate import Candidate, Measurement
from apfsba.daemon.choice import best_policy, contenders, following
from apfsba.daemon.options import SessionOptions
from apfsba.evaluation.evidence import Evidence
from apfsba.evaluation.simulated import Evaluation, evaluate
from apfsba.figures import Result
from apfsba.policies.manager import Manager
from apfsba.policies.names import AUTOMATON, BASELINE, NETWORK
from apfsba.policies.registry import parse_spec
from apfsba.progress import Progress, counter
from apfsba.storage.provenance import Following
from apfsba.storage.versions import Version

_WIDE = 64  # Attributes, beyond which the paper's policies meet hardly any state that they know, and are slow.


@dataclass(frozen=True)
class Rival:
    """An earlier version, measured with the same users and seeds as the candidate."""

    version: Version
    evidence: Evidence
    result: Result


def measure(
    candidate: Candidate,
    policies: Sequence[str],
    size: int,
    progress: Progress,
    serve: str | None = None,
    briefly: bool = False,
) -> Measurement:
    """Evaluate each configuration with each group, and choose the one to `serve`. Test users have no say.

    `briefly` leaves out the default configurations that cannot be served.
    """
    listed = _spelled(policies)
    progress("learning from real dialogues", 0, 0)
    assessor = Assessor.of(candidate)
    valued = assessor.choose(listed) if assessor else None
    compared = candidate.earlier.following if candidate.earlier else None
    if serve:
        contending = [serve]
    elif valued and valued.spec:
        contending, compared = [valued.spec], None
    else:
        contending, compared = _contenders(candidate, listed, compared)
    specs = list(dict.fromkeys([*listed, *contending]))
    # Simulated users send no signals, so they cannot judge a policy that learned from outcomes.
    simulated = [spec for spec in specs if not parse_spec(spec).policy.from_outcomes]
    if contending[0] not in simulated and listed == list(DEFAULT_POLICIES):
        simulated = [BASELINE]
    elif (briefly or len(candidate.model.space.task.attributes) > _WIDE) and listed == list(DEFAULT_POLICIES):
        simulated = contending
    results, evidence = _simulate(candidate, simulated, contending, size, progress)
    policy = best_policy(evidence) if evidence else contending[0]
    manager = Manager(candidate.model, policy)  # It fits whatever the version must store.
    findings = None
    if assessor and valued:
        progress("estimating real success", 0, 0)
        estimate, findings = assessor.estimate(manager, valued.reason)
        if estimate:
            results = [one for one in results if (one.policy, one.users) != (policy, estimate.users)] + [estimate]
    return Measurement(policy, evidence.get(policy), listed, specs, size, results, compared, findings)


def repeat(candidate: Candidate, parent: Version, options: SessionOptions, results: list[Result]) -> Measurement | None:
    """The parent's measurement, where real outcomes alone taught it and none have come since."""
    made = parent.provenance
    same_line = (candidate.labels, candidate.growth) == (made.labels, made.growth)
    unchanged = not candidate.taken and same_line and options.evaluation == made.evaluation
    if (
        not unchanged
        or not results
        or options.policies
        or options.dialogues
        or not parse_spec(parent.policy).policy.from_outcomes
    ):
        return None
    specs = list(dict.fromkeys([*made.policies, parent.policy]))
    return Measurement(parent.policy, None, made.policies, specs, made.evaluation, results, None, made.outcomes)


def serves_values(candidate: Candidate, policies: Sequence[str]) -> bool:
    """Whether `measure` will choose the policy that learns from outcomes."""
    assessor = Assessor.of(candidate)
    return bool(assessor and assessor.choose(_spelled(policies)).spec)


def _spelled(policies: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(str(parse_spec(text)) for text in policies))


def _simulate(
    candidate: Candidate, specs: list[str], contending: list[str], size: int, progress: Progress
) -> tuple[list[Result], dict[str, Evidence]]:
    seed = candidate.model.settings.seed
    advance = counter(progress, "evaluating", len(specs) * len(candidate.groups) * size)
    results: list[Result] = []
    evidence: dict[str, Evidence] = {}
    for spec in specs:
        manager = Manager(candidate.model, spec)
        evaluations = {}
        for name, group in candidate.groups.items():
            evaluations[name] = evaluate(manager, group.users, size, seed, advance)
            results.append(group.result(spec, seed, evaluations[name].figures()))
        if spec in contending:
            evidence[spec] = _evidence(candidate, evaluations[candidate.judges.name], spec, candidate.simulated, size)
    return results, evidence


def _contenders(
    candidate: Candidate, listed: list[str], earlier: Following | None
) -> tuple[list[str], Following | None]:
    """Held-out real turns decide whether the automaton follows the logs well enough, unless it alone was named."""
    if AUTOMATON not in listed or not (NETWORK in listed or listed == list(DEFAULT_POLICIES)):
        return contenders(listed), None
    held_out = candidate.judges.logs
    compared = following(candidate.model, held_out, earlier) if held_out else None
    return [AUTOMATON if not compared or compared.well_enough else NETWORK], compared


def measure_rival(candidate: Candidate, measurement: Measurement, version: Version, model: Model) -> Rival:
    """Simulation may not choose against a policy that follows the logs, so the rival is then given that policy too."""
    seed = candidate.model.settings.seed
    policy = version.policy
    if parse_spec(measurement.policy).policy.follows_logs:
        policy = measurement.policy
        model = model.renewed()
    judged = evaluate(Manager(model.sharing(candidate.model), policy), candidate.judges.users, measurement.size, seed)
    evidence = _evidence(candidate, judged, policy, version.simulated, measurement.size)
    return Rival(version, evidence, candidate.judges.result(policy, seed, judged.figures()))


def _evidence(candidate: Candidate, judged: Evaluation, policy: str, simulated: int, size: int) -> Evidence:
    folds = candidate.folds.evaluate(policy, simulated, size) if candidate.folds else []
    return Evidence([judged, *folds])
