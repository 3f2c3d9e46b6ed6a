"""A live conversation with one version."""

import random
import uuid
from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from apfsba import limits
from apfsba.automaton.space import START
from apfsba.corpus.dialogue import SPEAKERS, SYSTEM, USER, Turns, describe
from apfsba.daemon import ingestion
from apfsba.errors import InputError
from apfsba.records import FLAT, as_dict
from apfsba.serving.explanation import Grounds, known_acts, likely_turns, of_decision
from apfsba.serving.live import Acts, LiveManager
from apfsba.storage.database import Database


class Reply(NamedTuple):
    """The manager's decision."""

    acts: tuple[str, ...]  # What to say. Empty at the end, and for a silent turn.
    end: bool
    version: int
    policy: str
    attributes: tuple[str, ...]
    slots: dict[str, str]  # The latest value that either speaker gave each slot, by its name in lower case.
    smoothed: bool  # Whether the state was unseen, so that the nearest one's edges were borrowed.
    distance: float  # G to that state.
    reason: str  # "policy", "hang_up", or why the fallback spoke: "too_far", "loop" or "nothing_allowed".


@dataclass(frozen=True)
class Explanation:
    reply: Reply = field(metadata=FLAT)
    grounds: Grounds = field(metadata=FLAT)


class Conversation:
    """The turns so far. It stays on the version that it began with, and belongs to one thread at a time.

    Turns follow the rules for logs: neighbours by one speaker are joined, and if the user speaks first, the system
    is taken to have opened with silence. A turn that is refused changes nothing.
    """

    def __init__(self, database: Database, live: LiveManager, turns: Turns = (), seed: int | None = None) -> None:
        self._database = database
        self._live = live
        self._seed = seed
        self._id = ""
        self.version, self.policy = live.version.id, live.manager.spec
        self._turns: list[Acts] = []
        self._states, self._edges = [START], list[int]()  # Edge i is turn i, from state i to state i + 1.
        self._slots: dict[str, str] = {}
        for i, acts in enumerate(turns):
            self._add(i % 2, acts)

    @property
    def turns(self) -> Turns:
        """Each turn's acts. Speakers alternate from the system."""
        return tuple(self._turns)

    def reply(self, acts: Iterable[str] | None = None) -> Reply:
        """`hear` the user's acts if any are given, `decide`, and `say` what was decided."""
        if acts is not None:
            self._add(USER, acts)
        reply = self.decide()
        if not reply.end:
            self._add(SYSTEM, reply.acts)
        return reply

    def hear(self, acts: Iterable[str]) -> None:
        """Add a user turn. No acts means silence, or nothing understood."""
        self._add(USER, acts)

    def say(self, acts: Iterable[str]) -> None:
        """Add a system turn, such as the backend's news, whether or not the manager chose it."""
        self._add(SYSTEM, acts)

    def decide(self) -> Reply:
        """What the system should do now. Nothing is added to the conversation."""
        if len(self._turns) % 2:
            raise InputError("it is the user's turn; add a user turn first, with no acts if the user said nothing")
        choices, shares, reason, smoothed, distance, attributes = self._live.decision(self._states, self._edges)
        acts = choices[bisect(shares, self._random_draw(), hi=len(choices) - 1) if len(choices) > 1 else 0]
        slots = self._slots.copy()
        return Reply(acts or (), acts is None, self.version, self.policy, attributes, slots, smoothed, distance, reason)

    def explain(self) -> dict[str, Any]:
        """`decide`, with the state, the one that it borrows from, and each action's score."""
        return as_dict(self.explanation())

    def explanation(self) -> Explanation:
        """What `explain` gives, as a record."""
        return Explanation(self.decide(), of_decision(self._live, self._states[-1], self._edges))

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

        `success` overrides the task's rule. A dialogue under another policy is left out of the version's live figures.
        """
        self._id = id or self._id or uuid.uuid4().hex
        served = self.version if self.policy == self._live.version.policy else None
        dialogue = describe(self.turns, {"id": self._id, "success": success, "group": group, "version": served})
        return bool(ingestion.ingest(self._database, [dialogue]).queued)

    def _add(self, speaker: int, said: Iterable[str]) -> None:
        acts, turns = (said,) if isinstance(said, str) else tuple(said), self._turns
        joins = bool(turns) and speaker != len(turns) % 2
        if joins:
            acts = turns[-1] + acts
        elif len(turns) >= limits.TURNS:
            limits.within(len(turns) + 1, limits.TURNS, "turns in a dialogue")
        symbol, values = self._live.read(speaker, acts)
        if joins:
            del turns[-1], self._states[-1], self._edges[-1]
        elif speaker == USER and not turns:
            self._add(SYSTEM, ())
        edge, state = self._live.step(self._states[-1], symbol)
        turns.append(acts)
        self._edges.append(edge)
        self._states.append(state)
        self._slots.update(values)

    def _random_draw(self) -> float:
        """With a seed, it depends only on the turn, so a history that is sent again draws the same."""
        return random.random() if self._seed is None else random.Random(f"{self._seed}:{len(self._turns)}").random()
