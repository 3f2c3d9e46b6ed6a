"""The corpora that benchmarks run on. The public ones are read from $APFSBA_SHARED, or a `shared` folder next door."""

import os
import subprocess
from pathlib import Path

from benchmarks.measure import APFSBA

SHARED = Path(os.environ.get("APFSBA_SHARED", Path(__file__).resolve().parents[2] / "shared"))
_FILES = {"letsgo": ["letsgo/calls.jsonl"], "dstc2": ["dstc2/train.jsonl", "dstc2/dev.jsonl"]}


def public() -> dict[str, list[Path]]:
    """The files of each public corpus that is present, by the name of its task."""
    found = {task: [SHARED / "corpora" / name for name in names] for task, names in _FILES.items()}
    return {task: paths for task, paths in found.items() if all(path.exists() for path in paths)}


def corpora(folder: Path) -> dict[str, list[Path]]:
    """The public corpora, or the synthetic one where they are missing."""
    return public() or {"bus": [synthetic(folder, 1_840)]}


def synthetic(folder: Path, dialogues: int, *options: str) -> Path:
    path = folder / f"bus-{dialogues}{''.join(options)}.jsonl"
    if not path.exists():
        with path.open("w") as file:
            subprocess.run([APFSBA, "example", "--calls", str(dialogues), *options], stdout=file, check=True)
    return path
