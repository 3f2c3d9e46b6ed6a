"""When sessions run: `5m`, or a cron expression."""

import re
from datetime import UTC, datetime

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from apfsba.errors import InputError, excerpt

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([smhd])\s*"
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = f"(?:[0-7]|{'|'.join(_DAYS)})"
_WEEKDAYS = re.compile(rf"(?:\*|{_DAY}(?:-{_DAY})?)(?:/[1-7])?")


def parse_schedule(text: str) -> BaseTrigger:
    """An interval like `90s`, `5m` or `1h30m`, or five cron fields in local time."""
    text = text.strip().casefold()
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, text))
        if not 0.1 <= seconds <= 366 * _SECONDS["d"]:
            raise InputError(f"the interval {excerpt(text)} is not between 0.1s and a year")
        return IntervalTrigger(seconds=seconds)
    if len(fields := text.split()) != 5:
        raise InputError(f'{excerpt(text)} is neither an interval like 30s, 5m or 2h, nor cron fields like "0 3 * * *"')
    try:
        trigger = _cron(*fields)
    except ValueError as error:
        raise InputError(f"the cron expression {excerpt(text)} is wrong: {error}") from None
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise InputError(f"the cron expression {excerpt(text)} names a day that never comes")
    return trigger


def _cron(minute: str, hour: str, day: str, month: str, weekday: str) -> BaseTrigger:
    """Cron's own meaning, which APScheduler's differs from: 0 is Sunday, and either kind of day is enough."""
    weekdays = ",".join(name for part in weekday.split(",") for name in _weekdays(part))
    days = [{"day": day}, {"day_of_week": weekdays}]
    if day.startswith("*") or weekday.startswith("*"):
        days = [days[0] | days[1]]
    return OrTrigger([CronTrigger(minute=minute, hour=hour, month=month, **which) for which in days])


def _weekdays(part: str) -> tuple[str, ...]:
    if not _WEEKDAYS.fullmatch(part):
        raise ValueError("days of the week are written like 1, mon, 1-5, sat,sun or */2")
    span, _, step = part.partition("/")
    ends = [_DAYS.index(end) if end in _DAYS else int(end) for end in span.replace("*", "0-6").split("-")]
    first, last = ends[0], 7 if span.endswith("-sun") or (step and len(ends) == 1) else ends[-1]
    if first > last:
        raise ValueError("a range of days runs forwards, from 0 (Sunday) to 7")
    return _DAYS[first : last + 1 : int(step or 1)]
