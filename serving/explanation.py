"""What a live manager knows about one state, in words."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Options, distinct
from apfsba.automaton.distributions import mix
from apfsba.automaton.learned import LearnedStates
from apfsba.automaton.model import Model
from apfsba.automaton.tree import Facts
from apfsba.corpus.context import Context
from apfsba.daemon.live import Acts, LiveManager
from apfsba.policies.learned import LearnedAutomaton
from apfsba.policies.value.policy import OutcomeValue
from apfsba.policies.value.reasons import Influence, Worth, reasons
from apfsba.records import HIDDEN
from apfsba.tasks.amendments import reply_entry
from apfsba.tasks.contract import Ledger
from apfsba.tasks.signal_tests import is_marker
from apfsba.tasks.task import Task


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
    recent: bool  # Whether older turns are left out, because they named other slots.


@dataclass(frozen=True)
class LearnedState:
    conditions: list[str]
    turns: int
    slots: list[SlotChoice]
    recent: bool = False  # Whether older turns are left out, because the reply has changed.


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
    value: float | None  # Success less the cost of the exchanges to come, where real outcomes taught the policy.
    successes: int | None  # Of its real turns, in the same case.


@dataclass(frozen=True)
class Grounds:
    state: DescribedState
    nearest: DescribedState
    learned: LearnedState | None
    actions: list[Action]
    mattered: list[Influence]
    signals: dict[str, float]
    fixed_by: str | None  # The label of the fixed reply that decided.
    entry: str  # The `[[reply]]` that would fix this decision, with the present reply in it.
    turns: Mapping[str, int] = field(metadata=HIDDEN)  # The logged turns of each act.
    task: Task = field(metadata=HIDDEN, repr=False)


def of_decision(live: LiveManager, state: int, edges: list[int], context: Context, ledger: Ledger) -> Grounds:
    """The state, the `nearest` known one, any `learned` one, and the actions from best to worst with their counts."""
    manager, space = live.manager, live.space
    model, transitions = manager.model, manager.model.transitions
    states, past, contexts = np.array([state]), np.array([edges], np.int64), [context]
    with live.lock:
        decided = manager.decide(states, past if manager.remembers else None, contexts, [ledger])
        scores = _by_symbol(decided.supported) | _by_symbol(manager.policy.scores(states, past, contexts))
        symbols = np.array(list(scores), np.int64)
        lender = transitions.states[transitions.rows(states)]
        own, nearest = space.describe(np.append(states, lender))
        simulated_at = (states if model.settings.settled else lender).repeat(len(symbols))
        real = model.manager.at(lender.repeat(len(symbols)), symbols)[0].tolist()
        passed, failed = (part.at(simulated_at, symbols)[1].tolist() for part in (model.manager, model.failed))
        at = manager.restrictions.standing(states, past, contexts, [ledger])
        allowed = _by_symbol(manager.restrictions.allowed(at, Options(0 * symbols, symbols, np.ones(len(symbols)))))
        turns_of = _turns_by_act(model)
        said = int(decided.choices.symbol[0])
        learned = None
        worths: dict[int, Worth] = {}
        mattered: list[Influence] = []
        if isinstance(manager.policy, LearnedAutomaton | OutcomeValue):
            facts = model.learned.history.facts(states, past, contexts)
            used = manager.policy.states if isinstance(manager.policy, LearnedAutomaton) else model.learned
            learned, counts = _learned_state(used, facts, said)
            real = [counts.get(symbol, 0) for symbol in scores]
        if learned and isinstance(manager.policy, OutcomeValue):
            turns, worths, mattered = reasons(manager.policy.critic, states, past, context, said)
            learned = LearnedState(learned.conditions, turns, [])
            real = [worths[symbol].turns if symbol in worths else 0 for symbol in scores]
    supported, unbeaten, chances = map(_by_symbol, (decided.supported, decided.scores, decided.choices))
    actions = [
        Action(
            acts=space.alphabet.spelled(symbol),
            score=scores[symbol] if np.isfinite(scores[symbol]) else None,
            allowed=symbol in allowed,
            supported=symbol in supported or symbol not in allowed,
            outranked=symbol in supported and symbol not in unbeaten,
            chance=chances.get(symbol, 0.0),
            real=real[i],
            simulated=passed[i],
            simulated_failures=failed[i],
            value=worths[symbol].value if symbol in worths else None,
            successes=worths[symbol].successes if symbol in worths else None,
        )
        for i, symbol in sorted(enumerate(scores), key=lambda pair: (pair[1] not in supported, -scores[pair[1]]))
    ]
    place = -1 if decided.fixed is None else int(decided.fixed[0])
    return Grounds(
        state=DescribedState(*own),
        nearest=DescribedState(*nearest),
        learned=learned,
        actions=actions,
        mattered=mattered,
        signals=dict(context.signals),
        fixed_by=space.task.replies[place].label if place >= 0 else None,
        entry=reply_entry(
            space.task, own.system, own.user, own.attributes, space.alphabet.spelled(said) or (), turns_of
        ),
        turns=turns_of,
        task=space.task,
    )


def _turns_by_act(model: Model) -> Counter[str]:
    def count() -> Counter[str]:
        edges = model.user.edges()
        turns = Counter[str]()
        for symbol, amount in enumerate(np.bincount(model.space.ends(edges)[1], model.user.real[edges]).tolist()):
            turns.update(dict.fromkeys(model.space.alphabet.acts(symbol), int(amount)))
        return turns

    return model.from_real("turns by act", count)


def _learned_state(learned: LearnedStates, facts: Facts, said: int) -> tuple[LearnedState, dict[int, int]]:
    (leaf,) = learned.locate(facts).tolist()
    slots = [
        SlotChoice(act=one.act, conditions=one.conditions, named=one.named, turns=one.turns, recent=one.recent)
        for one in learned.slot_counts(facts, said)
    ]
    conditions = learned.conditions(leaf)
    return LearnedState(conditions, int(learned.turns[leaf]), slots, leaf in learned.changed), learned.counts(leaf)


def likely_turns(live: LiveManager, state: int) -> list[tuple[Acts, float]]:
    """What the user may say at a state, the most probable first."""
    with live.lock:
        user_model = live.manager.model.user_model
        chances = _by_symbol(mix(live.space, user_model.table, *user_model.mixture(np.array([state]))))
    turns: dict[Acts, float] = defaultdict(float)
    for symbol, chance in chances.items():
        if symbol != END:
            turns[tuple(act for act in live.space.alphabet.spellings[symbol] if not is_marker(act))] += chance
    return sorted(turns.items(), key=lambda pair: -pair[1])


def known_acts(live: LiveManager, speaker: int) -> list[str]:
    model, alphabet = live.manager.model, live.space.alphabet
    with live.lock:
        symbols = distinct(live.space.ends(np.concatenate([model.manager.edges(), model.user.edges()]))[1]).tolist()
    acts = {act for i in symbols if alphabet.symbols[i][0] == speaker for act in alphabet.acts(i)}
    return sorted(act for act in acts if not is_marker(act))


def _by_symbol(options: Options) -> dict[int, float]:
    return dict(zip(options.symbol.tolist(), options.value.tolist(), strict=True))
