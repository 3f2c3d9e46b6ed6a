"""Commands that write and check a task."""

from apfsba.cli.arguments import Commands


def register(commands: Commands) -> None:
    pass
