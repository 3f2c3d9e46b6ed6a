"""A dialogue's `time`, as people and programs write it."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone

from apfsba.corpus.memo import memoised

Readings = tuple[datetime, ...]
"""What a text may mean: nothing, one time, or two, of which the first takes the day to come before the month."""

_NUMBER = re.compile(r"\d+(\.\d*)?(e\+?\d+)?", re.ASCII | re.IGNORECASE)
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([/. -])(\d\d?)\2(\d{4}|(?<! )\d\d)(?!\d)", re.ASCII)
_YEAR_UNSURE = re.compile(r"(?<![\d-])[0-3]\d-\d\d-[0-3]\d(?!\d)", re.ASCII)  # 26-02-13 may begin or end with it.
_RESPELLINGS = (
    (re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$|\[.*\]$"), ""),  # dateutil takes GMT+1 for an hour behind.
    (re.compile(r"(?<=/\d{4}):"), " "),  # Apache's 13/Feb/2026:14:05:00.
    (re.compile(r"(?<= [+-]\d{4}) [A-Z]{3,5}$"), ""),  # Go's +0100 CET.
    (re.compile(r"(?<=\d{4} \d\d)\.(?=\d\d$)"), ":"),  # 13.02.2026 14.05.
)
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_FIRST_YEAR, _LAST_YEAR = 1970, 2200
_EPOCH_SECONDS = 6e8, 4e9  # From 1989 to 2096, so that no number fits two units.
_SERIAL_DAYS = 36_526, 54_789  # From 2000 to 2050, as spreadsheets count.
_SERIAL_ORIGIN = datetime(1899, 12, 30)
_NO_YEAR = datetime(4, 1, 1)
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}  # RFC 2822.
_MONTHS = 12


def readings(text: str) -> Readings:
    try:
        found = _of_number(text) if _NUMBER.fullmatch(text) else _of_text(text)
    except (ValueError, ArithmeticError):
        return ()
    return found if found and _FIRST_YEAR <= found[0].year <= _LAST_YEAR else ()


def parse(text: str | None, day_first: bool | None = None) -> datetime | None:
    """None for what is no time, and for an ambiguous date unless `day_first` settles it."""
    found = readings(text) if text else ()
    if len(found) == 1:
        return found[0]
    return None if not found or day_first is None else found[not day_first]


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What dates such as 13/02/2026 show. None if there are none, or if they disagree."""
    dates = [date for text in texts if (date := _YEAR_LAST.search(text)) and len(readings(text)) == 1]
    orders = {int(date[1]) > _MONTHS for date in dates if int(date[1]) != int(date[3])}
    return orders.pop() if len(orders) == 1 else None


def moment(time: datetime | None, now: int) -> int:
    """Seconds since 1970, and never more than `now`."""
    return now if time is None else min(int(seconds(time)), now)


def seconds(time: datetime) -> float:
    """Since 1970. A time without a zone is taken as UTC."""
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _of_number(text: str) -> Readings:
    if text.isdecimal() and len(text) in _COMPACT and text.startswith("20"):
        return (datetime.strptime(text, _COMPACT[len(text)]),)
    number = float(text)
    if _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]:
        return (_SERIAL_ORIGIN + timedelta(seconds=round(number * 86_400)),)
    scaled = (number / unit for unit in (1, 1e3, 1e6, 1e9))
    return tuple(datetime.fromtimestamp(one, UTC) for one in scaled if _EPOCH_SECONDS[0] <= one < _EPOCH_SECONDS[1])


def _of_text(text: str) -> Readings:
    try:
        return (datetime.fromisoformat(text),)
    except ValueError:
        return _of_words(text)


@memoised
def _of_words(text: str) -> Readings:
    from dateutil.parser import parse as parse_words  # Most logs need only the standard library.

    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    if _YEAR_UNSURE.search(text):
        return ()
    date = _YEAR_LAST.search(text)
    orders = (True, False) if date and max(int(date[1]), int(date[3])) <= _MONTHS else (False,)
    return tuple(dict.fromkeys(parse_words(text, default=_NO_YEAR, dayfirst=one, tzinfos=_zone) for one in orders))


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    return timezone(timedelta(hours=_ZONE_HOURS[name])) if name in _ZONE_HOURS else None
