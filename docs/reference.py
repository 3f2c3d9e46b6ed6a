"""Writes the command reference from the parser: `python docs/reference.py > docs/commands.md`."""

from collections.abc import Iterator

import click

from apfsba.cli.parser import LogOption
from apfsba.cli.program import program

INTRODUCTION = """\
# Commands

Every command takes `--db FILE`, which defaults to `$APFSBA_DB` or `apfsba.db`. Those that print results take `--json`.
Results go to standard output, and progress and logs to standard error. A mistake exits with a status other than 0 and a
message that names its cause. In a checkout, `python -m cli` is the same program.

`docs/reference.py` writes this page from the program's own help.
"""

COMPLETION = """\
## Shell completion

The Tab key can complete commands, options, their choices and file names. Add the line for your shell to its start-up
file, and open a new shell. `apfsba` must be on the `PATH` when the line runs.

| shell | file | line |
|---|---|---|
| Bash 4.4 or later | `~/.bashrc` | `eval "$(_APFSBA_COMPLETE=bash_source apfsba)"` |
| Zsh | `~/.zshrc`, after `compinit` | `eval "$(_APFSBA_COMPLETE=zsh_source apfsba)"` |
| fish | `~/.config/fish/config.fish` | `_APFSBA_COMPLETE=fish_source apfsba \\| source` |
"""


def commands(command: click.Command, prefix: str = "apfsba") -> Iterator[tuple[str, click.Command]]:
    """Each command that does work, with the words that run it."""
    path = f"{prefix} {command.name}"
    if isinstance(command, click.Group):
        for member in command.commands.values():
            yield from commands(member, path)
    else:
        yield path, command


def contents() -> str:
    rows = ["| purpose | commands |\n|---|---|\n"]
    for purpose, section in program.sections.items():
        paths = [path for command in section for path, _ in commands(command)]
        links = [f"[{path.removeprefix('apfsba ')}](#{path.replace(' ', '-')})" for path in paths]
        rows.append(f"| {purpose} | {', '.join(links)} |\n")
    return "".join(rows)


def written(param: click.Parameter) -> str:
    if isinstance(param, click.Argument):
        return param.human_readable_name
    flags = ", ".join(param.opts)
    if param.is_flag:
        return flags
    return f"{flags} {param.make_metavar(click.Context(program)).strip('[]')}"


def table(params: list[click.Parameter]) -> str:
    rows = ["| argument | meaning |\n|---|---|\n"] if params else []
    for param in params:
        required = " (required)" if isinstance(param, click.Option) and param.required else ""
        cells = f"`{written(param)}`", param.help + required
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n")
    return "".join(rows)


def page() -> str:
    parts = [INTRODUCTION, contents()]
    for member in program.commands.values():
        for path, command in commands(member):
            summary = " ".join(command.help.split())
            if any(isinstance(param, LogOption) for param in command.params):
                summary += " It takes the [options for logs](#options-for-logs)."
            own = [param for param in command.params if param.expose_value and not isinstance(param, LogOption)]
            parts += [f"## {path}\n\n{summary}\n", table(own)]
    for_logs = [param for param in program.commands["ingest"].params if isinstance(param, LogOption)]
    parts += ["## Options for logs\n", table(for_logs), COMPLETION]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    print(page(), end="")
