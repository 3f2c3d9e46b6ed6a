"""A new database from logs."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.published_split import for_init, unassigned
from apfsba.corpus.roles import FEED_MANAGER, unfed
from apfsba.daemon.candidate import store
from apfsba.daemon.measuring import measure
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.taking import take
from apfsba.daemon.task_audit import missing_signals
from apfsba.errors import InputError
from apfsba.operations.derivation import derive_from_stored
from apfsba.progress import Progress, silent
from apfsba.storage import dialogues as stored_dialogues
from apfsba.storage import pointers
from apfsba.storage.database import Database
from apfsba.storage.dialogues import Stored
from apfsba.storage.drafts import refuse_existing
from apfsba.storage.intake import Intake, left_out
from apfsba.storage.provenance import RuleFindings
from apfsba.tasks.file import idle_patterns, idle_tests
from apfsba.tasks.task import Task


@dataclass(frozen=True)
class Initialised:
    dialogues: int
    turns: int
    duplicates: int
    roles: dict[str, int]
    kept_for_training: int
    unlearned_acts: int
    labelled_failures: int
    rule: RuleFindings
    version: int
    policy: str
    states: int
    edges: int
    derived: str | None  # The success rule, if it was derived from the labels.


def init(
    path: str | Path,
    dialogues: Iterable[Dialogue],
    task: Task,
    settings: Settings,
    options: SessionOptions = SessionOptions(),  # noqa: B008
    *,
    source: str = "",
    split_given: bool = False,
    warn: Callable[[str], None] = lambda _: None,
    progress: Progress = silent,
) -> Initialised:
    """Make a database that holds these dialogues and version 1. If anything fails, no file is left.

    A task that is only an outline is completed from the labels.
    """
    refuse_existing(Path(path))
    dialogues = map(unassigned, dialogues) if split_given or settings.paper else for_init(dialogues, warn)
    intake = Intake(task, map(_unserved, dialogues))
    for warning in idle_patterns(task, intake.alphabet.spoken(SYSTEM), intake.alphabet.spoken(USER)):
        warn(warning)
    settings = replace(settings, stories=intake.stories)
    with Database.create(path) as database, database.write() as connection:
        receipt = intake.store(connection, settings, source, None, split_given)
        del intake
        for warning in left_out(receipt.conflicts):
            warn(warning)
        stored = stored_dialogues.waiting(connection)
        _require_training(stored)
        derived = None
        if task.is_outline:
            task = derive_from_stored(connection, task, stored)
            derived = task.success_in_words()
        candidate = take(connection, Model.empty(settings, Space(task)), stored, None)
        for warning in idle_tests(task, candidate.model.space.alphabet.spoken(USER)):
            warn(warning)
        for warning in missing_signals(connection, task):
            warn(warning)
        if not any(one.merged for one in candidate.taken):
            raise InputError(
                "every dialogue that could feed the manager is labelled a failure, so there is nothing to follow; "
                "add some that succeeded, or check the `success` labels"
            )
        measurement = measure(candidate, options.policies or settings.policies, options.evaluation, progress)
        version = store(connection, candidate, measurement, None, "init", split_given=split_given)
        pointers.begin(connection, version.id)
    return Initialised(
        dialogues=receipt.queued,
        turns=receipt.turns,
        duplicates=receipt.duplicates,
        roles=dict(Counter(one.role for one in stored).most_common()),
        kept_for_training=receipt.kept_for_training,
        unlearned_acts=receipt.unlearned_acts,
        labelled_failures=sum(one.role in FEED_MANAGER and not one.merged for one in candidate.taken),
        rule=candidate.rule,
        version=version.id,
        policy=version.policy,
        states=version.states,
        edges=version.edges,
        derived=derived,
    )


def _unserved(dialogue: Dialogue) -> Dialogue:
    """A version that a log names is another database's."""
    return replace(dialogue, version=None, key=None, policy=None) if dialogue.version else dialogue


def _require_training(stored: list[Stored]) -> None:
    for model, feeding in unfed(one.role for one in stored).items():
        raise InputError(
            f"no dialogue has a role that feeds the {model} ({' or '.join(feeding)}); "
            "give more dialogues, or use --split train=100"
        )
