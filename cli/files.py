"""The arguments that name logs, for every command that reads them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from apfsba.cli.arguments import Choice, Decorator, bundle
from apfsba.cli.output import note
from apfsba.cli.parser import PATH, LogOption
from apfsba.corpus.readers.options import FORMATS, ReadOptions
from apfsba.progress import Progress

if TYPE_CHECKING:
    from apfsba.corpus.dialogue import Dialogue
    from apfsba.tasks.rasa_replies import Conversion


@dataclass(frozen=True)
class Logs:
    files: tuple[str, ...]
    reading: ReadOptions

    def read(self, progress: Progress) -> Iterator["Dialogue"]:
        from apfsba.corpus.readers import read

        for count, dialogue in enumerate(read(self.files, self.reading, note), 1):
            if count % 500 == 0:
                progress("reading dialogues", count, 0)
            yield dialogue

    def rasa_rules(self) -> "Conversion | None":
        """The rules in any Rasa files, as fixed replies. Standard input cannot be read a second time."""
        from apfsba.corpus.readers.formats import rasa_sources
        from apfsba.corpus.readers.report import Report

        paths = [Path(name) for name in self.files if name != "-"]
        sources = list(rasa_sources(paths, self.reading, Report(True, note)))
        if not sources:
            return None
        from apfsba.corpus.readers.rasa_rules import read_bot
        from apfsba.tasks.rasa_replies import Conversion

        bot = read_bot(sources)
        return Conversion(bot) if bot.rules or bot.unread else None

    @property
    def source(self) -> str:
        """The name under which an import is listed."""
        more = f" and {len(self.files) - 3} more" if len(self.files) > 3 else ""
        names = ("a folder" if Path(file).is_dir() else Path(file).name for file in self.files[:3])
        return (", ".join(names) + more).encode(errors="replace").decode()


def logs(required: bool = True) -> Decorator:
    """Files and how to read them, as `logs: Logs`."""
    option = partial(click.option, cls=LogOption)
    named = partial(option, metavar="NAME")
    purpose = "logs: files, folders, or - for stdin"
    reading = bundle(
        "reading",
        ReadOptions,
        named("--format", type=Choice(FORMATS), help=f"one of {', '.join(FORMATS)}"),
        named("--encoding", default=ReadOptions.encoding, help="such as cp1252 (default: UTF-8)"),
        option("--skip-bad", is_flag=True, help="leave out bad records, and read the rest"),
        named(
            "--id-column",
            default=ReadOptions.id_column,
            help=f"CSV: the column that names the dialogue (default: {ReadOptions.id_column})",
        ),
        named(
            "--speaker-column",
            default=ReadOptions.speaker_column,
            help=f"CSV: the column that says who spoke (default: {ReadOptions.speaker_column})",
        ),
        named(
            "--acts-column",
            default=ReadOptions.acts_column,
            help=f"CSV: the column of acts (default: {ReadOptions.acts_column})",
        ),
        named("--turn-column", help="CSV: the column that orders a dialogue's rows"),
        option("--user-acts", type=Choice(("decoded", "gold")), default="decoded", help="DSTC (default: decoded)"),
        named("--service", "services", multiple=True, help="SGD, ConvLab: keep this service"),
    )
    metavar = "FILE..." if required else "[FILE...]"
    files = click.argument("files", nargs=-1, required=required, type=PATH, metavar=metavar, help=purpose)
    return bundle("logs", Logs, files, reading)


task: Decorator = click.option(
    "--task", required=True, type=PATH, metavar="TASK", help="a TOML file, or letsgo, dstc2, bus or bus-rich"
)
