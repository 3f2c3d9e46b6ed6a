"""Arguments that several commands share."""

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from apfsba import limits
from apfsba.cli.parser import DATABASE
from apfsba.daemon.options import USERS, SessionOptions
from apfsba.errors import InputError, excerpt

if TYPE_CHECKING:
    from apfsba.storage.database import Database

Run = Callable[..., None]
Decorator = Callable[[Run], Run]
_LARGEST = 2**62


def database_path(default: str = "apfsba.db") -> Path:
    named = click.get_current_context().meta.get(DATABASE)
    if named == "":  # As an unset shell variable gives. It must not mean the default database.
        raise InputError("--db is empty; name a file")
    path = Path(named or os.environ.get("APFSBA_DB") or default)
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a database is a file, such as {path / default}")
    return path


def open_database() -> "Database":
    from apfsba.storage.database import Database

    return Database(database_path())


class Whole(click.ParamType[int]):
    """A whole number in a range, which may be grouped as the help writes it."""

    name = "n"

    def __init__(self, least: int, most: int = _LARGEST) -> None:
        self._least = least
        self._most = most

    def convert(self, value: str | int, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = -1
        if re.fullmatch(r"\d+(_\d+)*|\d{1,3}(,\d{3})+", str(value)):
            with suppress(ValueError):  # Python refuses to read thousands of digits.
                number = int(str(value).replace(",", ""))
        if self._least <= number <= self._most:
            return number
        bounded = self._most < _LARGEST or number > self._most
        span = f"from {self._least:,} to {self._most:,}" if bounded else f"of {self._least} or more"
        raise click.BadParameter(f"{excerpt(value)} is not a whole number {span}", ctx, param)


class Share(click.ParamType[float]):
    """A share from 0 to 1, which may be written as a percentage."""

    name = "share"

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        with suppress(ValueError):
            share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
            if 0 <= share <= 1:
                return share
        raise click.BadParameter(f"{excerpt(value)} is not a share from 0 to 1, such as 0.2 or 20%", ctx, param)


class Choice(click.Choice[str]):
    """One of some names, which may also be written as the program prints them."""

    def __init__(self, names: Sequence[str], printed: Mapping[str, str] | None = None) -> None:
        super().__init__(names)
        self._printed = printed or {}

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        name = str(choice)
        return self._printed.get(name, name).replace(" ", "-")


def number(flag: str, kind: Whole, default: int, purpose: str) -> Decorator:
    """An option for a whole number, whose help gives its default."""
    return click.option(flag, type=kind, default=default, help=f"{purpose} (default: {default:,})")


def bundle(name: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Options that reach a command as the one parameter `name`. `build` makes it from those that it names."""

    def decorate(run: Run) -> Run:
        @wraps(run)
        def bundled(**values: Any) -> None:
            parts = {part: values.pop(part) for part in inspect.signature(build).parameters if part in values}
            run(**values, **{name: build(**parts)})

        decorated: Run = bundled
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def seed(purpose: str = "of the simulation") -> Decorator:
    return number("--seed", Whole(0), 0, f"the seed {purpose}")


def dialogues(default: int, purpose: str, least: int = 1, flag: str = "--dialogues") -> Decorator:
    return number(flag, Whole(least, limits.SIMULATED_DIALOGUES), default, purpose)


def policies(purpose: str) -> Decorator:
    return click.option("--policy", "policies", multiple=True, metavar="SPEC", help=purpose)


def _evaluation(policies: Sequence[str], eval_dialogues: int) -> SessionOptions:
    if not policies:
        return SessionOptions(evaluation=eval_dialogues)
    from apfsba.policies.registry import parse_spec  # It brings NumPy.

    return SessionOptions(policies=tuple(str(parse_spec(text)) for text in policies), evaluation=eval_dialogues)


version: Decorator = click.option("--version", metavar="N", help="a version's number or tag (default: the active one)")
users: Decorator = click.option(
    "--users", type=Choice(USERS, {"training": "train"}), help="whom to talk to (default: validation, or else train)"
)
evaluation = bundle(
    "options",
    _evaluation,
    policies(
        "a configuration to evaluate, and perhaps serve; repeat for more. These replace the set in use, "
        "for later versions too"
    ),
    dialogues(
        SessionOptions.evaluation,
        "dialogues for each configuration and group of users",
        least=100,
        flag="--eval-dialogues",
    ),
)
"""How a new version is measured, as `options: SessionOptions`."""
force: Decorator = click.option("--force", is_flag=True, help="go ahead even if a kept test fails")
