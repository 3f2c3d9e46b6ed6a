"""Backups, tags and pruning."""

from collections.abc import Sequence
from itertools import groupby

from apfsba.cli.views.parts import View, add_row, count, line, table
from apfsba.operations.upkeep import Backup, Pruned, Tagged

_RUNS_SHOWN = 20


def numbers(listed: Sequence[int]) -> str:
    """Sorted version numbers, with runs written like 4–9."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(listed), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_RUNS_SHOWN])
    return shown + ", …" * (len(runs) > _RUNS_SHOWN)


def not_compacted() -> View:
    yield line(
        "The file could not be compacted, for lack of space or because of a long read, so it may hold traces of "
        "what was removed. The next `apfsba prune --yes` clears them.",
        "yellow",
    )


def _size(amount: int) -> str:
    return f"{amount / 1e6:,.1f} MB"


def backup(result: Backup) -> View:
    yield line(f"Wrote {result.path} ({_size(result.bytes)}).")


def tag(result: Tagged) -> View:
    name, version, previous = result.tag, result.version, result.previous
    if version is None:
        yield line(f"Removed the tag {name} from version {previous}.")
    else:
        moved = f", and no longer version {previous}" if previous not in (None, version) else ""
        yield line(f"The tag {name} names version {version}{moved}.")


def prune(result: Pruned) -> View:
    kept = table("stays", "because it is", left=2)
    for reasons, rows in groupby(result.kept, lambda row: row.reasons):
        said = ("the root of a kept line" if one == "root" else one.replace("tag ", "tagged ") for one in reasons)
        add_row(kept, numbers([row.version for row in rows]), ", ".join(said))
    yield kept
    if removed := result.removed:
        verb = "Removed" if result.pruned else "Would remove"
        yield line(f"{verb} {count(len(removed), 'version')}: {numbers(removed)}.")
    else:
        yield line("There is no version to remove.")
    if result.compacted:
        yield line(f"The file went from {_size(result.bytes_before)} to {_size(result.bytes)}.")
    elif result.pruned:
        yield from not_compacted()
    elif removed:
        yield line("Nothing was changed. Add --yes to remove them; every real dialogue stays.", "dim")
