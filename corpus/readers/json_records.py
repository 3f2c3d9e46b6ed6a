"""JSON values with their line numbers, streamed from JSON Lines or from a JSON file of any size."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain

from apfsba import limits
from apfsba.corpus.readers.fields import Records
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError

_GAP = re.compile(r"[\s,\ufeff]*")
_DECODER = json.JSONDecoder()


def by_line(source: Source) -> Records:
    name = str(source)
    lines = source.lines()
    started = False
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            continue
        if not started and (line in ("[", "{") or line.startswith("[{")):  # Plain JSON under the wrong name.
            yield from _values(source, chain([line + "\n"], _in_blocks(lines)), number)
            return
        started = True
        try:
            yield f"{name}:{number}", _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            source.report.bad(f"{name}:{number}", _cause(error))


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    block = io.StringIO()
    for line in lines:
        block.write(line)
        if block.tell() > limits.RECORD_CHARACTERS:
            yield block.getvalue()
            block = io.StringIO()
    yield block.getvalue()


def by_value(source: Source) -> Records:
    """The items of a top-level list, or top-level values one after another."""
    return _values(source, source.blocks(), 1)


def _values(source: Source, blocks: Iterator[str], line: int) -> Records:
    text = ""
    at = 0
    in_list = False
    more = True
    while more or at < len(text):
        if more and len(text) - at <= limits.RECORD_CHARACTERS:  # Keep the largest allowed record in view.
            block = next(blocks, "")
            text = text[at:] + block
            at = 0
            more = bool(block)
            continue
        gap = _GAP.match(text, at)
        if gap and gap.end() > at:
            end = gap.end()
        elif text[at] == "[]"[in_list]:
            end = at + 1
            in_list = not in_list
        else:
            try:
                value, end = _DECODER.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                end = len(text) if str(error).startswith("Unterminated") and more else getattr(error, "pos", at)
                _check_length(source, line, end - at)
                line += text.count("\n", at, end)
                source.report.bad(f"{source}:{line}", f"{_cause(error, column=False)}; the rest of the file is unread")
                return
            _check_length(source, line, end - at)
            yield f"{source}:{line}", value
        line = line + text.count("\n", at, end)
        at = end
    if in_list:
        source.report.bad(f"{source}:{line}", "not valid JSON: the file ends before its list does")


def whole(source: Source, limit: int = limits.RECORD_CHARACTERS) -> object:
    """The one value of a small file."""
    text = source.text(limit)
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        raise InputError(f"{source}:{getattr(error, 'lineno', 1)}: {_cause(error)}") from None


def _check_length(source: Source, line: int, length: int) -> None:
    if length > limits.RECORD_CHARACTERS:
        raise source.too_long(line)


def _cause(error: Exception, column: bool = True) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at')}" + (f" at column {error.colno}" if column else "")
    return "lists or objects are nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
