"""The values of a conversation's slots, and its ledger under the contract with the backend."""

from collections.abc import Sequence

from apfsba.corpus.acts import parse_act
from apfsba.corpus.meanings import asks, reads_back
from apfsba.daemon.live import Acts, LiveManager, Said
from apfsba.tasks.contract import Ledger


class Tracker:
    def __init__(self, live: LiveManager) -> None:
        self._live = live
        self._ledger = Ledger()
        self._from_user: dict[str, str] = {}
        self.slots: dict[str, str] = {}
        self.turns = 0  # That it has followed.

    def follow(self, said: Sequence[Said]) -> Ledger:
        """Catch up with a dialogue's whole exchanges. A value that the application supplied fills its slot too."""
        slots = self.slots
        for i in range(self.turns, len(said) - 1, 2):
            system, user = said[i], said[i + 1]
            slots.update(system.values)
            changed = not user.values or any(slots.get(slot) != value for slot, value in user.values)
            self._ledger, rejected = self._live.exchange(self._ledger, system.symbol, user.symbol, changed)
            for slot in rejected:
                if slot in slots and dict(user.denied).get(slot, slots[slot]).casefold() == slots[slot].casefold():
                    del slots[slot]
            slots.update(user.values)
            self._from_user.update(user.values)
        self.turns = len(said) - len(said) % 2
        filled = self._ledger.filled
        return self._ledger if filled.issuperset(slots) else self._ledger._replace(filled=filled.union(slots))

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
