"""How records, which are frozen dataclasses, are written as JSON.

A record's fields are its keys, in order. A field's metadata may be `FLAT`, `HIDDEN` or `named(key)`, and a class may
list `leading_keys`, which then come first.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

FLAT = {"flat": True}
"""The field is a record or a named tuple whose keys stand in its place. None adds no keys."""

HIDDEN = {"hidden": True}
"""The field is for views only."""


def named(key: str) -> dict[str, str]:
    """The field has another name in JSON."""
    return {"key": key}


@cache
def _is_simple(kind: type) -> bool:
    return not hasattr(kind, "leading_keys") and not any(one.metadata for one in fields(kind))


def keyed(record: Any) -> dict[str, object]:
    """A record's values by their keys. Records within it stay records. The result is for reading only."""
    kind: type = type(record)
    if _is_simple(kind):
        values: dict[str, object] = vars(record)
        return values
    found: dict[str, object] = dict.fromkeys(getattr(record, "leading_keys", ()))
    for one in fields(record):
        value = getattr(record, one.name)
        if one.metadata == FLAT:
            if value is not None:
                found |= value._asdict() if isinstance(value, tuple) else keyed(value)  # type: ignore[attr-defined]
        elif one.metadata != HIDDEN:
            found[one.metadata.get("key", one.name)] = value
    return found


def as_dict(record: object) -> dict[str, Any]:
    """A record with every record in it as a plain dict, for what leaves the program."""
    return {key: _plain(value) for key, value in keyed(record).items()}


def _plain(value: object) -> object:
    if is_dataclass(value):
        return as_dict(value)
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    return value
