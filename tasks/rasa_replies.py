"""A Rasa bot's rules as fixed replies, with the `[[rule]]` tables that track what their conditions test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tomlkit

from apfsba.corpus.acts import Act, parse_act
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue, Turns
from apfsba.corpus.readers.rasa_rules import Bot, RasaRule
from apfsba.corpus.readers.rasa_steps import FORM_ENDED, NAME
from apfsba.errors import InputError, excerpt
from apfsba.tasks.drafting.writing import DraftRule, plain_toml
from apfsba.tasks.task import Task

Acts = tuple[str, ...]
_IN_FORM, _SPOKE = "rasa_in_form", "rasa_spoke"
_SET, _RESET, _LOOP = "slot_was_set", "slot_was_reset", "active_loop"
_NO_FORM = f"{_LOOP}(null)"
_HEADING = (
    "The bot's Rasa rules. The attributes named rasa_* track what their conditions test. The first reply that "
    "matches is said, so the most specific come first. A rule that interrupts a form then goes back to it."
)


class _Reply(NamedTuple):
    """A fixed reply, but for the user's acts that it answers."""

    depth: int  # The turns of its rule that lead up to it.
    system: Acts
    needs: Acts
    say: Acts
    resumes: bool  # Whether an active form goes on after it.


class Conversion:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._forms = dict.fromkeys(form for form in bot.forms if NAME.fullmatch(form))
        self._values: defaultdict[str, set[str]] = defaultdict(set)  # By slot, those that are tested.
        self._entities: set[str] = set()
        self._progress: list[DraftRule] = []
        self._replies: dict[_Reply, list[str]] = {}
        self._converted: list[list[tuple[str, _Reply]]] = []  # For each rule, the acts answered and their replies.
        self._left_out = list(bot.unread)
        for rule in bot.rules:
            try:
                self._add(rule)
            except InputError as error:
                self._left_out.append((rule.origin, str(error)))

    def track_forms_in(self, stories: Iterable[Dialogue]) -> None:
        """Keep the value of a slot that stories set to the names of forms, since it tells which form comes next."""
        values: defaultdict[str, set[str]] = defaultdict(set)
        for act in (parse_act(act) for story in stories for acts in story.turns[SYSTEM::2] for act in acts):
            if act.name == _SET and act.value and act.value in self._forms and NAME.fullmatch(act.slot):
                values[act.slot].add(act.value)
        for slot, named in values.items():
            if len(named) > 1:
                self._values[slot].update(value.casefold() for value in named)

    def added_to(self, source: str) -> str:
        """A task's text with the tables at its end. A value that a rule tests has to stay in the symbol."""
        if not self._replies:
            return source
        if kept := sorted(slot for slot, values in self._values.items() if values):
            document = tomlkit.parse(source)
            document["keep_values"] = list(dict.fromkeys([*document.get("keep_values", []), *kept]))
            source = tomlkit.dumps(document)
        rules = [rule.table() for rule in (*self._tracking(), *self._progress)]
        tables = {"rule": rules, "reply": list(self._tables())}
        return f"{source}\n{plain_toml(_HEADING, {key: listed for key, listed in tables.items() if listed})}"

    def summary(self, task: Task, stories: Iterable[Dialogue]) -> Iterator[str]:
        total = len(self._converted) + len(self._left_out)
        yield f"Wrote {len(self._converted):,} of the bot's {total:,} Rasa rules as fixed replies."
        for origin, cause in self._left_out:
            yield f"left out the rule at {origin}: {cause}"
        overruled = {story.origin: label for story in stories for label in _overruling(task, story.turns)}
        for origin, label in overruled.items():
            yield f"warning: {label} overrules the story at {origin}"

    def lacking(self, task: Task) -> int:
        """How many rules have a user's turn that no fixed reply of the task names."""
        answering = [reply.user for reply in task.replies if reply.user]
        return sum(
            not all(any(patterns.match((heard.casefold(),)) for patterns in answering) for heard, _ in replies)
            for replies in self._converted
        )

    def _add(self, rule: RasaRule) -> None:
        replies: list[tuple[str, _Reply]] = []
        progress: list[DraftRule] = []
        for number, turns in enumerate(rule.ways, 1):
            _check(rule, turns)
            way = list(self._along(rule, turns))
            if len(way) > 1:
                progress += _chain(way, f"rasa_rule_{len(self._converted) + 1}_{number}")
            replies += way
        if not replies:
            raise InputError("it has no steps")
        self._converted.append(replies)
        self._progress += progress
        for heard, reply in replies:
            self._replies.setdefault(reply, []).append(heard)

    def _along(self, rule: RasaRule, turns: Turns) -> Iterator[tuple[str, _Reply]]:
        """A reply for each of the user's turns, with the conditions that are new at that turn."""
        form = rule.form
        slots = dict(rule.slots)
        for i in range(USER, len(turns) - 1, 2):
            before = list(map(parse_act, turns[i - 1]))
            heard, *details = map(parse_act, turns[i])
            for act in (*before, *details):
                if act.name in (_SET, _RESET):
                    slots[act.slot] = None if act.name == _RESET else act.value or ""
                elif act.name == _LOOP:
                    form = "" if str(act) == _NO_FORM else act.slot
            if heard.name == FORM_ENDED:
                form = None
            entities = [act.slot for act in details if act.name == "inform"]
            self._entities.update(entities)
            needs = [
                *([f"!{_SPOKE}"] if rule.at_start and i == USER and not before else []),
                *self._form_needs(form),
                *(name for slot, value in slots.items() for name in self._slot_needs(slot, value)),
                *(f"rasa_entity_{entity}" for entity in entities),
            ]
            say = turns[i + 1]
            is_general = form is None and heard.name != FORM_ENDED
            resumes = is_general and not any(act.startswith(f"{_LOOP}(") for act in say)
            yield heard.bare, _Reply(i + bool(turns[0]), _actions(turns[i - 1])[-1:], tuple(needs), say, resumes)
            slots = {}

    def _form_needs(self, form: str | None) -> list[str]:
        if not form:
            return [] if form is None else [f"!{_IN_FORM}"]
        self._forms[form] = None
        return [f"rasa_form_{form}"]

    def _slot_needs(self, name: str, value: str | None) -> list[str]:
        """As in Rasa, only bool and categorical slots are told apart by their values."""
        slot = self._bot.slots.get(name)
        if slot and not slot.influences:
            return []
        if name == "requested_slot":
            raise InputError("it tests requested_slot, and a form's questions are not turns")
        if slot and slot.has_initial_value:
            raise InputError(f"it tests the slot {excerpt(name)}, whose initial value no turn shows")
        if value and (not slot or slot.kind not in ("text", "list", "bool", "categorical")):
            kind = f"is of the type {excerpt(slot.kind)}" if slot else "is in no domain file that was read"
            raise InputError(f"it tests the value of the slot {excerpt(name)}, which {kind}")
        values = self._values[name]
        if value and slot and slot.kind in ("bool", "categorical"):
            values.add(value.casefold())
            return [f"rasa_slot_{name}={value.casefold()}"]
        return [f"{'!' * (value is None)}rasa_slot_{name}"]

    def _tracking(self) -> Iterator[DraftRule]:
        needed = {name.removeprefix("!") for reply in self._replies for name in reply.needs}
        needed.update(name.removeprefix("!") for rule in self._progress for name in rule.needs)
        if _SPOKE in needed:
            yield DraftRule(system=["*"], sets=[_SPOKE])
        if len(self._forms) > 1:  # No rule tests this, but stories go back to the form that was left unfinished.
            forms = list(self._forms)
            yield DraftRule(each=forms, system=[f"{_LOOP}(*)"], needs=["rasa_form_{x}"], sets=["rasa_left_{x}"])
            yield DraftRule(each=forms, system=[f"{_LOOP}({{x}})"], clears=["rasa_left_{x}"])
        if self._forms or _IN_FORM in needed:
            every = [_IN_FORM, *(f"rasa_form_{form}" for form in self._forms)]
            yield DraftRule(system=[f"{_LOOP}(*)"], clears=every, sets=[_IN_FORM])
            yield DraftRule(system=[_NO_FORM], clears=every)
            yield DraftRule(user=[f"{FORM_ENDED}(*)"], clears=every)
        if self._forms:
            yield DraftRule(each=list(self._forms), system=[f"{_LOOP}({{x}})"], sets=[_IN_FORM, "rasa_form_{x}"])
        for slot, values in self._values.items():
            name = f"rasa_slot_{slot}"
            valued = {f"{name}={value}": f"{_SET}({slot}={value})" for value in sorted(values)}
            yield from _after_either(f"{_RESET}({slot})", DraftRule(clears=[name, *valued]))
            yield from _after_either(f"{_SET}({slot})", DraftRule(clears=list(valued), sets=[name]))
            for attribute, pattern in valued.items():
                yield from _after_either(pattern, DraftRule(sets=[attribute]))
        if entities := sorted(self._entities):
            yield DraftRule(each=entities, user=["*"], clears=["rasa_entity_{x}"])
            yield DraftRule(each=entities, user=["inform({x})"], sets=["rasa_entity_{x}"])

    def _tables(self) -> Iterator[dict[str, list[str]]]:
        for reply in sorted(self._replies, key=lambda reply: (-reply.depth, -len(reply.needs))):
            heard = list(dict.fromkeys(self._replies[reply]))
            if reply.resumes and self._forms:
                in_form = DraftRule("", list(self._forms), reply.system, heard, [*reply.needs, "rasa_form_{x}"])
                yield in_form.table() | {"say": [*reply.say, "{x}", f"{_LOOP}({{x}})"]}
            yield DraftRule(system=reply.system, user=heard, needs=reply.needs).table() | {"say": list(reply.say)}


