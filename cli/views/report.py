"""TC and ADL: across versions, for one version, and for one evaluation."""

import shlex
from itertools import groupby, pairwise
from pathlib import Path

from rich.text import Text

from apfsba.cli.views.parts import (
    NONE,
    USER_NAMES,
    Record,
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

_BARS = "▁▂▃▄▅▆▇"  # A full block would run into the row above.
_CURVE_WIDTH = 36


def _find(record: Record, policy: str, users: str) -> Record | None:
    return next((one for one in record["results"] if (one["policy"], one["users"]) == (policy, users)), None)


def _pair(figures: Record | None) -> tuple[str, str]:
    return (percent(figures["tc"]), f"{figures['adl']:.1f}") if figures else (NONE, NONE)


def _basis(record: Record, users: str) -> object:
    """What a figure was measured on. Figures are comparable only if this is equal."""
    found = _find(record, record["policy"], users)
    return found and (record["task_id"], found["user_set"], found["seed"], found["dialogues"])


def _all_logged(report: Record) -> Text:
    """The real figure beside the simulated ones. Versions that release 0.1.0 made were not judged by labels."""
    groups = report["logged"].values()
    calls = sum(one["calls"] for one in groups)
    tc = sum(one["tc"] * one["calls"] for one in groups) / calls
    judge = "success labels or else the rule" if "rule" in report["making"] else "the rule"
    return line(f"All logged calls {percent(tc)}: real TC, by {judge}.", "dim")


def history(report: Record) -> View:
    rows, groups = report["history"], [name for name in USER_NAMES if name in report["logged"]]
    yield line(f"Task {report['task']}: simulated task completion (TC) and dialogue length (ADL)", "bold")
    headers = [header for name in groups for header in (f"{USER_NAMES[name]}\nTC", "ADL")]
    shown = table("version", "serves", *headers, left=2)
    add_row(
        shown, "logged calls", "", *(cell for name in groups for cell in _pair(report["logged"][name])), style="dim"
    )
    marked = False
    for before, row in pairwise([rows[0], *rows]):
        if before["task_id"] != row["task_id"]:
            shown.add_section()
        cells: list[str] = []
        for name in groups:
            tc, adl = _pair(_find(row, row["policy"], name))
            changed = _basis(row, name) != _basis(before, name)
            cells, marked = [*cells, "*" * changed + tc, adl], marked or changed
        label = f"{row['version']}" + (" active" if row["active"] else " head" if row["head"] else "")
        add_row(shown, label, row["policy"].partition(":")[0], *cells, style="bold green" if row["active"] else None)
    yield shown
    yield _all_logged(report)
    if marked:
        yield line("* Other calls or number of dialogues than the row above, so not comparable.", "dim")
    for before, row in pairwise(rows):
        if before["task_id"] != row["task_id"]:
            yield line(f"Version {row['version']} has another task than version {before['version']}.", "yellow")
    yield from _curves(rows, groups)
    yield heading(f"Version {report['version']} is active, and serves {report['policy']}")
    for name in groups:
        if found := _find(report, report["policy"], name):
            interval, calls = span(found["tc_interval"], 100), count(found["calls"], "logged call")
            yield line(
                f"{USER_NAMES[name]:<11} simulated TC {percent(found['tc']):>6}, 95% interval {interval}, {calls}"
            )
    yield from _caveats(report)
    yield from _live(rows)


def _curves(rows: list[Record], groups: list[str]) -> View:
    """MP's TC over the latest run of versions that were measured alike."""
    curves = {}
    for name in groups:
        alike = [row for row in rows if _basis(row, name) == _basis(rows[-1], name)]
        points = [(row["version"], found["tc"]) for row in alike if (found := _find(row, "mp", name))]
        if len(points) > 1:
            curves[name] = [points[round(i * (len(points) - 1) / (_CURVE_WIDTH - 1))] for i in range(_CURVE_WIDTH)]
    if curves:
        yield heading("Learning curve: simulated TC of the policy mp")
    for name, points in curves.items():
        (first, start), (last, end), values = points[0], points[-1], [tc for _, tc in points]
        low, height = min(values), max(max(values) - min(values), 0.02)
        bars = "".join(_BARS[round((tc - low) / height * (len(_BARS) - 1))] for tc in values)
        before, after = f"{USER_NAMES[name]:<11}{percent(start):>6} ", f" {percent(end):>6}  v{first} to v{last}"
        yield Text.assemble(before, (bars, "cyan"), after)


def rule_warnings(report: Record) -> View:
    if not any(logged["tc"] for logged in report["logged"].values()):
        yield line("No logged dialogue passes this task. `apfsba task check` shows why.", "yellow")
    for warning in report["warnings"]:
        yield line(f"{warning[0].upper()}{warning[1:]}.", "yellow")


def following(found: Record | None) -> View:
    """Why the automaton is served, or is not."""
    if not found:
        return
    figures = (
        f"The automaton says what the logs said in {percent(found['automaton'])} of {found['turns']:,} held-out turns, "
        f"and the network in {percent(found['network'])}"
    )
    if found["well_enough"]:
        yield line(f"{figures}.", "dim")
    else:
        yield line(f"{figures}, so imitate is served. Its choices cannot be traced to counts.", "yellow")


def _caveats(report: Record) -> View:
    yield from rule_warnings(report)
    yield from following(report["making"].get("following"))
    if report["simulated"] and report["policy"].startswith(("plan", "imitate")):
        yield line("This policy learns from logged calls alone, so it changes only when more arrive.", "dim")
    if report["judged_by"] == "train":
        yield line("There are no validation dialogues, so the training users stand in for them.", "yellow")


def _live(rows: list[Record]) -> View:
    if served := [row for row in rows if row["live"]]:
        yield heading("Live dialogues, by the version that served them")
        shown = table("version", "dialogues", "TC", "ADL")
        for row in served:
            add_row(shown, row["version"], f"{row['live']['calls']:,}", *_pair(row["live"]))
        yield shown


def version(report: Record) -> View:
    marks = "".join(f", {name}" for name in ("active", "head") if report[name])
    origin = f"From version {report['parent']} by {report['kind']}" if report["parent"] else f"Made by {report['kind']}"
    yield line(f"Version {report['version']} of task {report['task']}{marks}; serves {report['policy']}", "bold")
    yield line(
        f"{origin}: {report['states']:,} states, {report['edges']:,} edges, {report['simulated']:,} simulated dialogues"
    )
    if "reason" in report["making"]:
        yield line(f"{'Promoted' if report['making']['promoted'] else 'Not promoted'}: {report['making']['reason']}")
    results = sorted(report["results"], key=lambda one: list(USER_NAMES).index(one["users"]))
    for name, found in groupby(results, lambda one: one["users"]):
        yield from _group(list(found), report["policy"], report["logged"][name], bool(report["parent"]))
    if report["parent"] and not all(one["parent"] for one in results):
        yield line(f"{NONE} The parent was not measured with this task, policy, calls and number of dialogues.", "dim")
    if report["parent_policy"] not in (None, report["policy"]):
        yield line(
            f"The parent's figures are for each row's policy. It serves {report['parent_policy']}, "
            "which is what a session and `apfsba diff` compare with.",
            "dim",
        )
    yield _all_logged(report)
    yield from _caveats(report)
    yield from _live([report])


def evaluation(result: Record) -> View:
    first = result["results"][0]
    yield line(
        f"Version {result['version']}, {count(first['dialogues'], 'simulated dialogue')}, seed {first['seed']}", "bold"
    )
    yield from _group(result["results"], first["policy"])


def _group(results: list[Record], chosen: str, logged: Record | None = None, parent: bool = False) -> View:
    users, calls = USER_NAMES[results[0]["users"]].capitalize(), count(results[0]["calls"], "logged call")
    yield heading(f"{users} users, simulated from {calls}")
    shown = table("policy", "simulated\nTC", "95%", "ADL", "95%", *(("parent TC", "ADL") if parent else ()))
    if logged:
        add_row(shown, "logged calls", percent(logged["tc"]), "", f"{logged['adl']:.1f}", style="dim")
    for one in results:
        style = "bold" if logged and one["policy"] == chosen else None
        add_row(shown, one["policy"], *with_intervals(one), *(_pair(one["parent"]) if parent else ()), style=style)
    yield shown
    failures = next(one["failures"] for one in results if one["policy"] == chosen)
    for kind, label in (("ended_by", f"Failures of {chosen}, ended by"), ("unmet", "Unmet conditions")):
        if shares := list(failures[kind].items())[:5]:
            yield line(f"{label}: " + ", ".join(f"{name} {_rare(share)}" for name, share in shares), "dim")


def _rare(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else percent(share)


def next_steps(report: Record, program: str, path: Path) -> View:
    yield heading("These calls are synthetic. Try next:")
    for command in (f"report --version {report['version']}", "simulate", "chat", "rollback 1"):
        yield line(f"  {shlex.quote(program)} {command} --db {shlex.quote(str(path))}")
    yield line(f"  {shlex.quote(program)} task draft YOUR-LOGS.csv")
