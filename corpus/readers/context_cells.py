"""Signals, allowed acts and probabilities as they are written in a table's cells, or typed."""

import ast
import json
import re
from contextlib import suppress
from decimal import Decimal

from apfsba.corpus import context_fields
from apfsba.corpus.context import CONFIDENCE, Context
from apfsba.corpus.dialogue import USER
from apfsba.corpus.readers import cells
from apfsba.corpus.readers.header import Header
from apfsba.errors import InputError, excerpt

_MISSING = ("", "null", "\\n", "na", "n/a", "nan", "none")
_TRUTHS = {"true": 1.0, "false": 0.0}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:e[+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_NEVER_THOUSANDS = ".,"  # The decimal marks of a confidence or a probability.
_BETWEEN_SIGNALS = re.compile(r"[|;\n]|,(?!\d)")
_SIGNAL_COLUMN = re.compile(r"\s*signals?[\s_.:-]+(\S.*)", re.IGNORECASE)


def number(cell: str, decimal_marks: str = ".") -> object:
    """A cell's number, or None if it is empty. Other text is returned for `context_fields` to refuse.

    A comma or point that is not among `decimal_marks` is a decimal one too, unless it could mark thousands.
    """
    text = cell.strip().casefold().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return None
    digits = _SPACED_THOUSANDS.sub("", text.removesuffix("%").rstrip())
    if (grouped := _THOUSANDS.fullmatch(digits)) and (mark := grouped[1]) not in decimal_marks:
        readings = f"{digits.replace(mark, '')} or {digits.replace(mark, decimal_marks)}"
        raise InputError(f"{excerpt(cell)} could mean {readings}; write one of those")
    if _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(",", ".")
    try:
        return float(Decimal(digits) / 100) if text.endswith("%") else float(digits)
    except (ValueError, ArithmeticError):
        return _TRUTHS.get(text, cell)


def signals(cell: str, decimal_marks: str = ".") -> dict[str, object]:
    """Signals written like `confidence=0.4|matches=12`, or as a JSON column or a data frame exports an object."""
    if (cell := cell.strip()).casefold() in _MISSING:
        return {}
    if cell.startswith("{"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                if isinstance(parsed := parse(cell), dict):
                    return parsed
    found: dict[str, object] = {}
    for pair in filter(str.strip, _BETWEEN_SIGNALS.split(cell)):
        name, equals, value = pair.rpartition("=")
        if not equals:
            raise InputError(f"{excerpt(cell)} is not a list of signals such as confidence=0.4|matches=12")
        _add(found, name.strip(), number(value, decimal_marks))
    return found


def _add(found: dict[str, object], name: str, value: object) -> None:
    if value is not None and found.setdefault(name, value) is not value:
        raise InputError(f"the signal {excerpt(name)} is given twice")


def allowed(cell: str) -> tuple[str, ...] | None:
    """An empty cell allows every act, and `[]` none."""
    return None if cell.strip().casefold() in _MISSING else cells.acts_in(cell)


def split_signals(typed: str) -> tuple[str, dict[str, object]]:
    """A turn typed like `inform(food=thai) @ confidence=0.4`: its acts, still as text, and its signals."""
    for mark in re.finditer(r"(?<![^\s)\]])@", typed):
        acts = typed[: mark.start()]
        if acts.count("(") <= acts.count(")") and "=" in typed[mark.end() :]:
            return acts.strip(), signals(typed[mark.end() :])
    return typed, {}


class ContextColumns:
    """The columns of a table that say what the application knew. It is false if there are none."""

    def __init__(self, header: Header, spare: set[str]) -> None:
        self._places = {key: header.place(key) for key in (*Context._fields, CONFIDENCE) if key in spare}
        self._decimal_mark = "," if header.delimiter == ";" else "."  # As spreadsheets write where the comma is taken.
        self._signals = [
            (found[1], at)
            for at, written in enumerate(header.written)
            if header.names[at] in spare and (found := _SIGNAL_COLUMN.fullmatch(written))
        ]

    def __bool__(self) -> bool:
        return bool(self._places or self._signals)

    def read(self, speaker: int, row: list[str]) -> Context:
        cell = {key: row[at] for key, at in self._places.items()}
        given = signals(cell.get("signals", ""), self._decimal_mark)
        for name, at in self._signals:
            _add(given, name, number(row[at], self._decimal_mark))
        if speaker == USER:  # In the system's rows, such a column holds the bot's confidence in its own choice.
            _add(given, CONFIDENCE, number(cell.get(CONFIDENCE, ""), _NEVER_THOUSANDS))
        fields = {
            "signals": given,
            "allowed": allowed(cell.get("allowed", "")),
            "probability": number(cell.get("probability", ""), _NEVER_THOUSANDS),
        }
        return context_fields.of_turn(speaker == USER, fields)
