"""A logged dialogue: its shape, its validation and its identity."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple, TypeGuard

from apfsba import limits
from apfsba.corpus.acts import canonical, check_text
from apfsba.corpus.memo import memoised
from apfsba.errors import InputError, excerpt

SYSTEM, USER = 0, 1
SPEAKERS = ("system", "user")
ROLES = ("train", "manager", "user", "validation", "test")
_ALTERNATING = list(SPEAKERS) * (limits.TURNS // 2)
# Halves of surrogate pairs, which `check_text` keeps out of all text, so what they join has only one reading.
_BETWEEN_ACTS, _BETWEEN_PARTS = "\ud800", "\ud801"

Turns = tuple[tuple[str, ...], ...]
"""Each turn's acts, values included. Speakers alternate from the system, so turn i is by speaker i % 2."""


class Turn(NamedTuple):
    """A turn as a log gives it, before neighbours by one speaker are joined."""

    speaker: int
    acts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Dialogue:
    turns: Turns
    id: str | None = None
    role: str | None = None
    group: str | None = None
    success: bool | None = None
    version: int | None = None
    time: str | None = None
    origin: str = ""  # Where it was read, such as "calls.jsonl:12", for messages.
    handwritten: bool = False  # A story says what the manager must do, and is no sample of what callers do.

    def digest(self) -> str:
        """A hash of what the dialogue says, blind to the order, repeats and letter case of a turn's acts."""
        return _hash([self.role or "", str(self.success), *map(_canonical, self.turns)])

    def to_record(self) -> dict[str, Any]:
        """The JSON Lines form; `from_record` reads it back equal."""
        keys = ("id", "role", "group", "success", "version", "time")
        turns = [{"speaker": SPEAKERS[i % 2], "acts": list(acts)} for i, acts in enumerate(self.turns)]
        details = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        return details | ({"handwritten": True} if self.handwritten else {}) | {"turns": turns}


def _hash(parts: list[str]) -> str:
    return blake2b(_BETWEEN_PARTS.join(parts).encode(errors="surrogatepass"), digest_size=16).hexdigest()


@memoised
def _canonical(acts: tuple[str, ...]) -> str:
    return _BETWEEN_ACTS.join(sorted(set(map(canonical, acts))))


def identify(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """Name the dialogues of one file that lack an id.

    Each hash is chained to the one before, so equal dialogues both count and a log that has grown keeps its ids.
    """
    previous = ""
    for one in dialogues:
        previous = one.id or _hash([previous, one.digest(), one.group or "", one.time or ""])
        details = one.role, one.group, one.success, one.version, one.time, one.origin, one.handwritten
        yield one if one.id else Dialogue(one.turns, previous, *details)


def parse_speaker(name: object) -> int:
    if isinstance(name, str) and (plain := name.strip().casefold()) in SPEAKERS:
        return SPEAKERS.index(plain)
    raise InputError(f'the speaker is {excerpt(name)}, not "system" or "user"')


@memoised
def checked_acts(acts: tuple[str, ...]) -> tuple[str, ...]:
    """One turn's acts, once they are known to be sound. Equal turns share a tuple."""
    limits.within(len(acts), limits.ACTS_IN_TURN, "acts in a turn")
    _canonical(acts)
    return acts


def join_turns(turns: Iterable[Turn]) -> Turns:
    """Check the acts, join neighbouring turns of one speaker, and open with a silent system turn if need be."""
    joined: list[tuple[str, ...]] = []
    for speaker, acts in turns:
        if speaker == len(joined) % 2:
            joined.append(checked_acts(acts))
        elif joined:
            joined[-1] = checked_acts(joined[-1] + acts)
        else:
            joined += [(), checked_acts(acts)]
    limits.within(len(joined), limits.TURNS, "turns in a dialogue")
    return tuple(joined)


def parse_turns(turns: object) -> Turns:
    """Read a sequence of `{"speaker", "acts"}` mappings, from JSON or from a program."""
    if not _is_sequence(turns):
        raise InputError('"turns" is missing or is not a list')
    return join_turns(_parse_turn(number, turn) for number, turn in enumerate(turns, 1))


def parse_json_turns(turns: Any) -> Turns:
    """`parse_turns` for parsed JSON, with a quick way through sound turns whose speakers alternate."""
    try:
        speakers = [turn["speaker"] for turn in turns if type(turn["acts"]) is list]
        opening: list[tuple[str, ...]] = [()] if speakers[0] == "user" else []
        if len(speakers) == len(turns) and speakers == _ALTERNATING[len(opening) : len(opening) + len(turns)]:
            return tuple(opening + [checked_acts(tuple(turn["acts"])) for turn in turns])
    except (LookupError, TypeError, InputError):
        pass
    return parse_turns(turns)  # It joins any others, or says what is wrong with them.


def _is_sequence(value: object) -> TypeGuard[Sequence[object]]:
    """Text is not one: it would be read as its characters."""
    return isinstance(value, list) or (isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray))


def _parse_turn(number: int, turn: object) -> Turn:
    if not isinstance(turn, Mapping):
        raise InputError(f'turn {number} is not an object with "speaker" and "acts"')
    acts = turn.get("acts")
    if not _is_sequence(acts) or not all(isinstance(act, str) for act in acts):
        raise InputError(f'turn {number}: "acts" is missing or is not a list of strings')
    plain = tuple(map(str.__str__, acts))  # Equal turns share a tuple, so it must not hold a caller's enum members.
    try:
        return Turn(parse_speaker(turn.get("speaker")), plain)
    except InputError as error:
        raise InputError(f"turn {number}: {error}") from None


def _label(record: dict[str, Any], key: str) -> str | None:
    value = record.get(key)
    if value is None:
        return None
    if type(value) not in (str, int, float):
        raise InputError(f'"{key}" is {excerpt(value)}, not a string or a number')
    if len(text := str(value).strip()) > limits.NAME_CHARACTERS:
        limits.within(len(text), limits.NAME_CHARACTERS, f'characters in "{key}"')
    return check_text(text) or None


def describe(turns: Turns, record: dict[str, Any], origin: str = "") -> Dialogue:
    """Make a dialogue of joined turns and the optional keys of its record."""
    if not turns:
        raise InputError("the dialogue has no turns")
    role = _label(record, "role")
    success = record.get("success")
    version = record.get("version")
    if role is not None and (role := role.casefold()) not in ROLES:
        raise InputError(f'"role" is {excerpt(role)}, not one of {", ".join(ROLES)}')
    if success not in (None, True, False):
        raise InputError(f'"success" is {excerpt(success)}, not true or false')
    if version is not None and (type(version) is not int or not 0 < version < 2**63):
        raise InputError(f'"version" is {excerpt(version)}, not a version number')
    verdict = None if success is None else bool(success)
    name = _label(record, "id")
    group = _label(record, "group")
    time = _label(record, "time")
    return Dialogue(turns, name, role, group, verdict, version, time, origin, record.get("handwritten") is True)


def from_record(record: object, origin: str = "") -> Dialogue:
    """Read one parsed line of JSON Lines."""
    if not isinstance(record, dict):
        raise InputError('a dialogue is an object with "turns"')
    return describe(parse_json_turns(record.get("turns")), record, origin)
