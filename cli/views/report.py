"""TC and ADL: across versions, for one version, and for one evaluation."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from apfsba.cli.views import real_success
from apfsba.cli.views.alerts import alerts
from apfsba.cli.views.parts import (
    BARS,
    NONE,
    USER_NAMES,
    View,
    add_row,
    count,
    heading,
    line,
    percent,
    span,
    table,
    with_intervals,
)
from apfsba.cli.views.testing import stopped
from apfsba.figures import ESTIMATED, LIVE, SIMULATED, Failures, Headline, RealFigures, Result
from apfsba.operations.reports import ComparedResult, ParentFigures, Report, Summary
from apfsba.policies.names import name_of
from apfsba.storage.provenance import Following

if TYPE_CHECKING:  # These bring NumPy, which the quick commands start without.
    from apfsba.operations.measurement import Evaluated

_CURVE_WIDTH = 36


def _find(results: Iterable[Result], policy: str, users: str) -> Result | None:
    return next((one for one in results if (one.policy, one.users) == (policy, users)), None)


def _pair(figures: Headline | RealFigures | ParentFigures | None) -> tuple[str, str]:
    return (percent(figures.tc), f"{figures.adl:.1f}") if figures else (NONE, NONE)


def _basis(row: Summary[Result], users: str) -> object:
    """What a figure was measured on. Figures are comparable only if this is equal."""
    found = _find(row.results, row.policy, users)
    return found and (row.task_id, found.basis)


def _all_logged(report: Report) -> Text:
    """The real figure beside the simulated ones. Versions that release 0.1.0 made were not judged by labels."""
    groups = report.logged.values()
    dialogues = sum(one.dialogues for one in groups)
    tc = sum(one.tc * one.dialogues for one in groups) / dialogues
    judge = "success labels or else the rule" if report.provenance.rule else "the rule"
    return line(f"All logged dialogues {percent(tc)}: real TC, by {judge}.", "dim")


def _live(report: Report) -> View:
    yield from real_success.sentence(report.real, report.summary.version)
    if report.amends:
        yield line(
            f"Version {report.summary.version} is an amendment of version {report.amends}, and is not measured yet; "
            f"`apfsba evaluate` simulates it. Earlier figures and live dialogues stay under version {report.amends}, "
            "and alerts go by that version's figure.",
            "yellow",
        )
    yield from stopped(report.failed_tests)
    yield from alerts(report.alerts)
    yield from real_success.figures(report.real)
    yield line("")


def _stored(report: Report) -> list[ComparedResult]:
    """The version's results as they were measured, before live dialogues took the place of one."""
    rows = report.summary.results
    replaced = [ComparedResult(one.earlier, None) for one in rows if one.earlier]
    return [one for one in rows if one.result.evidence != LIVE] + replaced


