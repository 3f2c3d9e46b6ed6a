"""MultiWOZ 2.2, whose dialogues are laid out like SGD's, with their acts in a file of their own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from apfsba.corpus.dialogue import Turn, parse_speaker
from apfsba.corpus.readers import json_records
from apfsba.corpus.readers.fields import act, field, in_domain
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt

ACTS_FILE = "dialog_acts.json"
_CHARACTERS = 200_000_000


def lacks_acts(turns: list[object]) -> bool:
    """Whether these are MultiWOZ's turns, which are numbered and have no actions."""
    return bool(turns) and all(
        isinstance(turn, dict)
        and "turn_id" in turn
        and not any(field(frame, "actions", list, []) for frame in field(turn, "frames", list, []))
        for turn in turns
    )


@lru_cache(maxsize=1)
def _annotations(source: Source) -> object:
    """The acts of all dialogues, or why they cannot be read. The file lies beside the dialogues or a folder above."""
    for folder in (one for own in source.folders for one in (own, own.parent)):
        for path in (folder / ACTS_FILE, folder / f"{ACTS_FILE}.gz"):
            if path.is_file():
                return _load(replace(source, path=path))
    return InputError(f"its turns have no actions, and MultiWOZ's {ACTS_FILE} is not in its folder or the one above")


@lru_cache(maxsize=1)
def _load(source: Source) -> object:
    """A source is equal only to those of the same reading, so nothing stale is kept."""
    try:
        return json_records.whole(source, _CHARACTERS)
    except InputError as error:
        return error


def turns(source: Source, name: str, listed: list[dict[str, object]]) -> Iterator[Turn]:
    annotated = _annotations(source)
    if isinstance(annotated, InputError):
        raise InputError(str(annotated))
    if not isinstance(annotated, dict) or name not in annotated:
        raise InputError(f"{ACTS_FILE} has no dialogue {excerpt(name)}")
    for turn in listed:
        entry = field(annotated[name], str(turn["turn_id"]), dict, {})
        acts = field(entry, "dialog_act", dict, {}) or field(entry, "dialogue_acts", dict, {})
        said = [_act(label, pair) for label in acts for pair in field(acts, label, list) or [["none", "none"]]]
        yield Turn(parse_speaker(field(turn, "speaker", str)), tuple(said))


def _act(label: str, pair: object) -> str:
    """`Hotel-Inform` with `["area", "west"]` is `inform(hotel-area=west)`, as in ConvLab."""
    if not isinstance(pair, list) or len(pair) != 2 or not isinstance(pair[0], str):
        raise InputError(f"{ACTS_FILE} holds {excerpt(pair)}, not a pair of slot and value")
    domain, _, intent = label.lower().rpartition("-")
    slot = "" if pair[0] == "none" else pair[0]
    return act(intent, in_domain(domain, slot), pair[1] if slot and pair[1] not in ("?", "none") else None)
