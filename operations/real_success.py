"""Is it better than the old bot? Real success and length, by who served the dialogues."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from sqlalchemy import Connection

from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.alerts import goes_by_labels, judged_alike
from apfsba.evaluation.intervals import difference, headline
from apfsba.figures import Headline, Outcomes, Stage
from apfsba.operations.timeline import Timeline, timeline
from apfsba.records import FLAT
from apfsba.storage import contexts, live, recent, trials, versions
from apfsba.storage.live import ALL_VERSIONS, OLD_BOT, Ending, Source, Totals
from apfsba.storage.versions import Version
from apfsba.tasks.task import Task, follow

LATELY = 200
"""So many of each row's latest dialogues."""
JUDGED_AT_ONCE = 2_000
"""The most dialogues that the task's rule is run on, where its verdict is not stored."""
LABELS, RULE = "labels", "rule"
BETTER, WORSE, TOO_EARLY = "better", "worse", "too early to say"
OLD, VERSION, POLICY, TRIED, CONTROL = "old bot", "version", "policy", "trial", "control"

_FEWEST = 20  # Dialogues on each side of a verdict.
_FEW = 0.05  # Dialogues with no label, for each that has one.
_CHARTED = 5_000


@dataclass(frozen=True)
class Measured:
    dialogues: int
    figures: Headline = field(metadata=FLAT)

    @staticmethod
    def of(sums: Outcomes) -> "Measured":
        return Measured(sums.dialogues, headline(sums))


@dataclass(frozen=True)
class RealRow:
    served_by: str  # One of `OLD`, `VERSION`, `POLICY`, `TRIED` and `CONTROL`.
    version: int | None
    policy: str | None
    judged_by: str  # `LABELS` or `RULE`.
    all_time: Measured
    lately: Measured


@dataclass(frozen=True)
class Answer:
    """Some live dialogues against the old bot's, both judged in the same way."""

    verdict: str
    judged_by: str
    live: Measured
    old_bot: Measured
    difference: Headline


@dataclass(frozen=True)
class RealSuccess:
    answer: Answer | None  # For the version, unless it or the old bot has no dialogues.
    lately: Answer | None  # For the latest dialogues of its line, whichever versions served them.
    rows: list[RealRow]
    timelines: list[Timeline]


class _Rule:
    """The task's rule, run on stored dialogues."""

    def __init__(self, connection: Connection, task: Task) -> None:
        self._connection = connection
        self._task = task
        self._update = cache(task.update)
        self._verdicts: dict[int, bool] = {}

    def judge(self, endings: Sequence[Ending]) -> list[Ending]:
        task = self._task
        lengths = {one.id: one.length for one in endings if one.id not in self._verdicts}
        packed = contexts.read(self._connection, list(lengths)) if task.signal_tests else {}
        for number, turns in recent.turns(self._connection, list(lengths), task.keep_values).items():
            symbols = turns
            if number in packed:
                dialogue = Dialogue(turns, contexts=tuple(contexts.unpack(packed[number], len(turns))))
                symbols = tuple(map(task.symbol, task.marked(dialogue)))
            *_, (attributes, _) = follow(symbols, self._update)
            self._verdicts[number] = task.quality_metric(task.completed(attributes), lengths[number])
        judged = (one for one in endings if one.id in self._verdicts)
        return [one._replace(labelled=False, success=self._verdicts[one.id]) for one in judged]


