"""Dialogues as transcripts."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from apfsba.cli.output import plain
from apfsba.cli.views.parts import USER_NAMES, View, acts, add_row, count, line
from apfsba.evaluation.samples import SampleTurn
from apfsba.operations.inspection import Simulation


def transcript(turns: Iterable[tuple[str, Iterable[str] | None, str]]) -> Table:
    """Each turn's speaker, acts and remark. Long turns wrap under themselves."""
    shown = Table.grid(padding=(0, 1))
    shown.add_column(no_wrap=True)
    shown.add_column(overflow="fold")
    for speaker, said, remark in turns:
        text = Text.assemble((plain(acts(said)), "cyan" if speaker == "user" else ""))
        add_row(shown, f"  {speaker}", text.append(f"  [{plain(remark)}]", "dim") if remark else text)
    return shown


def simulation(result: Simulation) -> View:
    users = f"simulated {USER_NAMES[result.users]} users"
    yield line(f"Version {result.version} with {result.policy} and {users}, seed {result.seed}", "bold")
    if result.failures:
        yield line(f"{result.samples.failed:,} of {count(result.samples.simulated, 'dialogue')} failed.")
    for one in result.samples.dialogues:
        verdict, style = ("success", "bold green") if one.success else ("failure", "bold red")
        ending = f"{count(one.length, 'turn')}, ended by the {one.ended_by}"
        yield Text(f"\nDialogue {one.number:,}: {verdict} in {ending}", style)
        yield transcript((turn.speaker, turn.acts, _remark(turn)) for turn in one.turns)
        if one.unmet:
            yield line(f"  Unmet: {', '.join(one.unmet)}", "red")


def _remark(turn: SampleTurn) -> str:
    source = ["backend"] if turn.backend else [f"unseen state, G={turn.distance:g}"] if turn.distance else []
    changes = " ".join([*(f"+{name}" for name in turn.set), *(f"-{name}" for name in turn.cleared)])
    return "; ".join(filter(None, [*source, changes]))
