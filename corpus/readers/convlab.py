"""ConvLab-3's unified format."""

from collections.abc import Iterator

from apfsba.corpus.dialogue import Dialogue, Turn, describe, join_turns, parse_speaker
from apfsba.corpus.published_split import in_part
from apfsba.corpus.readers.fields import NO_DOMAIN, Records, act, field, in_domain
from apfsba.corpus.readers.source import Source


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    for origin, record in records:
        with source.report.record(origin):
            domains = [domain for domain in field(record, "domains", list, []) if domain not in NO_DOMAIN]
            if source.wants(origin, domains):
                dataset = field(record, "dataset", str)
                name = field(record, "dialogue_id", str)
                turns = join_turns(map(_turn, field(record, "turns", list)))
                dialogue = describe(turns, {"id": f"{dataset}-{name.removeprefix(dataset + '-')}"}, origin)
                yield in_part(dialogue, field(record, "data_split", str, ""))


def _turn(turn: object) -> Turn:
    groups = field(turn, "dialogue_acts", dict, {})
    items = [item for kind in ("categorical", "non-categorical", "binary") for item in field(groups, kind, list, [])]
    return Turn(parse_speaker(field(turn, "speaker", str)), tuple(map(_act, items)))


def _act(item: dict[str, object]) -> str:
    domain = field(item, "domain", str, "")
    slot = field(item, "slot", str, "")
    return act(field(item, "intent", str), in_domain(domain, slot), item.get("value") if slot else None)
