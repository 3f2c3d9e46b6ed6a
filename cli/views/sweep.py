"""A sweep: heat maps of TC over depth and β, and the best cells."""

from rich.text import Text

from apfsba.cli.views.parts import USER_NAMES, View, add_row, count, heading, line, span, table, with_intervals
from apfsba.evaluation.sweeps.grid import Grid
from apfsba.evaluation.sweeps.surface import Cell, Surface
from apfsba.operations.sweeps import Sweep

_COLUMNS = 11  # Values of β that fit in 80 columns.
_SHADES = (17, 18, 19, 25, 31, 37, 43, 79, 115, 151, 187, 229)  # Of the terminal's 256 colours, from dark to light.


def sweep(result: Sweep) -> View:
    for i, one in enumerate(result.versions):
        users = f"{USER_NAMES[one.users]} users, from {count(one.logged_dialogues, 'logged dialogue')}"
        yield (heading if i else line)(f"Version {one.version} of task {one.task}: {users}")
        yield line(
            f"{count(result.dialogues, 'dialogue')} a cell, seed {result.seed}; "
            f"{count(one.measured, 'cell')} measured, {one.reused:,} stored before"
        )
        yield from heat_maps(result.grid, one.surface)
        yield heading(f"Best cells, {afresh(one.surface)}")
        yield from best(one.surface)


def heat_maps(grid: Grid, swept: Surface, when: str = "") -> View:
    """All on one scale of colour. A star marks each policy's best cell."""
    values = [cell.figures.tc for cell in swept.cells]
    chosen = {one.policy for one in swept.best}
    low = min(values)
    height = max(max(values) - low, 0.01)
    betas = grid.betas

    def shaded(cell: Cell) -> tuple[str, str]:
        level = round((cell.figures.tc - low) / height * (len(_SHADES) - 1))
        text = f"{100 * cell.figures.tc:5.1f}{'*' if cell.policy in chosen else ' '}"
        return text, f"color({16 if level > 4 else 231}) on color({_SHADES[level]})"

    for policy in grid.policies:
        yield heading(f"TC (%) of {policy}{when}, by depth and β; mp has {100 * swept.mp.tc:.1f}")
        cells = [cell for cell in swept.cells if cell.family == policy]
        for first in range(0, len(betas), _COLUMNS):
            yield line("depth " + " ".join(f"{beta:>5.4g}" for beta in betas[first : first + _COLUMNS]), "dim")
            for i, depth in enumerate(grid.depths):
                row = cells[i * len(betas) : (i + 1) * len(betas)][first : first + _COLUMNS]
                yield Text.assemble((f"{depth:>5} ", "dim"), *map(shaded, row))


def afresh(swept: Surface) -> str:
    first = swept.best[0]
    return f"measured afresh on {count(first.figures.dialogues, 'dialogue')} with seed {first.seed}"


def best(swept: Surface) -> View:
    shown = table("policy", "TC", "95%", "ADL", "95%", "over mp", "95%")
    for one in swept.best:
        change = one.over_mp
        gain = (f"{100 * change.tc:+z.1f}", span(change.tc_interval, 100, "+z")) if change else ()
        add_row(shown, one.policy, *with_intervals(one.figures), *gain)
    yield shown
