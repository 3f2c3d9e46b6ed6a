"""The paper's figures: the learning curve (its Fig. 4) and the surfaces before and after (Fig. 5 and 6)."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from apfsba.cli.output import plain
from apfsba.cli.views.paper import STAGES
from apfsba.operations.reproduction import Reproduction

_TICKS = 6


def write(result: Reproduction, folder: Path) -> list[Path]:
    """Each figure as PDF for print, and as PNG."""
    paths = []
    with rc_context({"font.size": 9, "pdf.fonttype": 42, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, figure in (("learning-curve", learning_curve(result)), ("surfaces", surfaces(result))):
            paths += [folder / f"{name}.pdf", folder / f"{name}.png"]
            figure.savefig(paths[-2], metadata={"CreationDate": None})
            figure.savefig(paths[-1], dpi=150)
    return paths


def _figure(result: Reproduction, subject: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(f"{subject}: task {plain(result.task[:40])}, seed {result.seed}", parse_math=False)
    return figure


def learning_curve(result: Reproduction) -> Figure:
    figure, curve = _figure(result, "Online learning", 7, 2.8), result.curve
    simulated = [point.simulated for point in curve]
    points = [point.figures for point in curve]
    logged = result.logged.figures
    panels = (
        ("Task completion (%)", 100, [(one.tc, *one.tc_interval) for one in points], logged.tc),
        ("Dialogue length (turns)", 1, [(one.adl, *one.adl_interval) for one in points], logged.adl),
    )
    for axes, (label, scale, estimates, logged_value) in zip(figure.subplots(1, 2), panels, strict=True):
        values, low, high = scale * np.transpose(estimates)
        axes.fill_between(simulated, low, high, alpha=0.2, linewidth=0, label="95% interval")
        axes.plot(simulated, values, marker=".", markersize=4, label="MP")
        axes.axhline(scale * logged_value, color="0.4", linestyle="--", linewidth=1, label="logged system")
        axes.set(xlabel="Simulated dialogues", ylabel=label)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.locator_params("x", nbins=5, integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def surfaces(result: Reproduction) -> Figure:
    """Cells as measured, with no smoothing. Each stage has one scale, on which a line marks MP."""
    policies, depths, betas = result.grid
    figure = _figure(result, "Task completion by depth and β", max(4.8, 1 + 2.1 * len(policies)), 4.8)
    panels = figure.subplots(2, len(policies), sharex=True, sharey=True, squeeze=False)
    for row, stage in zip(panels, STAGES, strict=True):
        swept = result.stages[stage].surface
        cells = swept.cells
        mp = 100 * swept.mp.tc
        values = 100 * np.reshape([cell.figures.tc for cell in cells], (len(policies), len(depths), len(betas)))
        scale = Normalize(min(values.min(), mp) - 0.1, max(values.max(), mp) + 0.1)
        for axes, policy, surface, best in zip(row, policies, values, swept.best[1:], strict=True):
            image = axes.imshow(surface, norm=scale, origin="lower", aspect="auto", interpolation="none")
            top = next(cell for cell in cells if cell.policy == best.policy)
            place = betas.index(top.beta), depths.index(top.depth)
            star = axes.plot(*place, "*", color="white", markeredgecolor="black", markersize=10, label="best cell")
            name, colon, fixed = policy.partition(":")
            axes.set_title(f"{name.upper()}{colon}{fixed}, {stage} learning", fontsize=9)
        bar = figure.colorbar(image, ax=row, label="TC (%)", pad=0.02)
        mark = bar.ax.axhline(mp, color="red", linewidth=2, label="MP")
        row[0].set_ylabel("Depth")
    for axes in panels[-1]:
        axes.set_xlabel("User awareness β")
    _label(axes.xaxis, betas)
    _label(axes.yaxis, depths)
    figure.legend(handles=[*star, mark], loc="outside lower center", ncols=2, frameon=False)
    return figure


def _label(axis: Axis, values: Sequence[float]) -> None:
    places = range(0, len(values), -(-len(values) // _TICKS))
    axis.set_ticks(places, [f"{values[i]:g}" for i in places])
