"""Cron expressions, by crontab(5) and cron(8), in any local time."""

import os
import time
from datetime import UTC, datetime

import pytest
from databases import QUICKLY

from apfsba.daemon.schedule import parse_schedule
from apfsba.errors import InputError

PARIS = ("Europe/Paris", "CET-1CEST,M3.5.0,M10.5.0/3")


@pytest.fixture
def zone():
    with pytest.MonkeyPatch.context() as patch:

        def choose(name):
            patch.setenv("TZ", name)
            time.tzset()

        choose("UTC0")
        yield choose
    time.tzset()


def coming(text, start, count, form):
    """The next times after `start`, all in UTC, asked for as the scheduler does."""
    trigger, now, times = parse_schedule(text), datetime.fromisoformat(f"{start}Z"), []
    for _ in range(count):
        now = trigger.get_next_fire_time(now, now).astimezone(UTC)
        times.append(f"{now:{form}}")
    return times


@pytest.mark.parametrize(
    ("text", "form", "times"),
    [
        ("0 0 1 jan-dec/3 *", "%m", "01 04 07 10 01"),
        ("0 0 1 jan-6 *", "%m", "01 02 03 04 05 06 01"),
        ("0 0 1 10-DEC *", "%m", "10 11 12 10"),
        ("0 0 1 feb/5 *", "%m", "02 07 12 02"),
        ("0 0 1 */5,mar,8-sep *", "%m", "01 03 06 08 09 11 01"),
        ("0 0 * * sun-sun", "%d", "07 14 21"),
        ("0 0 * * 0-sun", "%d", "07 14 21"),
        ("0 0 * * 7-sun", "%d", "07 14 21"),
        ("0 0 * * sun-7", "%d", "01 02 03 04 05 06 07 08"),
        ("0 0 * * sun-2", "%d", "01 02 07 08"),
        ("0 0 * * 6-0", "%d", "06 07 13"),
        ("0 0 * * mon-sun/2", "%d", "01 03 05 07 08"),
        ("0 0 * * */2", "%d", "02 04 06 07 09"),
        ("0 0 */10 * *", "%d", "01 11 21 31 01"),
        ("0 0 31 * *", "%m", "01 03 05"),
        ("0 0 15,last * *", "%d", "15 31 15 29"),
        ("0 0 2-3 * fri", "%d", "02 03 05 12"),
        ("0 0 1-31/2 * mon", "%d", "01 03 05 07 08"),
        ("0 0 */2 * mon", "%m-%d", "01-01 01-15 01-29 02-05"),
        ("0 0 30 feb mon", "%m-%d", "02-05 02-12"),
        ("0 0 29 2 */7", "%Y", "2032 2060 2088 2128"),
        ("5-20/7,59 09 * * *", "%H:%M", "09:05 09:12 09:19 09:59 09:05"),
        ("*/60 22-23,*/12 * * *", "%H:%M", "00:00 12:00 22:00 23:00 00:00"),
    ],
)
def test_names_numbers_ranges_steps_and_lists(zone, text, form, times):
    assert coming(text, "2023-12-31T23:59", len(times.split()), form) == times.split()  # 2024 begins on a Monday.


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f"{minute} 0 * * *", "minutes are") for minute in ("60", "0-60", "1,", "-1", "1-2-3", "*-5", "jan", "٣")),
        *((f"0 0 * {month} *", "months are") for month in ("0", "13", "january", "janx", "jan-", "mon", "1/jan")),
        *((f"0 0 {day} * *", "days of the month are") for day in ("0", "32", "?", "lastx", "1-last", "15w")),
        *((f"0 0 * * {day}", "days of the week are") for day in ("8", "5l", "mon#2", "jan")),
        *((text, "runs forwards") for text in ("0 22-2 * * *", "0 0 * nov-feb *", "0 0 * * sat-mon")),
        *((text, "a step in") for text in ("*/0 * * * *", "*/90 * * * *", "0 */25 * * *")),
        ("0 24 * * *", "hours are"),
        ("0 0 31 apr,6 *", "never comes"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_schedule(text)


@pytest.mark.parametrize(
    ("name", "utc"),
    [("UTC0", "03:00"), ("", "03:00"), ("JST-9", "18:00"), ("<+0545>-5:45", "21:15"), ("UTC+3", "06:00")],
)
def test_times_are_local_in_a_posix_zone(zone, name, utc):
    zone(name)
    assert coming("0 3 * * *", "2024-01-01T00:00", 2, "%H:%M") == [utc, utc]


@pytest.mark.parametrize("name", PARIS)
@pytest.mark.parametrize(
    ("text", "start", "times"),
    [
        ("30 2 * * *", "2024-03-30T00:00", ["30 01:30", "31 01:00", "01 00:30"]),
        ("0,30 2,3 * * *", "2024-03-31T00:00", ["31 01:00", "31 01:30", "01 00:00"]),
        ("30 * * * *", "2024-03-31T00:00", ["31 00:30", "31 01:30", "31 02:30"]),
        ("*/30 2 * * *", "2024-03-31T00:00", ["01 00:00", "01 00:30"]),
        ("30 2 * * *", "2024-10-26T00:00", ["26 00:30", "27 00:30", "28 01:30"]),
        ("30 2 * * *", "2024-10-27T01:10", ["28 01:30"]),
        ("*/30 * * * *", "2024-10-27T00:00", ["27 00:30", "27 01:00", "27 01:30", "27 02:00"]),
    ],
)
def test_a_fixed_time_comes_once_at_a_clock_change_and_a_wildcard_follows_the_clock(zone, name, text, start, times):
    zone(name)
    assert coming(text, start, len(times), "%d %H:%M") == times


@pytest.mark.parametrize(("name", "when"), [("UTC0", "1h"), (PARIS[1], "0 3 * * *")])
def test_the_daemon_runs_in_a_posix_zone(cli, db, name, when):
    daemon = cli.start("daemon", "--every", when, "--dialogues", 100, *QUICKLY, env=os.environ | {"TZ": name})
    assert any("version" in line or "idle" in line for line in daemon.stderr)
    daemon.terminate()
    assert (daemon.wait(), "Traceback" in daemon.stderr.read()) == (0, False)
