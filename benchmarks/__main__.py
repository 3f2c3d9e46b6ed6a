"""Prints one Markdown table of speed and memory: `python -m benchmarks [PART...]`."""

import multiprocessing
import sys
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ("simulation", "commands", "sessions", "serving", "scale", "longevity")


def print_rows(part: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for *cells, peak in import_module(f"benchmarks.{part}").rows(Path(folder)):
            print("|", " | ".join([*cells, f"{peak:,.0f}" if peak else ""]), "|", flush=True)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    print("| what | corpus | measured | peak MiB |\n|---|---|---|--:|", flush=True)
    for name in sys.argv[1:] or PARTS:
        # A command's peak memory counts its parent's, so no part may leave its own to the next.
        process = multiprocessing.get_context("fork").Process(target=print_rows, args=[name])
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"the part {name} failed")
