"""Both speakers' symbols, numbered."""

from collections.abc import Callable, Iterable

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from apfsba import limits
from apfsba.automaton.arrays import Ints
from apfsba.corpus.acts import Symbol, spelling, symbol
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.corpus.memo import size_of

END = 0
"""The symbol of an ending edge, which either speaker may take."""
SILENCE = (1, 2)
"""The empty symbol of each speaker."""

_FIRST_LETTER = 0x21
_REMEMBERED_BYTES = 25_000_000


class Alphabet:
    """Symbols by id. The same acts from the system and from the user are two symbols."""

    def __init__(self, keep_values: frozenset[str] = frozenset()) -> None:
        self.keep_values = keep_values
        self.symbols: list[tuple[int, Symbol]] = [(-1, ())]  # The speaker and the acts.
        self.spellings: list[tuple[str, ...]] = [()]  # The acts as first written.
        self._ids: dict[tuple[int, Symbol], int] = {}
        self._turns: dict[tuple[int, tuple[str, ...]], int] = {}
        self._turns_bytes = 0
        self._letters: dict[str, str] = {}  # One character for each act, which RapidFuzz compares fastest.
        self._words = [""]
        self._ranks: Ints = np.zeros(1, np.int64)
        for speaker in (SYSTEM, USER):
            self.add(speaker, ())

    def __len__(self) -> int:
        return len(self.symbols)

    def add(self, speaker: int, acts: tuple[str, ...]) -> int:
        """The id of a turn's symbol."""
        found = self._turns.get((speaker, acts))
        if found is None:
            if self._turns_bytes > _REMEMBERED_BYTES:
                self._turns = {}
                self._turns_bytes = 0
            self._turns_bytes += size_of(acts)
            found = self._turns[speaker, acts] = self._add_spelled(speaker, spelling(acts, self.keep_values))
        return found

    def add_or_reduce(self, speaker: int, spelled: tuple[str, ...]) -> int:
        """As `add`, but a full alphabet takes a new turn for one of its acts that it knows, or else for silence."""
        if len(self) < limits.SYMBOLS and len(self._letters) < 4 * limits.SYMBOLS:
            return self.add(speaker, spelled)
        acts = symbol(spelled)
        keys = [(speaker, acts), *((speaker, (act,)) for act in acts)]
        return next((self._ids[key] for key in keys if key in self._ids), SILENCE[speaker])

    def respell(self, speaker: int, spelled: tuple[str, ...]) -> int:
        """`add` a symbol that is to be written this way, however it was first seen."""
        found = self.add(speaker, spelled)
        self.spellings[found] = spelled
        return found

    def id_of(self, known: tuple[int, Symbol]) -> int:
        """The id of one of `symbols`."""
        return self._ids[known]

    def _add_spelled(self, speaker: int, spelled: tuple[str, ...]) -> int:
        key = speaker, symbol(spelled)
        if key not in self._ids:
            limits.within(len(self) + 1, limits.SYMBOLS, "different symbols")
            self._words.append(self._word(key[1]))
            self._ids[key] = len(self)
            self.symbols.append(key)
            self.spellings.append(spelled)
        return self._ids[key]

    def _word(self, acts: Iterable[str]) -> str:
        limits.within(len(self._letters), 4 * limits.SYMBOLS, "different acts")
        return "".join(self._letters.setdefault(act, chr(_FIRST_LETTER + len(self._letters))) for act in acts)

    def acts(self, symbol_id: int) -> Symbol:
        return self.symbols[symbol_id][1]

    def spelled(self, symbol_id: int) -> tuple[str, ...] | None:
        """A symbol's acts as they are written, or None for the ending."""
        return None if symbol_id == END else self.spellings[symbol_id]

    def spoken(self, speaker: int) -> set[str]:
        """Every act of one speaker."""
        return {act for who, acts in self.symbols if who == speaker for act in acts}

    def ranks(self) -> Ints:
        """Each symbol's place in sorted order, with ending first. Ties are settled by it, never by id."""
        if len(self._ranks) < len(self):
            self._ranks = np.argsort(sorted(range(len(self)), key=self.symbols.__getitem__))
        return self._ranks

    def distances_to(self, symbols: Ints) -> Callable[[Ints], Ints]:
        """A function that gives the Levenshtein distance, in acts, from any symbols to each of these."""
        words = [self._words[i] for i in symbols.tolist()]
        return lambda ids: cdist(
            [self._words[i] for i in ids.tolist()], words, scorer=Levenshtein.distance, dtype=np.int32
        )
