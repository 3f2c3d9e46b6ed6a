"""How long work says where it is, and is told to stop."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage, how much of it is done, and its size. It stops the work by raising `KeyboardInterrupt`."""


def silent(stage: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


def counter(progress: Progress, stage: str, total: int) -> Callable[[int], None]:
    """Begin a stage. The function returned adds to what is done."""
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        progress(stage, done, total)

    advance(0)
    return advance
