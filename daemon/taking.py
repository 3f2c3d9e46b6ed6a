"""Adding real dialogues to a model, which makes a candidate. All its reading from the database is done here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from apfsba.automaton.arrays import Flags
from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.outcomes import Labelled
from apfsba.automaton.settings import Settings
from apfsba.corpus.roles import FEED_MANAGER, FEED_USER, HELD_OUT, fold_of
from apfsba.daemon import groups
from apfsba.daemon.candidate import Candidate
from apfsba.daemon.groups import NO_DIALOGUES, SMALL_CORPUS, Group
from apfsba.daemon.rule_audit import audit
from apfsba.errors import InputError
from apfsba.evaluation.evidence import FOLDS, CrossValidation
from apfsba.storage import dialogues, models
from apfsba.storage.dialogues import Stored
from apfsba.storage.models import FITTED_DIALOGUES
from apfsba.storage.provenance import RuleFindings, Tally
from apfsba.storage.versions import Version

_GLARING = 0.3  # A lead in simulated pass rate.


@dataclass(frozen=True)
class _Training:
    """The parent's latest training dialogues and the new ones, oldest first. Each array is (dialogue,)."""

    known: list[Stored]
    new: list[Stored]  # Each with the gate's verdict in `merged`.
    encoded: Dialogues
    in_manager: Flags
    in_user: Flags
    is_new: Flags


def take(connection: Connection, model: Model, new: Sequence[Stored], parent: Version | None) -> Candidate:
    """Add real dialogues to a model, which is `parent`'s or empty."""
    model = model.renewed()
    training = _read_training(connection, model, new, parent)
    labels = dialogues.labels_of(connection, parent.id) if parent else 0
    growth = dialogues.growth_of(connection, parent.id) if parent else 0
    grown = parent is not None and growth != parent.provenance.growth
    relabelled = grown or (parent is not None and labels != parent.provenance.labels)
    if parent and (grown or (relabelled and not model.settings.paper)):
        model = _recounted(connection, model, parent)
    so_far = _training_tally(connection, model, parent, relabelled) if parent and not grown else NO_DIALOGUES
    if parent and grown:
        model, so_far = _heard_again(connection, model, parent)
    merged = _merge(model, training) if training.new or relabelled else model

    heard = [one for one in training.new if one.role in FEED_USER]
    tally = groups.tally(heard, training.encoded.select(training.in_user & training.is_new), so_far)
    rule = audit(connection, model.space, new, parent, relabelled)
    merged = _trusting(merged, rule)
    users = {"train": Group("train", tally, merged)}
    for role in HELD_OUT:
        if group := groups.held_out(connection, merged, role, parent.id if parent else None, new):
            users[role] = group

    validation = users.get("validation")
    is_small = validation is not None and validation.tally.dialogues < SMALL_CORPUS
    return Candidate(
        model=merged,
        simulated=parent.simulated if parent else 0,
        taken=training.new + [one for one in new if one.role in HELD_OUT],
        groups=users,
        judges=validation or users["train"],
        folds=_folds(merged.settings, training) if is_small else None,
        rule=rule,
        labels=labels + dialogues.labels_in(new),
        growth=growth + sum(one.growth for one in new),
        earlier=parent.provenance if parent else None,
        simulated_at=parent.provenance.simulated_at if parent else 0,
    )


def _read_training(connection: Connection, model: Model, new: Sequence[Stored], parent: Version | None) -> _Training:
    arriving = [one for one in new if one.role not in HELD_OUT]
    earlier = dialogues.taken(connection, parent.id, FITTED_DIALOGUES) if parent else []
    numbers = {one.id for one in arriving}
    ordered = dialogues.oldest_first(earlier + arriving)
    encoded = models.encode(connection, model.space, ordered)
    known = [
        one._replace(merged=_reaches_manager(one, passed, model.settings.paper)) if one.id in numbers else one
        for one, passed in zip(ordered, encoded.completed().tolist(), strict=True)
    ]
    return _Training(
        known,
        [one for one in known if one.id in numbers],
        encoded,
        in_manager=np.array([models.is_example(one, model.settings.paper) for one in known], np.bool_),
        in_user=np.array([one.role in FEED_USER for one in known], np.bool_),
        is_new=np.array([one.id in numbers for one in known], np.bool_),
    )


