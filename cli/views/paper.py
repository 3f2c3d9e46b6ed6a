"""The paper's tables and claims, under the paper's numbers."""

from dataclasses import astuple, fields

from apfsba.cli.views import sweep
from apfsba.cli.views.parts import (
    NONE,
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
from apfsba.figures import Headline
from apfsba.operations.reproduction import CorpusSize, CurvePoint, Reproduction, Sizes

STAGES = {"before": 4, "after": 5}
"""Each stage's table in the paper."""
_CURVE_ROWS = 6


def reproduction(result: Reproduction) -> View:
    yield line(f"The paper's experiment on task {result.task}, seed {result.seed}", "bold")
    yield from _corpus(result.corpus)
    yield from _structure(result)
    yield from _curve(result.curve)
    for stage, number in STAGES.items():
        surface = result.stages[stage].surface
        yield from sweep.heat_maps(result.grid, surface, f" {stage} learning")
        yield heading(f"Table {number}. The best cells (*) {stage} learning")
        yield line(sweep.afresh(surface).capitalize(), "dim")
        yield from sweep.best(surface)
    yield from _claims(result)


def _corpus(corpus: CorpusSize) -> View:
    yield heading("Table 1. The corpus")
    shown = table("", "turns", "acts")
    add_row(shown, "system", f"{corpus.system_turns:,}", f"{corpus.system_acts:,}")
    add_row(shown, "user", f"{corpus.user_turns:,}", f"{corpus.user_acts:,}")
    halves = f"{corpus.manager_dialogues:,} for the manager, {corpus.user_dialogues:,} for the user model"
    yield line(f"{count(corpus.dialogues, 'dialogue')} ({halves}), {count(corpus.attributes, 'attribute')}")
    yield shown


def _structure(result: Reproduction) -> View:
    yield heading(f"Table 3. MP before and after learning from {count(result.learning, 'dialogue')}")
    shown = table("", "manager\nstates", "edges", "user\nstates", "edges", "TC", "95%", "ADL", "95%")
    add_row(shown, "logged", *[NONE] * len(fields(Sizes)), *with_intervals(result.logged.figures))
    for name, stage in result.stages.items():
        sizes = (f"{size:,}" for size in astuple(stage.sizes))
        add_row(shown, name, *sizes, *with_intervals(stage.surface.best[0].figures))
    yield shown


def _curve(curve: list[CurvePoint]) -> View:
    yield heading("Learning curve of MP")
    shown = table("simulated", "merged", "states", "edges", "TC", "ADL", left=0)
    for i in sorted({i * (len(curve) - 1) // (_CURVE_ROWS - 1) for i in range(_CURVE_ROWS)}):
        point = curve[i]
        sizes = (f"{size:,}" for size in (point.simulated, point.merged, point.states, point.edges))
        add_row(shown, *sizes, percent(point.figures.tc), f"{point.figures.adl:.1f}")
    yield shown


def _claims(result: Reproduction) -> View:
    yield heading("The paper's claims on this split, by the paired change in TC")
    shown = table("claim", "points", "95%", "", left=(0, 3))

    def add(label: str, change: Headline, sign: int = 1) -> None:
        low, high = sorted(sign * end for end in change.tc_interval)
        verdict = "holds" if low > 0 else "reversed" if high < 0 else "not shown"
        add_row(shown, label, f"{100 * change.tc:+z.1f}", span(change.tc_interval, 100, "+z"), verdict)

    add("Learning raises MP's TC", result.learned)
    add_row(shown, "Before it, long user-aware paths do worse")
    for corners in result.before.corners:
        add(f"  {corners.policy}", corners.change, -1)
    add_row(shown, "After it, path policies beat MP")
    for one in result.after.surface.best:
        if one.over_mp:
            add(f"  {one.policy}", one.over_mp)
    yield shown
    yield line(f"Long paths are set against depth={result.grid.depths[0]},beta={result.grid.betas[0]:g}.", "dim")
    yield line("Intervals cover the simulation's noise only; try other seeds for other splits.", "dim")
