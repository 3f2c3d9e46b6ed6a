"""Questions that the logs hardly hold, but that differ only in their slot from one that they do.

A bot that always stopped asking after four slots never shows what asking for the fifth is worth.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags, Ints
from apfsba.automaton.space import Space
from apfsba.corpus.acts import Act, split_act
from apfsba.corpus.dialogue import SYSTEM
from apfsba.corpus.meanings import asks, confirms


class NewQuestion(NamedTuple):
    symbol: int
    siblings: Ints  # The replies that ask the same about other slots.


class NewQuestions:
    def __init__(self, space: Space, symbols: Ints, common: Flags, harmless: Flags) -> None:
        """`common` and `harmless` say which of the logged replies, `symbols`, are so."""
        self._space = space
        self._common = {space.alphabet.acts(symbol) for symbol in symbols[common].tolist()}
        self._slots: dict[str, str] = {}  # From lower case to the logs' spelling, as `_names` is.
        self._names: dict[str, str] = {}
        self._siblings: dict[str, list[int]] = defaultdict(list)
        for reply in np.flatnonzero(common & harmless).tolist():
            acts = list(map(split_act, space.alphabet.spellings[symbols[reply]]))
            if len(acts) == 1 and _is_question(acts[0]):
                name, slot, _ = acts[0]
                self._names[name.casefold()] = name
                self._slots[slot.casefold()] = slot
                self._siblings[name.casefold()].append(reply)
        self._found: dict[str, NewQuestion | None] = {}

    def among(self, allowed: frozenset[str] | None) -> list[NewQuestion]:
        """Only the application can say that it has words for such a question, so it must list the act."""
        acts = [act for act in map(split_act, sorted(allowed or ())) if act.name in self._names]
        return [question for act in acts if act.slot in self._slots and (question := self._question(act))]

    def _question(self, act: Act) -> NewQuestion | None:
        if act.bare not in self._found:
            self._found[act.bare] = None if (act.bare,) in self._common else self._made(act)
        return self._found[act.bare]

    def _made(self, act: Act) -> NewQuestion | None:
        space = self._space
        spelled = Act(self._names[act.name], self._slots[act.slot]).bare
        symbol = space.alphabet.add_or_reduce(SYSTEM, (spelled,))
        acts = space.alphabet.acts(symbol)
        if acts != (act.bare,) or space.imposed[symbol] or space.task.is_result(acts):
            return None
        return NewQuestion(symbol, np.array(self._siblings[act.name]))


def _is_question(written: Act) -> bool:
    act = written._replace(name=written.name.casefold())
    return bool(act.slot) and act.value is None and (asks(act) or confirms(act))
