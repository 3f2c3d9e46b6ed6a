"""The contract with the backend: no confirmation of an empty slot, and no second or refused commitment.

It goes by what the acts' names mean, and holds whatever the task's rules and guards say.
"""

from collections.abc import Container
from typing import NamedTuple

from apfsba.corpus import meanings
from apfsba.corpus.acts import Act, Symbol, split_act
from apfsba.corpus.context import slots_given
from apfsba.corpus.memo import memoised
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


class SystemTurn(NamedTuple):
    prompts: Names  # The slots that it asks for or reads back.
    reads_back: Names
    supplies: Names
    commits: Names
    undoes: bool
    refuses: bool


class UserTurn(NamedTuple):
    gives: Names
    rejects: Names
    says_no: bool
    answers_prompt: bool
    starts_over: bool
    begins_anew: bool


class Contract:
    def __init__(self, task: Task) -> None:
        self._task = task
        self.system = memoised(self._system)
        self.user = memoised(self._user)

    def permits(self, ledger: Ledger, acts: Symbol, givable: Container[str]) -> bool:
        """Only the slots that users can give need a value: `confirm(order)` may name none."""
        turn = self.system(acts)
        if turn.commits and (ledger.refused or turn.commits & ledger.done):
            return False
        return not self.empty(ledger, acts, givable)

    def empty(self, ledger: Ledger, acts: Symbol, givable: Container[str]) -> list[str]:
        """The slots that these acts would confirm, and that have no value."""
        turn = self.system(acts)
        lacking = sorted(turn.reads_back - ledger.filled - turn.supplies)
        return [slot for slot in lacking if slot in givable and not self._task.terms.defaults.match((slot,))]

    def _commits(self, act: Act) -> bool:
        named = self._task.terms.commits
        return meanings.commits(act) if named is None else named.match((str(act),))

    def _system(self, symbol: Symbol) -> SystemTurn:
        acts = list(map(split_act, symbol))
        read = frozenset(act.slot for act in acts if act.slot and meanings.reads_back(act))
        asked = frozenset(act.slot for act in acts if act.slot and meanings.asks(act))
        refusals = [act for act in acts if meanings.refuses(act) or self._task.backend.match((str(act),))]
        stated = [act for act in acts if act not in refusals and not meanings.asks(act)]
        commits = list(filter(self._commits, stated))
        return SystemTurn(
            prompts=read | asked,
            reads_back=read,
            supplies=frozenset(act.slot for act in stated if act.slot and not meanings.reads_back(act)),
            commits=frozenset(act.bare for act in commits),
            undoes=any(map(meanings.undoes, commits)),
            refuses=any(not meanings.succeeds(act) for act in refusals),
        )

    def _user(self, symbol: Symbol) -> UserTurn:
        acts = list(map(split_act, symbol))
        spoken_of = frozenset(slots_given(tuple(str(act) for act in acts if not meanings.denies(act))))
        return UserTurn(
            gives=spoken_of,
            rejects=frozenset(act.slot for act in acts if act.slot and meanings.denies(act)),
            says_no=any(meanings.denies(act) and not act.slot for act in acts),
            answers_prompt=_PROMPTED in spoken_of or any(map(meanings.indifferent, acts)),
            starts_over=any(map(meanings.restarts, acts)),
            begins_anew=self._task.terms.anew.match(symbol),
        )


def rejected(ledger: Ledger, system: SystemTurn, user: UserTurn) -> Names:
    """The slots whose values an exchange takes back. A "no" to several at once does not say which was wrong."""
    if user.starts_over:
        return ledger.filled | system.supplies | system.reads_back
    return user.rejects | (system.reads_back if user.says_no and len(system.reads_back) == 1 else _NONE)


def after(ledger: Ledger, system: SystemTurn, user: UserTurn, changed: bool = True) -> Ledger:
    """The ledger after one more exchange. `changed` is False if the user only repeated values that were known."""
    given = user.gives | (system.prompts if user.answers_prompt else _NONE)
    filled = ((ledger.filled | system.supplies) - rejected(ledger, system, user)) | given
    if system.refuses:
        done, pending = ledger.done - ledger.pending, _NONE
    elif system.undoes:
        done, pending = system.commits, _NONE
    else:
        done, pending = ledger.done | system.commits, system.commits
    refused = (ledger.refused or system.refuses) and not (changed and given) and not user.begins_anew
    return Ledger(filled, _NONE if user.begins_anew else done, pending, refused)
