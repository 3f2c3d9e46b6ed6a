"""What the logs show that the contract with the backend must allow or demand, and what they offer as a fallback."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from apfsba.corpus.acts import Act, Symbol
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.corpus.meanings import agrees, asks, asks_again, chats, denies, hands_over, parts, tells
from apfsba.tasks.check import Symbols
from apfsba.tasks.contract import Contract, Ledger, after, rejected
from apfsba.tasks.drafting.survey import Survey

_FEWEST = 3  # Dialogues that show a need.
_DEFAULTED = 0.15  # The share of the dialogues that confirm a slot in which the user takes a default.
_FEWEST_COMMITMENTS = 20  # With fewer, a slot that is optional may well have a value in them all.


def fallback(survey: Survey) -> str | None:
    """The commonest logged act that hands over, or asks the user to say it again."""
    plain = (act for act in survey.all_system if not act.slot and act not in survey.backend)
    return next((act.bare for act in plain if asks_again(act) or (hands_over(act) and not asks(act))), None)


def defaults(survey: Survey, contract: Contract) -> list[str]:
    """Slots that the system often confirms before the user gives them, and that the user mostly leaves so.

    A bot that confirms an empty slot by mistake does so seldom, or is put right.
    """
    confirmed, empty, taken = Counter[str](), Counter[str](), Counter[str]()
    for turns in survey.good:
        ledger = Ledger()
        read, unasked, corrected = set[str](), set[str](), set[str]()
        for said, heard in _exchanges(turns):
            system, user = contract.system(said), contract.user(heard)
            read |= system.reads_back
            unasked |= system.reads_back - ledger.filled - system.supplies
            corrected |= unasked & (user.gives | rejected(ledger, system, user))
            ledger = after(ledger, system, user)
        confirmed.update(read)
        empty.update(unasked)
        taken.update(unasked - corrected)
    often = (slot for slot, count in taken.items() if count >= max(_FEWEST, _DEFAULTED * confirmed[slot]))
    given = _given(survey, contract)
    return sorted(slot for slot in often if slot in given and 2 * taken[slot] > empty[slot])


def needs(survey: Survey, contract: Contract) -> dict[str, list[str]]:
    """For each act that commits, the slots that always have a value by then, and that the system can ask for.

    With them come the commitments that always stand by then. One exception is enough, since it may be a rare way
    through that the need would close.
    """
    said = Counter[str]()
    filled: dict[str, Counter[str]] = defaultdict(Counter)
    committing = {act.bare for act in survey.all_system if contract.commits(act)}
    for turns in survey.good if committing else ():
        ledger = Ledger()
        for acts, heard in zip_longest(turns[SYSTEM::2], turns[USER::2], fillvalue=()):
            for act in committing.intersection(acts):
                said[act] += 1
                filled[act].update(ledger.filled | ledger.standing)
            ledger = after(ledger, contract.system(acts), contract.user(heard))
    asked = {act.slot for act in survey.all_system if asks(act)} & _given(survey, contract)
    possible = asked.union(*(contract.system((act,)).commits for act in committing))
    common = sorted(act for act in said if said[act] >= _FEWEST_COMMITMENTS)
    usual = {act: sorted(slot for slot in possible if filled[act][slot] == said[act]) for act in common}
    return {act: slots for act, slots in usual.items() if slots}


def _given(survey: Survey, contract: Contract) -> set[str]:
    return {slot for act in survey.all_user for slot in contract.user((act.bare,)).gives}


def anew(survey: Survey, contract: Contract) -> list[str]:
    """User acts that, once a commitment stands, mostly lead to the same one again by way of new details."""
    said, repeated = Counter[str](), Counter[str]()
    for turns in survey.good:
        system = list(map(contract.system, turns[SYSTEM::2]))
        ledger = Ledger()
        for i, (_, heard) in enumerate(_exchanges(turns)):
            ledger = after(ledger, system[i], contract.user(heard))
            if not (standing := ledger.done | ledger.pending):
                continue
            again = next((j for j in range(i + 1, len(system)) if system[j].commits), None)
            if again is None:
                said.update(heard)
            elif system[again].commits & standing:
                said.update(heard)
                is_asked = any(turn.prompts for turn in system[i + 1 : again])
                if is_asked or any(contract.user(acts).gives for acts in turns[USER::2][i:again]):
                    repeated.update(heard)
    wishes = (act.bare for act in survey.all_user if _may_begin(act))
    return [act for act in wishes if repeated[act] >= _FEWEST and 2 * repeated[act] > said[act]]


def _may_begin(act: Act) -> bool:
    others = agrees, denies, parts, chats, tells, asks_again
    return not any(kind(act) for kind in others) and not (act.slot and asks(act))


def _exchanges(turns: Symbols) -> Iterator[tuple[Symbol, Symbol]]:
    return zip(turns[SYSTEM::2], turns[USER::2], strict=False)
