"""What a live manager knows about one state, in words."""

from dataclasses import dataclass

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Ints, Options, distinct
from apfsba.automaton.distributions import mix
from apfsba.automaton.learned import LearnedStates
from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.policies.learned import LearnedAutomaton
from apfsba.serving.live import Acts, LiveManager


@dataclass(frozen=True)
class DescribedState:
    turn: str
    system: tuple[str, ...]
    user: tuple[str, ...]
    attributes: tuple[str, ...]


@dataclass(frozen=True)
class SlotChoice:
    """How often the slot of an act was named, in the logged turns that meet some conditions."""

    act: str
    conditions: list[str]
    named: int
    turns: int


@dataclass(frozen=True)
class LearnedState:
    conditions: list[str]
    turns: int
    slots: list[SlotChoice]


@dataclass(frozen=True)
class Action:
    acts: tuple[str, ...] | None  # None is the ending.
    score: float | None
    allowed: bool
    supported: bool
    outranked: bool
    chance: float
    real: int
    simulated: int
    simulated_failures: int


@dataclass(frozen=True)
class Grounds:
    state: DescribedState
    nearest: DescribedState
    learned: LearnedState | None
    actions: list[Action]


def of_decision(live: LiveManager, state: int, edges: list[int], context: Context = NO_CONTEXT) -> Grounds:
    """The state, the `nearest` known one, any `learned` one, and the actions from best to worst with their counts."""
    manager, space = live.manager, live.space
    model, transitions = manager.model, manager.model.transitions
    states, past = np.array([state]), np.array([edges], np.int64)
    with live.lock:
        decided = manager.decide(states, past if manager.remembers else None)
        scores = _by_symbol(decided.supported) | _by_symbol(manager.policy.scores(states, past))
        symbols = np.array(list(scores), np.int64)
        lender = transitions.states[transitions.rows(states)]
        own, nearest = space.describe(np.append(states, lender))
        simulated_at = (states if model.settings.settled else lender).repeat(len(symbols))
        real = model.manager.at(lender.repeat(len(symbols)), symbols)[0].tolist()
        passed, failed = (part.at(simulated_at, symbols)[1].tolist() for part in (model.manager, model.failed))
        parts = space.parts(states.repeat(len(symbols)))
        allowed = space.allowed(parts.attributes, parts.user, symbols).tolist()
        learned = None
        if isinstance(manager.policy, LearnedAutomaton):
            learned, counts = _learned_state(model.learned, states, past, int(decided.choices.symbol[0]))
            real = [counts.get(symbol, 0) for symbol in scores]
    supported, unbeaten, chances = map(_by_symbol, (decided.supported, decided.scores, decided.choices))
    actions = [
        Action(
            acts=space.alphabet.spelled(symbol),
            score=scores[symbol] if np.isfinite(scores[symbol]) else None,
            allowed=allowed[i],
            supported=symbol in supported or not allowed[i],
            outranked=symbol in supported and symbol not in unbeaten,
            chance=chances.get(symbol, 0.0),
            real=real[i],
            simulated=passed[i],
            simulated_failures=failed[i],
        )
        for i, symbol in sorted(enumerate(scores), key=lambda pair: (pair[1] not in supported, -scores[pair[1]]))
    ]
    return Grounds(DescribedState(*own), DescribedState(*nearest), learned, actions)


def _learned_state(learned: LearnedStates, states: Ints, past: Ints, said: int) -> tuple[LearnedState, dict[int, int]]:
    facts = learned.history.facts(states, past)
    (leaf,) = learned.locate(facts).tolist()
    slots = [
        SlotChoice(act=one.act, conditions=one.conditions, named=one.named, turns=one.turns)
        for one in learned.slot_counts(facts, said)
    ]
    conditions = learned.conditions(leaf)
    return LearnedState(conditions=conditions, turns=int(learned.turns[leaf]), slots=slots), learned.counts(leaf)


def likely_turns(live: LiveManager, state: int) -> list[tuple[Acts, float]]:
    """What the user may say at a state, the most probable first."""
    with live.lock:
        user_model = live.manager.model.user_model
        chances = _by_symbol(mix(live.space, user_model.table, *user_model.mixture(np.array([state]))))
    ordered = sorted(chances, key=lambda symbol: -chances[symbol])
    return [(live.space.alphabet.spellings[symbol], chances[symbol]) for symbol in ordered if symbol != END]


def known_acts(live: LiveManager, speaker: int) -> list[str]:
    model, alphabet = live.manager.model, live.space.alphabet
    with live.lock:
        symbols = distinct(live.space.ends(np.concatenate([model.manager.edges(), model.user.edges()]))[1]).tolist()
    return sorted({act for i in symbols if alphabet.symbols[i][0] == speaker for act in alphabet.acts(i)})


def _by_symbol(options: Options) -> dict[int, float]:
    return dict(zip(options.symbol.tolist(), options.value.tolist(), strict=True))
