"""What a dialogue's past says, as a row of small counts: the facts from which states are learned.

A *cue* is something that an exchange can hold: a user act, a system act, or a user's answer to a prompt about a slot,
such as `affirm` after `confirm(food)`. Cues that differ only in their slot are of one *kind*.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Column, Ints, distinct
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.signal_facts import OWN_SLOT, SignalFacts
from apfsba.automaton.space import SYMBOL_BITS, Space
from apfsba.automaton.tree import Facts
from apfsba.corpus.acts import Act, Symbol, split_act
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import USER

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


def _cue(source: str, act: Act) -> Cue:
    return Cue(source, str(act._replace(slot=act.slot and OWN_SLOT)), act.slot)


def _cues(system: Symbol, user: Symbol, prompted: set[str]) -> Iterator[Cue]:
    """The cues of one exchange. `prompted` holds every slot that the system ever speaks of."""
    said, heard = ([split_act(act) for act in symbol or [_SILENCE]] for symbol in (system, user))
    yield from (_cue("user", act) for act in heard)
    yield from (_cue("system", act) for act in said)
    for slot in {act.slot for act in said if act.slot}:
        yield from (Cue("answer", str(act), slot) for act in heard if act.slot not in prompted)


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
        self._held = Column(np.uint8, width=len(cues))  # (exchange, cue) Whether the exchange holds the cue.
        self._exchange_of = Column(fill=-1)  # (edge,)

        self.slots = sorted({cue.slot for cue in cues} - {""})
        # Each measure below is taken of every cue, and then summed over each group of cues.
        groups: dict[Cue, list[int]] = {}
        for place, cue in enumerate(cues):
            if cue.slot:
                groups.setdefault(cue._replace(slot=OWN_SLOT), []).append(place)
        self._kinds = _membership(list(groups.values()), len(cues))
        families = _families(space.task.attributes, self.slots)
        self._families = _membership(list(families.values()), len(space.task.attributes))
        by_user = [[self._places[cue] for cue in cues if cue[::2] == ("user", slot)] for slot in self.slots]
        self._by_user = _membership(by_user, len(cues))
        spoken = [place for cue, place in self._places.items() if cue.source == "user" and cue.act != _SILENCE]
        self._spoken = _membership([spoken], len(cues))

        ends = accumulate([ALWAYS + 1, len(cues), len(cues), len(cues), len(space.task.attributes)])
        self._measured = [slice(*pair) for pair in pairwise(ends)]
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
        held = self._held.data
        facts = np.zeros((len(states), len(self.names)), np.uint8)
        facts[:, ALWAYS] = 1
        facts[:, -1] = len(exchanges)
        now, before, times, attributes = (facts[:, part] for part in self._measured)
        if len(exchanges) > 0:
            now[:] = held.take(exchanges[-1], axis=0)
        if len(exchanges) > 1:
            before[:] = held.take(exchanges[-2], axis=0)
        step = max(1, _CELLS // max(times.size, 1))
        for first in range(0, len(exchanges), step):
            times += np.add.reduce(held.take(exchanges[first : first + step], axis=0), dtype=np.uint8)
        attributes[:] = self._space.attribute_flags[self._space.attributes(states)]
        spoken_of = times @ self._by_user
        sums = [
            now @ self._kinds,
            before @ self._kinds,
            (times > 0) @ self._kinds,
            attributes @ self._families,
            spoken_of,
            np.add.reduce(spoken_of > 0, axis=1, keepdims=True),
            times @ self._spoken,
        ]
        first_signal = -1 - len(self.signals.names)
        facts[:, self._measured[-1].stop : first_signal] = np.minimum(np.concatenate(sums, axis=1), _WINDOW)
        if contexts is not None and self.signals.names:
            facts[:, first_signal:-1] = self.signals.facts(contexts)
        return facts

    def _exchange_ids(self, edges: Ints) -> Ints:
        ids: Ints = self._exchange_of.reserve(len(self._space.edges)).take(edges)
        if np.count_nonzero(ids < 0):
            new = distinct(edges[ids < 0])
            self._exchange_of.data[new] = list(map(self._exchange_id, _exchanges(self._space, new).tolist()))
            ids = self._exchange_of.data.take(edges)
        return ids

    def _exchange_id(self, exchange: int) -> int:
        if exchange not in self._exchanges:
            held = np.zeros((1, len(self._places)), np.uint8)
            cues = _cues(*_symbols(self._space, exchange), self._prompted)
            held[0, [self._places[cue] for cue in cues if cue in self._places]] = 1
            self._exchanges[exchange] = self._held.size
            self._held.extend(held)
        return self._exchanges[exchange]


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
