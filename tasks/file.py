"""Reading and checking a task's TOML file."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

from apfsba import limits
from apfsba.corpus.acts import canonical, parse_act, spelling, split_act, symbol
from apfsba.corpus.dialogue import SPEAKERS, SYSTEM, USER
from apfsba.errors import InputError, excerpt
from apfsba.tasks.contract import commitment
from apfsba.tasks.signal_tests import SignalTest, is_marker, parse_test
from apfsba.tasks.task import TURN_COST, Condition, Fallback, FixedReply, Guard, Patterns, Rule, Task, Terms

BUILT_IN = Path(__file__).with_name("built_in")
_WARNINGS = 8
_KEYS = {
    "": (
        *("name", "max_turns", "turn_cost", "backend", "hang_up", "keep_values"),
        *("success", "rule", "guard", "reply", "fallback", "contract"),
    ),
    "reply": ("each", "system", "user", "if", "when", "say"),
    "contract": ("commits", "refusals", "anew", "defaults", "needs"),
    "success": ("any", "guessed"),
    "rule": ("each", "system", "user", "if", "when", "clear", "set"),
    "guard": ("each", "acts", "if", "when"),
    "fallback": ("acts", "max_distance", "max_visits"),
}


def built_in_tasks() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def load_task(name_or_file: str | Path) -> Task:
    """A built-in task by its name, or a task from a file."""
    path = BUILT_IN / f"{name_or_file}.toml" if name_or_file in built_in_tasks() else Path(name_or_file)
    try:
        with path.open(encoding="utf-8-sig") as file:
            source = file.read(limits.TASK_BYTES + 1)
    except OSError as error:
        known = ", ".join(built_in_tasks())
        raise InputError(f"{path}: {error.strerror}; a task is a TOML file or one of {known}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text; save it as UTF-8") from None
    return parse_task(source, str(path))


def parse_task(source: str, origin: str = "task") -> Task:
    if len(source) > limits.TASK_BYTES:
        raise InputError(f"{origin}: the file is longer than the limit of {limits.TASK_BYTES:,} characters")
    try:
        values = tomllib.loads(source)
    except ValueError as error:
        advice = "; the file holds no-break spaces or curly quotes" if re.search("[\xa0“”]", source) else ""
        raise InputError(f"{origin}: not valid TOML: {error}{advice}") from None
    except RecursionError:
        raise InputError(f"{origin}: lists or tables are nested too deeply") from None
    return _build(_Table(values, source, origin))


class _Table:
    """A table of the file, with one value of `each` filled in. Its errors point at a line."""

    def __init__(self, values: Any, source: str, origin: str, kind: str = "", index: int = 0, x: str | None = None):
        self.values = values
        self.source = source
        self.origin = origin
        self.kind = kind
        self.index = index
        self.x = x
        if not isinstance(values, dict):
            raise self.error("", f"{kind} must be a table")
        for key in values:
            if key not in _KEYS[kind]:
                misplaced = "; move it above the first [table]" if key in _KEYS[""] else ""
                raise self.error(key, f"unknown key {excerpt(key)}{misplaced or suggestion(key, _KEYS[kind])}")

    def error(self, key: str, cause: str) -> InputError:
        headers = list(re.finditer(rf"^[ \t]*\[+[ \t]*{self.kind}[ \t]*\]", self.source, re.MULTILINE))
        start = headers[self.index].start() if self.kind and self.index < len(headers) else 0
        found = re.compile(rf"^[ \t\[\"]*{re.escape(key)}\b", re.MULTILINE).search(self.source, start)
        line = self.source.count("\n", 0, found.start() if found and key else start) + 1
        return InputError(f"{self.origin}:{line}: {cause}")

    def table(self, kind: str) -> "_Table":
        return _Table(self.values.get(kind, {}), self.source, self.origin, kind)

    def tables(self, kind: str) -> Iterator["_Table"]:
        """Each `[[kind]]`, once for every value of its `each`."""
        listed = self.values.get(kind, [])
        if not isinstance(listed, list):
            raise self.error(kind, f"write each {kind} under its own [[{kind}]], with double brackets")
        count = 0
        for index, values in enumerate(listed):
            table = _Table(values, self.source, self.origin, kind, index)
            each = table.strings("each")
            if (count := count + max(len(each), 1)) > limits.RULES:
                raise table.error("each", f"too many {kind}s: the limit is {limits.RULES:,}")
            yield from [_Table(values, self.source, self.origin, kind, index, x) for x in each] or [table]

    def strings(self, key: str, values: object = None) -> list[str]:
        values = self.values.get(key, []) if values is None else values
        if not isinstance(values, list) or not all(isinstance(value, str) and value.strip() for value in values):
            raise self.error(key, f'"{key}" must be a list of non-empty strings, like ["a", "b"]')
        if not values and key in self.values and key in ("each", "system", "user", "acts"):
            raise self.error(key, f'"{key}" is empty; give it a value or leave it out')
        if self.x is None and any("{x}" in value for value in values):
            raise self.error(key, f'"{key}" uses {{x}}, but there is no "each" to fill it')
        if any(len(value) > limits.NAME_CHARACTERS for value in values):
            raise self.error(key, f'a string in "{key}" passes the limit of {limits.NAME_CHARACTERS} characters')
        return [normalize("NFC", value.strip().replace("{x}", self.x or "")) for value in values]

    def names(self, key: str, values: object = None) -> list[str]:
        return [text.casefold() for text in self.strings(key, values)]

    def patterns(self, key: str) -> Patterns:
        return parse_patterns(self.strings(key))

    def acts(self, key: str) -> tuple[str, ...]:
        written = self.strings(key)
        try:
            limits.within(len(written), limits.ACTS_IN_TURN, "acts in a turn")
            return tuple(str(parse_act(text)) for text in written)
        except InputError as error:
            raise self.error(key, str(error)) from None

    def tests(self, key: str) -> frozenset[SignalTest]:
        written = self.strings(key)
        try:
            return frozenset(map(parse_test, written))
        except InputError as error:
            raise self.error(key, str(error)) from None

    def flag(self, key: str) -> bool:
        value = self.values.get(key, False)
        if not isinstance(value, bool):
            raise self.error(key, f'"{key}" must be true or false')
        return value

    def number(self, key: str, least: int, most: int, kinds: tuple[type, ...] = (int,)) -> Any:
        value = self.values.get(key)
        if value is not None and (type(value) not in kinds or not least <= value <= most):
            whole = "whole " if float not in kinds else ""
            raise self.error(key, f'"{key}" must be a {whole}number from {least} to {most:,}')
        return value


def parse_patterns(written: Iterable[str]) -> Patterns:
    return Patterns(tuple(_tidy(text.casefold()) for text in written))


def _tidy(pattern: str) -> str:
    """Space a pattern as acts are spaced. One like `inform(*` is no act, and stays as written."""
    try:
        return canonical(pattern)
    except InputError:
        return pattern


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    return "".join(f"; the closest is {excerpt(near)}" for near in get_close_matches(word, sorted(known), 1, cutoff))


def _build(top: _Table) -> Task:
    rules = list(top.tables("rule"))
    is_outline = "success" not in top.values
    named = {name for rule in rules for name in rule.names("set")}
    if is_outline:  # It may use attributes that are yet to be derived.
        tables = *rules, *top.tables("guard"), *top.tables("reply")
        used = (name for table in tables for name in table.names("if") + table.names("clear"))
        named.update(name.removeprefix("!").strip() for name in used)
    attributes = sorted(named)
    if len(attributes) > limits.ATTRIBUTES:
        raise top.error("rule", f"too many attributes: {len(attributes):,}, and the limit is {limits.ATTRIBUTES:,}")
    bit = {name: 1 << i for i, name in enumerate(attributes)}

    def mask(table: _Table, key: str, names: list[str]) -> int:
        for name in names:
            if name.startswith("!"):
                raise table.error(key, f'an attribute cannot begin with "!": {excerpt(name)}')
            if name not in bit:
                raise table.error(key, f"no rule sets the attribute {excerpt(name)}{suggestion(name, bit)}")
        return sum(bit[name] for name in set(names))

    def condition(table: _Table, key: str, values: object = None) -> Condition:
        names = table.names(key, values)
        needs = mask(table, key, [name for name in names if name[0] != "!"])
        return Condition(needs, mask(table, key, [name[1:].strip() for name in names if name[0] == "!"]))

    def rule(table: _Table) -> Rule:
        if not table.names("set") and not table.names("clear"):
            raise table.error("", 'a rule needs "set" or "clear"')
        system, user = (table.patterns(key) if key in table.values else None for key in SPEAKERS)
        clears, sets = (mask(table, key, table.names(key)) for key in ("clear", "set"))
        label = f"rule {table.index + 1}" + (f" ({table.x})" if table.x else "")
        return Rule(label, system, user, condition(table, "if"), clears, sets, table.tests("when"))

    def guard(table: _Table) -> Guard:
        if not table.names("acts") or not (table.names("if") or table.names("when")):
            raise table.error("", 'a guard needs "acts" and "if" or "when"')
        return Guard(table.patterns("acts"), condition(table, "if"), table.tests("when"))

    def reply(table: _Table) -> FixedReply:
        if "say" not in table.values or not any(table.names(key) for key in ("system", "user", "if", "when")):
            raise table.error("", 'a reply needs "say", and one of "system", "user", "if" and "when"')
        system, user = (table.patterns(key) if key in table.values else None for key in SPEAKERS)
        label = f"reply {table.index + 1}" + (f" ({table.x})" if table.x else "")
        return FixedReply(label, system, user, condition(table, "if"), table.tests("when"), table.acts("say"))

    success = top.table("success")
    alternatives = success.values.get("any", [])
    is_nested = isinstance(alternatives, list) and all(isinstance(one, list) for one in alternatives)
    if not is_outline and not (alternatives and is_nested):
        raise success.error("any", '[success] needs "any": a list of lists of conditions, like [["booked"]]')
    name = top.values.get("name", Path(top.origin).stem)
    if not isinstance(name, str):
        raise top.error("name", '"name" must be a string')
    kept = frozenset(top.names("keep_values"))
    guards = tuple(map(guard, top.tables("guard")))
    turn_cost = top.number("turn_cost", 0, 1, (int, float))
    return Task(
        name=name,
        max_turns=top.number("max_turns", 1, limits.TURNS) or 60,
        attributes=tuple(attributes),
        rules=tuple(map(rule, rules)),
        success=tuple(condition(success, "any", alternative) for alternative in alternatives),
        backend=top.patterns("backend"),
        hang_up=top.patterns("hang_up"),
        guards=guards,
        fallback=_fallback(top, kept) if "fallback" in top.values else None,
        keep_values=kept,
        guessed=success.flag("guessed"),
        source=top.source,
        turn_cost=TURN_COST if turn_cost is None else float(turn_cost),
        replies=tuple(map(reply, top.tables("reply"))),
        terms=_terms(top.table("contract")),
    )


def _terms(table: _Table) -> Terms:
    commits, refusals = (table.patterns(key) if key in table.values else None for key in ("commits", "refusals"))
    return Terms(commits, table.patterns("anew"), table.patterns("defaults"), refusals, _needs(table))


def _needs(table: _Table) -> tuple[tuple[Patterns, frozenset[str]], ...]:
    listed = table.values.get("needs", {})
    if not isinstance(listed, dict) or not all(isinstance(slots, list) for slots in listed.values()):
        raise table.error("needs", '"needs" must list the slots of each act, like {"book" = ["day", "time"]}')
    if len(listed) > limits.RULES:
        raise table.error("needs", f'too many acts in "needs": the limit is {limits.RULES:,}')
    return tuple(
        (parse_patterns(table.strings("needs", [act])), frozenset(table.names("needs", slots)))
        for act, slots in listed.items()
    )


def _fallback(top: _Table, kept: frozenset[str]) -> Fallback:
    table = top.table("fallback")
    acts = spelling(table.acts("acts"), kept)
    if not acts:
        raise table.error("", '[fallback] needs "acts"')
    if top.patterns("backend").match(symbol(acts)):
        raise table.error("acts", "the fallback must always be possible, so it cannot be a backend act")
    return Fallback(
        acts, table.number("max_distance", 0, 10_000, (int, float)), table.number("max_visits", 1, limits.TURNS)
    )


def idle_patterns(task: Task, system_acts: Collection[str], user_acts: Collection[str]) -> list[str]:
    """A warning for each pattern that matches none of the (lower-case) acts in a corpus."""
    own = symbol(task.fallback.acts) if task.fallback else ()
    own += tuple(act for reply in task.replies for act in task.symbol(reply.say))
    heard = {SYSTEM: (*system_acts, *own), USER: tuple(act for act in user_acts if not is_marker(act))}
    used = [(SYSTEM, task.backend), (USER, task.hang_up), *((SYSTEM, guard.acts) for guard in task.guards)]
    terms = task.terms
    used += [(USER, terms.anew), *((SYSTEM, named) for named in (terms.commits, terms.refusals) if named)]
    used += [(SYSTEM, acts) for acts, _ in terms.needs]
    used += [
        (speaker, patterns)
        for rule in task.rules
        for speaker, patterns in enumerate((rule.system, rule.user))
        if patterns
    ]
    warnings = [
        f"the pattern {excerpt(text)} matches no {SPEAKERS[speaker]} act{suggestion(text, heard[speaker], 0)}"
        for speaker, text in dict.fromkeys((speaker, text) for speaker, patterns in used for text in patterns.texts)
        if not Patterns((text,)).match(heard[speaker])
    ]
    slots = {split_act(act).slot for act in heard[USER]} | {commitment(split_act(act)) for act in heard[SYSTEM]}
    warnings += [
        f"no user gives the slot {excerpt(slot)}, so no act waits for it{suggestion(slot, slots)}"
        for slot in sorted({slot for _, needed in terms.needs for slot in needed} - slots)
    ]
    if len(warnings) > _WARNINGS:
        warnings[_WARNINGS - 1 :] = [
            f"{len(warnings) - _WARNINGS + 1} more patterns match no act; is this the right task?"
        ]
    return warnings


def idle_tests(task: Task, user_acts: Collection[str]) -> list[str]:
    """A warning for each signal whose tests never hold, given the users' acts in a corpus with their markers."""
    held = {test.signal for test in task.signal_tests if test.marker in user_acts}
    idle = sorted({test.signal for test in task.signal_tests} - held)
    return [
        f"no test of the signal {excerpt(signal)} ever holds; check that the dialogues have it"
        for signal in idle[:_WARNINGS]
    ]
