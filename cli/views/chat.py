"""The lines of a chat."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from apfsba.cli.views.explanation import REASONS
from apfsba.cli.views.parts import View, acts, add_row, line, percent, table
from apfsba.corpus.acts import canonical, parse_act
from apfsba.serving.conversation import Reply

_COMMANDS = {
    "inform(day=Monday), affirm": "say these acts; a slip is matched to a known act",
    "!request(wifi)": "say them exactly as typed",
    "affirm @ confidence=0.4": "say acts with signals",
    "2": "say the likely turn with this number",
    "(an empty line)": "say nothing",
    "why": "explain the manager's latest decision",
    "system: ACTS": "replace its latest turn, as a backend would",
    "allowed: ACTS": "allow it only these from now on; with none, all again",
    "submit": "queue this dialogue for learning",
    "new, quit": "start again, or leave",
}


def opening(version: int, policy: str) -> View:
    yield line(f"Version {version}, with {policy}. Type acts or a number, why for reasons, ? for help.", "dim")


def commands(known: Sequence[str]) -> View:
    listed = table("type", "to", left=2)
    for row in _COMMANDS.items():
        add_row(listed, *row)
    yield listed
    yield line(f"Known acts: {', '.join(known)}")


def turn(speaker: str, said: Iterable[str] | None) -> Text:
    return Text.assemble(f"\n{speaker}: ", line(acts(said), "bold"))


def allowed(listed: Sequence[str] | None) -> Text:
    shown = "every act" if listed is None else ", ".join(listed) or "no act"
    return line(f"  allowed from the next reply on: {shown}", "dim")


def heard(typed: str, said: Sequence[str], known: Sequence[str]) -> View:
    """What the input was taken for, unless that is plain to see."""
    if not said or any(act not in typed for act in said):
        yield line(f"  taken as {acts(said)}", "dim")
    if new := [act for act in said if canonical(act) not in known and parse_act(act).bare.casefold() not in known]:
        yield line(f"  new to this version: {acts(new)}", "dim")
        if any(" " in act.partition("(")[0] for act in new):
            yield line("  The manager takes acts, not sentences; ? lists those that it knows.", "yellow")


def reply(decision: Reply) -> View:
    remarks = [f"smoothed over {decision.distance:g}"] if decision.smoothed else []
    remarks += [REASONS[decision.reason]] if decision.reason != "policy" else []
    said = turn("system", None if decision.end else decision.acts)
    yield said + line(f"  ({'; '.join(remarks)})", "dim") if remarks else said
    if decision.end:
        yield line("The dialogue is over. Type why, submit, new or quit.", "dim")


def choices(likely: Sequence[tuple[Sequence[str], float]]) -> View:
    for number, (said, chance) in enumerate(likely, 1):
        yield line(f"  {number}  {percent(chance):>6}  {acts(said)}", "dim")
