"""Acts as logs and programs write them, read into `name`, `name(slot)` and `name(slot=value)`.

Every act that comes from outside passes through here. Stored symbols and task files do not.
"""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from unicodedata import normalize

from apfsba import limits
from apfsba.corpus.act_names import is_name, is_slot
from apfsba.corpus.acts import Act, check_text, parse_act, split_act
from apfsba.corpus.memo import memoised
from apfsba.errors import InputError, excerpt

_PLAIN = re.compile(r"""[A-Za-z_-]{1,200}(?:\([A-Za-z_-]{1,200}(?:=[ !#-&*-9;<>-~]{0,5000})?\))?""")
_KEY = r"""["']?([^\W\d][\w./-]{0,200}(?: \w{1,40}){0,2}!?)["']?\s*"""
_FIRST_PAIR = re.compile(rf"\s*{_KEY}(=|:(?!//))")
_NEXT_PAIR = {sign: re.compile(rf"[,;&|\uff0c]\s*{_KEY}{sign}(?!//)") for sign in "=:"}
_QUOTED = re.compile(r"""\s*(?:"(?:[^"\\]|\\.)*"|'[^']*')(?=\s*(?:[,;&|]|$)|\s+[\w./-]+=)""", re.DOTALL)
_PAIR_AFTER_QUOTE = re.compile(r"\s+([^\W\d][\w./-]{0,200})=")
_URL = re.compile(r"\s*(?:[^\s,;?]+\?(?![;&|])|(?:\w+://|www\.)[^\s,;#]*#)[^\s,]*")  # As far as it has a query.
_COMPARED = re.compile(r"([^<>]*?\w)\s*(?:->|(?=[<>]))\s*(.+)", re.DOTALL)
_PAYLOAD = re.compile(r"(/?)([^(){}]*?)\s*(?:(\{.*\})|\(\s*(\{.*\})\s*\))", re.DOTALL)
_NEXT_ACT = re.compile(r"\s*[|;,&+]?\s*(?=[\w.-]+\s*\(.*\)$)", re.DOTALL)
_BETWEEN_SLOTS = re.compile(r"\s*[,;&|]\s*")
_ASKING = re.compile("req|ask", re.IGNORECASE)


class Reread(tuple[str, ...]):
    """A turn's acts, where reading has changed them. A digest goes by `written`, so that it outlasts such changes."""

    written: tuple[str, ...]


def reread(acts: tuple[str, ...], written: tuple[str, ...]) -> tuple[str, ...]:
    if acts == written:
        return written
    turn = Reread(acts)
    turn.written = written
    return turn


def as_written(acts: tuple[str, ...]) -> tuple[str, ...]:
    return acts.written if isinstance(acts, Reread) else acts


def read_turn(written: tuple[str, ...], keep_text: bool = False) -> tuple[str, ...]:
    """One turn's acts. Text in the place of an act is refused, or with `keep_text` left as an act that nobody knows."""
    limits.within(len(written), limits.ACTS_IN_TURN, "acts in a turn")
    if all(map(_PLAIN.fullmatch, written)):
        return written
    acts = tuple(act for text in written for act in (_read_or_keep if keep_text else read_acts)(text))
    limits.within(len(acts), limits.ACTS_IN_TURN, "acts in a turn")
    try:
        list(map(parse_act, written))
    except InputError:  # A digest cannot be made of it.
        return acts
    return reread(acts, written)


def _read_or_keep(text: str) -> tuple[str, ...]:
    try:
        return read_acts(text)
    except InputError:
        parse_act(text)
        return (text,)


@memoised
def read_acts(text: str) -> tuple[str, ...]:
    """The acts that a string stands for. One that is an act as it stands comes back unchanged."""
    limits.within(len(text), limits.ACT_CHARACTERS, "characters in an act")
    parts = _side_by_side(normalize("NFC", check_text(text)).strip())
    acts = [parse_act(str(_checked(act, text))) for part in parts for act in _read(part)]
    with suppress(InputError):
        if acts == [parse_act(text)]:
            return (text,)
    return tuple(map(str, acts))


@memoised
def is_text(stored: str) -> bool:
    """Whether an act that release 0.1.0 stored has a sentence or a value in its name or slot."""
    bare = split_act(stored).bare
    try:
        return [act.casefold() for act in read_acts(bare)] != [bare.casefold()]
    except InputError:
        return True


def one_value(value: str) -> str:
    """A value, in quotes if it would otherwise be read as several slots or acts."""
    if ("=" in value and len(_pairs(f"slot={value}")) > 1) or (")" in value and _side_by_side(f"a(b={value})")[1:]):
        return json.dumps(value, ensure_ascii=False)
    return value


