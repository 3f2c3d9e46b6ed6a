"""Which user acts the stored training dialogues have an example of."""

from collections.abc import Set

from sqlalchemy import Connection, func, select

from apfsba.corpus.dialogue import USER
from apfsba.corpus.roles import HELD_OUT
from apfsba.storage.schema import counts, dialogues, symbols, versions
from apfsba.storage.versions import ancestry

_AT_ONCE = 50


def without_example(connection: Connection, head: int, acts: Set[str]) -> set[str]:
    """Those of the acts that head has not counted and no waiting training dialogue has. It stops once none is left."""
    line = select(ancestry(head, versions.c.backlog > 0).c.id)
    counted = select(counts.c.symbol.label("symbol")).where(counts.c.version.in_(line), counts.c.real > 0)
    turn = func.json_each(dialogues.c.symbols).table_valued("value", joins_implicitly=True)
    queued = select(turn.c.value.label("symbol")).where(dialogues.c.waiting == 1, dialogues.c.role.not_in(HELD_OUT))
    left = set(acts)
    for source in (counted, queued.select_from(dialogues)):
        if not left:
            break
        with connection.execute(source.distinct()) as numbers:
            for some in numbers.scalars().partitions(_AT_ONCE):
                said = select(symbols.c.acts).where(symbols.c.id.in_(some), symbols.c.speaker == USER)
                left.difference_update(*connection.scalars(said))
                if not left:
                    break
    return left