def history(report: Report) -> View:
    summary = report.summary
    rows = report.history
    groups = [name for name in USER_NAMES if name in report.logged]
    yield from _live(report)
    yield line(f"Task {summary.task}: simulated task completion (TC) and dialogue length (ADL)", "bold")
    headers = [header for name in groups for header in (f"{USER_NAMES[name]}\nTC", "ADL")]
    shown = table("version", "serves", *headers, left=2)
    add_row(
        shown, "logged dialogues", "", *(cell for name in groups for cell in _pair(report.logged[name])), style="dim"
    )
    marked = False
    bases: dict[str, object] = {}  # Of the latest figure in each column.
    for before, row in pairwise([rows[0], *rows]):
        if before.task_id != row.task_id:
            shown.add_section()
        cells: list[str] = []
        for name in groups:
            found = _find(row.results, row.policy, name)
            tc, adl = _pair(found.figures if found else None)
            basis = _basis(row, name)
            changed = found is not None and basis != bases.get(name, basis)
            if found:
                bases[name] = basis
            estimated = found is not None and found.evidence == ESTIMATED
            cells += ["*" * changed + "≈" * estimated + tc, adl]
            marked |= changed
        label = f"{row.version}" + (" active" if row.active else " head" if row.head else "")
        add_row(shown, label, name_of(row.policy), *cells, style="bold green" if row.active else None)
    yield shown
    yield _all_logged(report)
    if any(one.evidence == ESTIMATED for row in rows for one in row.results):
        yield line("≈ Real success, estimated from labelled dialogues. The other rows are simulated.", "dim")
    if marked:
        yield line("* Not comparable with the figure above: other users, or another sample size.", "dim")
    for before, row in pairwise(rows):
        if row.kind == "amend":
            yield line(f"Version {row.version} is an amendment, and was not measured.", "dim")
        elif before.task_id != row.task_id:
            yield line(f"Version {row.version} has another task than version {before.version}.", "yellow")
    if not report.from_outcomes:
        yield from _curves(rows, groups, report.baseline)
    yield heading(f"Version {summary.version} is active, and serves {summary.policy}")
    for name in groups:
        found = _find((one.result for one in _stored(report)), summary.policy, name)
        if found and found.evidence != ESTIMATED:
            interval = span(found.figures.tc_interval, 100)
            logged = count(found.logged_dialogues, "logged dialogue")
            yield line(
                f"{USER_NAMES[name]:<11} simulated TC {percent(found.figures.tc):>6}, 95% interval {interval}, {logged}"
            )
    yield from _caveats(report)


def _curves(rows: list[Summary[Result]], groups: list[str], baseline: str) -> View:
    """The baseline's TC over the latest run of versions that were measured alike."""
    curves = {}
    for name in groups:
        alike = [row for row in rows if _basis(row, name) == _basis(rows[-1], name)]
        points = [(row.version, found.figures.tc) for row in alike if (found := _find(row.results, baseline, name))]
        if len(points) > 1:
            curves[name] = [points[round(i * (len(points) - 1) / (_CURVE_WIDTH - 1))] for i in range(_CURVE_WIDTH)]
    if curves:
        yield heading(f"Learning curve: simulated TC of the policy {baseline}")
    for name, points in curves.items():
        first, start = points[0]
        last, end = points[-1]
        values = [tc for _, tc in points]
        low = min(values)
        height = max(max(values) - low, 0.02)
        bars = "".join(BARS[round((tc - low) / height * (len(BARS) - 1))] for tc in values)
        before, after = f"{USER_NAMES[name]:<11}{percent(start):>6} ", f" {percent(end):>6}  v{first} to v{last}"
        yield Text.assemble(before, (bars, "cyan"), after)


def rule_warnings(report: Report) -> View:
    if not any(logged.tc for logged in report.logged.values()):
        yield line("No logged dialogue passes this task. `apfsba task check` shows why.", "yellow")
    for warning in report.warnings:
        yield line(f"{warning[0].upper()}{warning[1:]}.", "yellow")


def following(found: Following | None, served: str) -> View:
    """Why the automaton is served, or is not."""
    if not found:
        return
    figures = (
        f"The automaton says what the logs said in {percent(found.automaton)} of {found.turns:,} held-out turns, "
        f"and the network in {percent(found.network)}"
    )
    if found.well_enough:
        yield line(f"{figures}.", "dim")
    else:
        yield line(f"{figures}, so {served} is served. Its choices cannot be traced to counts.", "yellow")


def _outcomes(report: Report) -> View:
    """The estimate of real success, beside the old system's own."""
    findings = report.provenance.outcomes
    if not findings:
        return
    yield heading("Real success, estimated from the logs")
    shown = table("", "TC", "95%", "", left=(0, 3))
    interval = span(findings.success_interval, 100)
    add_row(shown, "the logs", percent(findings.success), interval, f"by {count(findings.dialogues, 'label')}")
    for row in _stored(report):
        if row.result.evidence == ESTIMATED:
            basis = f"estimated, with {count(row.result.logged_dialogues, 'test dialogue')}"
            add_row(shown, f"version {report.summary.version}", *with_intervals(row.result.figures)[:2], basis)
    yield shown
    if findings.no_estimate:
        yield line(f"The logs cannot support an estimate for this version: {findings.no_estimate}.", "yellow")
    served = "is" if report.from_outcomes else "is not"
    yield line(f"The policy that learns from outcomes {served} served: {findings.choice}.", "dim")
    if findings.simulation:
        yield line(f"Sessions do not simulate: {findings.simulation}.", "dim")