def real_success(connection: Connection, version: Version, served: Mapping[int, Totals], most: int) -> RealSuccess:
    """`served` has the versions to list, this one among them. At `most` so many other policies are listed."""
    rule = _Rule(connection, versions.task(connection, version.task))
    old = live.totals(connection, OLD_BOT)
    unlabelled = rule.judge(live.latest(connection, OLD_BOT.judged(False), JUDGED_AT_ONCE))
    rows = list(_rows(connection, OLD_BOT, Totals(old.labelled, Outcomes()), OLD))
    if unlabelled:
        all_time, lately = (Measured.of(live.sums(part)) for part in (unlabelled, unlabelled[-LATELY:]))
        rows.append(RealRow(OLD, None, None, RULE, all_time, lately))
    for number, totals in sorted(served.items()):
        rows += _rows(connection, Source.version(number), totals, VERSION, version=number)
    for spec in live.other_policies(connection, most):
        source = Source.policy(spec)
        rows += _rows(connection, source, live.totals(connection, source), POLICY, policy=spec)
    rows += _trial_rows(connection)

    old_by_labels = goes_by_labels(old.labelled.dialogues, old.unlabelled.dialogues)

    def answer(source: Source, count: int, totals: Totals) -> Answer | None:
        """Where only one side has labels, the rule judges that side's latest dialogues too."""
        by_labels = goes_by_labels(totals.labelled.dialogues, totals.unlabelled.dialogues)
        if by_labels and old_by_labels:
            found = _answer(totals.labelled, old.labelled, LABELS)
            return replace(found, verdict=TOO_EARLY) if found and _is_one_sided(totals) else found
        ours = live.sums(rule.judge(live.latest(connection, source, count))) if by_labels else totals.unlabelled
        if not ours.dialogues:
            return None
        theirs = rule.judge(live.latest(connection, OLD_BOT, JUDGED_AT_ONCE)) if old_by_labels else unlabelled
        return _answer(ours, live.sums(theirs), RULE)

    line = Source.versions(recent.line_of(connection, version.id))
    latest = live.latest(connection, line, LATELY)
    latest_totals = Totals(*(live.sums([one for one in latest if one.labelled == kind]) for kind in (True, False)))
    old_endings = live.sample(connection, OLD_BOT.judged(True), _CHARTED) if old_by_labels else unlabelled
    charted = {OLD: old_endings, "versions": judged_alike(live.sample(connection, ALL_VERSIONS, _CHARTED))}
    return RealSuccess(
        answer=answer(Source.version(version.id), JUDGED_AT_ONCE, served[version.id]),
        lately=answer(line, LATELY, latest_totals),
        rows=rows,
        timelines=[found for name, endings in charted.items() if (found := timeline(name, endings))],
    )


def _is_one_sided(totals: Totals) -> bool:
    """Whether many dialogues lack a label and the labels are all alike, as when only one kind of outcome is sent."""
    labelled = totals.labelled
    return labelled.successes in (0, labelled.dialogues) and totals.unlabelled.dialogues > _FEW * labelled.dialogues


def _answer(ours: Outcomes, theirs: Outcomes, judged_by: str) -> Answer | None:
    if not (ours.dialogues and theirs.dialogues):
        return None
    new, old = Measured.of(ours), Measured.of(theirs)
    change = difference(new.figures, old.figures)
    low, high = change.tc_interval
    undecided = min(new.dialogues, old.dialogues) < _FEWEST or low <= 0 <= high
    return Answer(TOO_EARLY if undecided else BETTER if low > 0 else WORSE, judged_by, new, old, change)


def _rows(
    connection: Connection,
    source: Source,
    totals: Totals,
    served_by: str,
    version: int | None = None,
    policy: str | None = None,
) -> Iterator[RealRow]:
    for judged_by, sums in zip((LABELS, RULE), totals, strict=True):
        if sums.dialogues:
            lately = live.sums(live.latest(connection, source.judged(judged_by == LABELS), LATELY))
            yield RealRow(served_by, version, policy, judged_by, Measured.of(sums), Measured.of(lately))


def _trial_rows(connection: Connection) -> Iterator[RealRow]:
    trial = trials.current(connection)
    if trial is None:
        return
    tried, control = Stage.sides(trials.stages(connection, trial))
    for side, version, sums in ((TRIED, trial.version, tried), (CONTROL, trial.control, control)):
        lately = live.sums(live.latest_on_trial(connection, trial, side == TRIED, LATELY))
        if sums.dialogues and lately.dialogues:
            yield RealRow(side, version, None, LABELS, Measured.of(sums), Measured.of(lately))
