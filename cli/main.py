"""The `apfsba` command: it runs one command line, and turns its outcome into a status."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence

import click

from apfsba.cli.output import note, prepare_streams
from apfsba.cli.parser import complaint
from apfsba.cli.program import program
from apfsba.errors import InputError, describe

_COMPLETE = "_APFSBA_COMPLETE"


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The matrices here are too small for threads to pay.
    gc.set_threshold(100_000)  # Imports and logs make many objects and few cycles.
    prepare_streams()
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, MemoryError) as error:
        traceback.clear_frames(error.__traceback__)  # They may hold the memory that printing needs.
        note(f"error: {describe(error)}")
        return 1
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error.strerror or error}")
        return 1
    except KeyboardInterrupt:
        note("interrupted")
        return 130
    return status


def _run(words: list[str]) -> int:
    """In place of Click's `main`, which gives a closed pipe and Ctrl-C the status of a mistake."""
    if instruction := os.environ.get(_COMPLETE):
        from click.shell_completion import shell_complete

        return shell_complete(program, {}, "apfsba", _COMPLETE, instruction)
    try:
        with program.make_context("apfsba", words) as ctx:
            program.invoke(ctx)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        note(complaint(error))
        return 2
    return 0
