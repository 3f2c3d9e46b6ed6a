"""Makes the checkout's root folder the package `apfsba`, for `python -m cli` and the processes that it starts."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[1])]