def _side_by_side(text: str) -> list[str]:
    """The acts of `inform(a=1)&request(b)`."""
    parts = []
    start = depth = 0
    for mark in re.finditer(r'"(?:[^"\\]|\\.)*"|[()]', text):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if mark[0] == ")" and not depth and (gap := _NEXT_ACT.match(text, mark.end())):
            parts.append(text[start : mark.end()])
            start = gap.end()
    return [*parts, text[start:]]


def _read(text: str) -> list[Act]:
    if payload := _PAYLOAD.fullmatch(text):
        slash, name, braces, enclosed = payload.groups()
        if "=" not in name:
            return list(_with_payload(name or "inform", braces or enclosed, bool(slash)))
    first = _FIRST_PAIR.match(text)
    # `Ann: hello` is a line of a transcript, and `faq:hours` may be meant as a name.
    if first and (first[2] == "=" or (first[1].islower() and " " not in first[1] and text[first.end() :][:1] == " ")):
        return [Act("inform", *pair) for pair in _pairs(text)]
    name, _, inside = text.partition("(")
    if inside.endswith(")") and name.strip() and (pairs := _pairs(inside[:-1])):
        return [Act(name.strip(), *pair) for pair in pairs]
    act = parse_act(text)
    if act.value is None and (compared := _COMPARED.fullmatch(act.slot)):
        return [Act(act.name, *compared.groups())]
    slots = _BETWEEN_SLOTS.split(act.slot)
    if len(slots) > 1 and all(slots) and (act.slot.islower() or _ASKING.match(act.name)):
        return [*(Act(act.name, slot) for slot in slots[:-1]), act._replace(slot=slots[-1])]
    return [act]


def _pairs(text: str) -> list[tuple[str, str]]:
    """The slots and values of `a=1, b=2` or `a: 1, b: 2`. Quotes and URLs keep a value whole."""
    found = _FIRST_PAIR.match(text)
    if not found:
        return []
    following = _NEXT_PAIR[found[2]]
    pairs = []
    while found:
        slot, start = found[1], found.end()
        quoted = _QUOTED.match(text, start)
        whole = quoted or _URL.match(text, start)
        end = whole.end() if whole else start
        found = (quoted and _PAIR_AFTER_QUOTE.match(text, end)) or following.search(text, end)
        pairs.append((slot, text[start : found.start() if found else None].strip()))
    return [(slot, _unquoted(value)) for slot, value in pairs]


def _unquoted(value: str) -> str:
    """The quotes stay around what would be read in another way without them."""
    return value[1:-1] if _QUOTED.fullmatch(value) and not re.search(r"""[=)]|^\s*["']""", value[1:-1]) else value


def _with_payload(name: str, braces: str, as_rasa: bool) -> Iterator[Act]:
    """`inform{"city": "Rome"}`. After a slash it is a message of Rasa's: an intent, and entities that inform."""
    slots = _object(braces)
    if (as_rasa and name != "inform") or not slots:
        yield Act(name)
    for slot, given in slots:
        for value in given if isinstance(given, list) else [given]:
            written = value if isinstance(value, str) else json.dumps(value, default=str, skipkeys=True)
            yield Act("inform" if as_rasa else name, str(slot).strip(), "" if value is None else one_value(written))


def _object(braces: str) -> list[tuple[object, object]]:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            if isinstance(parsed := parse(braces), dict):
                return list(parsed.items())
    if pairs := _pairs(braces[1:-1]):
        return list(pairs)
    raise InputError(f'{excerpt(braces)} is not an object of slots and values, such as {{"city": "Rome"}}')


def _checked(act: Act, text: str) -> Act:
    limits.within(len(act.bare), limits.NAME_CHARACTERS, "characters in an act's name and slot")
    if ")" in act.name or not is_name(act.name):
        raise InputError(
            f"{excerpt(text)} reads like text, not like an act, and names of acts are stored; "
            "write a name such as book_table, and put values in slots, as in inform(city=Rome)"
        )
    if not re.search("[()]", act.slot):
        if is_slot(act.slot):
            return act
        # Capitals suggest a value, but not in what has a value of its own or is asked for.
        if (act.value is not None or _ASKING.match(act.name)) and is_slot(act.slot.lower()):
            return act._replace(slot=act.slot.lower())
    raise InputError(
        f"the slot in {excerpt(text)} reads like text or a value, and names of slots are stored; "
        "write a name such as card_number, and put the value after =, as in inform(city=Rome)"
    )
