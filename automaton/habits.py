"""Callers' changing habits: the answers to a prompt that have lately become more or less common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Floats, Ints, distinct, padded
from apfsba.automaton.changes import LEAST_EVIDENCE, evidence
from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.space import SYMBOL_BITS, Space
from apfsba.corpus.acts import Symbol
from apfsba.corpus.dialogue import SYSTEM, USER

_LEAST_SHIFT = 0.05  # In an answer's share. Large logs would prove shifts too small to matter.
_FEWEST = 20  # Dialogues since a change.
_STEP = 1.5  # From one number of recent dialogues that is tried to the next.

Weight = tuple[Symbol, Symbol | None, float]
"""A prompt, an answer or None for the ending, and what each real count of that answer weighs."""


class Habits(NamedTuple):
    dialogues: int  # The latest so many show them.
    weights: list[Weight]  # They give each changed answer its recent share.


def changed_habits(user: Automaton, latest: Dialogues, all_later: bool = False) -> Habits | None:
    """Compare the `latest` dialogues, oldest first, with the rest of what the automaton has counted.

    With `all_later`, even the first of them is known to have come after some of the rest.
    """
    space = user.space
    cuts = _cuts(latest, all_later)
    if not cuts:
        return None
    edges, keys = _answers(space, np.flatnonzero(user.real))
    answers, places = np.unique(keys, return_inverse=True)
    prompts = np.unique(answers >> SYMBOL_BITS, return_inverse=True)[1]  # (answer,)
    totals = np.bincount(places, user.real[edges]).astype(np.float64)
    answer_of = np.full(len(space.edges), -1)
    answer_of[edges] = places
    said = answer_of[latest.edges]
    owners, said = latest.owners()[said >= 0], said[said >= 0]
    speakers, spoken = np.divmod(distinct(owners * len(answers) + said), len(answers))

    def by_prompt(amounts: Floats) -> Floats:
        return np.bincount(prompts, amounts).astype(np.float64)[prompts]

    best, found = 0.0, None
    for cut in cuts:
        late = np.bincount(said[owners >= cut], minlength=len(answers)).astype(np.float64)
        early = totals - late
        late_all, early_all = by_prompt(late), by_prompt(early)
        repeats = np.maximum(late, 1) / np.maximum(np.bincount(spoken[speakers >= cut], minlength=len(answers)), 1)
        ratios = evidence(early, early_all - early, late, late_all - late) / repeats
        shares = late / np.maximum(late_all, 1)
        changed = (ratios >= LEAST_EVIDENCE) & (np.abs(shares - early / np.maximum(early_all, 1)) >= _LEAST_SHIFT)
        if (strength := round(ratios[changed].sum(), 6)) > best:
            # The other answers keep their counts, and no answer that was ever given becomes impossible.
            others = np.maximum(by_prompt(totals * ~changed), 1) / np.maximum(by_prompt(late * ~changed), 0.5)
            weights = np.maximum(late, 0.5) * others / totals
            best, found = strength, Habits(len(latest) - cut, _in_words(space, answers[changed], weights[changed]))
    return found


def weighted(user: Automaton, weights: Sequence[Weight]) -> Floats:
    """(edge,) The real counts under these weights."""
    space = user.space
    counts = padded(user.real, len(space.edges)).astype(np.float64)
    edges, keys = _answers(space, np.flatnonzero(counts))
    for prompt, answer, weight in weights:
        said = END if answer is None else space.alphabet.add(USER, tuple(answer))
        counts[edges[keys == (space.alphabet.add(SYSTEM, tuple(prompt)) << SYMBOL_BITS) | said]] *= weight
    return counts


def _answers(space: Space, edges: Ints) -> tuple[Ints, Ints]:
    """The user's edges among these, and the prompt and symbol of each as one key."""
    sources, symbols = space.ends(edges)
    parts = space.parts(sources)
    by_user = parts.turn == USER
    return edges[by_user], ((parts.system << SYMBOL_BITS) | symbols)[by_user]


def _cuts(latest: Dialogues, all_later: bool) -> list[int]:
    """A few places at which the recent dialogues might begin, closer together towards the end."""
    if latest.moments is None:
        return []
    places = np.flatnonzero(np.diff(latest.moments, prepend=-np.inf if all_later else latest.moments[:1]))
    places = places[places <= len(latest) - _FEWEST]
    steps = np.floor(np.log(len(latest) - places) / np.log(_STEP))
    cuts: list[int] = places[np.unique(steps, return_index=True)[1]].tolist()
    return cuts


def _in_words(space: Space, answers: Ints, weights: Floats) -> list[Weight]:
    found: list[Weight] = []
    for answer, weight in zip(answers.tolist(), weights.tolist(), strict=True):
        prompt, said = divmod(answer, 1 << SYMBOL_BITS)
        found.append((space.alphabet.acts(prompt), space.alphabet.spelled(said), float(f"{weight:.4g}")))
    return sorted(found, key=str)
