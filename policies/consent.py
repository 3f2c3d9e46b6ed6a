"""A yes, a no, a thank-you or a silence means nothing without its prompt.

So after one of those, the system commits or says goodbye only if the logs show it doing so after a like prompt.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Derived, Flags, Ints, Options
from apfsba.automaton.counts import Automaton
from apfsba.automaton.index import Table
from apfsba.automaton.learned import kind_of
from apfsba.automaton.model import Model
from apfsba.automaton.space import SYMBOL_BITS, SYMBOL_MASK
from apfsba.corpus import meanings
from apfsba.corpus.acts import Act, Symbol, split_act
from apfsba.corpus.dialogue import SYSTEM
from apfsba.policies.ledgers import Ledgers
from apfsba.tasks.contract import Names
from apfsba.tasks.signal_tests import unmarked

FAREWELL = ""
"""Among the names of commitments, it stands for any goodbye."""


class Cue(NamedTuple):
    """What a step came after: an answer to a question, or an act that needs none."""

    question: str | None
    act: str


class Consent:
    def __init__(self, model: Model) -> None:
        self._space = space = model.space
        self._ledgers = Ledgers.of(model)
        self.concerned = Derived(space.alphabet.symbols, self._concerns, np.bool_)
        self._verdicts = Table(np.bool_)  # By a prompt, its answer and a reply.
        self._logged: set[tuple[str, Cue]] = set()
        self._exchanges = self._counted(model.manager)
        for turns in self._exchanges + self._counted(model.user):
            prompt, heard, reply = map(space.alphabet.acts, turns)
            cues = list(self._answered(prompt, heard)) or list(_wished(heard))
            self._logged.update((step, cue) for step in self._steps(reply) for cue in cues)

    @staticmethod
    def of(model: Model) -> "Consent":
        return model.from_real("consent", lambda: Consent(model))

    def given(self, states: Ints, ledgers: Ints | None, options: Options) -> Flags:
        """Whether each option has the consent that it needs."""
        given: Flags = ~self.concerned[options.symbol]
        doubted = (~given).nonzero()[0]
        if doubted.size:
            owners = options.owner[doubted]
            prompts, heard = self.exchanges(states[owners], None if ledgers is None else ledgers[owners])
            asked = (((prompts << SYMBOL_BITS) | heard) << SYMBOL_BITS) | options.symbol[doubted]
            given[doubted] = self._verdicts.at(asked, lambda new: map(self._verdict, new.tolist()))
        return given

    def exchanges(self, states: Ints, ledgers: Ints | None) -> tuple[Ints, Ints]:
        """The system's turn that the user has just answered, and the user's."""
        parts = self._space.parts(states)
        if ledgers is None:
            return parts.system, parts.user
        earlier = self._ledgers.earlier_prompts[ledgers]
        return np.where(earlier < 0, parts.system, earlier), parts.user

    def prompts(self) -> list[tuple[str, int]]:
        """Each commitment with the system's turns that have led to it, the commonest first."""
        acts = self._space.alphabet.acts
        found = Counter[tuple[str, int]]()
        for (prompt, _, reply), amount in self._exchanges.items():
            found.update({(name, prompt): amount for name in self._steps(acts(reply)) - {FAREWELL}})
        return sorted(found, key=lambda pair: (-found[pair], acts(pair[1])))

    def _counted(self, automaton: Automaton) -> Counter[tuple[int, int, int]]:
        """The real turns that commit or say goodbye, by their prompt, the user's turn and their own symbol."""
        edges = np.flatnonzero(automaton.real)
        edges = edges[self.concerned[self._space.ends(edges)[1]]]
        states, symbols = self._space.ends(edges)
        parts = self._space.parts(states)
        found = Counter[tuple[int, int, int]]()
        for *turns, amount in np.column_stack([parts.system, parts.user, symbols, automaton.real[edges]]).tolist():
            found[tuple(turns)] += amount
        return found

    def _verdict(self, key: int) -> bool:
        symbols = key >> (2 * SYMBOL_BITS), (key >> SYMBOL_BITS) & SYMBOL_MASK, key & SYMBOL_MASK
        prompt, heard, reply = map(self._space.alphabet.acts, symbols)
        answers = list(self._answered(prompt, heard))
        if not answers:
            return True
        steps = self._steps(reply)
        if not any(map(is_question, prompt)) and not any(cue.act == "yes" for cue in answers):
            steps -= {FAREWELL}  # Nothing is left open.
        cues = [*answers, *_wished(heard)]
        return all(any((step, cue) in self._logged for cue in cues) for step in steps)

    def _answered(self, prompt: Symbol, heard: Symbol) -> Iterator[Cue]:
        """A question about one of the slots that users give stands for the same question about any other."""
        spoken = _spoken(heard)
        answers = [answer for act in spoken if (answer := _answer(act))] if spoken else ["silence"]
        for act in map(split_act, list(filter(is_question, prompt)) or prompt):
            question = kind_of(act) if act.slot in self._ledgers.givable else act.bare
            yield from (Cue(question, answer) for answer in answers)
        if not prompt:
            yield from (Cue("", answer) for answer in answers)

    def _steps(self, reply: Symbol) -> Names:
        """What a reply does that cannot be taken back."""
        commits = self._ledgers.contract.system(reply).commits
        return commits | {FAREWELL} if any(meanings.leaves(split_act(act)) for act in reply) else commits

    def _concerns(self, symbol: tuple[int, Symbol]) -> bool:
        return symbol[0] == SYSTEM and bool(self._steps(symbol[1]))


def is_question(text: str) -> bool:
    act = split_act(text)
    return meanings.asks(act) or meanings.reads_back(act)


def says_yes_or_no(heard: Symbol) -> bool:
    return any(_answer(act) in ("yes", "no") for act in _spoken(heard))


def _spoken(heard: Symbol) -> list[Act]:
    return list(map(split_act, unmarked(heard)))


def _answer(act: Act) -> str | None:
    kinds = {"yes": meanings.agrees, "no": meanings.denies, "thanks": meanings.thanks}
    return None if act.slot else next((name for name, kind in kinds.items() if kind(act)), None)


def _wished(heard: Symbol) -> Iterator[Cue]:
    return (Cue(None, kind_of(act)) for act in _spoken(heard) if not _answer(act))
