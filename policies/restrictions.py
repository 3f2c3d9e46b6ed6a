"""What may be said at all: by the task's guards, the contract with the backend, and the application."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Ints, Options
from apfsba.automaton.model import Model
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import SYSTEM
from apfsba.corpus.written_acts import is_text
from apfsba.policies.allowed import permitted
from apfsba.policies.consent import Consent
from apfsba.policies.ledgers import Ledgers
from apfsba.tasks.contract import Ledger


class Standing(NamedTuple):
    """Where some dialogues stand, as far as that limits what may be said."""

    states: Ints
    contexts: Sequence[Context] | None
    ledgers: Ints | None  # (state,) As `Ledgers` numbers them.


class Restrictions:
    def __init__(self, model: Model, says_text: bool) -> None:
        """Release 0.1.0 stored sentences as acts. Only the versions that it made, which `says_text`, repeat them."""
        self.model = model
        self.ledgers = Ledgers.of(model) if model.settings.settled else None
        self._consent = Consent.of(model) if model.settings.settled else None
        self._texts = [] if says_text else _with_text(model)

    def standing(
        self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None, ledgers: Sequence[Ledger] | None
    ) -> Standing:
        numbers = None
        if self.ledgers and ledgers:
            numbers = np.array(list(map(self.ledgers.number, ledgers)))
        elif self.ledgers and ledgers is None and past is not None:
            numbers = self.ledgers.along(past)
        return Standing(states, contexts, numbers)

    def allowed(self, at: Standing, options: Options, *, listed: bool = False) -> Options:
        """The options that the guards, the contract and the application allow. `listed` vouches for the last."""
        space, contexts = self.model.space, at.contexts
        if self._texts:
            options = options.where(~np.isin(options.symbol, self._texts))
        if space.task.guards:
            tested = contexts if space.task.decision_tests else None
            signals = [tested[owner].signals for owner in options.owner.tolist()] if tested else None
            options = options.where(space.allowed(space.attributes(at.states[options.owner]), options.symbol, signals))
        options = self.by_contract(at, options)
        if self._consent:
            options = options.where(self._consent.given(at.states, at.ledgers, options))
        return options if listed else self.by_application(at, options)

    def possible(self, at: Standing, imposed: Options) -> Options:
        """The backend's turns, less those in which the manager would also commit or confirm when it may not."""
        if not self.ledgers or not (mixed := self.ledgers.concerned[imposed.symbol]).any():
            return imposed
        return Options.joined(imposed.where(~mixed), self.allowed(at, imposed.where(mixed)))

    def by_contract(self, at: Standing, options: Options) -> Options:
        if not self.ledgers or at.ledgers is None:
            return options
        return options.where(self.ledgers.permit(at.ledgers, options, at.contexts))

    def by_application(self, at: Standing, options: Options) -> Options:
        if at.contexts is None or all(context.allowed is None for context in at.contexts):
            return options
        return options.where(permitted(self.model.space, at.contexts, options))


def _with_text(model: Model) -> list[int]:
    """The system's symbols that have a sentence or a value in the place of an act."""
    alphabet = model.space.alphabet
    spoken = (i for i, (speaker, _) in enumerate(alphabet.symbols) if speaker == SYSTEM)
    return [i for i in spoken if any(map(is_text, alphabet.spellings[i]))]
