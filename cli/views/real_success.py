"""The report's live part: the answer to "is it better than my old bot?", its table and its chart."""

from collections.abc import Sequence

from rich.text import Text

from apfsba.cli.views.parts import (
    BARS,
    View,
    add_row,
    count,
    heading,
    line,
    moment,
    percent,
    span,
    table,
    with_intervals,
)
from apfsba.daemon.alerts import judge_in_words
from apfsba.operations.real_success import (
    BETTER,
    CONTROL,
    JUDGED_AT_ONCE,
    LABELS,
    LATELY,
    OLD,
    POLICY,
    RULE,
    TOO_EARLY,
    TRIED,
    WORSE,
    Answer,
    RealRow,
    RealSuccess,
)
from apfsba.operations.timeline import Timeline

_STYLES = {BETTER: "bold green", WORSE: "bold red", TOO_EARLY: "bold"}
_LEAST_HEIGHT = 0.3  # Of the chart, so that chance does not look like a change.


def sentence(real: RealSuccess, version: int) -> View:
    found = real.answer
    if not any(row.served_by == OLD for row in real.rows):
        yield line(f"No dialogue of an old bot is stored, so version {version} cannot be compared with one.", "bold")
        return
    early = f"It is too early to say whether version {version} is better than the old bot"
    if found is None:
        yield line(f"{early}: it has served no live dialogue.", "bold")
    else:
        opening = early if found.verdict == TOO_EARLY else f"Version {version} is {found.verdict} than the old bot"
        yield line(f"{opening}: {_in_words(found)}.", _STYLES[found.verdict])
    lately = real.lately
    if lately and lately.verdict not in (TOO_EARLY, found and found.verdict):
        yield line(f"Lately, it and the versions before it did {lately.verdict}: {_in_words(lately)}.")
    if any(one and one.judged_by == RULE for one in (found, lately)) and LABELS in {one.judged_by for one in real.rows}:
        yield line("One side lacks labels, so the task's rule judges both. The rule may be wrong.", "yellow")


def _in_words(found: Answer) -> str:
    change = found.difference
    return (
        f"{percent(found.live.figures.tc)} success in {count(found.live.dialogues, 'live dialogue')} against "
        f"{percent(found.old_bot.figures.tc)}, {judge_in_words(found.judged_by == LABELS)}, a difference of "
        f"{100 * change.tc:+.1f} points (95% interval {span(change.tc_interval, 100, '+')})"
    )


def figures(real: RealSuccess) -> View:
    if not real.rows:
        return
    yield heading("Live dialogues and the old bot's: real success (TC) and length (ADL)")
    shown = table("served by", "judge", "dialogues", "TC", "95%", "ADL", "95%", left=2)
    for column in shown.columns[1:]:
        column.no_wrap = True
    for row in real.rows:
        add_row(shown, _name(row), row.judged_by, f"{row.all_time.dialogues:,}", *with_intervals(row.all_time.figures))
        if row.lately.dialogues < row.all_time.dialogues:
            add_row(shown, "  lately", "", LATELY, *with_intervals(row.lately.figures), style="dim")
    yield shown
    if {row.judged_by for row in real.rows} == {LABELS, RULE}:
        yield line("Success by labels and success by the task's rule are not comparable.", "dim")
    if any((row.served_by, row.judged_by, row.all_time.dialogues) == (OLD, RULE, JUDGED_AT_ONCE) for row in real.rows):
        yield line(f"The rule judges the old bot's latest {JUDGED_AT_ONCE:,} dialogues.", "dim")
    if any(row.served_by != OLD for row in real.rows):
        yield from _chart(real.timelines)


def _name(row: RealRow) -> str:
    names = {
        OLD: OLD,
        POLICY: f"policy {row.policy}",
        TRIED: f"trial: v{row.version}",
        CONTROL: f"control: v{row.version}",
    }
    return names.get(row.served_by, f"version {row.version}")


def _chart(timelines: Sequence[Timeline]) -> View:
    values = [tc for one in timelines for tc in one.tc if tc is not None]
    if not values:
        return
    low = max(min(*values, max(values) - _LEAST_HEIGHT), 0)
    high = max(*values, _LEAST_HEIGHT)
    yield heading(f"Real success over time, from {BARS[0]} {low:.0%} to {BARS[-1]} {high:.0%}")
    width = max(len(one.tc) for one in timelines)
    for one in timelines:
        bars = "".join(" " if tc is None else BARS[round((tc - low) / (high - low) * (len(BARS) - 1))] for tc in one.tc)
        axis = f"{moment(one.start)} to {moment(one.end)}" if one.start and one.end else "in order of arrival"
        judge = LABELS if one.by_labels else RULE
        yield Text.assemble(f"{one.served_by:<9}{judge:<7}", (bars.ljust(width), "cyan"), f"  {axis}")
