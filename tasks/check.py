"""How a task judges logged dialogues, and whether a useless manager could satisfy it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from operator import and_, or_
from random import Random
from typing import Generic, TypeVar

from apfsba.corpus.acts import Symbol
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.errors import InputError, excerpt
from apfsba.tasks.file import idle_patterns, idle_tests
from apfsba.tasks.task import Task, bits, counted_turns, follow

T = TypeVar("T")
Symbols = tuple[Symbol, ...]
"""A dialogue without its values. Turn i is by speaker i % 2."""

REPLAYED = 300  # Logged users that each useless manager meets.
_REPEATED = 100  # The commonest system turns, each tried as the one thing that a manager says.
_LAX = 0.1  # A useless manager's TC that earns a warning.
_POOR_AGREEMENT = 0.8


@dataclass(frozen=True)
class RuleUse:
    rule: str  # Such as "rule 2 (food)".
    effect: str
    times: int
    dialogues: int


@dataclass(frozen=True)
class Agreement:
    """The task's verdicts against the logs' own `success` labels."""

    labelled: int
    rate: float
    false_passes: int
    false_failures: int


@dataclass(frozen=True)
class Sample:
    id: str | None
    origin: str
    turns: Symbols
    label: bool | None
    unmet: tuple[str, ...]  # Conditions as the task writes them, and "max_turns" if it ran too long.


@dataclass(frozen=True)
class Baseline:
    """A useless manager's TC when logged users say their turns to it, whatever it asks."""

    manager: str
    tc: float


@dataclass(frozen=True)
class TaskCheck:
    task: str
    dialogues: int
    tc: float
    adl: float
    rules: tuple[RuleUse, ...]
    unmet: dict[str, int]  # How many dialogues fail each condition, the commonest first.
    agreement: Agreement | None
    passes: tuple[Sample, ...]
    failures: tuple[Sample, ...]
    baselines: tuple[Baseline, ...]
    warnings: tuple[str, ...]
    derived: str | None = None  # The success rule, if it was derived from the labels.


class Reservoir(Generic[T]):
    """An even sample of a stream, the same on every run."""

    def __init__(self, size: int) -> None:
        self.items: list[T] = []
        self.seen = 0
        self._size = size
        self._random = Random(0).random

    def add(self, item: T) -> None:
        self.seen += 1
        if len(self.items) < self._size:
            self.items.append(item)
        elif (place := int(self._random() * self.seen)) < self._size:
            self.items[place] = item


