"""The contract with the backend: no confirmation or use of an empty slot, and no second or refused commitment.

It goes by what the acts' names mean, and holds whatever the task's rules and guards say.
"""

from collections.abc import Container, Iterable
from typing import NamedTuple

from apfsba.corpus import meanings
from apfsba.corpus.acts import Act, Symbol, split_act
from apfsba.corpus.memo import memoised
from apfsba.tasks.signal_tests import unmarked
from apfsba.tasks.task import Task

Names = frozenset[str]
_NONE: Names = frozenset()
_PROMPTED = "this"  # The slot of an answer that names none, such as "I don't mind", in DSTC's scheme.


class Ledger(NamedTuple):
    """What a dialogue so far means for the contract."""

    filled: Names = _NONE  # The slots that have a value.
    done: Names = _NONE  # The commitments that stand.
    pending: Names = _NONE  # Those of the latest turn, which the backend may yet refuse.
    refused: bool = False  # Whether the backend has refused, and nothing has changed since.
    declined: Names = _NONE  # The commitments that it refused then.
    earlier_prompt: int = -1  # In a live dialogue, the symbol of the system's last turn before it said "say again".

    @property
    def standing(self) -> Names:
        return _standing(self.done, self.pending)


class SystemTurn(NamedTuple):
    prompts: Names  # The slots that it asks for or reads back.
    reads_back: Names
    needs: Names  # The slots that it reads back, and the slots and commitments that the task says must come first.
    supplies: Names
    suggests: Names  # Those of the supplied slots that the user may take or leave.
    forgets: Names
    commits: Names
    refuses: bool
    succeeds: bool
    asks_again: bool  # Whether it does nothing else, so that the prompt before it still stands.


class UserTurn(NamedTuple):
    gives: Names
    rejects: Names
    says_yes: bool
    says_no: bool
    answers_prompt: bool
    starts_over: bool
    begins_anew: bool


class Contract:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._fallback = task.symbol(task.fallback.acts) if task.fallback else ()
        self.system = memoised(self._system)
        self.user = memoised(self._user)

    def permits(self, ledger: Ledger, acts: Symbol, givable: Container[str]) -> bool:
        """Only the slots that users can give need a value: `confirm(order)` may name none."""
        turn = self.system(acts)
        if turn.commits:
            if self.repeats(ledger, acts) or turn.commits & ledger.declined:
                return False
            if ledger.refused and not all(map(undoes, turn.commits)):
                return False
        return not self.empty(ledger, acts, givable)

    def repeats(self, ledger: Ledger, acts: Symbol) -> bool:
        """Whether these acts would make a commitment that stands."""
        return bool(self.system(acts).commits & ledger.standing)

    def empty(self, ledger: Ledger, acts: Symbol, givable: Container[str]) -> list[str]:
        """What these acts need and lack: slots that have no value, then commitments that do not stand."""
        turn = self.system(acts)
        lacking = sorted(turn.needs - ledger.filled - turn.supplies - ledger.standing - turn.commits)
        slots = [name for name in lacking if name in givable and not self._task.terms.defaults.match((name,))]
        earlier = (name for name in lacking if name not in givable and name not in turn.reads_back)
        return slots + [name for name in earlier if self.commits(split_act(name))]

    def commits(self, act: Act) -> bool:
        named = self._task.terms.commits
        if named is not None:
            return named.match((str(act),))
        return meanings.commits(act) and not self._task.backend.match((str(act),))

    def refuses(self, act: Act) -> bool:
        """A backend act is taken for a refusal unless its name says otherwise. The fallback never is."""
        named = self._task.terms.refusals
        if named is not None:
            return named.match((str(act),))
        if str(act) in self._fallback:
            return False
        is_welcome = meanings.succeeds(act) or meanings.finds(act)
        return meanings.refuses(act) or (self._task.backend.match((str(act),)) and not is_welcome)

    def _system(self, symbol: Symbol) -> SystemTurn:
        acts = list(map(split_act, symbol))
        read = _slots(filter(meanings.reads_back, acts))
        stated = [act for act in acts if not self.refuses(act)]
        others = meanings.asks, meanings.reads_back, meanings.forgets
        given = [act for act in stated if not any(kind(act) for kind in others)]
        refuses = len(stated) < len(acts)
        return SystemTurn(
            prompts=read | _slots(filter(meanings.asks, acts)),
            reads_back=read,
            needs=read.union(*(slots for patterns, slots in self._task.terms.needs if patterns.match(symbol))),
            supplies=_slots(given),
            suggests=_slots(act for act in given if (refuses or meanings.suggests(act)) and not self.commits(act)),
            forgets=_slots(filter(meanings.forgets, acts)),
            commits=frozenset(map(commitment, filter(self.commits, stated))),
            refuses=refuses,
            succeeds=any(map(meanings.succeeds, stated)),
            asks_again=self._asks_again(symbol),
        )

    def _asks_again(self, symbol: Symbol) -> bool:
        """The task's fallback does, whatever its name, unless it hands over or is about a slot."""
        acts = list(map(split_act, symbol))
        if any(act.slot or meanings.hands_over(act) for act in acts):
            return False
        if symbol and symbol == self._fallback:
            return True
        others = [act for act in acts if not meanings.asks_again(act)]
        return len(others) < len(acts) and all(map(meanings.chats, others))

    def _user(self, symbol: Symbol) -> UserTurn:
        acts = list(map(split_act, unmarked(symbol)))
        taken_back = [act for act in acts if meanings.denies(act) or meanings.forgets(act)]
        spoken_of = _slots(act for act in acts if act not in taken_back and not meanings.asks(act))
        unnamed = any(meanings.indifferent(act) or meanings.tells(act) for act in acts if not act.slot)
        return UserTurn(
            gives=spoken_of - {_PROMPTED},
            rejects=_slots(taken_back),
            says_yes=any(meanings.agrees(act) and not act.slot for act in acts),
            says_no=any(not act.slot for act in taken_back),
            answers_prompt=_PROMPTED in spoken_of or (unnamed and not spoken_of),
            starts_over=any(map(meanings.restarts, acts)),
            begins_anew=self._task.terms.anew.match(symbol),
        )


