"""Arguments that several commands share."""

import os
import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from apfsba import limits
from apfsba.daemon.options import USERS, SessionOptions
from apfsba.errors import InputError

if TYPE_CHECKING:
    from apfsba.storage.database import Database


class Commands:
    def __init__(self, parser: ArgumentParser) -> None:
        self._subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(self, name: str, run: Callable[[Namespace], None], *, json: bool = True) -> ArgumentParser:
        """Add a command. The first line of `run`'s docstring is its summary."""
        text = run.__doc__ or ""
        parser = self._subparsers.add_parser(name, help=text.partition("\n")[0], description=text, allow_abbrev=False)
        parser.set_defaults(run=run)
        _add_database(parser)
        if json:
            parser.add_argument("--json", action="store_true", help="print the result as JSON")
        return parser

    def group(self, name: str, summary: str) -> "Commands":
        parser = self._subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        _add_database(parser)
        return Commands(parser)


def _add_database(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--db", metavar="FILE", default=SUPPRESS, help="the database (default: $APFSBA_DB, or apfsba.db)"
    )


def database_path(args: Namespace, default: str = "apfsba.db") -> Path:
    if args.db == "":  # As an unset shell variable gives. It must not mean the default database.
        raise InputError("--db is empty; name a file")
    path = Path(args.db or os.environ.get("APFSBA_DB") or default)
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a database is a file, such as {path / default}")
    return path


def open_database(args: Namespace) -> "Database":
    from apfsba.storage.database import Database

    return Database(database_path(args))


def whole(least: int, most: int = 2**62) -> Callable[[str], int]:
    """An argument type: a whole number in a range, which may be grouped as the help writes it."""

    def number(text: str) -> int:
        value = int(text.replace(",", "")) if re.fullmatch(r"\d+(_\d+)*|\d{1,3}(,\d{3})+", text) else -1
        if not least <= value <= most:
            span = f"from {least:,} to {most:,}" if most < 2**62 or value > most else f"of {least} or more"
            raise ArgumentTypeError(f"{text!r} is not a whole number {span}")
        return value

    return number


def add_version(parser: ArgumentParser) -> None:
    parser.add_argument("--version", metavar="N", help="a version's number or tag (default: the active one)")


def add_seed(parser: ArgumentParser, purpose: str = "of the simulation") -> None:
    parser.add_argument("--seed", type=whole(0), default=0, metavar="N", help=f"the seed {purpose} (default: 0)")


def add_users(parser: ArgumentParser) -> None:
    def role(text: str) -> str:
        return "train" if text == "training" else text  # As reports head the column.

    parser.add_argument(
        "--users", type=role, choices=USERS, help="whom to talk to (default: validation, or else train)"
    )


def add_dialogues(
    parser: ArgumentParser, default: int, purpose: str, least: int = 1, flag: str = "--dialogues"
) -> None:
    kind = whole(least, limits.SIMULATED_DIALOGUES)
    parser.add_argument(flag, type=kind, default=default, metavar="N", help=f"{purpose} (default: {default:,})")


def add_evaluation(parser: ArgumentParser) -> None:
    """How a new version is measured."""
    parser.add_argument(
        "--policy",
        action="append",
        default=[],
        metavar="SPEC",
        help="a configuration to evaluate, and perhaps serve; repeat for more. These replace the set in use, "
        "for later versions too",
    )
    purpose = "dialogues for each configuration and group of users"
    add_dialogues(parser, SessionOptions.evaluation, purpose, least=100, flag="--eval-dialogues")


def evaluation(args: Namespace) -> SessionOptions:
    """The options of `add_evaluation`, checked before any work begins."""
    from apfsba.policies.registry import parse_spec

    policies = tuple(str(parse_spec(text)) for text in args.policy)
    return SessionOptions(policies=policies, evaluation=args.eval_dialogues)
