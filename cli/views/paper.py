"""The paper's tables and claims, under the paper's numbers."""

from apfsba.cli.views import sweep
from apfsba.cli.views.parts import (
    NONE,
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

STAGES = {"before": 4, "after": 5}
"""Each stage's table in the paper."""
SIZES = ("manager_states", "manager_edges", "user_states", "user_edges")
_CURVE_ROWS = 6


def reproduction(result: Record) -> View:
    yield line(f"The paper's experiment on task {result['task']}, seed {result['seed']}", "bold")
    yield from _corpus(result["corpus"])
    yield from _structure(result)
    yield from _curve(result["curve"])
    for stage, number in STAGES.items():
        yield from sweep.heat_maps(result, result[stage], f" {stage} learning")
        yield heading(f"Table {number}. The best cells (*) {stage} learning")
        yield line(sweep.afresh(result[stage]).capitalize(), "dim")
        yield from sweep.best(result[stage])
    yield from _claims(result)


def _corpus(corpus: Record) -> View:
    yield heading("Table 1. The corpus")
    shown = table("", "turns", "acts")
    for speaker in ("system", "user"):
        add_row(shown, speaker, f"{corpus[f'{speaker}_turns']:,}", f"{corpus[f'{speaker}_acts']:,}")
    halves = f"{corpus['manager_dialogues']:,} for the manager, {corpus['user_dialogues']:,} for the user model"
    yield line(f"{count(corpus['dialogues'], 'dialogue')} ({halves}), {count(corpus['attributes'], 'attribute')}")
    yield shown


def _structure(result: Record) -> View:
    yield heading(f"Table 3. MP before and after learning from {count(result['learning'], 'dialogue')}")
    shown = table("", "manager\nstates", "edges", "user\nstates", "edges", "TC", "95%", "ADL", "95%")
    rows = [("logged", [NONE] * len(SIZES), result["logged"])]
    rows += [(stage, [f"{result[stage][key]:,}" for key in SIZES], result[stage]["best"][0]) for stage in STAGES]
    for name, sizes, one in rows:
        add_row(shown, name, *sizes, *with_intervals(one))
    yield shown


def _curve(curve: list[Record]) -> View:
    yield heading("Learning curve of MP")
    shown = table("simulated", "merged", "states", "edges", "TC", "ADL", left=0)
    for i in sorted({i * (len(curve) - 1) // (_CURVE_ROWS - 1) for i in range(_CURVE_ROWS)}):
        sizes = (f"{curve[i][key]:,}" for key in ("simulated", "merged", "states", "edges"))
        add_row(shown, *sizes, percent(curve[i]["tc"]), f"{curve[i]['adl']:.1f}")
    yield shown


def _claims(result: Record) -> View:
    yield heading("The paper's claims on this split, by the paired change in TC")
    shown = table("claim", "points", "95%", "", left=(0, 3))

    def add(label: str, change: Record, sign: int = 1) -> None:
        low, high = sorted(sign * end for end in change["tc_interval"])
        verdict = "holds" if low > 0 else "reversed" if high < 0 else "not shown"
        add_row(shown, label, f"{100 * change['tc']:+z.1f}", span(change["tc_interval"], 100, "+z"), verdict)

    add("Learning raises MP's TC", result["learned"])
    add_row(shown, "Before it, long user-aware paths do worse")
    for corners in result["before"]["corners"]:
        add(f"  {corners['policy']}", corners, -1)
    add_row(shown, "After it, path policies beat MP")
    for one in result["after"]["best"][1:]:
        add(f"  {one['policy']}", one["over_mp"])
    yield shown
    yield line(f"Long paths are set against depth={result['depths'][0]},beta={result['betas'][0]:g}.", "dim")
    yield line("Intervals cover the simulation's noise only; try other seeds for other splits.", "dim")
