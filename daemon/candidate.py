"""A model on its way to becoming a version.

`taking.take` makes a candidate from real dialogues, `measuring.measure` chooses what it serves, and `store` saves it.
"""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from apfsba.automaton.model import Model
from apfsba.daemon.groups import Group
from apfsba.evaluation.evidence import CrossValidation, Evidence
from apfsba.figures import Result
from apfsba.policies.names import NETWORK
from apfsba.policies.registry import parse_spec
from apfsba.storage import dialogues, models, results
from apfsba.storage.dialogues import Stored
from apfsba.storage.provenance import Following, OutcomeFindings, Provenance, RuleFindings, SessionFacts
from apfsba.storage.versions import Version


@dataclass(frozen=True)
class Candidate:
    model: Model
    simulated: int  # The simulated dialogues of its whole line.
    taken: list[Stored]  # The real dialogues that it adds to its line.
    groups: dict[str, Group]
    judges: Group  # The validation users, or else the training users.
    folds: CrossValidation | None
    rule: RuleFindings
    labels: int  # As `dialogues.labels_of` gives it.
    growth: int  # As `dialogues.growth_of` gives it.
    earlier: Provenance | None  # Its parent's.
    simulated_at: int  # The real training dialogues when its line last simulated. Always 0 under `--paper`.
    ventures: bool = False  # Whether it may serve what held-out dialogues cannot vouch for, since a trial will judge.


@dataclass(frozen=True)
class Measurement:
    policy: str  # The configuration to serve.
    evidence: Evidence | None  # For that configuration, unless only real outcomes can judge it.
    listed: list[str]  # The configurations that were asked for.
    specs: list[str]  # Those, and any other that was a contender.
    size: int  # Dialogues in each evaluation.
    results: list[Result]
    following: Following | None
    outcomes: OutcomeFindings | None


def store(
    connection: Connection,
    candidate: Candidate,
    measurement: Measurement,
    parent: Version | None,
    kind: str,
    *,
    session: SessionFacts | None = None,
    split_given: bool = False,
) -> Version:
    """Store the version, the dialogues that it took and its results. No pointer moves."""
    provenance = Provenance(
        session=session,
        policies=measurement.listed,
        evaluation=measurement.size,
        cross_validated=candidate.folds is not None,
        following=measurement.following,
        taken=len(candidate.taken),
        rule=candidate.rule,
        labels=candidate.labels,
        simulated_at=candidate.simulated_at,
        growth=candidate.growth,
        outcomes=measurement.outcomes,
        split_given=parent.provenance.split_given if parent else split_given,
    )
    version = models.save(
        connection,
        _to_store(candidate.model, measurement.specs),
        measurement.policy,
        parent,
        kind,
        simulated=candidate.simulated,
        provenance=provenance,
        users={name: group.tally for name, group in candidate.groups.items()},
    )
    dialogues.take(connection, version.id, candidate.taken)
    results.store(connection, version.id, "version", measurement.results)
    return version


def _to_store(model: Model, specs: list[str]) -> Model:
    """The model with every parameter of its policies, and without a network that none of them uses.

    A critic stays, since it aims exploration.
    """
    fitted = model.fitted | {"parameters": {spec: parse_spec(spec).values for spec in specs}}
    if NETWORK not in specs:
        fitted.pop("imitation", None)
    return replace(model, fitted=fitted)
