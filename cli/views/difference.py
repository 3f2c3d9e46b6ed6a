"""Two versions side by side."""

from rich.table import Table

from apfsba.automaton.space import State
from apfsba.cli.views.parts import (
    NONE,
    USER_NAMES,
    View,
    acts,
    add_row,
    count,
    heading,
    line,
    percent,
    span,
    table,
    with_intervals,
)
from apfsba.figures import Departure, Headline
from apfsba.operations.inspection import Difference, Side


def diff(result: Difference) -> View:
    a, b = result.a, result.b
    yield line(f"From version {a.version} to version {b.version}", "bold")
    if not result.same_task:
        for one in (a, b):
            size = f"{one.states:,} states, {one.edges:,} edges"
            yield line(f"Version {one.version}: task {one.task}, {size}, serves {one.policy}")
        yield line(
            "These versions have different tasks, so their states and their success rules differ, and they are not "
            "compared. `apfsba evaluate --version N` measures each by its own task.",
            "yellow",
        )
        return
    yield from _simulated(result) if result.change else _estimated(result)
    if result.departures is not None:
        yield from _departures(b.version, result.departures)


def _estimated(result: Difference) -> View:
    shown = table("version", "policy", "estimated real TC", "95%", "ADL", "95%", left=2)
    for side in (result.a, result.b):
        add_row(shown, side.version, side.policy, *(with_intervals(side.result.figures) if side.result else [NONE] * 4))
    yield shown
    if result.lead is not None:
        yield line(f"Estimated {100 * result.lead:+z.1f} points in success less the cost of exchanges.")


def _departures(version: int, departures: list[Departure]) -> View:
    yield heading(f"Where version {version} departs from the logs")
    if not departures:
        yield line("Nowhere that is expected to gain a tenth of a point.")
    for one in departures:
        yield line(f"Says {one.says} in place of {one.in_place_of}" + ", mostly where:" * bool(one.when), "cyan")
        yield from (line(f"  {condition}") for condition in one.when)
        yield line(
            f"  {100 * one.turns:.0f} turns in 100 dialogues; expected to gain {100 * one.gain:.1f} points", "dim"
        )


def _simulated(result: Difference) -> View:
    a, b = result.a, result.b
    assert result.change
    assert result.decisions
    assert result.added
    assert result.removed
    yield from _figures(a, b, result.change.figures)
    for note in result.notes or ():
        yield line(note, "dim")
    decisions = result.decisions
    yield heading(f"Decisions changed at {decisions.changed:,} of {count(decisions.compared, 'system state')}")
    for decision in decisions.top:
        yield line(f"{100 * decision.visits:.1f} visits in 100 dialogues", "cyan")
        before = f"version {a.version}", acts(decision.a), "red"
        after = f"version {b.version}", acts(decision.b), "green"
        yield _state(decision.state, before, after)
    for kind, part in (("Added", result.added), ("Removed", result.removed)):
        if part.edges or kind == "Added":
            yield heading(f"{kind}: {count(part.states, 'state')} and {count(part.edges, 'edge')}")
        for edge in part.top:
            yield line(f"Taken {count(edge.count, 'time')}", "cyan")
            yield _state(edge.state, (f"{edge.state.turn} says", acts(edge.acts), ""))


def _figures(a: Side, b: Side, change: Headline) -> View:
    assert a.result
    assert b.result
    users = f"{USER_NAMES[b.result.users]} users from {count(b.result.logged_dialogues, 'logged dialogue')}"
    yield line(f"{count(b.result.figures.dialogues, 'simulated dialogue')} each, seed {b.result.seed}, with {users}")
    shown = table("version", "policy", "states", "edges", "simulated TC", "ADL", left=2)
    for side, result in ((a, a.result), (b, b.result)):
        sizes = f"{side.states:,}", f"{side.edges:,}"
        add_row(shown, side.version, result.policy, *sizes, percent(result.figures.tc), f"{result.figures.adl:.1f}")
    yield shown
    yield line(
        f"Simulated TC  {100 * change.tc:+z.1f} points, paired 95% interval {span(change.tc_interval, 100, '+z')}"
    )
    yield line(f"Simulated ADL {change.adl:+z.1f} turns, paired 95% interval {span(change.adl_interval, 1, '+z')}")


def _state(state: State, *rows: tuple[str, str, str]) -> Table:
    """A state's two latest turns in the order they were said and its attributes, then these rows."""
    shown = Table.grid(padding=(0, 1))
    shown.add_column(min_width=13, no_wrap=True)
    shown.add_column(overflow="fold")
    turns = [("system", state.system), ("user", state.user)]
    for speaker, said in turns if state.turn == "system" else reversed(turns):
        add_row(shown, f"  {speaker} said", acts(said), style="dim")
    add_row(shown, "  attributes", ", ".join(state.attributes) or "none", style="dim")
    for label, text, style in rows:
        add_row(shown, f"  {label}", text, style=style)
    return shown
