"""Results go to stdout, and progress and logs to stderr. Users' text stays text in both."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from apfsba.cli.json_output import as_json
from apfsba.progress import Progress, silent

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

Result = TypeVar("Result")
JSON = "apfsba.json"
"""The key in a context's `meta` for `--json`."""

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ASCII = dict(zip("≈–×…▁▂▃▄▅▆▇", "~-x~_.-=+*#", strict=True)) | {"β": "beta", "γ": "gamma", "λ": "lambda"}


def prepare_streams() -> None:
    """Pipes and files get UTF-8. A terminal that lacks a character gets a stand-in, or its escape."""
    codecs.register_error("stand-in", _stand_in)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="stand-in")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_ASCII.get(one) or ascii(one)[1:-1] for one in error.object[error.start : error.end]), error.end


def plain(text: object) -> str:
    """Text on one line, with whatever a terminal would obey spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def note(message: str) -> None:
    print(*map(plain, message.split("\n")), sep="\n", file=sys.stderr)


def console(stderr: bool = False) -> "Console":
    """A console that reads no markup in strings."""
    from rich.console import Console

    class Piped(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit with 1, the status of a mistake.

    return Piped(stderr=stderr, markup=False, emoji=False, highlight=False)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(JSON))


def show(result: Result, view: Callable[[Result], Iterable["RenderableType"]]) -> None:
    """Print a result as JSON if that was asked for, and otherwise each part of its view."""
    if wants_json():
        print(as_json(result))
    else:
        print_view(view(result))


def print_view(parts: Iterable["RenderableType"]) -> None:
    out = console()
    for part in parts:
        out.print(part, soft_wrap=not out.is_terminal and getattr(part, "no_wrap", False))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(24),  # Leaves room for a "^C", which would wrap and strand the bar on the screen.
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as shown:
        tasks = {"starting": shown.add_task("starting", total=None)}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                shown.remove_task(tasks.popitem()[1])
                tasks[stage] = shown.add_task(stage, total=total or None)
            shown.update(tasks[stage], completed=done)

        yield update


def log_to_stderr() -> None:
    """Send the program's log to stderr, a line for each message."""
    import logging

    class Plain(logging.Formatter):
        def formatMessage(self, record: logging.LogRecord) -> str:
            return plain(super().formatMessage(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Plain("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger("apfsba")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
