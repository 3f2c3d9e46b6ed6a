"""The rules of a drafted task, a kind of exchange at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from apfsba.corpus.acts import Act
from apfsba.corpus.dialogue import SYSTEM
from apfsba.corpus.meanings import agrees, confirms, denies
from apfsba.tasks.drafting.survey import Survey
from apfsba.tasks.drafting.writing import DraftRule

OPENED = DraftRule("With no patterns, a rule runs after every system turn. Keep this one last.", sets=["opened"])


def bare(acts: Iterable[Act]) -> list[str]:
    return [act.bare for act in acts]


def for_slots(rule: DraftRule, acts: Iterable[Act], speaker: str) -> Iterator[DraftRule]:
    """`rule` once for each name among `acts`, with `each` set to the slots that the name takes."""
    slots: dict[str, list[str]] = {}
    for act in acts:
        slots.setdefault(act.name, []).append(act.slot)
    for name, each in slots.items():
        pattern = [f"{name}({{x}})"]
        yield (
            replace(rule, each=each, system=pattern) if speaker == "system" else replace(rule, each=each, user=pattern)
        )
        rule = replace(rule, why="")


def hearing(survey: Survey) -> Iterator[DraftRule]:
    """Sets `heard_*` and `confirmed_*`."""
    heard = {act.slot for act in survey.informs}
    checks = [act for act in survey.system if confirms(act) and act.slot in heard]
    yes, no = (bare(act for act in survey.user if kind(act) and not act.slot) for kind in (agrees, denies))
    if yes:
        why = "A yes confirms a slot, provided that the user gave it first."
        yield from for_slots(DraftRule(why, user=yes, needs=["heard_{x}"], sets=["confirmed_{x}"]), checks, "system")
    if yes and no:
        # A no to several slots at once does not say which of them was wrong.
        lost = ["confirmed_{x}", "heard_{x}"] if one_at_a_time(survey, checks) else ["confirmed_{x}"]
        yield from for_slots(DraftRule("A no takes that back.", user=no, clears=lost), checks, "system")
    yield from for_slots(DraftRule("The user has given a slot.", sets=["heard_{x}"]), survey.informs, "user")


def one_at_a_time(survey: Survey, checks: Sequence[Act]) -> bool:
    texts = set(bare(checks))
    sizes = [len(texts.intersection(acts)) for turns in survey.good for acts in turns[SYSTEM::2]]
    return sizes.count(1) >= 0.8 * sum(map(bool, sizes))


def asking(survey: Survey) -> Iterator[DraftRule]:
    """Sets `asked_*`."""
    why = "A question stays open until it is answered."
    return for_slots(DraftRule(why, sets=["asked_{x}"]), survey.requests, "user")


def opening_with(results: Sequence[Act]) -> DraftRule:
    """Sets `blurted`."""
    why = "A result in the very first turn is a guess. This fails a manager that only ever recites one."
    return DraftRule(why, system=bare(results), needs=["!opened"], sets=["blurted"])


def blurting(survey: Survey, results: Sequence[Act], needs: Sequence[str]) -> Iterator[DraftRule]:
    """More ways to set `blurted`, which are fair only where the logs themselves avoid them."""
    why = "The logs hardly ever give a result before they know this."
    if needs:
        yield DraftRule(why, each=needs, system=bare(results), needs=["!{x}"], sets=["blurted"])
    details = [act for act in survey.answers if act not in results]
    for when, condition in (("before there is a result", "!served"), ("after answering a question", "answered")):
        why = f"The logs hardly ever give these details unasked {when}."
        yield from for_slots(DraftRule(why, needs=["!asked_{x}", condition], sets=["blurted"]), details, "system")


class Result(NamedTuple):
    """Acts that serve the user once `needs` hold or, with `any_slot`, once the user has given some slot."""

    acts: Sequence[Act]
    needs: Sequence[str] = ()
    any_slot: bool = False


def serving(survey: Survey, results: Sequence[Result], purposes: dict[Act, list[Act]]) -> Iterator[DraftRule]:
    """Sets `served` and `wants_*`."""
    wants = [f"wants_{wish.bare}" for wish in purposes]
    for name, (wish, fitting) in zip(wants, purposes.items(), strict=True):
        why = "In the logs this wish calls for the result below. No other serves the user while it stands."
        others = [other for other in wants if other != name]
        yield DraftRule(why, user=[wish.bare], clears=["served", *others], sets=[name])
        yield DraftRule(system=bare(fitting), clears=[name])
    why = "The result, which counts only once {}. Check that this is the act your users come for."
    for acts, needs, any_slot in results:
        if any_slot:
            each = list(dict.fromkeys(act.slot for act in survey.informs))
            rule = DraftRule(why.format("the user has given some slot"), each=each, needs=["heard_{x}"])
        elif needs:
            rule = DraftRule(why.format("the system knows what it usually knows by then"), needs=needs)
        else:
            rule = DraftRule(why.format("the user has had a turn"), needs=["opened"])
        yield replace(rule, system=bare(acts), needs=[*rule.needs, *(f"!{name}" for name in wants)], sets=["served"])
    if survey.refusals:
        why = "Bad news withdraws the result, even one in the same turn."
        yield DraftRule(why, system=bare(survey.refusals), clears=["served"])


def answering(survey: Survey) -> Iterator[DraftRule]:
    """Sets `answered`."""
    rule = DraftRule("An answer closes its question.", needs=["asked_{x}"], clears=["asked_{x}"], sets=["answered"])
    return for_slots(rule, survey.answers, "system")


def owing(obligations: dict[Act, list[Act]]) -> Iterator[DraftRule]:
    """Sets `owes_*`."""
    for owed, wishes in obligations.items():
        name = [f"owes_{owed.bare}"]
        yield DraftRule("In the logs this wish nearly always gets the reply below.", user=bare(wishes), sets=name)
        yield DraftRule(system=[owed.bare], clears=name)


def closing(farewells: Sequence[Act]) -> Iterator[DraftRule]:
    """Sets `closed`."""
    if farewells:
        yield DraftRule("The user signs off, and was not cut off.", user=bare(farewells), sets=["closed"])


def marking(speaker: int, act: Act) -> DraftRule:
    """Sets `system_said_*` or `user_said_*`."""
    rule = DraftRule("This act helps to tell the labelled successes from the failures.")
    if speaker == SYSTEM:
        return replace(rule, system=[act.bare], sets=[f"system_said_{act.bare}"])
    return replace(rule, user=[act.bare], sets=[f"user_said_{act.bare}"])
