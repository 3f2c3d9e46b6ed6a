"""What the acts of a corpus seem to mean, from the words in their names and from where they occur."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from apfsba.corpus.acts import Act, Symbol, parse_act, spelling, symbol
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.meanings import agrees, asks, chats, concludes, confirms, denies, notes, parts, refuses, tells
from apfsba.errors import InputError
from apfsba.tasks.check import Reservoir, Symbols
from apfsba.tasks.signal_tests import is_marker

USUAL = 0.85  # What holds in this share of good dialogues is taken to be part of the task.
_RARE = 0.01  # An act in a smaller share of the dialogues gets no rule.
_SAMPLED = 5_000
_MOST_ACTS = 150  # Of one speaker.
_MOST_RESULTS = 12


class Sampled(NamedTuple):
    turns: Symbols
    label: bool | None


class Survey:
    """A sample of a corpus. Acts are in lower case and without values; every list has the commonest first."""

    def __init__(self, dialogues: Iterable[Dialogue], valueless: bool = False) -> None:
        """If the dialogues are `valueless`, as stored ones are, any user act with a slot may have given a value."""
        sample = Reservoir[Dialogue](_SAMPLED)
        for dialogue in dialogues:
            if dialogue.turns:
                sample.add(dialogue)
        to_symbol = lru_cache(None)(lambda acts: symbol(spelling(acts)))
        self.total = sample.seen
        self.dialogues = [Sampled(tuple(map(to_symbol, dialogue.turns)), dialogue.success) for dialogue in sample.items]
        # The dialogues to take after: those labelled a success, or else all.
        self.good = [one.turns for one in self.dialogues if one.label] or [one.turns for one in self.dialogues]
        self.system = self._common(SYSTEM)
        self.user = self._common(USER)
        if not self.system:
            raise InputError("the dialogues have no system acts that recur, so there is no task to draft from them")
        spoken = {parse_act(act) for dialogue in sample.items for acts in dialogue.turns[USER::2] for act in acts}
        valued = {act.name.casefold() for act in spoken if valueless or act.value is not None}
        self.backend = [act for act in self.system if refuses(act)]
        others = (asks, confirms, refuses, notes)
        self.statements = [act for act in self.system if not any(kind(act) for kind in others)]
        self.informs = [
            act
            for act in self.user
            if act.slot and (act.name in valued or tells(act)) and not (asks(act) or confirms(act) or denies(act))
        ]
        told = {act.slot for act in self.statements}
        self.requests = [act for act in self.user if act.slot and act.slot in told and asks(act)]
        self.answers = [act for act in self.statements if act.slot in {request.slot for request in self.requests}]

    def impose(self, backend: list[Act]) -> None:
        """Take these for the backend's acts, whatever their names suggest."""
        self.backend = backend
        self.statements = [act for act in self.statements if act not in backend]

    def _common(self, speaker: int) -> list[Act]:
        counts = Counter(act for one in self.dialogues for act in acts_in(one.turns[speaker::2]))
        # A pattern has no way to spell a literal `*` or `{x}`.
        usable = [
            act for act in counts if len(act) <= 200 and "*" not in act and "{x}" not in act and not is_marker(act)
        ]
        ranked = sorted(usable, key=lambda act: (-counts[act], act))[:_MOST_ACTS]
        kept = [act for act in ranked if counts[act] >= _RARE * len(self.dialogues) or refuses(parse_act(act))]
        return [act for text in kept if (act := parse_act(text)).bare == text]

    def hang_ups(self) -> list[Act]:
        """User acts after which the system hardly ever speaks again."""
        anywhere = Counter(act for one in self.dialogues for acts in one.turns[USER::2] for act in acts)
        last = Counter(act for one in self.dialogues if len(one.turns) % 2 == 0 for act in one.turns[-1])
        return [
            act
            for act in self.user
            if last[act.bare] >= max(0.95 * anywhere[act.bare], 1 if parts(act) else 5) and act not in self.informs
        ]

    def farewells(self) -> list[Act]:
        hang_ups = self.hang_ups()
        return [act for act in self.user if parts(act) or act in hang_ups]

    def results(self) -> list[Act]:
        """The few system acts that bring most good dialogues their outcome: common, late, and no mere answer."""
        openers = Counter(act for turns in self.good for act in turns[0])
        lateness = {act: self._first_places(act) for act in self.system}
        news = [
            act
            for act in self.statements
            if not (chats(act) or parts(act) or self._on_request(act)) and openers[act.bare] < 0.2 * len(lateness[act])
        ]
        chosen: list[Act] = []
        waiting = set(range(len(self.good)))

        def worth(act: Act) -> float:
            places = [place for i, place in lateness[act].items() if i in waiting]
            return len(places) * (len(places) / 2 + sum(places)) * (1.5 if concludes(act) else 1)

        while news and len(chosen) < _MOST_RESULTS and len(waiting) > (1 - USUAL) * len(self.good):
            if not worth(best := max(news, key=worth)):
                break
            chosen.append(best)
            waiting -= lateness[best].keys()
        return chosen or [max(self.system, key=lambda act: (act not in self.backend, sum(lateness[act].values())))]

    def _first_places(self, act: Act) -> dict[int, float]:
        """For each good dialogue in which the system says `act`, how far through it first does, from 0 to 1."""
        text = act.bare
        found = (next((j for j in range(0, len(turns), 2) if text in turns[j]), None) for turns in self.good)
        return {i: j / len(self.good[i]) for i, j in enumerate(found) if j is not None}

    def _on_request(self, act: Act) -> bool:
        """Whether the system mostly says `act` right after being asked for it, and has more to say than answers."""
        requests = {request.bare for request in self.requests if request.slot == act.slot}
        text = act.bare
        before = [turns[j - 1] for turns in self.good for j in range(2, len(turns), 2) if requests and text in turns[j]]
        asked = sum(not requests.isdisjoint(acts) for acts in before)
        return asked > len(before) / 2 and len(self.answers) < len(self.statements)

    def obligations(self, excluded: Iterable[Act]) -> dict[Act, list[Act]]:
        """System acts that are owed, each with the user acts that it usually follows and is much rarer without."""
        owed = [act for act in self.statements if not parts(act) and act not in (*excluded, *self.answers)]
        system_acts = [acts_in(turns[SYSTEM::2]) for turns in self.good]
        found: dict[Act, list[Act]] = {}
        for wish in self.user if owed else []:
            if wish in (*self.informs, *self.requests) or agrees(wish) or denies(wish) or parts(wish):
                continue
            after = Counter[str]()
            without = Counter[str]()
            count = 0
            text = wish.bare
            for turns, said in zip(self.good, system_acts, strict=True):
                if places := [j for j in range(1, len(turns), 2) if text in turns[j]]:
                    after.update(acts_in(turns[places[-1] + 1 :: 2]))
                    count += 1
                else:
                    without.update(said)
            if count < 3 or count == len(self.good):
                continue
            usual = [act for act in owed if after[act.bare] >= USUAL * count]
            lift = {act: after[act.bare] / count - without[act.bare] / (len(self.good) - count) for act in usual}
            if lift and max(lift.values()) >= 0.4:
                found.setdefault(max(lift, key=lift.__getitem__), []).append(wish)
        return found


def acts_in(turns: Iterable[Symbol]) -> set[str]:
    return set().union(*turns)
