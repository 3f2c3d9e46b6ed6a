"""Why the critic prefers a reply, in words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Ints
from apfsba.automaton.signal_facts import OWN_SLOT
from apfsba.corpus.context import Context
from apfsba.policies.value.critic import Critic
from apfsba.policies.value.situations import Describer

_SHOWN = 4
_NEGLIGIBLE = 0.0005


@dataclass(frozen=True)
class Worth:
    """A reply's value, and its real turns at the learned state."""

    value: float
    turns: int
    successes: int


@dataclass(frozen=True)
class Influence:
    """How much less the chosen reply would lead the next best, if one fact were as it usually is."""

    fact: str
    effect: float


class Reasons(NamedTuple):
    turns: int  # The labelled ones at the learned state.
    worths: dict[int, Worth]  # By symbol.
    mattered: list[Influence]


def reasons(critic: Critic, states: Ints, past: Ints, context: Context, said: int) -> Reasons:
    """For one decision, in which the symbol `said` was chosen."""
    describer, tried = critic.describer, critic.tried
    situation = describer.situations(states, past, [context])
    (leaf,) = situation.leaves
    owners, replies, charge = tried.candidates(situation)
    turns = int(tried.turns[leaf].sum())
    if not replies.size:
        return Reasons(turns, {}, [])
    rows = describer.rows(situation, owners, replies)
    values = critic.values(situation, owners, replies)
    symbols = describer.learned.symbols[replies]
    columns = values.tolist(), tried.turns[leaf, replies].tolist(), tried.successes[leaf, replies].tolist()
    worths = dict(zip(symbols.tolist(), map(Worth, *columns), strict=True))
    if said not in worths or len(worths) < 2:
        return Reasons(turns, worths, [])
    chosen = int(np.argmax(symbols == said))
    rival = int(np.argmax(np.where(symbols == said, -np.inf, values - charge)))
    replaced = np.eye(rows.shape[1], dtype=np.bool_)  # (trial, feature)
    own, other = (critic.trees(np.where(replaced, critic.usual, rows[place])) for place in (chosen, rival))
    effects = (values[chosen] - values[rival] - own + other) * describer.is_fact
    mattered = [
        Influence(
            _stated(describer, feature, int(rows[chosen, feature]), int(rows[rival, feature])), float(effects[feature])
        )
        for feature in np.argsort(-np.abs(effects), kind="stable")[:_SHOWN].tolist()
        if abs(effects[feature]) > _NEGLIGIBLE
    ]
    return Reasons(turns, worths, mattered)


def _stated(describer: Describer, feature: int, amount: int, rivals: int) -> str:
    history, name = describer.learned.history, describer.names[feature]
    whose = "its"
    if rivals and not amount:  # The fact is about the other reply alone.
        amount, whose = rivals, "the next best reply's"
        name = name.replace("this reply", "the next best reply")
    if name in history.signals.cuts and amount:
        cuts = history.signals.cuts[name]
        bounds = [f"{cuts[amount - 2]:g} or more"] if amount > 1 else []
        bounds += [f"under {cuts[amount - 1]:g}"] if amount <= len(cuts) else []
        text = f"{name} is {' and '.join(bounds) or 'known'}"
    else:
        text = history.words(name, max(amount, 1), amount > 0)
    return text.replace(f"_{OWN_SLOT}", f"_({whose} slot)").replace(OWN_SLOT, f"{whose} slot")
