"""Our own records: `{"turns": [{"speaker", "acts"}, ...]}`."""

from collections.abc import Iterator

from apfsba.corpus.dialogue import Dialogue, from_record
from apfsba.corpus.readers.fields import Records
from apfsba.corpus.readers.source import Source
from apfsba.errors import excerpt


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    noted = False
    for origin, record in records:
        with source.report.record(origin):
            dialogue = from_record(record, origin)
            if not noted and dialogue.version is None and (version := record.get("version")) is not None:
                noted = True
                remark = f"the version {excerpt(version)} is taken for your application's; ours is a JSON integer"
                source.report.note(origin, remark)
            yield dialogue
