"""What the cells of a table's row mean."""

import ast
import json
import math
import re
from functools import lru_cache
from unicodedata import normalize

from apfsba import limits
from apfsba.corpus.dialogue import Turn, checked_acts, parse_speaker
from apfsba.errors import InputError, excerpt

_NULL = ("", "NULL", "\\N", "NA", "N/A", "#N/A", "NaN", "nan")
_SPEAKERS = dict.fromkeys(("sys", "bot", "assistant", "agent"), "system")
_SPEAKERS |= dict.fromkeys(("usr", "caller", "customer"), "user")
_VERDICTS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_VERDICTS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_MARKS = re.compile(r"[(){}|;,\n]")
_BARE_PAIR = re.compile(r"[^({]*[=:]")


@lru_cache(maxsize=1 << 16)
def turn(speaker: str, cell: str) -> Turn:
    """The turn of a row, from its cells as they stand in the file."""
    speaker = speaker.strip()
    return Turn(parse_speaker(_SPEAKERS.get(speaker.casefold(), speaker)), checked_acts(acts_in(cell)))


@lru_cache(maxsize=1 << 12)
def acts_in(cell: str) -> tuple[str, ...]:
    cell = cell.strip()
    limits.within(len(cell), limits.ACTS_IN_TURN * limits.NAME_CHARACTERS, "characters in a cell of acts")
    return () if cell in _NULL else _listed(cell) if cell.startswith("[") else _separated(cell)


def _listed(cell: str) -> tuple[str, ...]:
    """A list as a JSON column or a data frame exports it."""
    for parse in (json.loads, ast.literal_eval):
        try:
            acts = parse(cell)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
        if isinstance(acts, list) and all(isinstance(act, str) for act in acts):
            return tuple(acts)
    raise InputError(f"{excerpt(cell)} is not a list of quoted acts")


def _separated(cell: str) -> tuple[str, ...]:
    """Split at separators outside brackets. After `name=` or `name:`, only `|` or a line break ends the value."""
    acts = []
    start = 0
    depth = 0
    braces = 0
    for mark in _MARKS.finditer(cell):
        if mark[0] in "{}":
            braces = 0 if depth else max(braces + (1 if mark[0] == "{" else -1), 0)
        elif braces:
            continue
        elif mark[0] == "(":
            depth += 1
        elif mark[0] == ")":
            depth = max(depth - 1, 0)
        elif not depth and not (mark[0] in ",;" and _BARE_PAIR.match(cell, start, mark.start())):
            acts.append(cell[start : mark.start()])
            start = mark.end()
    if depth and re.search(r"[|;,\n]", cell[start:]):
        raise InputError(f'a parenthesis is left open in {excerpt(cell)}; close it, or list the acts like ["a", "b"]')
    return tuple(filter(None, map(str.strip, [*acts, cell[start:]])))


@lru_cache(maxsize=1 << 12)
def position(cell: str) -> float:
    try:
        if math.isfinite(number := float(cell)):
            return number
    except ValueError:
        pass
    raise InputError(f"the turn's number is {excerpt(cell)}, not a number")


def detail(key: str, cell: str) -> object:
    """An optional column's value as JSON would give it; `describe` refuses one that makes no sense."""
    if (cell := cell.strip()) in _NULL:
        return None
    if key == "success":
        return _VERDICTS.get(cell.casefold(), cell)
    if key == "version" and re.fullmatch(r"\d{1,18}", label(cell)):
        return int(label(cell))
    return cell.casefold() if key == "role" else normalize("NFC", label(cell))


def label(cell: str) -> str:
    """An export that took a column for decimals writes 7 as 7.0, and it is still the same dialogue or caller."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell
