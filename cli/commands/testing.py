"""Commands that hold a version to expected dialogues."""

import re
from dataclasses import replace

import click

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Whole
from apfsba.cli.files import Logs
from apfsba.cli.output import progress_bar, show
from apfsba.cli.parser import command

_TYPED = re.compile(r"\s*[A-Za-z]{2,}\s*:")


@command("test")
@arguments.version
@click.option("--keep", is_flag=True, help="make the tests that pass a condition of every promotion and trial")
@click.option("--say", metavar="ACTS", help="the one reply that is expected, after the typed turns")
@click.option("--allowed", metavar="ACTS", help="with --say, the acts that it may say then")
@files.logs(required=False)
def run_tests(version: str | None, keep: bool, say: str | None, allowed: str | None, logs: Logs) -> None:
    """Check that a version says each system turn of some dialogues.

    In place of files, type one dialogue's turns as for `explain`. With neither, this runs the kept tests. The status
    is 1 if any fails.
    """
    from apfsba.cli import typed
    from apfsba.cli.views import testing as views
    from apfsba.corpus.expectations import Case
    from apfsba.operations import testing

    context = click.get_current_context()
    turns = [word for word in logs.files if _TYPED.match(word)]
    is_typed = bool(turns) or say is not None
    if is_typed and len(turns) < len(logs.files):
        context.fail('give either files, or turns like "user: affirm" with or without --say')
    if allowed is not None and say is None:
        context.fail("--allowed goes with --say")
    if keep and not (is_typed or logs.files):
        context.fail("--keep needs files or turns to keep")
    database = arguments.open_database()
    logs = replace(logs, reading=replace(logs.reading, test_stories=True))
    with progress_bar() as progress:
        read = (Case(str(one.id), one) for one in logs.read(progress)) if logs.files else None
        cases = [typed.case(turns, say, allowed)] if is_typed else read
        result = testing.run_tests(database, version, cases, keep=keep)
    show(result, views.tested)
    if not result.ok:
        context.exit(1)


@command("tests")
@click.option("--drop", multiple=True, type=Whole(1), help="drop the test with this number; repeat for more")
def list_tests(drop: tuple[int, ...]) -> None:
    """List the kept tests, or drop some."""
    from apfsba.cli.views import testing as views
    from apfsba.operations import kept_tests

    if drop:
        show(kept_tests.drop(arguments.open_database(), drop), views.dropped)
    else:
        show(kept_tests.listing(arguments.open_database()), views.listing)