def _actions(acts: Acts) -> Acts:
    return tuple(act for act in acts if "(" not in act)


def _after_either(pattern: str, rule: DraftRule) -> Iterator[DraftRule]:
    yield DraftRule(system=[pattern], clears=rule.clears, sets=rule.sets)
    yield DraftRule(user=[pattern], clears=rule.clears, sets=rule.sets)


def _check(rule: RasaRule, turns: Turns) -> None:
    """Refuse what a whole reply to a user's turn cannot do."""
    if len(turns) < 3 or len(_actions(turns[0])) > 1:
        raise InputError("an action follows another action, and a fixed reply answers a user's turn")
    if not rule.waits and not turns[-1][-1].startswith(f"{_LOOP}("):
        raise InputError("it does not wait for the user, and a fixed reply is a whole turn")
    named = [*(act for acts in turns for act in acts), *map(str, rule.slots), rule.form or ""]
    if any("*" in text or "{x}" in text for text in named):
        raise InputError("a pattern cannot spell the * or {x} in it")
    for acts in turns[2::2]:
        parsed: list[Act] = list(map(parse_act, acts))
        first_slot = next((i for i, act in enumerate(parsed) if act.name in (_SET, _RESET)), len(acts))
        if _actions(acts[first_slot:]):
            raise InputError("an action depends on a slot that is set in the same turn")


