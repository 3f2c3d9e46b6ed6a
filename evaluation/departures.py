"""Where a manager departs from the system that wrote the logs, in words, and what that is expected to gain."""

from collections import Counter

import numpy as np

from apfsba.automaton.arrays import Flags, Ints
from apfsba.automaton.learned import kind_of
from apfsba.automaton.signal_facts import OWN_SLOT
from apfsba.automaton.tree import Growth, grow
from apfsba.corpus.acts import split_act
from apfsba.evaluation.off_policy import OffPolicy
from apfsba.figures import Departure
from apfsba.policies.manager import Manager

_MOST_CONDITIONS = 3
_LEAST_GAIN = 0.001
_CLEAR = 0.1  # The share of a departure's uncertainty that a condition must remove.


def departures(manager: Manager, top: int) -> list[Departure]:
    """Over the manager's own labelled training dialogues, the most valuable first."""
    off_policy = OffPolicy(manager.model)
    describer, turns = off_policy.describer, off_policy.training
    chosen = off_policy.choices(manager, turns)
    values = off_policy.objective(manager)
    gains = values(describer.rows(turns.situations, np.arange(len(turns)), chosen)) - values(turns.rows)
    spelled = [manager.model.space.alphabet.spelled(symbol) for symbol in describer.learned.symbols.tolist()]
    replies = np.array([*map(_reply_words, spelled), "a rare reply"])
    forms = np.array(
        [*(_reply_words(acts and tuple({kind_of(split_act(act)): 0 for act in acts})) for acts in spelled), replies[-1]]
    )
    departing = chosen != turns.said
    totals = Counter[tuple[str, str]]()
    for new, old, gain in zip(forms[chosen[departing]], forms[turns.said[departing]], gains[departing], strict=True):
        totals[str(new), str(old)] += gain
    dialogues = int(turns.last.sum())

    def conditions(new: str, similar: Ints, departs: Flags) -> list[str]:
        """Among the turns where the logs said the old form. Each is seen with its best reply of the new form."""
        prior = turns.situations.prior[similar] * (forms[:-1] == new)
        rows = describer.rows(turns.situations, similar, np.where(departs, chosen[similar], prior.argmax(axis=1)))
        facts = np.flatnonzero(describer.is_fact)
        names = [describer.names[i] for i in facts]
        history = describer.learned.history
        share = departs.mean()
        growth = Growth(max(5, _CLEAR * len(departs) * share * (1 - share)), 0)
        tree, leaves = grow(rows[:, facts], history.thresholds(names), departs.astype(np.int64), growth)
        path = tree.path(int(np.bincount(leaves, departs).argmax()))[:_MOST_CONDITIONS]
        return [history.words(names[fact], step, reached).replace(OWN_SLOT, "its slot") for fact, step, reached in path]

    found = []
    for (new, old), gain in totals.most_common(top):
        if gain < _LEAST_GAIN * dialogues:
            break
        similar = np.flatnonzero(forms[turns.said] == old)
        departs = departing[similar] & (forms[chosen[similar]] == new)
        said = set(replies[chosen[similar[departs]]].tolist())
        says = said.pop() if len(said) == 1 else new
        when = conditions(new, similar, departs)
        found.append(Departure(says, old, when, float(departs.sum() / dialogues), float(gain / dialogues)))
    return found


def _reply_words(acts: tuple[str, ...] | None) -> str:
    return "<end>" if acts is None else ", ".join(sorted(acts)) or "<silence>"
