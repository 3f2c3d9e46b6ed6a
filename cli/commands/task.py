"""Commands that write and check a task."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Whole
from apfsba.cli.files import Logs
from apfsba.cli.output import note, plain, progress_bar, show, wants_json
from apfsba.cli.parser import Group, command


@command()
@click.option("--name", metavar="NAME", help="the task's name (default: the first file's)")
@files.logs()
def draft(name: str | None, logs: Logs) -> None:
    """Print a first task for these logs, as commented TOML to check and edit."""
    import json

    from apfsba.corpus.dialogue import Dialogue
    from apfsba.tasks.drafting.draft import draft_task
    from apfsba.tasks.file import parse_task

    name = plain(name or Path(logs.files[0]).name.partition(".")[0].strip("- ") or "task")
    stories: list[Dialogue] = []

    def keeping_stories(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
        for dialogue in dialogues:
            if dialogue.handwritten:
                stories.append(dialogue)
            yield dialogue

    with progress_bar() as progress:
        source = draft_task(keeping_stories(logs.read(progress)), name)
    if rules := logs.rasa_rules():
        rules.track_forms_in(stories)
        source = rules.added_to(source)
        for line in rules.summary(parse_task(source, "the drafted task"), stories):
            note(line)
    print(json.dumps({"name": name, "task": source}) if wants_json() else source.rstrip("\n"))
    note("Save this as task.toml, then try it with `apfsba task check FILE... --task task.toml`.")


@command()
@files.task
@click.option(
    "--samples", type=Whole(0, 1_000), default=1, help="passing and failing dialogues to show (default: 1 of each)"
)
@files.logs()
def check(task: str, samples: int, logs: Logs) -> None:
    """Show how a task judges logs, and whether a useless manager could satisfy it."""
    from apfsba.cli.views import task as views
    from apfsba.tasks.check import check_task
    from apfsba.tasks.file import load_task

    loaded = load_task(task)
    with progress_bar() as progress:
        if loaded.is_outline:
            from apfsba.operations.derivation import derive_and_check

            result = derive_and_check(loaded, logs.read(progress), samples)
        else:
            result = check_task(loaded, logs.read(progress), samples)
    show(result, views.check)


@command("show")
@arguments.version
def show_task(version: str | None) -> None:
    """Print a version's task, as TOML to edit and give to `rebuild`."""
    from apfsba.cli.json_output import as_json
    from apfsba.operations.amendment import stored_task

    stored = stored_task(arguments.open_database(), version)
    print(as_json(stored) if wants_json() else stored.task.rstrip("\n"))


task = Group("task", {"Commands": (draft, check, show_task)}, help="Draft a task from logs, check one, or print one.")
