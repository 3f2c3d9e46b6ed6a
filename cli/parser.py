"""An argument parser whose complaints are short, and safe to print."""

import re
from argparse import SUPPRESS, Action, ArgumentParser
from typing import NoReturn

from apfsba.cli.output import plain

_UNKNOWN_COMMAND = re.compile(r"argument COMMAND: invalid choice: '(.*)' \(choose from (.*)\)")


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Give the cause, without the screenful of usage that would bury it."""
        if message.endswith("required: COMMAND"):
            self.exit(2, self.format_help())
        if unknown := _UNKNOWN_COMMAND.fullmatch(message):
            from difflib import get_close_matches

            close = get_close_matches(unknown[1], re.findall(r"\w+", unknown[2]), 1)
            message = f"there is no command '{unknown[1]}'" + "".join(f"; the closest is '{one}'" for one in close)
        self.exit(2, f"error: {plain(message)}\nSee `{self.prog} --help`.\n")


class Release(Action):
    """Prints the program's release, which is too slow to look up for every command."""

    def __init__(self, option_strings: list[str], dest: str) -> None:
        super().__init__(option_strings, SUPPRESS, nargs=0, help="show the program's release and exit")

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import PackageNotFoundError, version

        try:
            print(f"apfsba {version('apfsba')}")
        except PackageNotFoundError:
            print("apfsba, from a checkout that is not installed")
        parser.exit()
