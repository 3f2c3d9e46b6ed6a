"""The files below a folder, without the parts of a Rasa bot or of an installation that hold no logs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from apfsba import limits
from apfsba.corpus.readers.options import ReadOptions
from apfsba.corpus.readers.report import Report
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError

YAML = (".yml", ".yaml")
STORIES_KEY = re.compile(r"""\bstories["']?\s*:""")
_TESTS = "a bot's tests, which `apfsba test` reads"
_OUTPUT = "folders and files that Rasa wrote, or that hold a bot's actions"
_RESULTS = ("failed_test_stories", "successful_test_stories", "stories_with_warnings")


def sources(folder: Path, options: ReadOptions, report: Report) -> Iterator[Source]:
    """In the order of their names."""
    found = list(_walk(folder, options, report, in_bot=False))
    if not any(source.in_bot or _has_stories(source) for source in found):
        yield from found
        return
    for source in found:
        folders = (folder.resolve().name, *source.path.relative_to(folder).parts[:-1])
        is_yaml = source.suffix in YAML
        is_test = (is_yaml and source.path.name.startswith("test_")) or "tests" in folders
        if is_yaml and source.path.stem in _RESULTS:
            report.skip(str(source), _OUTPUT)
        elif is_test and not options.test_stories:
            report.skip(str(source), _TESTS)
        else:
            yield replace(source, among_stories=True)


def _walk(folder: Path, options: ReadOptions, report: Report, in_bot: bool) -> Iterator[Source]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    names = {entry.name for entry in entries}
    if not names.isdisjoint(("pyvenv.cfg", "conda-meta")) and not _is_bot(names):
        report.skip(str(folder), "folders of installed packages")
        return
    is_bot = _is_bot(names)
    for entry in entries:
        if entry.name == ".rasa" or (is_bot and entry.name in ("actions", "models", "results")):
            report.skip(str(entry), _OUTPUT)
        elif entry.name in ("site-packages", "node_modules"):
            report.skip(str(entry), "folders of installed packages")
        elif entry.name.startswith((".", "__", "~$")):
            continue
        elif not entry.is_dir():
            yield Source(entry, options, report, named=False, in_bot=in_bot or is_bot)
        elif not entry.is_symlink():
            yield from _walk(entry, options, report, in_bot or is_bot)


def _is_bot(names: set[str]) -> bool:
    has_domain = not names.isdisjoint(("domain.yml", "domain.yaml"))
    return has_domain or ("config.yml" in names and not names.isdisjoint(("domain", "endpoints.yml")))


def _has_stories(source: Source) -> bool:
    with suppress(InputError):
        return source.suffix in YAML and bool(STORIES_KEY.search(source.text(limits.YAML_CHARACTERS)))
    return False
