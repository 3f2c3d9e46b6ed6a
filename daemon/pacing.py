"""When the daemon has reason to make a version. Each costs space, so a trickle of dialogues is taken in batches."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.daemon.options import PATIENCE
from apfsba.storage import dialogues, pointers, values, versions

BATCH = 50
"""New dialogues, or changes to stored ones, that are always worth a session."""
_FREE_VERSIONS = 30  # In `_WINDOW`. Until it has made so many, the daemon takes any news at once.
_WINDOW = timedelta(days=30)
_LONGEST_WAIT = timedelta(days=1)


class News(NamedTuple):
    training: int  # Waiting dialogues that would change the model.
    held_out: int
    changes: int  # To what is stored already, such as late labels.


def is_due(news: News, latest: list[datetime], now: datetime) -> bool:
    """`latest` holds when the newest versions were made, newest first."""
    if max(news.training + news.held_out, news.changes) >= BATCH:
        return True
    if not news.training and not news.changes:
        return False
    recent = [made for made in latest[:_FREE_VERSIONS] if now - made < _WINDOW]
    return len(recent) < _FREE_VERSIONS or now - recent[0] >= _LONGEST_WAIT


def has_work(connection: Connection) -> bool:
    at = pointers.read(connection)
    if at.stale < PATIENCE:
        return True
    held_out = dialogues.count_waiting(connection, held_out=True)
    training = max(dialogues.count_waiting(connection) - held_out - len(values.awaited(connection)), 0)
    news = News(training, held_out, at.changes)
    if not any(news):
        return False
    latest = [datetime.fromisoformat(made) for made in versions.times_made(connection, _FREE_VERSIONS)]
    return is_due(news, latest, datetime.now(UTC))
