"""A drafted task as commented TOML."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import tomlkit

from apfsba.tasks.file import parse_task
from apfsba.tasks.task import Task

_WIDTH = 100
_GUESSED = "Remove this once you have checked the rule. Until then, simulation corrects only glaring faults."
_CONTRACT = (
    "Live replies confirm no empty slot, and commit only once and not after a refusal, whatever the guards say. "
    'Commitments and refusals are known by their names; if those mislead, list them as "commits" and "refusals".'
)
_NEW_FALLBACK = "say_again"
_UNLOGGED = 'The logs have no hand-over or "say again", so this act is new: your bot must word it.'


@dataclass(frozen=True)
class DraftRule:
    why: str = ""  # Empty where the comment on the rule before covers this one too.
    each: Sequence[str] = ()
    system: Sequence[str] = ()
    user: Sequence[str] = ()
    needs: Sequence[str] = ()
    clears: Sequence[str] = ()
    sets: Sequence[str] = ()

    def expanded(self) -> list["DraftRule"]:
        """One rule for each value of `each`."""
        parts = self.system, self.user, self.needs, self.clears, self.sets
        filled = ([[text.replace("{x}", x) for text in texts] for texts in parts] for x in self.each)
        return [DraftRule(self.why, (), *one) for one in filled] or [self]

    def table(self) -> dict[str, list[str]]:
        keys = {"each": self.each, "system": self.system, "user": self.user}
        keys |= {"if": self.needs, "clear": self.clears, "set": self.sets}
        return {key: list(texts) for key, texts in keys.items() if texts}

    def lines(self) -> list[str]:
        return ["", *_comment(self.why), "[[rule]]", *(_entry(key, texts) for key, texts in self.table().items())]


@dataclass(frozen=True)
class DraftGuard:
    why: str
    acts: Sequence[str]
    needs: Sequence[str]
    each: Sequence[str] = ()

    def lines(self) -> list[str]:
        keys = {"each": self.each, "acts": self.acts, "if": self.needs}
        return ["", *_comment(self.why), "[[guard]]", *(_entry(key, texts) for key, texts in keys.items() if texts)]


@dataclass
class Draft:
    """The comments are the drafter's own words. Text from the logs appears only in quoted strings."""

    name: str
    max_turns: int
    backend: list[str]
    hang_up: list[str]
    rules: list[DraftRule] = field(default_factory=list)
    success: list[str] = field(default_factory=list)
    heading: str = ""
    success_note: str = ""
    guards: list[DraftGuard] = field(default_factory=list)
    anew: list[str] = field(default_factory=list)
    defaults: list[str] = field(default_factory=list)
    needs: dict[str, list[str]] = field(default_factory=dict)
    fallback: str | None = None  # A logged act.

    def task(self) -> Task:
        return parse_task(self.toml(), "the drafted task")

    def toml(self) -> str:
        lines = [
            *_comment(self.heading),
            f"name = {tomlkit.string(self.name).as_string()}",
            "",
            "# A longer dialogue fails. Each system or user turn counts as one.",
            f"max_turns = {self.max_turns}",
            "",
            '# System acts that the world imposes, such as "nothing matches". No policy may choose or avoid them.',
            _entry("backend", self.backend),
            "",
            "# User acts that end a dialogue.",
            _entry("hang_up", self.hang_up),
            "",
            "# Slots whose values should steer the dialogue, such as a yes/no. Only these values are stored.",
            "keep_values = []",
            "",
            *_comment(self.success_note),
            "[success]",
            f"any = [{_array(self.success, len('any = []'))}]",
            *_comment(_GUESSED),
            "guessed = true",
            *(line for rule in self.rules for line in rule.lines()),
            *(line for guard in self.guards for line in guard.lines()),
            "",
            *_comment(_CONTRACT),
            "[contract]",
            "# User acts that begin another transaction, after which the system may commit again.",
            _entry("anew", self.anew),
            "# Slots for which your bot always has a value, so that it may confirm them unasked.",
            _entry("defaults", self.defaults),
            "",
            "# The slots and commitments that must come before an act. Until then the system asks for them.",
            "[contract.needs]",
            *(_entry(tomlkit.string(act).as_string(), slots) for act, slots in self.needs.items()),
            "",
            "# What the system says after an intent that the logs lack, or when it may say nothing else.",
            *([] if self.fallback else _comment(_UNLOGGED)),
            "[fallback]",
            _entry("acts", [self.fallback or _NEW_FALLBACK]),
        ]
        return _document(lines)


def plain_toml(heading: str, values: Mapping[str, object]) -> str:
    return _document([*_comment(heading), tomlkit.dumps(values).rstrip("\n")])


def _document(lines: Iterable[str]) -> str:
    return "".join(f"{_printable(line)}\n" for line in "\n".join(lines).split("\n"))


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _entry(key: str, texts: Iterable[str]) -> str:
    return f"{key} = {_array(texts, len(key) + 3)}"


def _array(texts: Iterable[str], taken: int) -> str:
    """On one line if it fits beside the columns that are `taken`."""
    array = tomlkit.item(list(texts))
    line = array.as_string()
    return line if taken + len(line) <= _WIDTH else array.multiline(True).as_string()


def _printable(line: str) -> str:
    """Escape what TOML allows in a string but a terminal would obey, such as C1 controls and direction marks."""
    if line.isprintable():
        return line
    encodable = line.encode(errors="replace").decode()
    return "".join(one if one.isprintable() else f"\\U{ord(one):08X}" for one in encodable)
