"""The replies that real dialogues show in situations like a state's. No policy may say any other.

The narrowest of these views that has enough real turns behind it decides:

1. the opening, or the state itself, where the logs settle the reply there;
2. the user's silence, while nothing has been heard yet;
3. the user's latest turn, exactly;
4. each act of that turn, or the acts of the same name where one is rare;
5. with no known act, the system's own latest turn, or else any that is harmless.

Where a reply is supported, so is one that has since taken its place, for a policy that can tell where it has.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from apfsba.automaton.alphabet import END, SILENCE
from apfsba.automaton.arrays import Column, Flags, Ints, Options, distinct, spans
from apfsba.automaton.counts import Automaton
from apfsba.automaton.distributions import summed
from apfsba.automaton.index import Index
from apfsba.automaton.learned import Succession
from apfsba.automaton.model import Model
from apfsba.automaton.space import START, SYMBOL_BITS, Space
from apfsba.corpus.acts import split_act
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.corpus.meanings import asks
from apfsba.policies.policy import Policy
from apfsba.tasks.contract import Contract
from apfsba.tasks.signal_tests import unmarked

Replies = Counter[int]
"""Real turns, by the system's symbol."""

_NEARLY_ALWAYS = 0.95  # The share that settles a reply for a policy that cannot tell the exceptions apart.
_ENOUGH = 20  # Turns after which a view with several replies stands alone.
_NOVELTY = 0.05  # The most of those turns that may have a reply seen only once.


