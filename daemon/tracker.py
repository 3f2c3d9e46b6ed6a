"""The values of a conversation's slots, and its ledger under the contract with the backend."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from apfsba.corpus.acts import Act, parse_act
from apfsba.corpus.meanings import asks, reads_back
from apfsba.corpus.memo import memoised
from apfsba.daemon.live import Acts, LiveManager, Said
from apfsba.tasks.contract import Ledger


class Tracker:
    def __init__(self, live: LiveManager) -> None:
        self._live = live
        self._ledger = Ledger()
        self._prompt = -1  # The system's latest symbol, other than a "say again".
        self._from_user: dict[str, str] = {}
        self._refused: list[dict[str, str]] = []  # What the user wanted each time that the backend refused.
        self.slots: dict[str, str] = {}
        self.turns = 0  # That it has followed.

    def follow(self, said: Sequence[Said]) -> Ledger:
        """Catch up with a dialogue's whole exchanges."""
        for i in range(self.turns, len(said) - 1, 2):
            self._exchange(said[i], said[i + 1])
        self.turns = len(said) - len(said) % 2
        return self._ledger

    def _exchange(self, system: Said, user: Said) -> None:
        """A value that the application supplied fills its slot too, and a blank one from the user empties it."""
        slots = self.slots
        before = self._ledger
        if system.values:
            passed_over = self._live.effect(before, system, user).passed_over
            slots.update(pair for pair in system.values if pair[1] and pair[0] not in passed_over)
            before = _holding(before, slots)
        effect = self._live.effect(before, system, user)
        if effect.refuses:
            self._refused.append(self._wanted())
        taken = [pair for pair in system.values if pair[0] in effect.accepted and pair[0] in self._from_user]
        if taken or user.values:
            self._from_user.update(taken)
            self._from_user.update(pair for pair in user.values if pair[1])
        for slot in effect.rejected.intersection(slots):
            if (dict(user.denied).get(slot) or slots[slot]).casefold() == slots[slot].casefold():
                del slots[slot]
        slots.update(user.values)
        ledger = effect.ledger
        if self._refused and (user.values or taken) and self._wanted() in self._refused:
            ledger = self._live.effect(before, system, user, changed=False).ledger._replace(refused=True)
        if not all(slots.values()):
            ledger = ledger._replace(filled=ledger.filled.difference(slot for slot in slots if not slots[slot]))
            self.slots = {slot: value for slot, value in slots.items() if value}
        if effect.asks_again:
            ledger = ledger._replace(earlier_prompt=self._prompt)
        else:
            self._prompt = system.symbol
        self._ledger = _holding(ledger, self.slots)

    def _wanted(self) -> dict[str, str]:
        return {slot: value.casefold() for slot, value in self._from_user.items()}

    def fill(self, acts: Acts) -> Acts:
        """The acts with their slots' values. What the system gave earlier may be stale, and is only read back."""
        filled = []
        for act, slot, is_read_back, is_asked in map(_fillable, acts):
            value = self.slots.get(slot)
            is_known = is_read_back or (value == self._from_user.get(slot) and not is_asked)
            filled.append(str(Act(act.name, act.slot, value) if is_known and act.value is None else act))
        return tuple(filled)


class _Fillable(NamedTuple):
    act: Act
    slot: str  # In lower case.
    is_read_back: bool
    is_asked: bool


@memoised
def _fillable(text: str) -> _Fillable:
    act = parse_act(text)
    named = act._replace(name=act.name.casefold())
    return _Fillable(act, act.slot.casefold(), reads_back(named), asks(named))


def _holding(ledger: Ledger, slots: Collection[str]) -> Ledger:
    return ledger if ledger.filled.issuperset(slots) else ledger._replace(filled=ledger.filled.union(slots))
