"""The paper's algorithm in plain Python, one dialogue at a time, as docs/method.md states it.

It shares no code with the package. It knows rules, backend acts, hang-ups and the turn limit, but no guards, fallback
or kept values. A dialogue is a list of symbols, and a symbol is a sorted tuple of acts without their values.
"""

import re
import tomllib
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

END = None


class State(NamedTuple):
    turn: str
    system: tuple
    user: tuple
    attributes: frozenset


START = State("system", (), (), frozenset())


def symbol(acts):
    return tuple(sorted({re.sub(r"=.*\)", ")", act).lower() for act in acts}))


def length(dialogue):
    """Turns, without a silent opening."""
    return len(dialogue) - (dialogue[:1] == [()])


def _matches(patterns, acts):
    return any(fnmatchcase(act, pattern) for act in acts for pattern in patterns)


def _hold(conditions, attributes):
    return all((name.removeprefix("!") in attributes) != name.startswith("!") for name in conditions)


class Task:
    def __init__(self, source):
        self._file = tomllib.loads(source)
        self.max_turns = self._file["max_turns"]
        self._rules = [
            {key: [text.replace("{x}", x) for text in texts] for key, texts in rule.items()}
            for rule in self._file["rule"]
            for x in rule.get("each", [""])
        ]
        self._fitting = cache(self._fitting_rules)

    def _fitting_rules(self, speaker, system, user):
        return [
            rule
            for rule in self._rules
            if ("user" in rule) == (speaker == "user")
            and ("system" not in rule or _matches(rule["system"], system))
            and ("user" not in rule or _matches(rule["user"], user))
        ]

    def is_backend(self, said):
        return said is not END and _matches(self._file["backend"], said)

    def hangs_up(self, said):
        return _matches(self._file["hang_up"], said)

    def after(self, state, said):
        system = said if state.turn == "system" else state.system
        user = said if state.turn == "user" else state.user
        attributes = state.attributes
        for rule in self._fitting(state.turn, system, user):
            if _hold(rule.get("if", []), attributes):
                attributes = attributes.difference(rule.get("clear", [])).union(rule.get("set", []))
        return State("user" if state.turn == "system" else "system", system, user, attributes)

    def states(self, dialogue):
        states = [START]
        for said in dialogue:
            states.append(self.after(states[-1], said))
        return states

    def quality_metric(self, dialogue):
        attributes = self.states(dialogue)[-1].attributes
        met = any(_hold(conditions, attributes) for conditions in self._file["success"]["any"])
        return met and length(dialogue) <= self.max_turns


@cache
def levenshtein(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, levenshtein(a[1:], b[1:]) + (a[0] != b[0]))


def distance(a, b):
    """G, with λ = 1."""
    return levenshtein(a.system, b.system) + levenshtein(a.user, b.user) + len(a.attributes ^ b.attributes)


class Automaton:
    """Edge counts. The manager's policies and smoothing do not see its backend edges."""

    def __init__(self, task, dialogues, *, sees_backend):
        self.counts = Counter()  # By state and symbol.
        self._task = task
        self._sees_backend = sees_backend
        self._seen = {"system": {}, "user": {}}  # For each turn and state, the counts of its visible edges.
        self._nearest = {}
        for dialogue in dialogues:
            self.merge(dialogue)

    def merge(self, dialogue):
        self._nearest.clear()
        for state, said in zip(self._task.states(dialogue), [*dialogue, END], strict=True):
            self.counts[state, said] += 1
            if self._sees_backend or not self._task.is_backend(said):
                self._seen[state.turn].setdefault(state, Counter())[said] += 1

    def nearest(self, state):
        """Eq. 1. Ties go to the most visited state, then to sorted order."""
        seen = self._seen[state.turn]
        if state in seen:
            return state
        if state not in self._nearest:
            distances = {other: distance(state, other) for other in seen}
            least = min(distances.values())
            tied = [other for other in seen if distances[other] == least]
            self._nearest[state] = min(tied, key=lambda s: (-seen[s].total(), s.system, s.user, sorted(s.attributes)))
        return self._nearest[state]

    def edges(self, state):
        return self._seen[state.turn][self.nearest(state)]

    def mp(self, state, random):
        """Eq. 3. Ties go to sorted order, with ending first."""
        edges = self.edges(state)
        return min(edges, key=lambda said: (-edges[said], said is not END, said))

    def rs(self, state, random):
        edges = self.edges(state)
        return random.choices(list(edges), list(edges.values()))[0]


def simulate(task, policy, user, random):
    """One dialogue. If it runs past the limit, it stops with the turn that did."""
    dialogue = []
    state = START
    while length(dialogue) <= task.max_turns:
        if state.turn == "system" and task.hangs_up(state.user):
            break
        said = user.rs(state, random)
        if state.turn == "system" and not task.is_backend(said):
            said = policy(state, random)
        if said is END:
            break
        dialogue.append(said)
        state = task.after(state, said)
    return dialogue


def merge_if_passed(task, manager, dialogue):
    """Algorithm 1, for one dialogue."""
    passed = task.quality_metric(dialogue)
    if passed:
        manager.merge(dialogue)
    return passed
