"""Prints one Markdown table of speed and memory: `python -m benchmarks [PART...]`."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ("simulation", "commands", "serving", "scale", "longevity")

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
print("| what | corpus | measured | peak MiB |\n|---|---|---|--:|")
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        for *cells, peak in import_module(f"benchmarks.{part}").rows(Path(folder)):
            print("|", " | ".join([*cells, f"{peak:,.0f}" if peak else ""]), "|", flush=True)