class Support:
    def __init__(self, model: Model, remembers: bool, successors: Iterable[Succession], settles: bool) -> None:
        """A policy that `remembers` may say the rare exceptions to a settled reply, since history can explain them.

        Unless it `settles`, a state is held only to what followed its user's turn anywhere.
        """
        assert model.settings.settled
        self._space = space = model.space
        self._settling = model.settings.settled
        self._share = 1 if remembers else _NEARLY_ALWAYS
        self._successors: dict[int, list[int]] = defaultdict(list)
        for pair in successors:
            old, new = (END if acts is None else space.alphabet.add(SYSTEM, acts) for acts in pair)
            self._successors[old].append(new)
        self._logged = _choices(model.manager)
        later = self._logged.where(self._logged.owner != START)
        self._by_turn = _by_turn(space, later)
        self._by_act: dict[str, Replies] = defaultdict(Counter)
        self._by_name: dict[str, Replies] = defaultdict(Counter)
        for heard, replies in self._by_turn.items():
            for act in unmarked(space.alphabet.acts(heard)):
                self._by_act[act].update(replies)
                self._by_name[split_act(act).name].update(replies)
        self._otherwise: dict[str, Replies] = defaultdict(Counter)  # For acts that only gated-out dialogues have.
        for heard, replies in _by_turn(space, _choices(model.user)).items():
            for act in unmarked(space.alphabet.acts(heard)):
                if act not in self._by_act:
                    self._otherwise[act].update(replies)
        said = _pooled(self._by_turn.values()).items()
        acts = space.alphabet.acts
        meaning = Contract(space.task).system
        plain = ((reply, n) for reply, n in said if reply != END and not meaning(acts(reply)).commits)
        self.harmless = Counter({reply: n for reply, n in plain if not space.task.is_result(acts(reply))})
        """What may be said where the logs give no guidance: no opening, ending, result or commitment."""
        self._is_harmless = np.isin(np.arange(len(space.alphabet) + 1), list(self.harmless))  # (symbol,)

        self._pairs = Index()  # A row with one of its symbols.
        self._entries = Column(), Column(np.float64)  # (entry,) Each row's symbols in sorted order, and their turns.
        self._bounds = Column()
        self._bounds.extend([0])
        self._state_rows = Column(fill=-1)
        self._turn_rows: dict[tuple[int, bool], int] = {}
        self._shared_rows: dict[tuple[tuple[int, int], ...], int] = {}
        self._prompt_rows: dict[int, int] = {}
        self._state_rows.reserve(len(space.states))
        if settles:
            self._settle(later)
        self._state_rows.data[START] = self._add_row(self._at(np.array([START])))
        unheard, self._unheard_row = self._before_speech()
        self._is_unheard = np.isin(np.arange(len(space.attribute_sets) + 1), unheard)  # (attribute set,)
        early = self._is_unheard[space.attributes(later.owner)]
        self._early = set(later.symbol[early].tolist())

    @staticmethod
    def of(model: Model, policy: Policy, settles: bool = True) -> "Support":
        key = "support", model.settings.settled, policy.remembers, policy.successors, settles
        return model.from_real(key, lambda: Support(model, policy.remembers, policy.successors, settles))

    def holds(self, states: Ints, options: Options) -> Flags:
        """Whether each option is supported at its state."""
        return self._pairs.find((self._rows(states)[options.owner] << SYMBOL_BITS) | options.symbol) >= 0

    def holds_widely(self, states: Ints, options: Options, listed: Flags) -> Flags:
        """As `holds`, but at the states where the application `listed` its acts, any harmless one is supported."""
        vouched = (listed & (states != START))[options.owner] & self._is_harmless.take(options.symbol, mode="clip")
        widely: Flags = vouched | self.holds(states, options)
        return widely

    def is_unknown(self, heard: int) -> bool:
        """Whether the logs show none of a user's turn, or none of its intents, which are the acts with no slot.

        An act about a new slot is known by its name, except a question, which another's answer would not fit.
        """
        acts = unmarked(self._space.alphabet.acts(heard))
        telling = [act for act in acts if not split_act(act).slot] or acts
        return bool(telling) and not any(map(self._is_known, telling))

    def _is_known(self, act: str) -> bool:
        if asks(split_act(act)):
            return bool(self._by_act.get(act) or self._otherwise.get(act))
        return bool(self._after_act(act))

    def replies(self, states: Ints) -> Options:
        """Each state's supported replies, with their shares of the real turns."""
        rows = self._rows(states)
        owner, positions = spans(self._bounds.data, rows)
        return Options(owner, *(column.data[positions] for column in self._entries)).normalised()

    def _rows(self, states: Ints) -> Ints:
        rows: Ints = self._state_rows.reserve(len(self._space.states)).take(states)
        if np.count_nonzero(rows < 0):
            new = distinct(states[rows < 0])
            parts = self._space.parts(new)
            nothing_heard = self._is_unheard.take(parts.attributes, mode="clip")
            found = list(map(self._turn_row, parts.user.tolist(), nothing_heard.tolist()))
            prompts = zip(found, parts.system.tolist(), strict=True)
            self._state_rows.data[new] = [self._prompt_row(prompt) if row < 0 else row for row, prompt in prompts]
            rows = self._state_rows.data.take(states)
        return rows

    def _add_row(self, replies: Replies) -> int:
        row = self._bounds.size - 1
        symbols = sorted(replies, key=self._space.alphabet.symbols.__getitem__)
        self._pairs.add((row << SYMBOL_BITS) | np.array(self._with_successors(symbols), np.int64))
        self._entries[0].extend(symbols)
        self._entries[1].extend([replies[symbol] for symbol in symbols])
        self._bounds.extend([self._entries[0].size])
        return row

    def _with_successors(self, symbols: list[int]) -> list[int]:
        """A successor is a result or an ending only where the reply that it follows is one."""
        found = list(symbols)
        for old in found:  # It runs on over those that are added.
            fitting = (new for new in self._successors.get(old, ()) if new in self.harmless or old not in self.harmless)
            found += [new for new in fitting if new not in found]
        return found

    def _at(self, states: Ints) -> Replies:
        logged = self._logged.where(np.isin(self._logged.owner, states))
        logged = summed(self._space, logged._replace(owner=0 * logged.owner))
        return Counter(dict(zip(logged.symbol.tolist(), logged.value.tolist(), strict=True)))

    def _settle(self, logged: Options) -> None:
        turns = np.bincount(logged.owner, logged.value)[logged.owner]
        settled = logged.where((logged.value >= self._settling) & (logged.value >= self._share * turns))
        symbols, places = np.unique(settled.symbol, return_inverse=True)
        rows = np.array([self._add_row(Counter([symbol])) for symbol in symbols.tolist()], np.int64)
        self._state_rows.reserve(len(self._space.states))[settled.owner] = rows[places]

    def _before_speech(self) -> tuple[Ints, int]:
        """The attribute sets that a silent user reaches, and the row of what may be said to one."""
        space = self._space
        reached, new = np.zeros(0, np.int64), np.array([START])
        while new.size:
            said = self._logged.where(np.isin(self._logged.owner, new) & (self._logged.symbol != END))
            prompts = space.step(said.owner, said.symbol)
            new = np.setdiff1d(space.step(prompts, np.full(len(prompts), SILENCE[USER])), reached)
            reached = np.append(reached, new)
        replies = self._at(reached[reached != START]) or self.harmless
        return distinct(space.attributes(reached)), self._add_row(replies)

    def _turn_row(self, heard: int, nothing_heard: bool) -> int:
        """-1 for a turn with no reply. `nothing_heard` is for a state whose attributes silence also reaches."""
        key = heard, nothing_heard
        if key not in self._turn_rows:
            if nothing_heard and not unmarked(self._space.alphabet.acts(heard)):
                return self._unheard_row
            replies = self._after(heard)
            if nothing_heard:
                replies = Counter({reply: n for reply, n in replies.items() if not self._premature(reply)})
            content = tuple(replies.items())  # Rare turns share their replies, which may be all there are.
            if content not in self._shared_rows:
                self._shared_rows[content] = self._add_row(replies) if replies else -1
            self._turn_rows[key] = self._shared_rows[content]
        return self._turn_rows[key]

    def _premature(self, reply: int) -> bool:
        """Whether it is a result that the logs never give while the attributes show nothing heard."""
        return reply not in self._early and self._space.task.is_result(self._space.alphabet.acts(reply))

    def _prompt_row(self, prompt: int) -> int:
        """After a turn that was not understood, the system says its own again if that is harmless."""
        if prompt not in self._prompt_rows:
            self._prompt_rows[prompt] = self._add_row(Counter([prompt]) if prompt in self.harmless else self.harmless)
        return self._prompt_rows[prompt]

    def _after(self, heard: int) -> Replies:
        exact = self._by_turn.get(heard, Counter())
        if settled := self._settled(exact):
            return settled
        if exact.total() >= _ENOUGH and list(exact.values()).count(1) <= _NOVELTY * exact.total():
            return exact
        views = [view for act in unmarked(self._space.alphabet.acts(heard)) if (view := self._after_act(act))]
        if len(views) == 1:
            return views[0]
        pooled = _pooled(views)
        shared = Counter({symbol: n for symbol, n in pooled.items() if all(symbol in view for view in views)})
        return shared or pooled or exact

    def _after_act(self, act: str) -> Replies:
        own = self._by_act.get(act) or self._otherwise.get(act, Counter())
        if len(own) == 1 or own.total() >= _ENOUGH:
            return own
        return self._by_name.get(split_act(act).name, own)

    def _settled(self, replies: Replies) -> Replies:
        least = max(2 * self._settling, self._share * replies.total())  # A coarser view needs more turns.
        return Counter({symbol: amount for symbol, amount in replies.items() if amount >= least})


def _choices(automaton: Automaton) -> Options:
    """The real counts of the system's own choices, owned by their states."""
    space = automaton.space
    edges = np.flatnonzero(automaton.real)
    edges = edges[space.chosen(*space.ends(edges))]
    return Options(*space.ends(edges), automaton.real[edges].astype(np.float64))


def _by_turn(space: Space, choices: Options) -> dict[int, Replies]:
    """By the user's symbol before them."""
    found: dict[int, Replies] = defaultdict(Counter)
    totals = summed(space, choices._replace(owner=space.parts(choices.owner).user))
    for heard, symbol, amount in zip(*(part.tolist() for part in totals), strict=True):
        found[heard][symbol] = amount
    return found


def _pooled(views: Iterable[Replies]) -> Replies:
    pooled: Replies = Counter()
    for view in views:
        pooled.update(view)
    return pooled
