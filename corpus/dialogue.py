"""A logged dialogue: its shape, its validation and its identity."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import chain
from typing import Any, NamedTuple, TypeGuard

from apfsba import limits
from apfsba.corpus import context_fields, identity
from apfsba.corpus.acts import canonical, check_text, split_act
from apfsba.corpus.context import NO_CONTEXT, Context, Given, as_given, joined
from apfsba.corpus.memo import memoised
from apfsba.corpus.written_acts import Reread, as_written, read_turn, reread
from apfsba.errors import InputError, excerpt

SYSTEM, USER = 0, 1
SPEAKERS = ("system", "user")
ROLES = ("train", "manager", "user", "validation", "test")
_ALTERNATING = list(SPEAKERS) * (limits.TURNS // 2)
# Halves of surrogate pairs, which `check_text` keeps out of all text, so what they join has only one reading.
_BETWEEN_ACTS, _BETWEEN_PARTS = "\ud800", "\ud801"

Turns = tuple[tuple[str, ...], ...]
"""Each turn's acts, values included. Speakers alternate from the system, so turn i is by speaker i % 2."""

Check = Callable[[tuple[str, ...]], tuple[str, ...]]


class Turn(NamedTuple):
    """A turn as a log gives it, before neighbours by one speaker are joined."""

    speaker: int
    acts: tuple[str, ...]
    context: Context = NO_CONTEXT  # The user's signals, or the system's allowed acts and probability.


