"""A live conversation with one version."""

import random
import uuid
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple

from apfsba import limits
from apfsba.automaton.space import START
from apfsba.corpus.context import NO_CONTEXT, Context, Given, as_given, recall, slots_given
from apfsba.corpus.context_fields import checked_allowed, checked_probability, checked_signals
from apfsba.corpus.dialogue import SPEAKERS, SYSTEM, USER, Turn, Turns, add_context, describe, live_acts, storable
from apfsba.daemon import admission
from apfsba.daemon.live import REASONS, Acts, Decision, LiveManager, Said
from apfsba.daemon.tracker import Tracker
from apfsba.errors import InputError
from apfsba.policies.manager import Reason
from apfsba.records import FLAT, as_dict
from apfsba.serving.explanation import Grounds, known_acts, likely_turns, of_decision
from apfsba.storage.database import Database
from apfsba.tasks.contract import Ledger

_POLICY, _EXPLORED = REASONS[Reason.POLICY], REASONS[Reason.EXPLORED]


class Reply(NamedTuple):
    """The manager's decision."""

    acts: tuple[str, ...]  # What to say. Empty at the end, and for a silent turn.
    end: bool
    version: int
    policy: str
    attributes: tuple[str, ...]
    slots: dict[str, str]  # The latest value that either speaker gave each slot, unless the user rejected it.
    smoothed: bool  # Whether the state was unseen, so that the nearest one's edges were borrowed.
    distance: float  # G to that state.
    reason: str  # One of `live.REASONS`.
    probability: float = 1.0  # The chance with which this reply was chosen.
    filled: tuple[str, ...] = ()  # The acts with the values that are known.


class Keyed(NamedTuple):
    """What a key brings to a conversation."""

    key: str
    explore: float  # The most replies that may be explored, as a share.
    trial_moved: Callable[[], None]  # Called if its outcome ends or widens a trial.


@dataclass(frozen=True)
class Explanation:
    reply: Reply = field(metadata=FLAT)
    grounds: Grounds = field(metadata=FLAT)


