"""Which configuration a version serves. Real turns decide where they can, and simulation only where they cannot."""

from collections.abc import Mapping, Sequence

import numpy as np

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.evaluation.agreement import agreement
from apfsba.evaluation.evidence import Evidence
from apfsba.evaluation.intervals import Z
from apfsba.policies.manager import Manager
from apfsba.policies.names import AUTOMATON, NETWORK
from apfsba.policies.registry import parse_spec
from apfsba.storage.provenance import Following

TURN_COST = 0.001
"""What one turn is worth in TC when configurations are ranked."""

_SHORTFALL = 0.01  # In agreement, which the automaton may have for the sake of counts that can be audited.
GROWTH = 1.2  # Of the real dialogues, after which the two are compared again.


def following(model: Model, held_out: Dialogues, earlier: Following | None) -> Following | None:
    """The comparison, if there are turns to make it on. An earlier one stands until the logs have grown by a fifth."""
    dialogues = model.manager.dialogues()[0]
    share = model.learned.recent_share
    if earlier and earlier.dialogues <= dialogues < GROWTH * earlier.dialogues and (earlier.well_enough or share == 1):
        return earlier
    # Turns from before a change of reply would count against whichever has followed it.
    held_out = held_out.select(np.arange(len(held_out))[::-1] < share * len(held_out))
    automaton = agreement(Manager(model, AUTOMATON), held_out)
    if automaton.share is None:
        return None
    network = agreement(Manager(model, NETWORK), held_out)
    assert network.share is not None
    turns, shortfall = int(automaton.turns.sum()), network.share - automaton.share
    error = np.linalg.norm(network.right - automaton.right - shortfall * automaton.turns) / turns
    return Following(automaton.share, network.share, turns, dialogues, bool(shortfall - Z * error <= _SHORTFALL))


def contenders(specs: Sequence[str]) -> list[str]:
    """Those that follow the logs; else those that neither draw nor optimise the simulation; else what there is."""
    policies = {spec: parse_spec(spec).policy for spec in specs}
    # One that learns from outcomes is served only if it alone was named, or if real dialogues speak for it.
    policies = {spec: policy for spec, policy in policies.items() if not policy.from_outcomes} or policies
    return (
        [spec for spec, policy in policies.items() if policy.follows_logs][:1]
        or [spec for spec, policy in policies.items() if not policy.draws and not policy.optimises]
        or [spec for spec, policy in policies.items() if not policy.draws][:1]
        or list(policies)
    )


def best_policy(evidence: Mapping[str, Evidence]) -> str:
    """The best configuration in simulation, or the first of equals."""

    def merit(policy: str) -> float:
        tc, adl = evidence[policy].level()
        return tc.value - TURN_COST * adl.value

    return max(evidence, key=merit)