class Outcome(NamedTuple):
    id: str
    success: bool
    origin: str = ""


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
    contexts: Given = ()
    key: str | None = None  # With which `version` served it. Empty if it had one that is not known.
    policy: str | None = None  # Under which `version` served it.
    follows: str | None = field(default=None, compare=False)  # If `identify` named it, the log's id just before it.
    day_first: bool | None = field(default=None, compare=False)  # In its file's dates, if `time` leaves that open.
    published: bool = field(default=False, compare=False)  # `role` is its corpus's own, and no part of its identity.
    midway: bool = field(default=False, compare=False)  # Its export does not show it begin. Its id is `sender@time`.

    def digest(self) -> str:
        """A hash of what the dialogue says, blind to contexts and to the order, repeats and case of a turn's acts.

        Values can be guessed from it, so it must never be stored or go into an id.
        """
        return self.digest_as(None if self.published else self.role, self.success)

    def digest_as(self, role: str | None, success: bool | None) -> str:
        turns = map(as_written, self.turns) if Reread in map(type, self.turns) else self.turns
        return _hash([role or "", str(success), *map(_canonical, turns)])

    def bare_digest(self) -> str:
        """A hash of its acts without their values."""
        return identity.bare_digest(map(_bare, self.turns))

    def former_id(self, previous: str) -> str:
        return former_id(previous, self.digest(), self.group, self.time)

    def to_record(self) -> dict[str, Any]:
        """The JSON Lines form; `from_record` reads it back equal."""
        keys = ("id", "role", "group", "success", "version", "key", "policy", "time")
        turns: list[dict[str, object]] = [
            {"speaker": SPEAKERS[i % 2], "acts": list(acts)} for i, acts in enumerate(self.turns)
        ]
        details = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        record = details | ({"handwritten": True} if self.handwritten else {}) | {"turns": turns}
        if self.contexts:
            for i, turn in enumerate(turns):
                turn |= context_fields.as_fields(i % 2 == USER, self.contexts[(i + 1) // 2])
            if len(turns) % 2 == SYSTEM and (ending := context_fields.as_fields(False, self.contexts[-1])):
                record["ending"] = ending
        return record


def former_id(previous: str, digest: str, group: str | None, time: str | None) -> str:
    """The id that release 0.1.0 made for a dialogue that had none, after the one with the id `previous`."""
    return _hash([previous, digest, group or "", time or ""])


def _hash(parts: list[str]) -> str:
    return blake2b(_BETWEEN_PARTS.join(parts).encode(errors="surrogatepass"), digest_size=16).hexdigest()


@memoised
def _bare(acts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(split_act(canonical(act)).bare for act in acts)


@memoised
def _canonical(acts: tuple[str, ...]) -> str:
    return _BETWEEN_ACTS.join(sorted(set(map(canonical, acts))))


def identify(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """Name the dialogues of one file that lack an id.

    Each id has a number and a hash of the acts so far, so equal dialogues differ and a grown log keeps its ids.
    """
    name, number, follows = "", 0, None
    for one in dialogues:
        if one.id:
            follows = one.id
            yield one
            continue
        number += 1
        name = identity.numbered_id(name, one.bare_digest(), number)
        yield replace(one, id=name, follows=follows)
        follows = None


def parse_speaker(name: object) -> int:
    if isinstance(name, str) and (plain := name.strip().casefold()) in SPEAKERS:
        return SPEAKERS.index(plain)
    raise InputError(f'the speaker is {excerpt(name)}, not "system" or "user"')


@memoised
def checked_acts(acts: tuple[str, ...]) -> tuple[str, ...]:
    """One turn's acts, once they are known to be sound. Equal turns share a tuple."""
    return read_turn(acts)


@memoised
def live_acts(acts: tuple[str, ...]) -> tuple[str, ...]:
    """As `checked_acts`, but text passes as an unknown act, so that a conversation goes on. See `storable`."""
    return read_turn(tuple(map(str.__str__, acts)), keep_text=True)


def storable(turns: Turns) -> Turns:
    """A live conversation's turns, unless one has text in the place of an act."""
    return tuple(checked_acts(as_written(acts)) for acts in turns)


def join_turns(turns: Iterable[Turn], check: Check = checked_acts) -> Turns:
    """Check the acts, join neighbouring turns of one speaker, and open with a silent system turn if need be."""
    whole: list[tuple[str, ...]] = []
    for speaker, acts, _ in turns:
        _join(whole, speaker, check(as_written(acts)))
    limits.within(len(whole), limits.TURNS, "turns in a dialogue")
    return tuple(whole)


def _join(whole: list[tuple[str, ...]], speaker: int, acts: tuple[str, ...]) -> None:
    if speaker == len(whole) % 2:
        whole.append(acts)
    elif whole:
        limits.within(len(whole[-1]) + len(acts), limits.ACTS_IN_TURN, "acts in a turn")
        whole[-1] = reread(whole[-1] + acts, as_written(whole[-1]) + as_written(acts))
    else:
        whole += [(), acts]


def add_context(contexts: list[Context], turns: Sequence[tuple[str, ...]], turn: Turn) -> None:
    """Bring the contexts of these joined turns up to date with a turn that is about to be added to them."""
    speaker, acts, given = turn
    if turns and speaker != len(turns) % 2:
        whole = joined(contexts[-1], given, turns[-1] + acts if speaker == SYSTEM else ())
        limits.within(len(whole.signals), limits.SIGNALS, "signals in a turn")
        limits.within(len(whole.allowed or ()), limits.ALLOWED_ACTS, "allowed acts")
        contexts[-1] = whole
    elif speaker == USER:
        contexts.append(given)
    elif given is not NO_CONTEXT:
        contexts[-1] = Context(contexts[-1].signals, given.allowed, given.probability)


def join_contexts(turns: Sequence[Turn]) -> Given:
    """The contexts that go with `join_turns`."""
    if not as_given(turn.context for turn in turns):
        return ()
    contexts = [NO_CONTEXT]
    whole: list[tuple[str, ...]] = []
    for turn in turns:
        acts = live_acts(turn.acts)
        add_context(contexts, whole, Turn(turn.speaker, acts, turn.context))
        _join(whole, turn.speaker, acts)
    return tuple(contexts)


def parse_contexts(turns: Sequence[Mapping[str, Any]]) -> Given:
    """The contexts of turns that `parse_turns` has accepted."""
    if sum(map(len, turns)) == 2 * len(turns) or context_fields.FIELDS.isdisjoint(chain.from_iterable(turns)):
        return ()
    parsed = []
    for number, turn in enumerate(turns, 1):
        speaker = parse_speaker(turn["speaker"])
        try:
            parsed.append(Turn(speaker, tuple(turn["acts"]), context_fields.of_turn(speaker == USER, turn)))
        except InputError as error:
            raise InputError(f"turn {number}: {error}") from None
    return join_contexts(parsed)


def _with_ending(turns: Turns, contexts: Given, ending: object) -> Given:
    """An ending is a choice of the system's that has no turn to carry its fields."""
    if not isinstance(ending, Mapping) or context_fields.FIELDS.isdisjoint(ending):
        return contexts
    if len(turns) % 2 == USER:
        raise InputError('"ending" is for a dialogue that the system ends, so the last turn must be the user\'s')
    whole = list(contexts) or [NO_CONTEXT] * (len(turns) // 2 + 1)
    add_context(whole, turns, Turn(SYSTEM, (), context_fields.of_turn(False, ending)))
    return as_given(whole)


def parse_turns(turns: object, check: Check = checked_acts) -> Turns:
    """Read a sequence of `{"speaker", "acts"}` mappings, from JSON or from a program."""
    if not _is_sequence(turns):
        raise InputError('"turns" is missing or is not a list')
    return join_turns((_parse_turn(number, turn) for number, turn in enumerate(turns, 1)), check)


def parse_json_turns(turns: Any, check: Check = checked_acts) -> Turns:
    """`parse_turns` for parsed JSON, with a quick way through sound turns whose speakers alternate."""
    try:
        speakers = [turn["speaker"] for turn in turns if type(turn["acts"]) is list]
        opening: list[tuple[str, ...]] = [()] if speakers[0] == "user" else []
        if len(speakers) == len(turns) and speakers == _ALTERNATING[len(opening) : len(opening) + len(turns)]:
            return tuple(opening + [check(tuple(turn["acts"])) for turn in turns])
    except (LookupError, TypeError, InputError):
        pass
    return parse_turns(turns, check)  # It joins any others, or says what is wrong with them.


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


def _verdict(success: object) -> bool:
    if success not in (True, False):
        raise InputError(f'"success" is {excerpt(success)}, not true or false')
    return bool(success)


def parse_key(key: object) -> str | None:
    return _label({"key": key}, "key")


def parse_outcome(name: object, success: object, origin: str = "") -> Outcome:
    if (tidy := _label({"id": name}, "id")) is None:
        raise InputError('"id" is missing')
    return Outcome(tidy, _verdict(success), origin)


def describe(turns: Turns, record: dict[str, Any], origin: str = "", contexts: Given = ()) -> Dialogue:
    """Make a dialogue of joined turns and the optional keys of its record."""
    if not turns:
        raise InputError("the dialogue has no turns")
    role = _label(record, "role")
    success = record.get("success")
    version = record.get("version")
    if role is not None and (role := role.casefold()) not in ROLES:
        raise InputError(f'"role" is {excerpt(role)}, not one of {", ".join(ROLES)}')
    verdict = None if success is None else _verdict(success)
    if version is not None and (type(version) is not int or not 0 < version < 2**63):
        raise InputError(f'"version" is {excerpt(version)}, not a version number')
    name = _label(record, "id")
    group = _label(record, "group")
    time = _label(record, "time")
    handwritten = record.get("handwritten") is True
    if "ending" in record:
        contexts = _with_ending(turns, contexts, record["ending"])
    key, policy = (_label(record, "key"), _label(record, "policy")) if version else (None, None)
    return Dialogue(turns, name, role, group, verdict, version, time, origin, handwritten, contexts, key, policy)


def from_record(record: object, origin: str = "") -> Dialogue:
    """Read one parsed line of JSON Lines."""
    if not isinstance(record, dict):
        raise InputError('a dialogue is an object with "turns"')
    turns = parse_json_turns(record.get("turns"))
    contexts = parse_contexts(record["turns"])
    if type(record.get("version", 0)) is not int:  # Such as "2.3.1", which is the application's own.
        record = {**record, "version": None}
    return describe(turns, record, origin, contexts)
