"""Writes the command reference from the parser: `python docs/reference.py > docs/commands.md`."""

from argparse import Action, ArgumentParser
from collections.abc import Iterator

from apfsba.cli.main import build_parser

INTRODUCTION = """\
# Commands

Every command takes `--db FILE`, which defaults to `$APFSBA_DB` or `apfsba.db`. Those that print results take `--json`.
Results go to standard output, and progress and logs to standard error. A mistake exits with a status other than 0 and a
message that names its cause. In a checkout, `python -m cli` is the same program.

`docs/reference.py` writes this page from the program's own help.
"""


def commands(parser: ArgumentParser) -> Iterator[ArgumentParser]:
    choices = next((action.choices for action in parser._actions if isinstance(action.choices, dict)), None)
    if choices is None:
        yield parser
    for command in (choices or {}).values():
        yield from commands(command)


def table(actions: list[Action]) -> Iterator[str]:
    if actions:
        yield "| argument | meaning |\n|---|---|"
    for action in actions:
        value = "" if action.nargs == 0 else action.metavar or "|".join(action.choices or [action.dest.upper()])
        written = " ".join(
            filter(None, [", ".join(action.option_strings), f"{value}{'...' * (action.nargs in ('+', '*'))}"])
        )
        required = " (required)" if action.option_strings and action.required else ""
        cells = f"`{written}`", (action.help or "").replace("%%", "%") + required
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    parts, reading = [INTRODUCTION], []
    for command in commands(build_parser()):
        shared = next((group._group_actions for group in command._action_groups if group.title == "reading logs"), [])
        own = [
            action for action in command._actions if action.dest not in ("help", "db", "json") and action not in shared
        ]
        summary = " ".join(command.description.split()) + (
            " It takes the [options for logs](#options-for-logs)." * bool(shared)
        )
        parts += [f"## {command.prog}\n\n{summary}\n", "".join(f"{row}\n" for row in table(own))]
        reading = shared or reading
    parts += ["## Options for logs\n", "".join(f"{row}\n" for row in table(reading))]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    print(page(), end="")
