"""A session's online learning, which by default runs only where real outcomes do not show it to be useless."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from apfsba.automaton.counts import Automaton
from apfsba.daemon.assessing import Assessor
from apfsba.daemon.candidate import Candidate, Measurement
from apfsba.daemon.choice import GROWTH
from apfsba.daemon.measuring import serves_values
from apfsba.daemon.options import SIMULATED, SessionOptions
from apfsba.policies.manager import Manager
from apfsba.policies.names import AUTOMATON
from apfsba.progress import Progress, counter
from apfsba.simulation.learning import STRAY_TURNS, learn_within_budget

_TOP_UP = 2_000


@dataclass(frozen=True)
class Simulation:
    candidate: Candidate  # After it.
    dialogues: int = 0
    merged: int = 0
    useless: str | None = None  # Why later sessions leave it out.
    tried_at: int = 0  # The labelled dialogues when that was found.
    strayed: bool = False  # Whether it stopped early, because most turns met unseen states.

    def noted(self, measurement: Measurement) -> Measurement:
        if not measurement.outcomes:
            return measurement
        findings = replace(measurement.outcomes, simulation=self.useless, simulation_tried_at=self.tried_at)
        return replace(measurement, outcomes=findings)


def simulate(
    candidate: Candidate,
    policies: Sequence[str],
    options: SessionOptions,
    seed: list[int],
    has_news: bool,
    progress: Progress,
) -> Simulation:
    assessor = Assessor.of(candidate) if options.dialogues is None and AUTOMATON in policies else None
    earlier = candidate.earlier and candidate.earlier.outcomes
    if options.dialogues is None and serves_values(candidate, policies):
        return Simulation(candidate, useless="the served policy learns from real outcomes alone")
    if assessor and earlier and assessor.dialogues < GROWTH * earlier.simulation_tried_at:
        return Simulation(candidate, useless=earlier.simulation, tried_at=earlier.simulation_tried_at)

    dialogues = _needed(candidate, has_news) if options.dialogues is None else options.dialogues
    if not dialogues:
        return Simulation(candidate)
    if not candidate.model.settings.paper:
        candidate = replace(candidate, simulated_at=candidate.groups["train"].tally.dialogues)
    planned = dialogues
    budget = None if options.dialogues or candidate.model.settings.paper else STRAY_TURNS
    advance = counter(progress, "simulating", planned)
    model, dialogues, merged = learn_within_budget(candidate.model, planned, seed, options.batch, advance, budget)
    if assessor:
        unranked = replace(model, failed=Automaton(model.space))
        lead = assessor.lead(Manager(model, AUTOMATON), Manager(unranked, AUTOMATON))
        if lead is not None and lead <= 0:
            useless = f"held-out real dialogues put its effect at {100 * lead:+z.1f} points"
            return Simulation(
                replace(candidate, model=replace(candidate.model, failed=unranked.failed)),
                dialogues,
                0,
                useless,
                assessor.dialogues,
            )
    learned = replace(candidate, model=model, simulated=candidate.simulated + dialogues)
    return Simulation(learned, dialogues, merged, strayed=dialogues < planned)


def _needed(candidate: Candidate, has_news: bool) -> int:
    """A few more real dialogues hardly change the user model, and simulating would store most of the counts anew."""
    if not has_news or not candidate.simulated_at:
        return SIMULATED
    return _TOP_UP if candidate.groups["train"].tally.dialogues >= GROWTH * candidate.simulated_at else 0
