"""Commands on the stored real dialogues."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Choice, Whole, number
from apfsba.cli.files import Logs
from apfsba.cli.output import note, progress_bar, show
from apfsba.cli.parser import PATH, ArgumentsFlag, command
from apfsba.corpus.readers.options import ReadOptions
from apfsba.daemon.options import SessionOptions
from apfsba.errors import excerpt

if TYPE_CHECKING:
    from apfsba.storage.erasure import Selection

_STATES = ("waiting", "merged", "failed-the-gate", "held-out", "set-aside")


@command(exclusive=("state", "requeue"))
@click.option("--state", type=Choice(_STATES), metavar="STATE", help=f"list only one of {', '.join(_STATES)}")
@click.option("--requeue", cls=ArgumentsFlag, is_flag=True, help="queue set-aside dialogues again")
@click.argument("ids", nargs=-1, metavar="[ID...]", help="with --requeue, the dialogues to queue (default: all)")
@click.option("--import", "import_id", type=Whole(1), help="only this import's dialogues")
@number("--last", Whole(0), 10, "dialogues to list")
def dialogues(state: str | None, requeue: bool, ids: tuple[str, ...], import_id: int | None, last: int) -> None:
    """List the real dialogues and imports, or queue set-aside dialogues again."""
    from apfsba.cli.views import dialogues as views
    from apfsba.operations import control

    if ids and not requeue:
        click.get_current_context().fail(f"{excerpt(ids[0])} is not an option, and ids go with --requeue")
    database = arguments.open_database()
    if requeue:
        show(control.requeue(database, ids, import_id), views.requeue)
        return
    state = state and state.replace("-", " ")
    show(control.list_dialogues(database, state, import_id, last), views.listing)


@command()
@click.argument("name", required=False, metavar="[ID]", help="a dialogue's id, as `apfsba dialogues` lists it")
@click.argument(
    "verdict", required=False, type=Choice(("success", "failure")), metavar="[OUTCOME]", help="success or failure"
)
@click.option("--file", type=PATH, metavar="FILE", help="CSV or JSON Lines of id and success; - for stdin")
@click.option(
    "--format", "kind", type=Choice(("csv", "jsonl")), metavar="NAME", help="csv or jsonl (default: by its name)"
)
@click.option("--encoding", default=ReadOptions.encoding, metavar="NAME", help="such as cp1252 (default: UTF-8)")
@click.option(
    "--id-column",
    default=ReadOptions.id_column,
    metavar="NAME",
    help="CSV: the column of ids (default: dialogue_id, or id)",
)
@click.option("--skip-bad", is_flag=True, help="leave out bad records and unknown ids, and read the rest")
def outcome(
    name: str | None,
    verdict: str | None,
    file: str | None,
    kind: str | None,
    encoding: str,
    id_column: str,
    skip_bad: bool,
) -> None:
    """Set or correct whether stored dialogues went well.

    Give one id and its outcome, or a file of many. The next session learns from them.
    """
    from apfsba.cli.views import dialogues as views
    from apfsba.corpus.dialogue import parse_outcome
    from apfsba.corpus.readers import outcomes
    from apfsba.daemon import ingestion

    if file and name is None:
        given = outcomes.read(file, ReadOptions(kind, encoding, skip_bad, id_column), note)
    elif verdict and not file:
        given = [parse_outcome(name, verdict == "success")]
    else:
        click.get_current_context().fail("give an id and success or failure, or else --file FILE")
    show(ingestion.label(arguments.open_database(), given, note if skip_bad else None), views.outcome)


def _warn(text: str) -> None:
    note(f"warning: {text}")


def _moment(_: click.Context, option: click.Parameter, text: str | None) -> float | None:
    from apfsba.corpus import times

    if text is None:
        return None
    time = times.parse(text.strip())
    if time is None:
        raise click.BadParameter(f"{excerpt(text)} is no time, or is ambiguous; write it like 2026-03-31T14:05Z")
    return times.moment(time, sys.maxsize)


def _selection(
    ids: Sequence[str],
    imports: Sequence[int],
    groups: Sequence[str],
    acts: Sequence[str],
    since: float | None,
    until: float | None,
) -> "Selection":
    from apfsba.storage.erasure import Selection
    from apfsba.tasks.file import parse_patterns

    return Selection(ids, imports, groups, parse_patterns(acts) if acts else None, since, until)


@command()
@arguments.bundle(
    "selection",
    _selection,
    click.argument("ids", nargs=-1, metavar="[ID...]", help="a dialogue's id, as `apfsba dialogues` lists it"),
    click.option("--import", "imports", multiple=True, type=Whole(1), help="a whole import"),
    click.option("--group", "groups", multiple=True, metavar="GROUP", help="a group's dialogues, such as a caller's"),
    click.option("--act", "acts", multiple=True, metavar="PATTERN", help='those with such an act, like "order_*"'),
    click.option("--since", metavar="TIME", callback=_moment, help="those from this time on, by default in UTC"),
    click.option("--until", metavar="TIME", callback=_moment, help="those before this time"),
)
@click.option("--dry-run", is_flag=True, help="only say how many would be erased")
@arguments.evaluation
def forget(selection: "Selection", dry_run: bool, options: SessionOptions) -> None:
    """Erase dialogues for good, and serve a version made without them.

    An act or a time selects among the posted dialogues, or among those of the imports or groups that are named. The
    new version has only real counts. Older versions keep their counts until they are pruned. A version that is held
    is replaced only if it counted them.
    """
    from apfsba.cli.views import dialogues as views
    from apfsba.operations import rebuild

    database = arguments.open_database()
    if dry_run:
        show(rebuild.selected(database, selection, _warn), views.selected)
        return
    with progress_bar() as progress:
        result = rebuild.forget(database, selection, options, progress, _warn)
    show(result, views.forget)


@command()
@files.task
@click.option("--allow-missing", is_flag=True, help="count dialogues without the values they lack")
@arguments.force
@arguments.evaluation
@files.logs(required=False)
def rebuild(task: str, allow_missing: bool, force: bool, options: SessionOptions, logs: Logs) -> None:
    """Serve a version made from the stored dialogues under a changed task.

    If only replies, guards, the fallback or the contract changed, all that was learned is kept and served at once.
    Otherwise a version that is held stays active, and source files are needed if the task keeps values that were not
    stored. Older versions stay.
    """
    from apfsba.cli.views import changes
    from apfsba.operations.amendment import amend
    from apfsba.tasks.file import load_task

    database = arguments.open_database()
    loaded = load_task(task)
    if not (logs.files or options.policies) and (amended := amend(database, loaded, force=force)):
        show(amended, changes.amend)
        return

    from apfsba.cli.views import dialogues as views
    from apfsba.operations import rebuild

    with progress_bar() as progress:
        result = rebuild.rebuild(
            database,
            loaded,
            logs.read(progress) if logs.files else (),
            options,
            allow_missing=allow_missing,
            force=force,
            warn=_warn,
            progress=progress,
        )
    show(result, views.rebuild)