def _chain(way: list[tuple[str, _Reply]], name: str) -> list[DraftRule]:
    """Make each reply of a rule with several turns need the turns before it, and give the rules that track them.

    The later turns come first, so that each sees what the user's previous turn left.
    """
    rules: list[DraftRule] = []
    for i, (heard, reply) in enumerate(way):
        reached = f"{name}_turn_{i + 1}"
        needs = [*reply.needs, *([f"{name}_turn_{i}"] if i else [])]
        reaching = DraftRule(system=reply.system, user=[heard], needs=needs, sets=[reached])
        rules[:0] = [DraftRule(user=["*"], clears=[reached]), reaching]
        if i:
            way[i] = heard, reply._replace(needs=(reached,))
    return rules


def _overruling(task: Task, turns: Turns) -> Iterator[str]:
    """The labels of the fixed replies that would take other actions than a story does."""
    attributes = [attributes for attributes, _ in task.follow(turns)]
    for i in range(SYSTEM + 2, len(turns), 2):
        system, user = map(task.symbol, turns[i - 2 : i])
        for reply in task.replies:
            fits = all(not one or one.match_turn(acts) for one, acts in ((reply.system, system), (reply.user, user)))
            if fits and not reply.condition.unmet(attributes[i - 1]):
                if _actions(reply.say) != _actions(turns[i]):
                    yield reply.label
                break
