"""Any order of learning, ingesting, moving, requeueing, pruning and forgetting, against a model made of sets."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from databases import QUICK, call, column, exports, faults, found, heard
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.operations import control, rebuild, upkeep
from apfsba.storage.erasure import Selection

KINDS = {"good": {}, "bad": {"completes": False}, "held": {"role": "test"}}
PLACE = st.integers(0, 30)


@dataclass
class Expected:
    root: int
    names: frozenset
    export: str


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        founders = [call(f"first{i}") for i in range(8)]
        self.database = found(Path(self.folder.name) / "apfsba.db", founders)
        self.calls, self.waiting, self.tagged, self.versions = {one.id: one for one in founders}, set(), None, {}
        self.head = self.active = self.newest = 1
        self.pinned, self.arrived = False, 0
        self.made(1, 1, self.calls)

    def teardown(self):
        with self.folder:
            assert exports(self.database) == {number: one.export for number, one in self.versions.items()}
            assert faults(self.database) == []

    def made(self, number, root, names):
        names = frozenset(name for name in names if name in self.calls)
        self.versions[number] = Expected(root, names, exports(self.database)[number])
        self.head, self.newest, self.waiting = number, number, self.waiting - names
        assert heard(self.database, number) == self.counted(number, names)

    def counted(self, number, names):
        """A line goes on counting a forgotten dialogue that it took, so only the others are compared."""
        forgotten = {name: times for name, times in heard(self.database, number).items() if name not in self.calls}
        trained = [name for name in names if not name.startswith("held")]
        return dict.fromkeys(trained, 1) | ({} if self.versions[number].root == number else forgotten)

    def pick(self, place):
        return sorted(self.versions)[place % len(self.versions)]

    def state(self, name):
        if name in self.waiting:
            return "waiting"
        if name not in self.versions[self.head].names:
            return "set aside"
        if name.startswith("held"):
            return "held out"
        return "failed the gate" if name.startswith("bad") else "merged"

    @initialize(sessions=st.integers(0, 3))
    def begin(self, sessions):
        for _ in range(sessions):
            self.ingest(["good", "bad"], again=False)
            self.learn(1)

    @rule(kinds=st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=3), again=st.booleans())
    def ingest(self, kinds, again):
        new = [call(f"{kind}{self.arrived + i}", **KINDS[kind]) for i, kind in enumerate(kinds)]
        known = list(self.calls.values()) * again
        result = ingestion.ingest(self.database, new + known, "log")
        assert (result.queued, result.duplicates) == (len(new), len(known))
        self.calls |= {one.id: one for one in new}
        self.waiting |= {one.id for one in new}
        self.arrived += len(new)

    @rule(simulated=st.sampled_from([0, 1, 50]))
    def learn(self, simulated):
        outcome, head = run_session(self.database, replace(QUICK, dialogues=simulated)), self.versions[self.head]
        assert outcome.version == self.newest + 1
        assert not (self.pinned and outcome.promoted)
        self.made(outcome.version, head.root, head.names | self.waiting)
        self.active = outcome.version if outcome.promoted else self.active

    @rule(place=PLACE, rollback=st.booleans())
    def move(self, place, rollback):
        if self.pick(place) == self.active:
            self.waiting |= self.versions[self.head].names & self.calls.keys()
        self.head = self.active = self.pick(place)
        self.pinned = rollback
        self.waiting -= self.versions[self.head].names
        control.move(self.database, self.head, rollback=rollback)

    @rule()
    def requeue(self):
        aside = {name for name in self.calls if self.state(name) == "set aside"}
        assert control.requeue(self.database).requeued == len(aside)
        self.waiting |= aside

    @rule(place=PLACE)
    def tag(self, place):
        self.tagged = self.pick(place)
        upkeep.tag(self.database, "kept", self.tagged)

    @rule(keep=st.integers(0, 2))
    def prune(self, keep):
        upkeep.prune(self.database, keep, confirmed=True)
        kept = {self.head, self.active, self.tagged or self.head, *sorted(self.versions, reverse=True)[:keep]}
        kept |= {self.versions[number].root for number in kept}
        self.versions = {number: self.versions[number] for number in kept}
        assert exports(self.database) == {number: one.export for number, one in self.versions.items()}

    @precondition(lambda self: len(self.calls) > 8)
    @rule(place=PLACE)
    def forget(self, place):
        name = list(self.calls)[8:][place % (len(self.calls) - 8)]
        del self.calls[name]
        served, learned = self.versions[self.active].names, self.versions[self.head].names
        activates = not self.pinned or (name in served and not name.startswith("held"))
        for version in self.versions.values():
            version.names -= {name}
        self.waiting = (self.waiting | learned) - {name}
        number = rebuild.forget(self.database, Selection([name]), options=QUICK).made.version
        self.made(number, number, served if activates else learned)
        self.active = number if activates else self.active

    @invariant()
    def agrees(self):
        status, listed = control.status(self.database), control.list_dialogues(self.database, None, None, 1000)
        assert (status.head, status.active, status.pinned) == (self.head, self.active, self.pinned)
        assert {one.id: one.state for one in listed.dialogues} == {name: self.state(name) for name in self.calls}
        assert set(column(self.database.path, "SELECT id FROM versions")) == self.versions.keys()


TestHistories = Histories.TestCase
TestHistories.settings = settings(max_examples=6, stateful_step_count=20)
