"""The open trial, the hold and the settings for live traffic."""

from apfsba.cli.views.parts import View, line
from apfsba.daemon.trials import in_words, percent
from apfsba.operations.rollout import OnTrial, Rollout


def summary(tried: OnTrial) -> str:
    won = f"; it has won, and waits for `apfsba promote {tried.version}`" * tried.won
    return f"version {tried.version}, for {percent(tried.share)} of keyed conversations; {in_words(tried.stages)}{won}"


def _stopped(result: Rollout) -> View:
    if result.stopped:
        yield line(f"The trial of version {result.stopped} has ended.")


def trial(result: Rollout) -> View:
    yield from _stopped(result)
    if result.trial:
        yield line(f"On trial against version {result.active}: {summary(result.trial)}.")
    else:
        yield line(f"No version is on trial, so version {result.active} answers everyone.")


def hold(result: Rollout) -> View:
    yield from _stopped(result)
    if result.pinned:
        yield line(f"Version {result.active} stays active until `apfsba hold --off` or `apfsba promote N`.")
    else:
        yield line(f"Version {result.active} is active, and is not held.")


def settings(result: Rollout) -> View:
    yield from _stopped(result)
    who = "only a person promotes or tries a version" if result.promotion == "manual" else "the evidence promotes"
    yield line(f"promotion  {result.promotion}: {who}")
    yield line(f"explore    {percent(result.explore)} of the replies in keyed conversations, at most")
