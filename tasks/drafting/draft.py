"""A first task for a corpus, for its owner to check and edit."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from apfsba import limits
from apfsba.corpus.acts import Act
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.tasks.check import Judge, Symbols
from apfsba.tasks.contract import Contract
from apfsba.tasks.drafting import guarding, rules, terms
from apfsba.tasks.drafting.success import Outcome, fit, usual
from apfsba.tasks.drafting.survey import USUAL, Survey
from apfsba.tasks.drafting.writing import Draft, DraftRule
from apfsba.tasks.task import counted_turns

ESSENTIAL = ("served", "!blurted")  # Without these a useless manager succeeds, so no labels can remove them.
_STRAY = 0.03  # The share of good dialogues that may break a habit which the task then insists on.


def draft_task(dialogues: Iterable[Dialogue], name: str) -> str:
    """A commented task in TOML. The same dialogues in the same order give the same text."""
    survey = Survey(dialogues)
    results = survey.results()
    draft = Draft(
        name, turn_limit(survey.good), rules.bare(survey.backend), rules.bare(survey.hang_ups()), success=["opened"]
    )
    listening = [*rules.hearing(survey), *rules.asking(survey)]
    purposes = survey.purposes(results)
    listener = replace(draft, rules=[*listening, rules.OPENED])
    kinds = [_prerequisites(listener, survey, acts) for acts in _by_purpose(results, purposes)]
    needs = [name for name in kinds[0].needs if all(name in kind.needs for kind in kinds)]
    replying = [
        *rules.serving(survey, kinds, purposes),
        *rules.answering(survey),
        *rules.owing(survey.obligations(results)),
        *rules.closing(survey.farewells()),
        rules.OPENED,
    ]
    habits = _habits(
        replace(draft, rules=[*listening, *replying]), survey, list(rules.blurting(survey, results, needs))
    )
    draft.rules = [*listening, rules.opening_with(results), *habits, *replying]
    draft.success = _usual_success(draft, survey, needs)
    _fit_to_labels(draft, survey)
    _annotate(draft, survey)
    contract = Contract(draft.task())
    draft.anew, draft.defaults = terms.anew(survey, contract), terms.defaults(survey, contract)
    draft.needs = terms.needs(survey, contract)
    for tracking, guards in (
        guarding.confirming(survey, contract, draft.defaults),
        guarding.committing(survey, contract, draft.anew),
    ):
        draft.rules[-1:-1] = tracking
        draft.guards += guards
    draft.fallback = terms.fallback(survey)
    return draft.toml()


def turn_limit(good: Iterable[Symbols]) -> int:
    """A little above nearly all good dialogues."""
    lengths = sorted(map(counted_turns, good))
    return min(max(20, 10 * math.ceil(1.25 * lengths[int(0.99 * len(lengths))] / 10)), limits.TURNS)


def _outcomes(draft: Draft, dialogues: Iterable[Symbols]) -> list[Outcome]:
    judge = Judge(draft.task())
    return [frozenset(judge.task.names(judge.final(turns))) for turns in dialogues]


def _by_purpose(results: Sequence[Act], purposes: dict[Act, list[Act]]) -> list[list[Act]]:
    """The results in groups that the same wishes call for."""
    groups: dict[tuple[bool, ...], list[Act]] = {}
    for act in results:
        groups.setdefault(tuple(act in fitting for fitting in purposes.values()), []).append(act)
    return list(groups.values())


def _prerequisites(draft: Draft, survey: Survey, results: Sequence[Act]) -> rules.Result:
    """What is usually known by the last result; and failing that, whether some slot or other usually is."""
    texts = set(rules.bare(results))
    places = ([i for i in range(0, len(turns), 2) if texts.intersection(turns[i])] for turns in survey.good)
    known = _outcomes(draft, [turns[: at[-1]] for turns, at in zip(survey.good, places, strict=True) if at])
    slots = dict.fromkeys(act.slot for act in survey.informs)
    needs = usual([f"confirmed_{slot}" for slot in slots], known)
    needs = usual([*needs, *(f"heard_{slot}" for slot in slots if f"confirmed_{slot}" not in needs)], known)
    some = sum(any(name.startswith("heard_") for name in outcome) for outcome in known)
    return rules.Result(results, needs, not needs and some > USUAL * len(known))


def _habits(draft: Draft, survey: Survey, candidates: list[DraftRule]) -> list[DraftRule]:
    """The candidates, each cut down to the values of `each` for which it hardly ever fires in a good dialogue."""
    trials = {f"trial {i} {x}": replace(rule, each=[x]) for i, rule in enumerate(candidates) for x in rule.each}
    tried = [replace(rule, sets=[name]) for name, rule in trials.items()]
    outcomes = _outcomes(replace(draft, rules=[*tried, *draft.rules]), survey.good)
    strays = {name: {i for i, outcome in enumerate(outcomes) if name in outcome} for name in trials}
    chosen = set()
    failed = set[int]()
    for name in sorted(strays, key=lambda name: len(strays[name])):
        if len(failed | strays[name]) <= _STRAY * len(outcomes):
            chosen.add(name)
            failed |= strays[name]
    kept = ([x for x in rule.each if f"trial {i} {x}" in chosen] for i, rule in enumerate(candidates))
    return [replace(rule, each=each) for rule, each in zip(candidates, kept, strict=True) if each]


def _usual_success(draft: Draft, survey: Survey, needs: Sequence[str]) -> list[str]:
    """A result, whatever else good dialogues with one usually end with, and nothing left open."""
    outcomes = [outcome for outcome in _outcomes(draft, survey.good) if "served" in outcome]
    left_open = [f"!{name}" for name in draft.task().attributes if name.startswith(("asked_", "owes_"))]
    return [*usual([*needs, "closed", "answered"], outcomes), *ESSENTIAL, *usual(left_open, outcomes)]


def _fit_to_labels(draft: Draft, survey: Survey) -> None:
    """Besides the attributes, any one act having been said may explain the labels."""
    judged = [one for one in survey.dialogues if one.label is not None]
    if not judged:
        return
    speakers = ((SYSTEM, survey.system), (USER, survey.user))
    marks = {(mark := rules.marking(speaker, act)).sets[0]: mark for speaker, acts in speakers for act in acts}
    outcomes = _outcomes(replace(draft, rules=[*draft.rules, *marks.values()]), [one.turns for one in judged])
    labelled = [(outcome, bool(one.label)) for outcome, one in zip(outcomes, judged, strict=True)]
    draft.success = fit(draft.success, ESSENTIAL, [*draft.task().attributes, *marks], labelled)
    draft.rules[-1:-1] = [mark for name, mark in marks.items() if {name, f"!{name}"} & set(draft.success)]


def _annotate(draft: Draft, survey: Survey) -> None:
    judge = Judge(draft.task())
    verdicts = [(not judge.unmet(turns, judge.final(turns)), label) for turns, label in survey.dialogues]
    agreed = [passed == label for passed, label in verdicts if label is not None]
    sampled = f"a sample of {len(verdicts):,} of " if len(verdicts) < survey.total else ""
    total = f"{survey.total:,} dialogue" + "s" * (survey.total != 1)
    draft.heading = (
        f"Drafted from {sampled}{total}, by the names of their acts and where those occur. It is a "
        "guess at what your users want: read it, edit it, and see what it does with `apfsba task check`."
    )
    draft.success_note = (
        'A dialogue succeeds if it ends with every condition of one inner list met; "!" means not set. '
        f"{sum(passed for passed, _ in verdicts) / len(verdicts):.1%} of the logged dialogues do. "
    ) + (
        f"That agrees with {sum(agreed) / len(agreed):.1%} of the {len(agreed):,} success labels it was fitted to."
        if agreed
        else "The logs have no success labels, so the rule describes how most of them end."
    )
