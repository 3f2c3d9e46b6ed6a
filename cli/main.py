"""The `apfsba` command.

Command modules import their work and their views only when they run, so that no command pays for another's.
"""

import gc
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from apfsba.cli.arguments import Commands
from apfsba.cli.output import note, prepare_streams
from apfsba.cli.parser import Parser, Release
from apfsba.errors import InputError

_MODULES = (
    "demo",
    "logs",
    "task",
    "learning",
    "reports",
    "versions",
    "dialogues",
    "upkeep",
    "serving",
    "inspection",
    "experiments",
)


def build_parser() -> ArgumentParser:
    parser = Parser(
        "apfsba",
        description="Learn a dialogue manager from logged conversations, and keep improving it.",
        epilog="Start with `apfsba demo`. `apfsba COMMAND --help` lists a command's options.",
        allow_abbrev=False,
    )
    parser.add_argument("--db", metavar="FILE", help="the database (default: $APFSBA_DB, or apfsba.db)")
    parser.add_argument("--version", action=Release)
    commands = Commands(parser)
    for name in _MODULES:
        import_module(f"apfsba.cli.commands.{name}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The matrices here are too small for threads to pay.
    gc.set_threshold(100_000)  # Imports and logs make many objects and few cycles.
    prepare_streams()
    args = build_parser().parse_args(argv)
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except InputError as error:
        note(f"error: {error}")
        return 1
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error.strerror or error}")
        return 1
    except KeyboardInterrupt:
        note("interrupted")
        return 130
    return 0
