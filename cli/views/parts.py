"""The pieces that views are made of."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from apfsba.cli.output import plain
from apfsba.figures import Headline

View = Iterator[RenderableType]
USER_NAMES = {"train": "training", "validation": "validation", "test": "test"}
NONE = "–"
BARS = "▁▂▃▄▅▆▇"  # A full block would run into the row above.


def line(text: object, style: str = "") -> Text:
    return Text(plain(text), style)


def heading(text: str) -> Text:
    return Text("\n" + plain(text), "bold")


def table(*headers: str, left: int | Sequence[int] = 1) -> Table:
    """A table whose columns are aligned right, except for the first so many, or those listed."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, header in enumerate(headers):
        is_left = i in (range(left) if isinstance(left, int) else left)
        made.add_column(
            plain(header) if "\n" not in header else header, justify="left" if is_left else "right", overflow="fold"
        )
    return made


def add_row(to: Table, *cells: object, style: str | None = None) -> None:
    to.add_row(*(cell if isinstance(cell, Text) else line(cell) for cell in cells), style=style)


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def span(interval: Sequence[float], scale: float = 1, sign: str = "") -> str:
    low, high = (f"{scale * end:{sign}.1f}" for end in interval)
    return f"{low} to {high}" if sign else f"{low}–{high}"


def with_intervals(figures: Headline) -> tuple[str, str, str, str]:
    """The cells of TC, its interval, ADL and its interval."""
    tc, adl = percent(figures.tc), f"{figures.adl:.1f}"
    return tc, span(figures.tc_interval, 100), adl, span(figures.adl_interval)


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def acts(symbol: Iterable[str] | None) -> str:
    """A turn's acts. None is the ending."""
    return "<end>" if symbol is None else ", ".join(symbol) or "<silence>"


def moment(time: str) -> str:
    """A stored time, which is in UTC, to the minute."""
    return time[:16].replace("T", " ")


def derivation(rule: str | None) -> View:
    if rule:
        yield line(f"Derived a task from the success labels. Its success rule is a guess: {rule}.")


def entry(toml: str) -> View:
    """Lines to copy, which must not be wrapped."""
    yield Text("\n".join(map(plain, toml.strip().split("\n"))), no_wrap=True, overflow="ignore")


def warnings(texts: Iterable[str]) -> View:
    for text in texts:
        yield line(f"Warning: {text}.", "yellow")
