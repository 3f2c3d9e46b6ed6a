"""The contract with the backend as a draft's own rules and guards, which bind every policy in simulation too."""

from collections.abc import Sequence
from dataclasses import replace

from apfsba.corpus.acts import Act
from apfsba.corpus.meanings import reads_back
from apfsba.tasks.contract import Contract, commitment, undoes
from apfsba.tasks.drafting.rules import bare, for_slots, one_at_a_time
from apfsba.tasks.drafting.survey import Survey
from apfsba.tasks.drafting.writing import DraftGuard, DraftRule

Guarding = tuple[list[DraftRule], list[DraftGuard]]


def confirming(survey: Survey, contract: Contract, defaults: Sequence[str]) -> Guarding:
    """Sets `has_*`."""
    users = {act: contract.user((act.bare,)) for act in survey.all_user}
    systems = {act: contract.system((act.bare,)) for act in survey.all_system}
    given = {slot for turn in users.values() for slot in turn.gives}.difference(defaults)
    checks = [act for act in systems if reads_back(act) and act.slot in given]
    slots = list(dict.fromkeys(act.slot for act in checks))
    if not slots:
        return [], []

    def system(rule: DraftRule, acts: Sequence[Act]) -> list[DraftRule]:
        return list(for_slots(rule, (act for act in acts if act.slot in slots), "system"))

    def user(rule: DraftRule, acts: Sequence[Act]) -> list[DraftRule]:
        return list(for_slots(rule, (act for act in acts if act.slot in slots), "user"))

    has = ["has_{x}"]
    loses = DraftRule("A value that is taken back leaves its slot empty.", clears=has)
    gains = DraftRule("The slot has a value, which the system may confirm.", sets=has)
    rules = system(loses, [act for act, turn in systems.items() if turn.forgets])
    rules += system(gains, [act for act, turn in systems.items() if turn.supplies])
    if (no := bare(act for act, turn in users.items() if turn.says_no)) and one_at_a_time(survey, checks):
        rules += system(replace(loses, user=no), checks)
    if restarts := bare(act for act, turn in users.items() if turn.starts_over):
        rules.append(replace(loses, each=slots, user=restarts))
    rules += user(loses, [act for act, turn in users.items() if turn.rejects])
    rules += user(gains, [act for act, turn in users.items() if turn.gives])
    if unnamed := bare(act for act, turn in users.items() if turn.answers_prompt):
        answer = DraftRule("An answer that names no slot is about the one in question.", user=unnamed, sets=has)
        rules += system(answer, [act for act, turn in systems.items() if turn.prompts])
    why = "Confirm only what has a value."
    return rules, [DraftGuard(rule.why, rule.system, has, rule.each) for rule in system(DraftRule(why), checks)]


def committing(survey: Survey, contract: Contract, anew: Sequence[str]) -> Guarding:
    """Sets `pending_*`, `done_*` and `refused`."""
    acts: dict[str, list[str]] = {}
    for act in filter(contract.commits, survey.all_system):
        acts.setdefault(commitment(act), []).append(act.bare)
    if not acts:
        return [], []
    refusals = bare(survey.refusals)
    gives = bare(act for act in survey.all_user if (turn := contract.user((act.bare,))).gives or turn.answers_prompt)
    rules = _attempts(acts, refusals) if refusals else []
    for name, texts in acts.items():
        undone = [f"done_{other}" for other in acts if undoes(other) != undoes(name)]
        mark = f"pending_{name}" if refusals else f"done_{name}"
        rules.append(DraftRule("The system commits.", system=texts, clears=undone, sets=[mark]))
    if refusals:
        why = "The backend refuses, and that holds until the user changes something."
        rules.append(DraftRule(why, system=refusals, clears=[f"pending_{name}" for name in acts], sets=["refused"]))
        rules += _changes(survey, contract, gives or anew)
    stages = ("pending", "done") if refusals else ("done",)
    if anew:
        marks = [f"{stage}_{name}" for name in acts for stage in stages]
        rules.append(DraftRule("The user begins another transaction.", user=anew, clears=marks))
    guards = []
    for name, texts in acts.items():
        once = [f"!{stage}_{name}" for stage in stages]
        if refusals and not undoes(name):
            guards.append(DraftGuard("Commit once, and not after a refusal.", texts, [*once, "!refused"]))
        else:
            guards.append(DraftGuard("Commit once.", texts, once))
    return rules, guards


def _attempts(acts: dict[str, list[str]], refusals: Sequence[str]) -> list[DraftRule]:
    """What becomes of the commitment of the system's turn before."""
    pending = ["pending_{x}"]
    stands = DraftRule(each=list(acts), needs=pending, clears=pending, sets=["done_{x}"])
    why = "A commitment stands unless the next turn refuses it. A refusal beside a new one is about the new one."
    return [
        replace(stands, why=why, system=[text for texts in acts.values() for text in texts]),
        DraftRule(each=list(acts), system=refusals, clears=pending),
        stands,
    ]


def _changes(survey: Survey, contract: Contract, gives: Sequence[str]) -> list[DraftRule]:
    """The user gives a value, or takes one that the system suggests in its place."""
    slots = {act.slot for act in survey.informs}
    turns = {act: contract.system((act.bare,)) for act in survey.system}
    suggestions = bare(act for act, turn in turns.items() if turn.supplies & slots and not turn.commits)
    yes = bare(act for act in survey.user if contract.user((act.bare,)).says_yes)
    rules = [DraftRule(user=gives, clears=["refused"])] if gives else []
    return rules + ([DraftRule(system=suggestions, user=yes, clears=["refused"])] if suggestions and yes else [])
