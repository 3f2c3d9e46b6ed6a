"""The arguments that name logs, for every command that reads them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from apfsba.cli.output import note
from apfsba.corpus.readers.options import FORMATS, ReadOptions

if TYPE_CHECKING:
    from apfsba.corpus.dialogue import Dialogue
    from apfsba.progress import Progress


def add_files(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "files", nargs="+" if required else "*", metavar="FILE", help="logs: files, folders, or - for stdin"
    )
    group = parser.add_argument_group("reading logs")
    group.add_argument("--format", choices=FORMATS, metavar="NAME", help=f"one of {', '.join(FORMATS)}")
    group.add_argument(
        "--encoding", default=ReadOptions.encoding, metavar="NAME", help="such as cp1252 (default: UTF-8)"
    )
    group.add_argument("--skip-bad", action="store_true", help="leave out bad records, and read the rest")
    for name in ("id", "speaker", "acts"):
        default = getattr(ReadOptions, f"{name}_column")
        group.add_argument(f"--{name}-column", default=default, metavar="NAME", help=f"CSV (default: {default})")
    group.add_argument("--turn-column", metavar="NAME", help="CSV: the column that orders a dialogue's rows")
    group.add_argument("--user-acts", choices=("decoded", "gold"), default="decoded", help="DSTC (default: decoded)")
    group.add_argument("--service", action="append", default=[], metavar="NAME", help="SGD, ConvLab: keep this service")


def add_task(parser: ArgumentParser) -> None:
    parser.add_argument("--task", required=True, metavar="TASK", help="a TOML file, or letsgo, dstc2, bus or bus-rich")


def read_files(args: Namespace, progress: "Progress | None" = None) -> Iterator["Dialogue"]:
    from apfsba.corpus.readers import read

    columns = args.id_column, args.speaker_column, args.acts_column, args.turn_column
    options = ReadOptions(args.format, args.encoding, args.skip_bad, *columns, args.user_acts, tuple(args.service))
    for count, dialogue in enumerate(read(args.files, options, note), 1):
        if progress and count % 500 == 0:
            progress("reading dialogues", count, 0)
        yield dialogue


def source(args: Namespace) -> str:
    """The name under which an import is listed."""
    more = f" and {len(args.files) - 3} more" if len(args.files) > 3 else ""
    return (", ".join(args.files[:3]) + more).encode(errors="replace").decode()