def _merge(model: Model, training: _Training) -> Model:
    """Count the new dialogues, and fit the user model again."""
    select = training.encoded.select
    behind_manager = select(_latest(training.in_manager))
    manager = model.manager.merge(select(training.in_manager & training.is_new).edges)
    user = model.user.merge(select(training.in_user & training.is_new).edges)
    labels = [one.success if one.role in FEED_MANAGER else None for one in training.known]
    labelled = Labelled.of(training.encoded, labels)
    merged = replace(model, manager=manager, user=user, logs=lambda: behind_manager, labelled=lambda: labelled)
    latest = _latest(training.in_user)
    first = training.known[latest.argmax()]
    return merged.fit(select(latest)).with_habits(select(latest), all_later=not first.from_init)


def _recounted(connection: Connection, model: Model, version: Version) -> Model:
    """The model with the manager's real counts as the labels now have them. A late label overrides the gate."""
    examples = [one for one in dialogues.taken(connection, version.id) if models.is_example(one, model.settings.paper)]
    if not examples:
        raise InputError("every dialogue that could feed the manager is now labelled a failure; check the labels")
    edges = models.encode(connection, model.space, examples, with_contexts=False).edges
    simulated = model.manager.simulated
    return replace(model, manager=Automaton(model.space, np.zeros_like(simulated), simulated).merge(edges))


def _heard_again(connection: Connection, model: Model, version: Version) -> tuple[Model, Tally]:
    """The model with the user model's real counts as the stored dialogues now have them, and their tally."""
    heard = [one for one in dialogues.taken(connection, version.id) if one.role in FEED_USER]
    encoded = models.encode(connection, model.space, heard, with_contexts=False)
    simulated = model.user.simulated
    user = Automaton(model.space, np.zeros_like(simulated), simulated).merge(encoded.edges)
    return replace(model, user=user), groups.tally(heard, encoded)


def _trusting(model: Model, rule: RuleFindings) -> Model:
    """A rule that is a guess, that is lax or that labels contradict lets simulation correct only glaring faults."""
    doubtful = model.space.task.guessed or bool(rule.useless) or rule.contradicted
    return replace(model, settings=replace(model.settings, margin=_GLARING if doubtful else Settings.margin))


def _folds(settings: Settings, training: _Training) -> CrossValidation | None:
    """None unless all training dialogues are at hand, and each fold has enough of them."""
    known = training.known
    if len(known) >= FITTED_DIALOGUES:
        return None
    folds = np.array([fold_of(one.group, FOLDS) for one in known])
    if not CrossValidation.possible(training.in_manager, training.in_user, folds):
        return None
    return CrossValidation(settings, training.encoded, training.in_manager, training.in_user, folds)


def _latest(chosen: Flags) -> Flags:
    """The last `FITTED_DIALOGUES` of the chosen dialogues."""
    latest: Flags = chosen & (chosen[::-1].cumsum()[::-1] <= FITTED_DIALOGUES)
    return latest


def _training_tally(connection: Connection, model: Model, version: Version, relabelled: bool) -> Tally:
    """Successes are counted again if labels came since, or if release 0.1.0 counted them by the rule alone."""
    tally = version.users["train"]
    if version.provenance.rule and not relabelled:
        return tally
    heard = [one for one in dialogues.taken(connection, version.id) if one.role in FEED_USER]
    encoded = models.encode(connection, model.space, heard, with_contexts=False)
    return replace(tally, completed=groups.successes(heard, encoded))


def _reaches_manager(one: Stored, completed: bool, paper: bool) -> bool:
    """The gate. A label overrides the task's rule, from which `init` is spared. The paper's `init` takes all."""
    if one.role not in FEED_MANAGER:
        return False
    if one.from_init and paper:
        return True
    return (one.from_init or completed) if one.success is None else one.success
