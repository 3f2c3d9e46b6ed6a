"""What a dialogue's past says, as a row of small counts: the facts from which states are learned.

A *cue* is something that an exchange can hold: a user act, a system act, or a user's answer to a prompt about a slot,
such as `affirm` after `confirm(food)`. Cues that differ only in their slot are of one *kind*.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Column, Derived, Ints, distinct
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.signal_facts import OWN_SLOT, SignalFacts
from apfsba.automaton.space import SYMBOL_BITS, Space
from apfsba.automaton.tree import Facts
from apfsba.corpus.acts import Symbol, split_act
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import USER
from apfsba.corpus.memo import memoised

NEVER, ALWAYS = 0, 1
"""The columns of the facts that are always 0 and always 1."""
_COUNTED = ("slots ", "attributes ", "acts ", "exchanges ", "times ")
"""How the names begin of facts that count things. Any other counts the times that something happened."""

_SOURCES = ("user", "system", "answer")
_MOST_CUES = 400  # From each source.
_LEAST_ANSWERS = 5
_WINDOW = 100  # The exchanges that are remembered.
_THRESHOLDS = (1, 2, 3, 4, 5, 6, 8, 12, 16)
_SILENCE = "nothing"
_CELLS = 1 << 22  # Worked on at once.


class Cue(NamedTuple):
    source: str
    act: str  # With `OWN_SLOT` in the slot's place. An answer is the user's act as it was.
    slot: str

    def words(self, slot: str) -> str:
        if self.source == "answer":
            return f"the user answered {self.act} about {slot}"
        return f"the {self.source} said {self.act.replace(OWN_SLOT, slot)}"


@memoised
def _parsed(text: str) -> tuple[str, str]:
    """An act with `OWN_SLOT` in its slot's place, and that slot."""
    act = split_act(text)
    return str(act._replace(slot=act.slot and OWN_SLOT)), act.slot


def _cues(system: Symbol, user: Symbol, prompted: set[str]) -> Iterator[Cue]:
    """The cues of one exchange. `prompted` holds every slot that the system ever speaks of."""
    user = user or (_SILENCE,)
    said = list(map(_parsed, system or (_SILENCE,)))
    yield from (Cue("user", *_parsed(act)) for act in user)
    yield from (Cue("system", *act) for act in said)
    answers = [act for act in user if _parsed(act)[1] not in prompted]
    for slot in {slot for _, slot in said if slot}:
        yield from (Cue("answer", act, slot) for act in answers)


def _exchanges(space: Space, user_edges: Ints) -> Ints:
    """The system's and the user's symbol behind each user edge, as one key."""
    sources, heard = space.ends(user_edges)
    return (space.parts(sources).system << SYMBOL_BITS) | heard


def _symbols(space: Space, exchange: int) -> tuple[Symbol, Symbol]:
    system, user = divmod(exchange, 1 << SYMBOL_BITS)
    return space.alphabet.acts(system), space.alphabet.acts(user)


def common_cues(dialogues: Dialogues) -> list[Cue]:
    """The cues that these dialogues show often enough to learn from, in the order that `History` needs."""
    space = dialogues.space
    sources, symbols = space.ends(dialogues.edges)
    heard = dialogues.edges[(space.parts(sources).turn == USER) & (symbols != END)]
    keys, amounts = np.unique(_exchanges(space, heard), return_counts=True)
    exchanges = [_symbols(space, key) for key in keys.tolist()]
    prompted = {split_act(act).slot for system, _ in exchanges for act in system} - {""}
    counts = Counter[Cue]()
    for exchange, amount in zip(exchanges, amounts.tolist(), strict=True):
        counts.update(dict.fromkeys(_cues(*exchange, prompted), amount))
    chosen = []
    for source in _SOURCES:
        least = _LEAST_ANSWERS if source == "answer" else 1
        ranked = sorted((-amount, cue) for cue, amount in counts.items() if cue.source == source and amount >= least)
        chosen += sorted(cue for _, cue in ranked[:_MOST_CUES])
    return chosen


