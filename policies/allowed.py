"""Which symbols hold only acts that the application says it can carry out."""

from collections.abc import Sequence

import numpy as np

from apfsba.automaton.arrays import Flags, Ints, Options
from apfsba.automaton.space import Space
from apfsba.corpus.acts import Symbol, split_act
from apfsba.corpus.context import Context

_REMEMBERED = 10_000


def permits(allowed: frozenset[str] | None, acts: Symbol) -> bool:
    """Silence and the ending have no acts, so they are always possible."""
    return allowed is None or allowed.issuperset(acts) or all(split_act(act).bare in allowed for act in acts)


def permitted(space: Space, contexts: Sequence[Context], options: Options) -> Flags:
    pairs = zip(options.owner.tolist(), options.symbol.tolist(), strict=True)
    acts = space.alphabet.acts
    return np.array([permits(contexts[owner].allowed, acts(symbol)) for owner, symbol in pairs], np.bool_)


class AllowedSymbols:
    """`permits` for one list of symbols, remembered for each set of acts."""

    def __init__(self, space: Space, symbols: Ints) -> None:
        self._acts = list(map(space.alphabet.acts, symbols.tolist()))
        self._masks: dict[frozenset[str] | None, Flags] = {}

    def masks(self, contexts: Sequence[Context]) -> Flags:
        """(context, symbol)"""
        return np.array([self._mask(context.allowed) for context in contexts])

    def _mask(self, allowed: frozenset[str] | None) -> Flags:
        if allowed not in self._masks:
            if len(self._masks) > _REMEMBERED:
                self._masks.clear()
            self._masks[allowed] = np.array([permits(allowed, acts) for acts in self._acts])
        return self._masks[allowed]
