"""The status of a database, and its list of versions."""

from rich.text import Text

from apfsba.cli.output import plain
from apfsba.cli.views.alerts import alerts
from apfsba.cli.views.parts import NONE, View, add_row, count, heading, line, moment, table
from apfsba.cli.views.rollout import summary
from apfsba.cli.views.testing import stopped
from apfsba.operations.control import Status
from apfsba.storage.versions import Listed


def status(result: Status) -> View:
    running = "idle, with too little new to learn from" if result.idle else "running"
    held = ", held" if result.pinned else ", until a person promotes" if result.manual else ""
    yield line(f"daemon   {running if result.running else 'not running'}")
    yield line(f"task     {result.task}")
    yield line(f"active   version {result.active}, serving {result.policy}{held}")
    if result.trial:
        yield line(f"trial    {summary(result.trial)}")
    yield line(f"head     version {result.head}")
    yield line(f"waiting  {count(result.waiting, 'dialogue')}")
    if result.lacking_values:
        yield line(result.lacking_values, "yellow")
    yield from stopped(result.failed_tests)
    yield from alerts(result.alerts)
    if result.sessions:
        yield heading("Latest sessions")
        sessions = table("started (UTC)", "outcome", "", left=3)
        for session in result.sessions:
            style = "red" if session.outcome == "failed" else None
            add_row(sessions, moment(session.started), session.outcome, session.message, style=style)
        sessions.columns[0].no_wrap = sessions.columns[1].no_wrap = True
        yield sessions
    yield heading("Latest moves")
    moves = table("when (UTC)", "pointer", "from", "to", "reason", left=(0, 1, 4))
    for move in result.moves:
        add_row(moves, moment(move.created), move.pointer, move.source or NONE, move.target, move.reason)
    moves.columns[0].no_wrap = True
    yield moves


def versions(listed: list[Listed]) -> View:
    """Plain lines, since a table of thousands of rows takes seconds to lay out."""
    form = "{:>7} {:>6}  {:16} {:>8} {:>9}  {}".format
    yield line(form("version", "parent", "made (UTC)", "states", "edges", "serves"), "bold")
    yield Text("\n".join(form(*_cells(row)) for row in listed), no_wrap=True, overflow="ignore")


def _cells(row: Listed) -> tuple[object, ...]:
    marks = ["active"] * row.active + ["head"] * row.head + row.tags
    marks += [row.kind] if row.kind not in ("init", "session") else []
    serves = plain(row.policy + (f" ({', '.join(marks)})" if marks else ""))
    return (
        row.version,
        row.parent or NONE,
        moment(row.created),
        f"{row.states:,}",
        f"{row.edges:,}",
        serves,
    )
