"""Schema-Guided Dialogue: `dialogues_001.json` and its like."""

from collections.abc import Iterator

from apfsba.corpus.dialogue import Dialogue, Turn, Turns, describe, join_turns, parse_speaker
from apfsba.corpus.published_split import in_part, role_of
from apfsba.corpus.readers import multiwoz
from apfsba.corpus.readers.fields import Records, act, field, in_domain, with_content_id
from apfsba.corpus.readers.source import Source
from apfsba.corpus.written_acts import as_written, reread


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    folders = source.folders if source.path.name.lower().startswith("dialogues_") else ()
    part = next((folder.name for folder in folders if role_of(folder.name)), "")
    one_service = len(set(map(str.casefold, source.options.services))) == 1
    for origin, record in records:
        with source.report.record(origin):
            if source.wants(origin, field(record, "services", list)):
                name = field(record, "dialogue_id", str)
                listed = field(record, "turns", list)
                if multiwoz.lacks_acts(listed):
                    dialogue = describe(join_turns(multiwoz.turns(source, name, listed)), {"id": name}, origin)
                else:
                    # The train, dev and test folders each number their dialogues from 1_00000.
                    dialogue = with_content_id(describe(_turns(listed, one_service), {"id": name}, origin))
                yield in_part(dialogue, part)


def _turns(listed: list[object], one_service: bool) -> Turns:
    """Slots carry their service, unless the user asked for only one. The dialogue's id does not depend on that."""
    plain = join_turns(_turn(turn, False) for turn in listed)
    if one_service:
        return plain
    return tuple(map(reread, join_turns(_turn(turn, True) for turn in listed), map(as_written, plain)))


def _turn(turn: object, with_service: bool) -> Turn:
    acts = []
    for frame in field(turn, "frames", list):
        service = field(frame, "service", str, "") if with_service else ""
        for action in field(frame, "actions", list):
            name = field(action, "act", str).lower()
            slot = field(action, "slot", str, "")
            values = field(action, "canonical_values", list, []) or field(action, "values", list, [])
            if slot == "intent" and values:  # An intent is a name from the schema, and belongs in the symbol.
                acts.append(act(name, values[0]))
            else:
                own = in_domain(service, slot) if slot and name != "inform_count" else slot  # `count` is in no schema.
                acts += [act(name, own, value) for value in values or [None]]
    return Turn(parse_speaker(field(turn, "speaker", str)), tuple(acts))
