"""The values of a conversation's slots, and its ledger under the contract with the backend."""

from collections.abc import Collection, Sequence

from apfsba.corpus.acts import parse_act
from apfsba.corpus.meanings import asks, reads_back
from apfsba.daemon.live import Acts, LiveManager, Said
from apfsba.tasks.contract import Ledger, accepted, after, rejected


class Tracker:
    def __init__(self, live: LiveManager) -> None:
        self._live = live
        self._ledger = Ledger()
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
        turns = self._live.meanings(system, user)
        slots.update(pair for pair in system.values if pair[1])
        before = _holding(self._ledger, slots)
        if turns[0].refuses:
            self._refused.append(self._wanted())
        taken = {slot: value for slot, value in system.values if slot in accepted(*turns) and slot in self._from_user}
        self._from_user.update(taken)
        self._from_user.update(pair for pair in user.values if pair[1])
        for slot in rejected(before, *turns) & slots.keys():
            if (dict(user.denied).get(slot) or slots[slot]).casefold() == slots[slot].casefold():
                del slots[slot]
        slots.update(user.values)
        was_refused = bool(self._refused and (user.values or taken)) and self._wanted() in self._refused
        ledger = after(before, *turns, changed=not was_refused)
        if blank := [slot for slot, value in slots.items() if not value]:
            ledger = ledger._replace(filled=ledger.filled.difference(blank))
            self.slots = {slot: value for slot, value in slots.items() if value}
        self._ledger = _holding(ledger._replace(refused=True) if was_refused else ledger, self.slots)

    def _wanted(self) -> dict[str, str]:
        return {slot: value.casefold() for slot, value in self._from_user.items()}

    def fill(self, acts: Acts) -> Acts:
        """The acts with their slots' values. What the system gave earlier may be stale, and is only read back."""
        filled = []
        for act in map(parse_act, acts):
            slot = act.slot.casefold()
            named = act._replace(name=act.name.casefold())
            value = self.slots.get(slot)
            is_known = reads_back(named) or (value == self._from_user.get(slot) and not asks(named))
            filled.append(str(act._replace(value=value) if is_known and act.value is None else act))
        return tuple(filled)


def _holding(ledger: Ledger, slots: Collection[str]) -> Ledger:
    return ledger if ledger.filled.issuperset(slots) else ledger._replace(filled=ledger.filled.union(slots))