class History:
    """Turns the edges of dialogues so far into facts, each of which has a name in plain words."""

    def __init__(self, space: Space, cues: list[Cue], signals: SignalFacts) -> None:
        self.signals = signals
        self._space = space
        self._places = {cue: place for place, cue in enumerate(cues)}
        self._prompted = {cue.slot for cue in cues if cue.source == "system"} - {""}
        self._exchanges: dict[int, int] = {}
        self._exchange_of = Column(fill=-1)  # (edge,)

        self.slots = sorted({cue.slot for cue in cues} - {""})
        # Each measure below is taken of every cue, and then summed over each group of cues.
        groups: dict[Cue, list[int]] = {}
        for place, cue in enumerate(cues):
            if cue.slot:
                groups.setdefault(cue._replace(slot=OWN_SLOT), []).append(place)
        self._kinds = _membership(list(groups.values()), len(cues))
        # (exchange, cue + kind) Whether the exchange holds each cue, and how many of each kind. Row 0 is no exchange.
        self._held = Column(np.uint8, width=len(cues) + len(groups))
        self._held.extend(np.zeros((1, len(cues) + len(groups))))
        families = _families(space.task.attributes, self.slots)
        masks = [sum(1 << place for place in family) for family in families.values()]
        self._set_like = Derived(space.attribute_sets, partial(_set_among, masks), np.uint8, len(masks))
        by_user = [[self._places[cue] for cue in cues if cue[::2] == ("user", slot)] for slot in self.slots]
        spoken = [place for cue, place in self._places.items() if cue.source == "user" and cue.act != _SILENCE]
        self._by_user = _membership([*by_user, spoken], len(cues))  # Each slot's cues, then all that are spoken.

        tenses = ("just now", "in the exchange before", "so far")
        self.names = [
            "never",
            "always",
            *(f"{cue.words(cue.slot)} {tense}" for tense in tenses for cue in cues),
            *(f"{name} is set" for name in space.task.attributes),
            *(f"slots for which {kind.words('*')} {tense}" for tense in tenses for kind in groups),
            *(f"attributes set like {family.replace(OWN_SLOT, '*')}" for family in families),
            *(f"the user spoke of {slot} so far" for slot in self.slots),
            "slots that the user spoke of",
            "acts that the user said",
            *signals.names,
            "exchanges so far",
        ]
        particular = {f"{cue.words(cue.slot)} {tense}" for tense in tenses for cue in cues if cue.slot}
        particular |= {f"{space.task.attributes[i]} is set" for family in families.values() for i in family}
        particular |= {f"the user spoke of {slot} so far" for slot in self.slots}
        particular |= set(signals.names).difference(signals.general)
        self.general_names = [name for name in self.names[ALWAYS + 1 :] if name not in particular]
        """The facts that name no particular slot."""
        self.own_slot_names = [
            *(f"{kind.words(OWN_SLOT)} {tense}" for tense in tenses for kind in groups),
            *(f"{family} is set" for family in families),
            f"the user spoke of {OWN_SLOT} so far",
            *signals.own_slot_names,
        ]
        """Facts about one slot. With a slot's name in place of `OWN_SLOT`, each is one of `names`, or never holds."""
        self.present = [column for column, name in enumerate(self.names) if name.endswith(tenses[0])]
        """The facts about the latest exchange."""
        self.columns = {name: column for column, name in reversed(list(enumerate(self.names)))}

    def thresholds(self, names: list[str]) -> list[Sequence[int]]:
        """For each of these facts, the values worth asking about."""
        cuts = self.signals.cuts
        return [range(1, len(cuts[name]) + 2) if name in cuts else _THRESHOLDS for name in names]

    def words(self, name: str, threshold: int, reached: bool) -> str:
        """What it means that a fact reaches a threshold, or does not."""
        if name in self.signals.cuts:
            return self.signals.words(name, threshold, reached)
        counts_things = name.startswith(_COUNTED)
        if threshold == 1:
            yes, no = ("some", "none") if counts_things else ("yes", "no")
            return f"{name}: {yes if reached else no}"
        amount = f"{threshold} or more" if reached else f"fewer than {threshold}"
        return f"{name}: {amount}" if counts_things else f"{name}: {amount} times"

    def facts(self, states: Ints, past: Ints, contexts: Sequence[Context] | None = None) -> Facts:
        """(state, fact) At system states, given the (state, turn) edges that led to them."""
        exchanges = self._exchange_ids(past[:, 1::2][:, -_WINDOW:].T)  # (exchange, state)
        held, cues = self._held.data, len(self._places)
        now, before = (
            held.take(exchanges[-back], axis=0) if back <= len(exchanges) else held[:1].repeat(len(states), axis=0)
            for back in (1, 2)
        )
        step = max(1, _CELLS // max(now.size, 1))
        totals = np.add.reduce(held.take(exchanges[:step], axis=0), dtype=np.uint8)
        for first in range(step, len(exchanges), step):
            totals += np.add.reduce(held.take(exchanges[first : first + step], axis=0), dtype=np.uint8)
        times = totals[:, :cues]
        amounts = times.astype(np.float32)
        spoken = np.minimum(amounts @ self._by_user, _WINDOW)
        attributes = self._space.attributes(states)
        blocks = [
            np.zeros((len(states), ALWAYS + 1), np.uint8),
            now[:, :cues],
            before[:, :cues],
            times,
            self._space.attribute_flags[attributes],
            now[:, cues:],
            before[:, cues:],
            np.minimum(np.minimum(amounts, 1, out=amounts) @ self._kinds, _WINDOW),
            self._set_like[attributes],
            spoken[:, :-1],
            np.minimum(np.add.reduce(spoken[:, :-1] > 0, axis=1, keepdims=True), _WINDOW),
            spoken[:, -1:],
            np.zeros((len(states), len(self.signals.names) + 1), np.uint8),
        ]
        facts: Facts = np.concatenate(blocks, axis=1, dtype=np.uint8, casting="unsafe")
        facts[:, ALWAYS] = 1
        facts[:, -1] = len(exchanges)
        if contexts is not None and self.signals.names:
            facts[:, -1 - len(self.signals.names) : -1] = self.signals.facts(contexts)
        return facts

    def _exchange_ids(self, edges: Ints) -> Ints:
        ids: Ints = self._exchange_of.reserve(len(self._space.edges)).take(edges)
        if np.count_nonzero(ids < 0):
            new = distinct(edges[ids < 0])
            exchanges = _exchanges(self._space, new).tolist()
            self._hold([exchange for exchange in dict.fromkeys(exchanges) if exchange not in self._exchanges])
            self._exchange_of.data[new] = list(map(self._exchanges.__getitem__, exchanges))
            ids = self._exchange_of.data.take(edges)
        return ids

    def _hold(self, exchanges: list[int]) -> None:
        if not exchanges:
            return
        held = np.zeros((len(exchanges), len(self._places)), np.float32)
        for number, exchange in enumerate(exchanges):
            for cue in _cues(*_symbols(self._space, exchange), self._prompted):
                if cue in self._places:
                    held[number, self._places[cue]] = 1
            self._exchanges[exchange] = self._held.size + number
        self._held.extend(np.concatenate([held, np.minimum(held @ self._kinds, _WINDOW)], axis=1))


def _set_among(masks: list[int], attributes: int) -> list[int]:
    return [min((attributes & mask).bit_count(), _WINDOW) for mask in masks]


def _membership(groups: list[list[int]], members: int) -> np.ndarray[tuple[int, int], np.dtype[np.float32]]:
    """(member, group) A product with it sums over each group."""
    matrix = np.zeros((members, len(groups)), np.float32)
    for number, group in enumerate(groups):
        matrix[group, number] = 1
    return matrix


def _families(attributes: tuple[str, ...], slots: list[str]) -> dict[str, list[int]]:
    """Attributes that are named alike but for their slot, such as `heard_{slot}`."""
    families: dict[str, list[int]] = {}
    known = set(slots)
    for place, name in enumerate(attributes):
        starts = [0, *(i + 1 for i, letter in enumerate(name) if letter == "_")]
        for start in [start for start in starts if name[start:] in known][:1]:
            families.setdefault(name[:start] + OWN_SLOT, []).append(place)
    return families
