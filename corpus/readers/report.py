"""What went wrong, and what was left out, while reading."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from apfsba import limits
from apfsba.errors import InputError

LISTED = 20


class Report:
    """Gathers the bad records of one reading, so that a user can mend them all at once."""

    def __init__(self, skip_bad: bool, notify: Callable[[str], None]) -> None:
        self._skip_bad = skip_bad
        self._notify = notify
        self.services: set[str] = set()  # All that were met, wanted or not.
        self._bad: list[str] = []
        self._skipped: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    @contextmanager
    def record(self, origin: str) -> Iterator[None]:
        """Blame the record at `origin` for a failure in the block, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.bad(origin, str(error))
        except RecursionError:
            self.bad(origin, "lists or objects are nested too deeply")

    def bad(self, origin: str, cause: str) -> None:
        if self._skip_bad:
            self._notify(f"skipped {origin}: {cause}")
            return
        self._bad.append(f"{origin}: {cause}")
        if len(self._bad) >= limits.BAD_RECORDS:
            raise self._refusal("stopped after ")

    def note(self, origin: str, remark: str) -> None:
        """Say something about records that are read all the same."""
        self._notify(f"{origin}: {remark}")

    def skip(self, origin: str, what: str) -> None:
        """Count something left out by design. `what` is a plural with its reason."""
        self._skipped[what] += 1
        self._first.setdefault(what, origin)

    def close(self) -> None:
        for what, count in self._skipped.items():
            self._notify(f"skipped {what}: {count:,}, the first at {self._first[what]}")
        if self._bad:
            raise self._refusal()

    def _refusal(self, opening: str = "") -> InputError:
        count = len(self._bad)
        rest = [f"and {count - LISTED:,} more"] * (count > LISTED)
        noun, them = ("record", "it") if count == 1 else ("records", "them")
        heading = f"{opening}{count:,} bad {noun}; mend {them}, or leave {them} out with --skip-bad:"
        return InputError("\n  ".join([heading, *self._bad[:LISTED], *rest]))
