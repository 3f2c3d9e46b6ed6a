"""Schema-Guided Dialogue: `dialogues_001.json` and its like."""

from collections.abc import Iterator

from apfsba.corpus.dialogue import Dialogue, Turn, describe, join_turns, parse_speaker
from apfsba.corpus.readers.fields import Records, act, field, with_content_id
from apfsba.corpus.readers.source import Source


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    for origin, record in records:
        with source.report.record(origin):
            if source.wants(origin, field(record, "services", list)):
                turns = join_turns(map(_turn, field(record, "turns", list)))
                # The train, dev and test folders each number their dialogues from 1_00000.
                yield with_content_id(describe(turns, {"id": field(record, "dialogue_id", str)}, origin))


def _turn(turn: object) -> Turn:
    acts = []
    for frame in field(turn, "frames", list):
        for action in field(frame, "actions", list):
            name = field(action, "act", str).lower()
            slot = field(action, "slot", str, "")
            values = field(action, "canonical_values", list, []) or field(action, "values", list, [])
            if slot == "intent" and values:  # An intent is a name from the schema, and belongs in the symbol.
                acts.append(act(name, values[0]))
            else:
                acts += [act(name, slot, value) for value in values or [None]]
    return Turn(parse_speaker(field(turn, "speaker", str)), tuple(acts))