class Conversation:
    """The turns so far. It stays on the version that it began with, and belongs to one thread at a time.

    Turns follow the rules for logs: neighbours by one speaker are joined, and if the user speaks first, the system
    is taken to have opened with silence. A turn that is refused changes nothing.
    """

    def __init__(
        self,
        database: Database,
        live: LiveManager,
        turns: Turns = (),
        seed: int | None = None,
        contexts: Given = (),
        keyed: Keyed | None = None,
    ) -> None:
        self._database = database
        self._live = live
        self._keyed = keyed
        self._seed = f"{seed}:{keyed.key}" if keyed and seed is not None else seed
        self._id = ""
        self.version, self.policy = live.version.id, live.manager.spec
        self._turns: list[Acts] = []
        self._states, self._edges = [START], list[int]()  # Edge i is turn i, from state i to state i + 1.
        self._said: list[Said] = []
        self._tracker = Tracker(live)
        self._contexts = [NO_CONTEXT]  # As in `Given`.
        self._memories: list[Mapping[str, float]] = [{}]  # What is remembered at each of the contexts.
        self._seen = NO_CONTEXT  # What the manager sees of the user's latest turn.
        self._decided: tuple[Reply, frozenset[str] | None] | None = None  # Since the latest turn; and what was allowed.
        if contexts:
            for i, acts in enumerate(turns):
                given = contexts[(i + 1) // 2]
                self._add(i % 2, acts, Context(given.signals) if i % 2 == USER else given)
        else:  # Most requests bring a whole history with no context, which needs none of that bookkeeping.
            for i, acts in enumerate(turns):
                self._step(acts, live.read(i % 2, acts))
            self._contexts *= len(turns) // 2 + 1
            self._memories *= len(turns) // 2 + 1

    @property
    def id(self) -> str:
        """The id under which `submit` stores it, and by which `Service.outcome` finds it."""
        self._id = self._id or uuid.uuid4().hex
        return self._id

    @property
    def turns(self) -> Turns:
        """Each turn's acts. Speakers alternate from the system."""
        return tuple(self._turns)

    @property
    def contexts(self) -> Given:
        """The signals, allowed acts and probabilities that `submit` stores."""
        contexts = self._contexts.copy()
        if self._decided and self._decided[0].end:
            reply, allowed = self._decided
            add_context(
                contexts, self._turns, Turn(SYSTEM, (), Context(allowed=allowed, probability=reply.probability))
            )
        return as_given(contexts)

    def reply(
        self,
        acts: Iterable[str] | None = None,
        *,
        signals: Mapping[str, float] | None = None,
        allowed: Iterable[str] | None = None,
    ) -> Reply:
        """`hear` the user's acts if any are given, `decide`, and `say` what was decided."""
        bare = checked_allowed(allowed)
        if acts is not None:
            self.hear(acts, signals=signals)
        elif signals:
            raise InputError("signals belong to a user's turn; give its acts too, or [] if the user said nothing")
        reply = self._decide(bare)
        if not reply.end:
            self._add(SYSTEM, reply.acts, Context(NO_CONTEXT.signals, bare, reply.probability))
        return reply

    def hear(self, acts: Iterable[str], *, signals: Mapping[str, float] | None = None) -> None:
        """Add a user turn, and the numbers that the application knew after it.

        No acts means silence, or nothing understood.
        """
        self._add(USER, acts, NO_CONTEXT if signals is None else Context(checked_signals(signals)))

    def say(
        self, acts: Iterable[str], *, allowed: Iterable[str] | None = None, probability: float | None = None
    ) -> None:
        """Add a system turn, such as the backend's news, whether or not the manager chose it.

        Straight after `decide`, the turn takes that decision's `allowed`, and its probability if it is that reply.
        """
        said = _acts(acts)
        bare = checked_allowed(allowed)
        chance = checked_probability(probability)
        if self._decided:
            reply, decided_among = self._decided
            bare = decided_among if bare is None else bare
            if not reply.end and self._live.read(SYSTEM, said).symbol == self._live.read(SYSTEM, reply.acts).symbol:
                chance = chance or reply.probability
        self._add(SYSTEM, said, Context(NO_CONTEXT.signals, bare, chance))

    def decide(self, *, allowed: Iterable[str] | None = None) -> Reply:
        """What the system should do now, with only the `allowed` acts if they are given. No turn is added."""
        return self._decide(checked_allowed(allowed))

    def explain(self, *, allowed: Iterable[str] | None = None) -> dict[str, Any]:
        """`decide`, with the state, the one that it borrows from, and each action's score."""
        return as_dict(self.explanation(allowed=allowed))

    def explanation(self, *, allowed: Iterable[str] | None = None) -> Explanation:
        """What `explain` gives, as a record."""
        bare = checked_allowed(allowed)
        reply = self._decide(bare)
        ledger = self._tracker.follow(self._said)
        return Explanation(reply, of_decision(self._live, self._states[-1], self._edges, self._context(bare), ledger))

    def likely(self, count: int = 5) -> list[tuple[Acts, float]]:
        """The user turns that the user model most expects now, with their probabilities."""
        if len(self._turns) % 2 == 0:
            raise InputError("it is the system's turn")
        return likely_turns(self._live, self._states[-1])[:count]

    def known_acts(self, speaker: str) -> list[str]:
        """The acts of "system" or "user" that this version has counted."""
        return known_acts(self._live, SPEAKERS.index(speaker))

    def submit(self, *, success: bool | None = None, id: str | None = None, group: str | None = None) -> bool:
        """Queue the finished dialogue durably, without its values. Returns False if it was already stored.

        `success` overrides the task's rule, and is what a trial goes by. A dialogue with text in the place of an act
        is refused.
        """
        served = {"version": self.version, "policy": self.policy, "key": self._keyed and self._keyed.key}
        details = {"id": id or self.id, "success": success, "group": group, **served}
        dialogue = describe(storable(self.turns), details, contexts=self.contexts)
        self._id = dialogue.id or self.id
        ingested = admission.post(self._database, replace(dialogue, id=self._id))
        if ingested.trial_moved and self._keyed:
            self._keyed.trial_moved()
        return bool(ingested.queued or ingested.grown)

    def _context(self, allowed: frozenset[str] | None) -> Context:
        return self._seen if allowed is None else Context(self._seen.signals, allowed)

    def _decide(self, allowed: frozenset[str] | None) -> Reply:
        if len(self._turns) % 2:
            raise InputError("it is the user's turn; add a user turn first, with no acts if the user said nothing")
        context = self._context(allowed)
        ledger = self._tracker.follow(self._said)
        decision = self._exploring(self._live.decision(self._states, self._edges, context, ledger), context, ledger)
        shares = decision.shares
        chosen = 0
        probability = 1.0
        if len(shares) > 1:
            chosen = bisect(shares, self._random_draw(), hi=len(shares) - 1)
            probability = min(shares[chosen] - (shares[chosen - 1] if chosen else 0), 1.0)
        acts = decision.choices[chosen]
        reply = Reply(
            acts or (),
            acts is None,
            self.version,
            self.policy,
            decision.attributes,
            self._tracker.slots.copy(),
            decision.smoothed,
            decision.distance,
            _EXPLORED if chosen and decision.explores else decision.reason,
            probability,
            self._tracker.fill(acts or ()),
        )
        self._decided = reply, allowed
        return reply

    def _exploring(self, decision: Decision, context: Context, ledger: Ledger) -> Decision:
        """A policy's certain reply shares its probability with the alternatives. An ending keeps all of it."""
        own, *drawn = decision.choices
        if not self._keyed or not self._keyed.explore or decision.reason != _POLICY or drawn or own is None:
            return decision
        others = self._live.alternatives(self._states[-1], self._edges, context, ledger, own)
        chances = [self._keyed.explore * weight for _, weight in others]
        shares = accumulate([1 - sum(chances), *chances])
        return decision._replace(choices=(own, *(acts for acts, _ in others)), shares=tuple(shares), explores=True)

    def _add(self, speaker: int, said: Iterable[str], given: Context = NO_CONTEXT) -> None:
        new = acts = _acts(said)
        turns = self._turns
        joins = bool(turns) and speaker != len(turns) % 2
        if joins:
            acts = turns[-1] + acts
        elif len(turns) >= limits.TURNS:
            limits.within(len(turns) + 1, limits.TURNS, "turns in a dialogue")
        read = self._live.read(speaker, acts)
        add_context(self._contexts, turns, Turn(speaker, new, given))
        if joins:
            del turns[-1], self._states[-1], self._edges[-1], self._said[-1]
            if self._tracker.turns > len(turns):
                self._tracker = Tracker(self._live)
        elif speaker == USER and not turns:
            self._add(SYSTEM, ())
        if speaker == USER:
            del self._memories[len(self._contexts) - 1 :]
            slots = slots_given(self._live.space.alphabet.acts(read.symbol))
            memory, self._seen = recall(self._memories[-1], self._contexts[-1], slots)
            self._memories.append(memory)
            if markers := self._live.space.task.markers(self._seen.signals):
                read = self._live.read(USER, acts + markers)
        self._step(acts, read)

    def _step(self, acts: Acts, said: Said) -> None:
        edge, state = self._live.step(self._states[-1], said.symbol)
        self._turns.append(acts)
        self._edges.append(edge)
        self._states.append(state)
        self._said.append(said)
        self._decided = None

    def _random_draw(self) -> float:
        """With a seed, it depends only on the turn, so a history that is sent again draws the same."""
        return random.random() if self._seed is None else random.Random(f"{self._seed}:{len(self._turns)}").random()


def _acts(said: Iterable[str]) -> Acts:
    return live_acts((said,) if isinstance(said, str) else tuple(said))
