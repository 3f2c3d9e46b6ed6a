"""What the acts of a corpus seem to mean, from the words in their names and from where they occur."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from apfsba.corpus.acts import Act, Symbol, parse_act, spelling, symbol
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.meanings import (
    agrees,
    asks,
    asks_again,
    chats,
    commits,
    concludes,
    confirms,
    declines,
    denies,
    notes,
    parts,
    refuses,
    tells,
)
from apfsba.errors import InputError
from apfsba.tasks.check import Reservoir, Symbols
from apfsba.tasks.signal_tests import is_marker

USUAL = 0.85  # What holds in this share of good dialogues is taken to be part of the task.
_RARE = 0.01  # An act in a smaller share of the dialogues gets no rule.
_SAMPLED = 5_000
_MOST_ACTS = 150  # Of one speaker.
_MOST_RESULTS = 12
_FEWEST = 3  # Dialogues that show a habit.
_LIFT = 0.4  # How much more often a reply follows a wish than comes without it.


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
        self.all_system, self.system = self._ranked(SYSTEM)
        self.all_user, self.user = self._ranked(USER)
        if not self.system:
            raise InputError("the dialogues have no system acts that recur, so there is no task to draft from them")
        spoken = {parse_act(act) for dialogue in sample.items for acts in dialogue.turns[USER::2] for act in acts}
        valued = {act.name.casefold() for act in spoken if valueless or act.value is not None}
        self.backend = [act for act in self.system if refuses(act)]
        self.refusals = self.backend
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

    def impose(self, backend: list[Act], refusals: list[Act]) -> None:
        """Take these for the backend's acts and for its bad news, whatever their names suggest."""
        self.backend = backend
        self.refusals = refusals
        self.statements = [act for act in self.statements if act not in (*backend, *refusals)]

    def _ranked(self, speaker: int) -> tuple[list[Act], list[Act]]:
        """A speaker's acts, and those of them that are common enough for a rule."""
        counts = Counter(act for one in self.dialogues for act in acts_in(one.turns[speaker::2]))
        # A pattern has no way to spell a literal `*` or `{x}`.
        usable = [
            act for act in counts if len(act) <= 200 and "*" not in act and "{x}" not in act and not is_marker(act)
        ]
        ranked = sorted(usable, key=lambda act: (-counts[act], act))[:_MOST_ACTS]
        acts = [act for text in ranked if (act := parse_act(text)).bare == text]
        return acts, [act for act in acts if counts[act.bare] >= _RARE * len(self.dialogues) or refuses(act)]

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
            if not any(kind(act) for kind in (chats, parts, declines, asks_again, self._on_request))
            and openers[act.bare] < 0.2 * len(lateness[act])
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
        for act in filter(commits, news):  # However rare, it is what some users come for.
            if 2 * len(waiting & lateness[act].keys()) > len(lateness[act]):
                chosen.append(act)
                waiting -= lateness[act].keys()
        return chosen or [max(self.system, key=lambda act: (act not in self.backend, sum(lateness[act].values())))]

    def _first_places(self, act: Act) -> dict[int, float]:
        """For each good dialogue in which `act` is said and not refused, how far through it first is, from 0 to 1."""
        text = act.bare
        refusals = {refusal.bare for refusal in self.refusals}
        found = (
            next((j for j in range(0, len(turns), 2) if text in turns[j] and refusals.isdisjoint(turns[j])), None)
            for turns in self.good
        )
        return {i: j / len(self.good[i]) for i, j in enumerate(found) if j is not None}

    def _on_request(self, act: Act) -> bool:
        """Whether the system mostly says `act` right after being asked for it, and has more to say than answers."""
        requests = {request.bare for request in self.requests if request.slot == act.slot}
        text = act.bare
        before = [turns[j - 1] for turns in self.good for j in range(2, len(turns), 2) if requests and text in turns[j]]
        asked = sum(not requests.isdisjoint(acts) for acts in before)
        return asked > len(before) / 2 and len(self.answers) < len(self.statements)

    def _wishes(self) -> list[Act]:
        plain = (act for act in self.user if act not in (*self.informs, *self.requests))
        return [act for act in plain if not (agrees(act) or denies(act) or parts(act))]

    def purposes(self, results: Sequence[Act]) -> dict[Act, list[Act]]:
        """User acts that call for only some of the results, each with those results."""
        texts = {act.bare for act in results}
        found = {}
        for wish in self._wishes() if len(results) > 1 else []:
            first: list[set[str]] = []  # The results that come first after the wish.
            without: list[set[str]] = []
            for turns in self.good:
                places = [j for j in range(1, len(turns), 2) if wish.bare in turns[j]]
                if places:
                    given = filter(None, map(texts.intersection, turns[places[-1] + 1 :: 2]))
                    first.append(next(given, set()))
                else:
                    without.append(texts & acts_in(turns[SYSTEM::2]))
            served = list(filter(None, first))
            if chats(wish) or len(served) < max(_FEWEST, len(first) / 2):
                continue
            fitting = {text for text in texts if sum(text in one for one in served) > (1 - USUAL) * len(served)}
            apart = sum(fitting.isdisjoint(one) for one in without if one)
            is_usual = sum(not fitting.isdisjoint(one) for one in served) >= USUAL * len(served)
            if is_usual and apart >= max(_FEWEST, _LIFT * sum(map(bool, without))):
                found[wish] = [act for act in results if act.bare in fitting]
        return found

    def obligations(self, excluded: Iterable[Act]) -> dict[Act, list[Act]]:
        """System acts that are owed, each with the user acts that it usually follows and is much rarer without."""
        owed = [act for act in self.statements if not parts(act) and act not in (*excluded, *self.answers)]
        system_acts = [acts_in(turns[SYSTEM::2]) for turns in self.good]
        found: dict[Act, list[Act]] = {}
        for wish in self._wishes() if owed else []:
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
            if count < _FEWEST or count == len(self.good):
                continue
            usual = [act for act in owed if after[act.bare] >= USUAL * count]
            lift = {act: after[act.bare] / count - without[act.bare] / (len(self.good) - count) for act in usual}
            if lift and max(lift.values()) >= _LIFT:
                found.setdefault(max(lift, key=lift.__getitem__), []).append(wish)
        return found


def acts_in(turns: Iterable[Symbol]) -> set[str]:
    return set().union(*turns)