class Judge:
    """A task's rules run over symbols, remembering the steps that dialogues share."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._update = lru_cache(1 << 16)(task.update)

    def follow(self, turns: Symbols) -> list[tuple[int, int]]:
        """The attributes after each turn, and the rules that fired on it."""
        return list(follow(turns, self._update))

    def final(self, turns: Symbols) -> int:
        return self.follow(turns)[-1][0] if turns else 0

    def passes(self, turns: Symbols, final: int) -> bool:
        return self.task.quality_metric(self.task.completed(final), counted_turns(turns))

    def unmet(self, turns: Symbols, final: int) -> tuple[str, ...]:
        """Why a dialogue fails, if it does."""
        conditions = tuple(self.task.unmet(final))
        return conditions if self.task.within_limit(counted_turns(turns)) else (*conditions, "max_turns")

    def tc(self, dialogues: Sequence[Symbols]) -> float:
        return sum(self.passes(turns, self.final(turns)) for turns in dialogues) / len(dialogues)


def check_task(task: Task, dialogues: Iterable[Dialogue], samples: int = 3) -> TaskCheck:
    judge = Judge(task)
    to_symbol = lru_cache(1 << 16)(task.symbol)
    said: tuple[Counter[Symbol], Counter[Symbol]] = (Counter(), Counter())
    fired_in_turn = Counter[int]()
    fired_in_dialogue = Counter[int]()
    unmet = Counter[str]()
    verdicts = Counter[tuple[bool, bool | None]]()  # The task's, then the log's.
    passes = Reservoir[Sample](samples)
    failures = Reservoir[Sample](samples)
    replayed = Reservoir[Symbols](REPLAYED)
    length = 0
    for dialogue in dialogues:
        turns = tuple(map(to_symbol, task.marked(dialogue)))
        steps = judge.follow(turns)
        fired_in_turn.update(fired for _, fired in steps)
        fired_in_dialogue.update({i for _, fired in steps if fired for i in bits(fired)})
        final = steps[-1][0] if steps else 0
        passed = judge.passes(turns, final)
        missing = judge.unmet(turns, final)
        unmet.update(missing)
        verdicts[passed, dialogue.success] += 1
        (passes if passed else failures).add(Sample(dialogue.id, dialogue.origin, turns, dialogue.success, missing))
        replayed.add(turns)
        length += counted_turns(turns)
        for speaker in (SYSTEM, USER):
            said[speaker].update(turns[speaker::2])
    if not replayed.seen:
        raise InputError("there are no dialogues to check the task on")
    tc = passes.seen / replayed.seen
    agreement = _agreement(verdicts)
    rules = _rule_uses(task, fired_in_turn, fired_in_dialogue)
    useless = baselines(judge, replayed.items, said[SYSTEM])
    system_acts, user_acts = ({act for acts in turns for act in acts} for turns in said)
    idle = idle_patterns(task, system_acts, user_acts) + idle_tests(task, user_acts)
    return TaskCheck(
        task=task.name,
        dialogues=replayed.seen,
        tc=tc,
        adl=length / replayed.seen,
        rules=rules,
        unmet=dict(unmet.most_common()),
        agreement=agreement,
        passes=tuple(passes.items),
        failures=tuple(failures.items),
        baselines=useless,
        warnings=(*idle, *_warnings(tc, agreement, useless), *_unused(task, rules)),
    )


def _rule_uses(task: Task, in_turn: Counter[int], in_dialogue: Counter[int]) -> tuple[RuleUse, ...]:
    times = Counter[int]()
    for fired, count in in_turn.items():
        times.update(dict.fromkeys(bits(fired), count))
    uses = []
    for i, rule in enumerate(task.rules):
        changes = (("clear", rule.clears), ("set", rule.sets))
        effect = "; ".join(f"{verb} {', '.join(task.names(mask))}" for verb, mask in changes if mask)
        uses.append(RuleUse(rule.label, effect, times[i], in_dialogue[i]))
    return tuple(uses)


def _agreement(verdicts: Counter[tuple[bool, bool | None]]) -> Agreement | None:
    agreed = verdicts[True, True] + verdicts[False, False]
    labelled = agreed + verdicts[True, False] + verdicts[False, True]
    return Agreement(labelled, agreed / labelled, verdicts[True, False], verdicts[False, True]) if labelled else None


def baselines(judge: Judge, logged: list[Symbols], said: Counter[Symbol]) -> tuple[Baseline, ...]:
    """The best that a manager can do by ending at once, by repeating one turn, or by opening and then repeating one."""
    task = judge.task
    opening = Counter(turns[0] if turns else () for turns in logged).most_common(1)[0][0]
    commonest = sorted(said, key=lambda acts: (-said[acts], acts))[:_REPEATED]
    unlike: dict[tuple[int, bool], Symbol] = {}  # Turns that the rules cannot tell apart are tried once.
    for acts in commonest:
        if not task.backend.match(acts):
            unlike.setdefault((task.matching(SYSTEM, acts), not acts), acts)
    choices = list(unlike.values()) or [()]

    def best(manner: str, replay: Callable[[Symbol, Symbols], Symbols]) -> Baseline:
        rates = {acts: judge.tc([replay(acts, turns) for turns in logged]) for acts in choices}
        acts = max(rates, key=rates.__getitem__)
        thing = (excerpt(" | ".join(acts), 200) if acts else "nothing") if rates[acts] else "any one thing"
        return Baseline(manner.format(thing), rates[acts])

    hangs_up = lru_cache(None)(task.hang_up.match)
    at_once = max(judge.tc([turns[:count] for turns in logged]) for count in (0, 1))
    return (
        Baseline("hangs up at once", at_once),
        best("says {} for ever", lambda acts, turns: _replay(hangs_up, acts, acts, turns)),
        best("opens as usual, then says {} for ever", partial(_replay, hangs_up, opening)),
    )


def _replay(hangs_up: Callable[[Symbol], bool], opening: Symbol, reply: Symbol, logged: Symbols) -> Symbols:
    turns = [opening]
    for user in logged[USER::2]:
        if hangs_up(user):
            return (*turns, user)
        turns += (user, reply)
    return tuple(turns)


def always_met(tc: float) -> list[str]:
    warning = "the success rule is always met in these logs, so it cannot tell their good dialogues from bad ones"
    return [warning] if tc == 1 else []


def met_by_useless(useless: Sequence[Baseline]) -> list[str]:
    lax = (one for one in useless if one.tc >= _LAX)
    return [f"the success rule is met by a manager that {one.manager}, with {one.tc:.0%} of users" for one in lax]


def _warnings(tc: float, agreement: Agreement | None, useless: Sequence[Baseline]) -> Iterable[str]:
    yield from always_met(tc)
    if tc == 0:
        yield "the success rule is never met in these logs, so there is no success to learn from"
    yield from met_by_useless(useless)
    if agreement and agreement.rate < _POOR_AGREEMENT:
        yield f"the success rule agrees with only {agreement.rate:.0%} of the logs' own labels"


def _unused(task: Task, uses: Sequence[RuleUse]) -> Iterable[str]:
    """A rule that only marks a fault is meant not to fire in good logs, and one that only serves guards need not."""
    faults = reduce(and_, (alternative.forbids for alternative in task.success))
    guarded = reduce(or_, (guard.condition.needs | guard.condition.forbids for guard in task.guards), 0)
    guarded &= ~reduce(or_, (alternative.needs | alternative.forbids for alternative in task.success))
    pairs = zip(task.rules, uses, strict=True)
    if idle := [rule.label for rule, use in pairs if not use.times and (rule.clears | rule.sets & ~faults) & ~guarded]:
        yield f"never fired: {', '.join(idle[:10])}" + (f" and {len(idle) - 10:,} more" if idle[10:] else "")
