"""What a live manager knows about one state, in words."""

from typing import Any

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Options, distinct
from apfsba.automaton.distributions import mix
from apfsba.daemon.serving.live import Acts, LiveManager


def of_decision(live: LiveManager, state: int, edges: list[int]) -> dict[str, Any]:
    """The state, the `nearest` known one, and the actions from best to worst with the counts behind them there."""
    manager, space = live.manager, live.space
    automaton, transitions = manager.model.manager, manager.model.transitions
    states, past = np.array([state]), np.array([edges], np.int64) if manager.remembers else None
    with live.lock:
        decided, scores = manager.decide(states, past), _by_symbol(manager.policy.scores(states, past))
        (row,) = transitions.rows(states)
        own, nearest = space.describe(np.array([state, transitions.states[row]]))
        known = transitions.edges[transitions.table.bounds[row] : transitions.table.bounds[row + 1]]
        counts = zip(automaton.real[known].tolist(), automaton.simulated[known].tolist(), strict=True)
        counted = dict(zip(space.ends(known)[1].tolist(), counts, strict=True))
    allowed, chances = _by_symbol(decided.scores), _by_symbol(decided.choices)
    actions = [
        {
            "acts": space.alphabet.spelled(symbol),
            "score": scores[symbol] if np.isfinite(scores[symbol]) else None,
            "allowed": symbol in allowed,
            "chance": chances.get(symbol, 0.0),
        }
        | dict(zip(("real", "simulated"), counted.get(symbol, (0, 0)), strict=True))
        for symbol in sorted(scores, key=lambda symbol: -scores[symbol])
    ]
    return {"state": own._asdict(), "nearest": nearest._asdict(), "actions": actions}


def likely_turns(live: LiveManager, state: int) -> list[tuple[Acts, float]]:
    """What the user may say at a state, the most probable first."""
    with live.lock:
        world = live.manager.model.world
        chances = _by_symbol(mix(live.space, world.table, *world.mixture(np.array([state]))))
    ordered = sorted(chances, key=lambda symbol: -chances[symbol])
    return [(live.space.alphabet.spellings[symbol], chances[symbol]) for symbol in ordered if symbol != END]


def known_acts(live: LiveManager, speaker: int) -> list[str]:
    model, alphabet = live.manager.model, live.space.alphabet
    with live.lock:
        symbols = distinct(live.space.ends(np.concatenate([model.manager.edges(), model.user.edges()]))[1]).tolist()
    return sorted({act for i in symbols if alphabet.symbols[i][0] == speaker for act in alphabet.acts(i)})


def _by_symbol(options: Options) -> dict[int, float]:
    return dict(zip(options.symbol.tolist(), options.value.tolist(), strict=True))
