"""A model on its way to becoming a version: it takes real dialogues, is measured, and is stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection

from apfsba.automaton.arrays import Flags
from apfsba.automaton.model import Model
from apfsba.automaton.settings import DEFAULT_POLICIES
from apfsba.corpus.roles import FEED_MANAGER, FEED_USER, HELD_OUT, fold_of
from apfsba.daemon import groups
from apfsba.daemon.choice import AUTOMATON, NETWORK, Following, best_policy, contenders, following
from apfsba.daemon.groups import NO_DIALOGUES, Group
from apfsba.daemon.rule_audit import audit
from apfsba.daemon.rule_findings import RuleFindings
from apfsba.evaluation.evidence import FOLDS, CrossValidation, Evidence
from apfsba.evaluation.simulated import Evaluation, evaluate
from apfsba.policies.manager import Manager
from apfsba.policies.registry import parse_spec
from apfsba.progress import Progress, counter
from apfsba.storage import dialogues, models, results
from apfsba.storage.dialogues import Stored
from apfsba.storage.models import FITTED_DIALOGUES
from apfsba.storage.results import Result
from apfsba.storage.versions import Version

SMALL_CORPUS = 200
"""With fewer validation calls than this, the training calls are cross-validated too."""


class Candidate:
    def __init__(self, connection: Connection, model: Model, new: Sequence[Stored], parent: Version | None) -> None:
        """Add real dialogues to a model, which is `parent`'s or empty. All reading from the database is done here."""
        model = model.renewed()
        self.simulated = parent.simulated if parent else 0
        compared = parent and parent.provenance.get("following")
        self._following = Following(**compared) if compared else None
        training = [one for one in new if one.role not in HELD_OUT]
        earlier = dialogues.taken(connection, parent.id, FITTED_DIALOGUES) if parent else []
        calls = models.encode(connection, model.space, earlier + training)
        passed = calls.completed()[len(earlier) :].tolist()
        training = [
            one._replace(merged=_reaches_manager(one, ok, model.settings.paper))
            for one, ok in zip(training, passed, strict=True)
        ]
        self.taken = training + [one for one in new if one.role in HELD_OUT]
        known = earlier + training
        in_manager = np.array([one.merged for one in known], np.bool_)
        in_user = np.array([one.role in FEED_USER for one in known], np.bool_)
        is_new = np.arange(len(known)) >= len(earlier)
        new_user_calls, behind_manager = calls.select(in_user & is_new), calls.select(_latest(in_manager))
        self.model = model
        if training:
            manager, user = (
                model.manager.merge(calls.select(in_manager & is_new).edges),
                model.user.merge(new_user_calls.edges),
            )
            self.model = replace(model, manager=manager, user=user, logs=lambda: behind_manager)
            self.model = self.model.fit(calls.select(_latest(in_user)))
        heard = [one for one in training if one.role in FEED_USER]
        so_far = _training_tally(connection, model, parent) if parent else NO_DIALOGUES
        train = Group("train", groups.tally(heard, new_user_calls, so_far), self.model)
        held_out = (
            groups.held_out(connection, self.model, role, parent.id if parent else None, new) for role in HELD_OUT
        )
        self.rule = audit(connection, model.space, new, parent)
        self.groups = {group.name: group for group in (train, *held_out) if group}
        self.judges = self.groups.get("validation", train)
        self._folds = None
        if self.judges is not train and self.judges.tally["calls"] < SMALL_CORPUS and len(known) < FITTED_DIALOGUES:
            folds = np.array([fold_of(one.group, FOLDS) for one in known])
            if CrossValidation.possible(in_manager, in_user, folds):
                self._folds = CrossValidation(model.settings, calls, in_manager, in_user, folds)

    def measure(self, policies: Sequence[str], size: int, progress: Progress, serve: str | None = None) -> None:
        """Evaluate each configuration with each group, and choose the one to `serve`. Test users have no say."""
        listed = list(dict.fromkeys(str(parse_spec(text)) for text in policies))
        progress("learning states", 0, 0)
        served = [serve] if serve else self._contenders(listed)
        specs, seed = list(dict.fromkeys([*listed, *served])), self.model.settings.seed
        advance = counter(progress, "evaluating", len(specs) * len(self.groups) * size)
        self._size, self._results, evidence = size, [], {}
        for spec in specs:
            manager = Manager(self.model, spec)
            evaluations = {
                name: evaluate(manager, group.users, size, seed, advance) for name, group in self.groups.items()
            }
            self._results += [self.groups[name].result(spec, seed, found) for name, found in evaluations.items()]
            if spec in served:
                evidence[spec] = self._evidence(evaluations[self.judges.name], spec, self.simulated)
        self.policy = best_policy(evidence)
        self.evidence = evidence[self.policy]
        self._specs = specs
        self._provenance = {
            "policies": listed,
            "evaluation": size,
            "cross_validated": self._folds is not None,
            "following": self._following and self._following._asdict(),
        }

    def _contenders(self, listed: list[str]) -> list[str]:
        """Held-out real turns decide whether the automaton follows the logs well enough, unless it alone was named."""
        found, earlier = contenders(listed), self._following
        self._following = None
        if AUTOMATON not in listed or not (NETWORK in listed or listed == list(DEFAULT_POLICIES)):
            return found
        if self.judges.logs:
            self._following = following(self.model, self.judges.logs, earlier)
        return [AUTOMATON if not self._following or self._following.well_enough else NETWORK]

    def measure_rival(self, version: Version, model: Model) -> tuple[Evidence, Result]:
        """An earlier version, with the same users and seeds as the candidate.

        Simulation may not choose against a policy that follows the logs, so the rival is then given that policy too.
        """
        seed, policy = self.model.settings.seed, version.policy
        if parse_spec(self.policy).policy.follows_logs:
            policy, model = self.policy, model.renewed()
        found = evaluate(Manager(model.sharing(self.model), policy), self.judges.users, self._size, seed)
        return self._evidence(found, policy, version.simulated), self.judges.result(policy, seed, found)

    def _evidence(self, judged: Evaluation, policy: str, simulated: int) -> Evidence:
        return Evidence([judged, *(self._folds.evaluate(policy, simulated, self._size) if self._folds else [])])

    def _to_store(self) -> Model:
        """The model with every parameter of its policies, and without a network that none of them uses."""
        fitted = self.model.fitted | {"parameters": {spec: parse_spec(spec).values for spec in self._specs}}
        if NETWORK not in self._specs:
            fitted.pop("imitation", None)
        return replace(self.model, fitted=fitted)

    def store(self, connection: Connection, parent: Version | None, kind: str, **provenance: Any) -> Version:
        provenance |= self._provenance | {"taken": len(self.taken), "rule": self.rule._asdict()}
        if parent and parent.provenance.get("split_given"):
            provenance["split_given"] = True
        tallies = {name: group.tally for name, group in self.groups.items()}
        version = models.save(
            connection,
            self._to_store(),
            self.policy,
            parent,
            kind,
            simulated=self.simulated,
            provenance=provenance,
            users=tallies,
        )
        dialogues.take(connection, version.id, self.taken)
        results.store(connection, version.id, "version", self._results)
        return version


def _latest(chosen: Flags) -> Flags:
    """The last `FITTED_DIALOGUES` of the chosen calls."""
    latest: Flags = chosen & (chosen[::-1].cumsum()[::-1] <= FITTED_DIALOGUES)
    return latest


def _training_tally(connection: Connection, model: Model, version: Version) -> dict[str, Any]:
    """Release 0.1.0, which stored no findings, counted successes by the rule alone, so those are counted again."""
    if RuleFindings.of(version):
        return version.users["train"]
    heard = [one for one in dialogues.taken(connection, version.id) if one.role in FEED_USER]
    calls = models.encode(connection, model.space, heard)
    by_labels = groups.successes(heard, calls) - int(calls.completed().sum())
    return version.users["train"] | {"completed": version.users["train"]["completed"] + by_labels}


def _reaches_manager(one: Stored, completed: bool, paper: bool) -> bool:
    """The gate. A label overrides the task's rule, from which `init` is spared. The paper's `init` takes all."""
    if one.role not in FEED_MANAGER:
        return False
    if one.from_init and paper:
        return True
    return (one.from_init or completed) if one.success is None else one.success
