"""Dialogues from files, folders and standard input, in any of `FORMATS`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.readers.options import FORMATS, ReadOptions
from apfsba.corpus.readers.report import Report
from apfsba.errors import InputError, excerpt

__all__ = ["FORMATS", "ReadOptions", "read"]

_DEFAULTS = ReadOptions()


def read(
    paths: Sequence[str | Path], options: ReadOptions = _DEFAULTS, notify: Callable[[str], None] = lambda _: None
) -> Iterator[Dialogue]:
    """Stream the dialogues of `paths`, each with an id and an origin. The path `-` is standard input.

    Bad records are raised together as one `InputError` after the last good dialogue, so keep nothing until the
    iterator ends. `notify` is told what was skipped, and why.
    """
    from apfsba.corpus.readers import formats  # Commands that read no files still import the options.

    report = Report(options.skip_bad, notify)
    found = system_spoke = False
    for dialogue in formats.read(map(Path, paths), options, report):
        found = True
        system_spoke = system_spoke or any(dialogue.turns[::2])
        yield dialogue
    report.close()
    for service in options.services:
        if service.casefold() not in map(str.casefold, report.services):
            known = excerpt(", ".join(sorted(report.services)), 1000) if report.services else "none"
            raise InputError(f"no dialogue uses the service {excerpt(service)}; the input names {known}")
    if not found:
        raise InputError(f"no dialogues in {', '.join(map(str, paths))}")
    if not system_spoke:
        raise InputError("the dialogues have no system acts, so there is no dialogue manager to learn from them")
