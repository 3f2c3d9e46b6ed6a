"""Completing a task that has no success rule, from labelled dialogues and with as few attributes as will do."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import TypeVar

from apfsba.corpus.acts import symbol
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.errors import InputError, excerpt
from apfsba.tasks.amendments import derived_heading, with_needs
from apfsba.tasks.check import Judge, Reservoir
from apfsba.tasks.contract import Contract
from apfsba.tasks.drafting import rules, terms
from apfsba.tasks.drafting.draft import ESSENTIAL, turn_limit
from apfsba.tasks.drafting.success import fit
from apfsba.tasks.drafting.survey import Sampled, Survey
from apfsba.tasks.drafting.writing import DraftRule, plain_toml
from apfsba.tasks.file import parse_task, suggestion
from apfsba.tasks.task import Task, counted_turns

T = TypeVar("T")
_SAMPLED = 2_000
_ADVICE = (
    'Give some dialogues "success": true and some "success": false, or give --task a task with a [success] rule; '
    "`apfsba task draft` proposes one."
)


def labelled_sample(dialogues: Iterable[T], label: Callable[[T], bool | None]) -> list[T]:
    """A bounded sample that has both labels, however rare one is. Unlabelled dialogues fill what room is left."""
    labelled = Reservoir[T](_SAMPLED)
    unlabelled = Reservoir[T](_SAMPLED)
    first: dict[bool, T] = {}
    for one in dialogues:
        if (success := label(one)) is None:
            unlabelled.add(one)
        else:
            labelled.add(one)
            first.setdefault(success, one)
    if len(first) < 2:
        lacking = "a `success` label" if not first else f"the label of a {'failure' if True in first else 'success'}"
        raise InputError(
            f"there is no success rule, and none can be derived: no dialogue outside the test set has {lacking}. "
            + _ADVICE
        )
    sampled = set(map(label, labelled.items))
    rare = [one for success, one in first.items() if success not in sampled]
    return [*labelled.items, *rare, *unlabelled.items[: _SAMPLED - len(labelled.items)]]


def derive_task(outline: Task, sample: Sequence[Sampled]) -> Task:
    """The outline with all that it lacks. `sample` is a `labelled_sample` as the outline's symbols, with markers."""
    survey = Survey((Dialogue(one.turns, success=one.label) for one in sample), valueless=True)
    given = tomllib.loads(outline.source)
    fallback = symbol(outline.fallback.acts) if outline.fallback else ()
    survey.impose(
        [act for act in survey.system if outline.backend.match((act.bare,))]
        if "backend" in given
        else [act for act in survey.backend if act.bare not in fallback],
        [act for act in survey.system if Contract(outline).refuses(act) and act.bare not in fallback],
    )
    found = _proposed(survey, outline)
    proposed = {key: table for key, table in found.items() if key not in given}
    if needs := found.get("contract", {}).get("needs"):
        given = with_needs(given, needs)
    settings = {
        "name": outline.name,
        "max_turns": turn_limit(one.turns for one in sample if one.label is not False),
        "backend": rules.bare(survey.backend),
        "hang_up": rules.bare(survey.hang_ups()),
    }

    def written(drafted: Sequence[DraftRule], success: Sequence[str]) -> Task:
        tables = [rule.table() for rule in drafted]
        # The outline's rules see what the drafted ones have just set. Only `opened` must wait for them.
        place = len(tables) - (bool(drafted) and drafted[-1].sets == rules.OPENED.sets)
        tables[place:place] = given.get("rule", [])
        values = settings | proposed | given | {"success": {"any": [list(success)], "guessed": True}, "rule": tables}
        return parse_task(plain_toml(derived_heading(outline, proposed), values), "the derived task")

    own = set(outline.names(reduce(or_, (rule.sets for rule in outline.rules), 0)))
    candidates = _changing(_candidates(survey), lambda name: name not in own)
    _require_known(outline, own.union(*(rule.sets for rule in candidates)))
    success = _fitted(written(candidates, ESSENTIAL), sample)
    return written(_needed(candidates, [*success, *outline.attributes]), success)


def _proposed(survey: Survey, outline: Task) -> dict[str, Mapping[str, object]]:
    """The tables that the logs call for. Nobody reads a derived task first, so its fallback is never a new act."""
    contract = Contract(outline)
    fallback = terms.fallback(survey)
    tables: dict[str, Mapping[str, object]] = {
        "contract": {
            "anew": terms.anew(survey, contract),
            "defaults": terms.defaults(survey, contract),
            "needs": terms.needs(survey, contract),
        },
        "fallback": {"acts": [fallback] if fallback and not outline.backend.match((fallback,)) else []},
    }
    return {key: table for key, table in tables.items() if any(table.values())}


def _candidates(survey: Survey) -> list[DraftRule]:
    """Every rule that might explain the labels, each for one slot."""
    results = survey.results()
    speakers = ((SYSTEM, survey.system), (USER, survey.user))
    drafted = [
        *rules.hearing(survey),
        *rules.asking(survey),
        rules.opening_with(results),
        *rules.serving(survey, [rules.Result(results)], survey.purposes(results)),
        *rules.answering(survey),
        *rules.owing(survey.obligations(results)),
        *rules.closing(survey.farewells()),
        *(rules.marking(speaker, act) for speaker, acts in speakers for act in acts),
        rules.OPENED,
    ]
    return [one for rule in drafted for one in rule.expanded()]


def _changing(drafted: Iterable[DraftRule], wanted: Callable[[str], bool]) -> list[DraftRule]:
    """The rules, cut down to what they do to the wanted attributes."""
    cut = (
        replace(rule, clears=list(filter(wanted, rule.clears)), sets=list(filter(wanted, rule.sets)))
        for rule in drafted
    )
    return [rule for rule in cut if rule.clears or rule.sets]


def _require_known(outline: Task, known: set[str]) -> None:
    for name in outline.attributes:
        if name not in known:
            raise InputError(
                f"the task uses the attribute {excerpt(name)}, which no rule sets and which could not be derived "
                f"from the dialogues{suggestion(name, known)}"
            )


def _fitted(task: Task, sample: Sequence[Sampled]) -> list[str]:
    """A dialogue that runs too long fails whatever the rule, so it says nothing about the rule."""
    judge = Judge(task)
    labelled = [
        (frozenset(task.names(judge.final(turns))), label)
        for turns, label in sample
        if label is not None and task.within_limit(counted_turns(turns))
    ]
    return fit(ESSENTIAL, ESSENTIAL, task.attributes, labelled)


def _needed(drafted: Sequence[DraftRule], conditions: Iterable[str]) -> list[DraftRule]:
    """The rules that these conditions depend on, directly or through other rules."""
    names = {condition.removeprefix("!") for condition in conditions}
    while True:
        kept = _changing(drafted, names.__contains__)
        read = {condition.removeprefix("!") for rule in kept for condition in rule.needs}
        if read <= names:
            return kept
        names |= read
