"""A dialogue as a test: its system turns are what the manager is expected to say."""

from collections import defaultdict
from typing import NamedTuple

from apfsba.corpus.acts import parse_act
from apfsba.corpus.context import as_given
from apfsba.corpus.dialogue import Dialogue


class Case(NamedTuple):
    name: str
    dialogue: Dialogue
    first: int = 0  # The turns before this one are only history.
    number: int | None = None  # If it is kept.

    def without_values(self, kept: frozenset[str]) -> "Case":
        """Values outside the `kept` slots give way to stand-ins, since the contract asks which of them are equal."""
        spellings: dict[str, list[str]] = defaultdict(list)

        def masked(text: str) -> str:
            act = parse_act(text)
            if not act.value or act.slot.casefold() in kept:
                return str(act)
            alike = spellings[act.value.casefold()]
            if act.value not in alike:
                alike.append(act.value)
            stand_in = _cased("value", alike.index(act.value)) + str(list(spellings).index(act.value.casefold()) + 1)
            return str(act._replace(value=stand_in))

        turns = tuple(tuple(map(masked, acts)) for acts in self.dialogue.turns)
        contexts = as_given(one._replace(probability=None) for one in self.dialogue.contexts)
        return self._replace(dialogue=Dialogue(turns, contexts=contexts))


def _cased(word: str, variant: int) -> str:
    """Values that differ only in letter case get stand-ins that do too."""
    return "".join(letter.upper() if (variant >> i) & 1 else letter for i, letter in enumerate(word))
