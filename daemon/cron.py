"""Cron expressions, with the meaning that they have to Vixie cron.

APScheduler's own trigger numbers the weekdays from Monday, drops what follows a month's name, needs both kinds of day
to match, and knows only time zones that have a name. Here local time is the C library's, as it is for `date`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from apscheduler.triggers.base import BaseTrigger

_PART = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d{1,2}))?", re.ASCII)
_LONGEST_WAIT_DAYS = 41 * 366  # 29 February can take 40 years to fall on the same weekday again.


@dataclass(frozen=True)
class _Field:
    what: str
    examples: str
    lowest: int
    count: int
    names: tuple[str, ...] = ()
    wraps: bool = False  # Whether the lowest value also follows the highest, as Sunday is both 0 and 7.

    def values(self, text: str) -> frozenset[int]:
        numbers = (number for part in text.split(",") for number in self._range(part))
        return frozenset(self.lowest + (number - self.lowest) % self.count for number in numbers)

    @property
    def _highest(self) -> int:
        return self.lowest + self.count - 1 + self.wraps

    def _range(self, part: str) -> range:
        if not (found := _PART.fullmatch(part)):
            raise self._mistake()
        step = int(found["step"] or 1)
        if not 1 <= step <= self.count:
            raise ValueError(f"a step in {self.what} is from 1 to {self.count}")
        first = self._number(found["first"]) if found["first"] else self.lowest
        if found["last"]:
            last = self._number(found["last"])
        else:
            last = first if found["first"] and not found["step"] else self._highest
        if self.wraps and last == self.lowest < first:
            last = self._highest
        if first > last:
            raise ValueError(f"a range of {self.what} runs forwards, from {self.lowest} to {self._highest}")
        return range(first, last + 1, step)

    def _number(self, word: str) -> int:
        if word in self.names:
            return self.lowest + self.names.index(word)
        if not word.isdecimal() or not self.lowest <= int(word) <= self._highest:
            raise self._mistake()
        return int(word)

    def _mistake(self) -> ValueError:
        return ValueError(f"{self.what} are from {self.lowest} to {self._highest}, written like {self.examples}")


_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY_NAMES = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MINUTES = _Field("minutes", "5, 0,30, 10-20 or */15", 0, 60)
_HOURS = _Field("hours", "3, 6,18, 9-17 or */2", 0, 24)
_DAYS = _Field("days of the month", "1, 1,15, 1-7, */2 or last", 1, 31)
_MONTHS = _Field("months", "1, jan, 1-6, jun,dec or */3", 1, 12, _MONTH_NAMES)
_WEEKDAYS = _Field("days of the week", "1, mon, 1-5, sat,sun or */2", 0, 7, _WEEKDAY_NAMES, wraps=True)


class Cron(BaseTrigger):  # type: ignore[misc]
    """Five fields in lower case. One that is wrong raises `ValueError`.

    When neither field of days starts with `*`, a day needs to match only one of them. When neither the minute nor the
    hour starts with `*`, a time that a clock change skips comes at the change, and one that it repeats comes once.
    """

    def __init__(self, minute: str, hour: str, day: str, month: str, weekday: str) -> None:
        minutes = _MINUTES.values(minute)
        self._times = [time(one, past) for one in _HOURS.values(hour) for past in minutes]
        self._last_day = "last" in day.split(",")
        self._days = {one for part in day.split(",") if part != "last" for one in _DAYS.values(part)}
        self._months = _MONTHS.values(month)
        self._weekdays = _WEEKDAYS.values(weekday)
        self._either_day = not day.startswith("*") and not weekday.startswith("*")
        self._fixed_time = not minute.startswith("*") and not hour.startswith("*")

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        """The first time after `now`. However many were missed, the run that is due stands for them all."""
        today = now.astimezone().date()
        days = (today + timedelta(days=ahead) for ahead in range(_LONGEST_WAIT_DAYS))
        for day in filter(self._matches, days):
            if coming := [moment for moment in self._moments(day) if moment > now.timestamp()]:
                return datetime.fromtimestamp(min(coming), UTC).astimezone()
        return None

    def _matches(self, day: date) -> bool:
        of_month = day.day in self._days or (self._last_day and (day + timedelta(days=1)).day == 1)
        of_week = day.isoweekday() % 7 in self._weekdays
        return day.month in self._months and (of_month or of_week if self._either_day else of_month and of_week)

    def _moments(self, day: date) -> Iterator[float]:
        for one in self._times:
            reading = datetime.combine(day, one)
            if self._fixed_time:
                while not _shown_at(reading):
                    reading += timedelta(minutes=1)
                yield min(_shown_at(reading))
            else:
                yield from _shown_at(reading)


def _shown_at(reading: datetime) -> set[float]:
    """The timestamps at which the local clock shows this: none if a change skips it, and two if one repeats it."""
    moments = {reading.replace(fold=fold).timestamp() for fold in (0, 1)}
    return {moment for moment in moments if datetime.fromtimestamp(moment) == reading}
