"""Our own records: `{"turns": [{"speaker", "acts"}, ...]}`."""

from collections.abc import Iterator

from apfsba.corpus.dialogue import Dialogue, from_record
from apfsba.corpus.readers.fields import Records
from apfsba.corpus.readers.source import Source


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    for origin, record in records:
        with source.report.record(origin):
            yield from_record(record, origin)