def _caveats(report: Report) -> View:
    yield from _outcomes(report)
    yield from rule_warnings(report)
    yield from following(report.provenance.following, report.summary.policy)
    if report.summary.simulated and report.from_logs_alone:
        yield line("This policy learns from logged dialogues alone, so it changes only when more arrive.", "dim")
    if report.judged_by == "train":
        yield line("There are no validation dialogues, so the training users stand in for them.", "yellow")


def version(report: Report) -> View:
    summary = report.summary
    marks = ", active" * summary.active + ", head" * summary.head
    origin = f"From version {summary.parent} by {summary.kind}" if summary.parent else f"Made by {summary.kind}"
    yield from _live(report)
    yield line(f"Version {summary.version} of task {summary.task}{marks}; serves {summary.policy}", "bold")
    yield line(
        f"{origin}: {summary.states:,} states, {summary.edges:,} edges, {summary.simulated:,} simulated dialogues"
    )
    if session := report.provenance.session:
        yield line(f"{'Promoted' if session.promoted else 'Not promoted'}: {session.reason}")
    simulated = [one for one in _stored(report) if one.result.evidence == SIMULATED]
    results = sorted(simulated, key=lambda one: list(USER_NAMES).index(one.result.users))
    for name, found in groupby(results, lambda one: one.result.users):
        yield from _group(list(found), summary.policy, report.logged[name], bool(summary.parent))
    if summary.parent and not all(one.parent for one in results):
        yield line(f"{NONE} The parent was not measured with this task, policy, users and sample size.", "dim")
    if report.parent_policy not in (None, summary.policy):
        yield line(
            f"The parent's figures are for each row's policy. It serves {report.parent_policy}, "
            "which is what a session and `apfsba diff` compare with.",
            "dim",
        )
    yield _all_logged(report)
    yield from _caveats(report)


def evaluation(result: Evaluated) -> View:
    first = result.results[0]
    yield line(
        f"Version {result.version}, {count(first.figures.dialogues, 'simulated dialogue')}, seed {first.seed}", "bold"
    )
    yield from _group([ComparedResult(one, None) for one in result.results], first.policy)


def _group(rows: list[ComparedResult], chosen: str, logged: RealFigures | None = None, parent: bool = False) -> View:
    first = rows[0].result
    users = USER_NAMES[first.users].capitalize()
    yield heading(f"{users} users, simulated from {count(first.logged_dialogues, 'logged dialogue')}")
    shown = table("policy", "simulated\nTC", "95%", "ADL", "95%", *(("parent TC", "ADL") if parent else ()))
    if logged:
        add_row(shown, "logged dialogues", percent(logged.tc), "", f"{logged.adl:.1f}", style="dim")
    for row in rows:
        style = "bold" if logged and row.result.policy == chosen else None
        beside = _pair(row.parent) if parent else ()
        add_row(shown, row.result.policy, *with_intervals(row.result.figures), *beside, style=style)
    yield shown
    failures = next((row.result.figures.failures for row in rows if row.result.policy == chosen), Failures({}, {}))
    for causes, label in ((failures.ended_by, f"Failures of {chosen}, ended by"), (failures.unmet, "Unmet conditions")):
        if shares := list(causes.items())[:5]:
            yield line(f"{label}: " + ", ".join(f"{name} {_rare(share)}" for name, share in shares), "dim")


def _rare(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else percent(share)


def next_steps(report: Report, program: str, path: Path) -> View:
    yield heading("These dialogues are synthetic. Try next:")
    for command in (f"report --version {report.summary.version}", "simulate", "chat", "rollback 1"):
        yield line(f"  {shlex.quote(program)} {command} --db {shlex.quote(str(path))}")
    yield line(f"  {shlex.quote(program)} task draft YOUR-LOGS.csv")