def _slots(acts: Iterable[Act]) -> Names:
    return frozenset(act.slot for act in acts if act.slot)


def commitment(act: Act) -> str:
    """What may be done only once. `book(hotel-day)` and `book(hotel-time)` are one booking, of `book(hotel)`."""
    return Act(act.name, act.slot.partition("-")[0]).bare


def undoes(name: str) -> bool:
    return meanings.undoes(split_act(name))


def _standing(done: Names, new: Names) -> Names:
    """A cancellation lets all be done again, and anything new can be cancelled again."""
    if not new:
        return done
    return new if any(map(undoes, new)) else new.union(name for name in done if not undoes(name))


def rejected(ledger: Ledger, system: SystemTurn, user: UserTurn) -> Names:
    """The slots whose values an exchange takes back. A "no" to several read back does not say which was wrong."""
    if user.starts_over:
        return ledger.filled | system.supplies | system.reads_back
    denied = system.reads_back if user.says_no and len(system.reads_back) == 1 else _NONE
    return user.rejects | denied | (system.forgets - system.supplies)


def passed_over(system: SystemTurn, user: UserTurn) -> Names:
    """The slots for which the user says no to the system's suggestion, so that they stay as they were."""
    return system.suggests if user.says_no else _NONE


def accepted(system: SystemTurn, user: UserTurn) -> Names:
    """The slots for which the user takes the system's own suggestion."""
    if not user.says_yes:
        return _NONE
    return system.suggests if system.commits else system.supplies


def after(ledger: Ledger, system: SystemTurn, user: UserTurn, changed: bool = True) -> Ledger:
    """The ledger after one more exchange. `changed` is False if the values are known to be ones that were refused."""
    given = user.gives | (system.prompts if user.answers_prompt else _NONE)
    supplied = system.supplies - passed_over(system, user)
    filled = ((ledger.filled | supplied) - rejected(ledger, system, user)) | given
    done, pending, declined = ledger.done, ledger.pending, ledger.declined
    if system.commits or not system.refuses:
        done, pending = _standing(done, pending), system.commits
    if system.refuses:
        pending, declined = _NONE, declined | pending
    elif system.succeeds:
        done, pending = _standing(done, pending), _NONE
    if user.begins_anew:
        done = pending = _NONE
    # Where there are no values to change, only another transaction can follow a refusal.
    if (changed and (given or accepted(system, user) & ledger.filled)) or (user.begins_anew and not filled):
        return Ledger(filled, done, pending)
    return Ledger(filled, done, pending, ledger.refused or system.refuses, declined)
