"""When sessions run: `5m`, or a cron expression."""

import re
from datetime import UTC, datetime

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger

from apfsba.daemon.cron import Cron
from apfsba.errors import InputError, excerpt

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([smhd])\s*"


def parse_schedule(text: str) -> BaseTrigger:
    """An interval like `90s`, `5m` or `1h30m`, or five cron fields in local time."""
    text = text.strip().casefold()
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, text))
        if not 0.1 <= seconds <= 366 * _SECONDS["d"]:
            raise InputError(f"the interval {excerpt(text)} is not between 0.1s and a year")
        return IntervalTrigger(seconds=seconds, timezone=UTC)
    if len(fields := text.split()) != 5:
        raise InputError(f'{excerpt(text)} is neither an interval like 30s, 5m or 2h, nor cron fields like "0 3 * * *"')
    try:
        trigger = Cron(*fields)
    except ValueError as error:
        raise InputError(f"the cron expression {excerpt(text)} is wrong: {error}") from None
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise InputError(f"the cron expression {excerpt(text)} names a day that never comes")
    return trigger
