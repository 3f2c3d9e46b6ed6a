"""Commands on the stored real dialogues."""

from argparse import Namespace

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import note, progress_bar, show

_STATES = ("waiting", "merged", "failed-the-gate", "held-out", "set-aside")


def register(commands: Commands) -> None:
    parser = commands.add("dialogues", dialogues)
    choice = parser.add_mutually_exclusive_group()
    listed = f"list only one of {', '.join(_STATES)}"
    choice.add_argument("--state", type=_dashed, choices=_STATES, metavar="STATE", help=listed)
    choice.add_argument("--requeue", nargs="*", metavar="ID", help="queue set-aside dialogues again (default: all)")
    parser.add_argument("--import", dest="import_id", type=whole(1), metavar="N", help="only this import's dialogues")
    parser.add_argument("--last", type=whole(0), default=10, metavar="N", help="dialogues to list (default: 10)")

    parser = commands.add("forget", forget)
    parser.add_argument("ids", nargs="*", metavar="ID", help="a dialogue's id, as `apfsba dialogues` lists it")
    parser.add_argument(
        "--import", dest="imports", action="append", default=[], type=whole(1), metavar="N", help="a whole import"
    )
    arguments.add_evaluation(parser)

    parser = commands.add("rebuild", rebuild)
    files.add_task(parser)
    parser.add_argument("--allow-missing", action="store_true", help="count dialogues without the values they lack")
    arguments.add_evaluation(parser)
    files.add_files(parser, required=False)


def _dashed(text: str) -> str:
    return text.replace(" ", "-")


def dialogues(args: Namespace) -> None:
    """List the real dialogues and imports, or queue set-aside dialogues again."""
    from apfsba.cli.views import dialogues as views
    from apfsba.operations import control

    database = arguments.open_database(args)
    if args.requeue is not None:
        show(args, control.requeue(database, args.requeue, args.import_id), views.requeue)
        return
    state = args.state and args.state.replace("-", " ")
    show(args, control.list_dialogues(database, state, args.import_id, args.last), views.listing)


def forget(args: Namespace) -> None:
    """Erase dialogues for good, and serve a version made without them.

    The new version has only real counts. Older versions keep their counts until they are pruned. A version that
    is held by a rollback is replaced only if it counted them.
    """
    from apfsba.cli.views import dialogues as views
    from apfsba.operations import rebuild

    with progress_bar() as progress:
        result = rebuild.forget(
            arguments.open_database(args), args.ids, args.imports, arguments.evaluation(args), progress
        )
    show(args, result, views.forget)


def rebuild(args: Namespace) -> None:
    """Serve a version made from the stored dialogues under a changed task.

    Source files are needed only if the task keeps values that were not stored. Older versions stay, and one that
    is held by a rollback stays active.
    """
    from apfsba.cli.views import dialogues as views
    from apfsba.operations import rebuild
    from apfsba.tasks.file import load_task

    with progress_bar() as progress:
        result = rebuild.rebuild(
            arguments.open_database(args),
            load_task(args.task),
            files.read_files(args, progress) if args.files else (),
            arguments.evaluation(args),
            allow_missing=args.allow_missing,
            warn=lambda text: note(f"warning: {text}"),
            progress=progress,
        )
    show(args, result, views.rebuild)
