"""The demo: learn from an old bot's synthetic logs, try the result on live synthetic callers, and roll it back."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import Dialogue, from_record
from apfsba.daemon import ingestion
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import run_session
from apfsba.daemon.trials import percent
from apfsba.errors import InputError
from apfsba.operations import control, init, rollout
from apfsba.progress import Progress
from apfsba.simulation.synthetic import converse_labelled, generate_labelled
from apfsba.simulation.synthetic.outcomes import TurnRecord
from apfsba.storage import census, dialogues, trials
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task

_SOURCE = "the demo's synthetic calls"


class Sizes(NamedTuple):
    """In dialogues."""

    first_logs: int = 250
    more_logs: int = 100
    first_callers: int = 50
    archive: int = 3_000
    most_callers: int = 1_500  # After these, a trial is left open.
    simulated: int = 5_000
    evaluation: int = 1_000


SIZES = Sizes()
Tell = Callable[[str], None]


def run(path: Path, tell: Tell, progress: Progress) -> Database:
    """Go through the story, and `tell` each step as it turned out. Anyone else's database is left alone."""
    if not path.exists():
        logs = _old_logs(SIZES.first_logs, 0)
        tell(f"An old bot has logged {_success(logs)}.")
        options = SessionOptions(evaluation=SIZES.evaluation)
        init.init(path, logs, load_task("bus"), Settings(), options, source=_SOURCE, progress=progress)
        tell("Version 1 is learned from those logs.")
    database = Database(path)
    with database.read() as connection:
        if dialogues.first_source(connection) != _SOURCE:
            raise InputError(f"{path} is not the demo's database; name another with --db")
    story = _Story(database, tell, progress)
    story.learn(SIZES.more_logs)
    story.go_live()
    story.learn(SIZES.archive)
    earlier = rollout.show(database).active
    story.try_out()
    story.roll_back(earlier)
    return database


def _old_logs(count: int, seed: int) -> list[Dialogue]:
    return list(map(from_record, generate_labelled(count, seed)))


def _success(logs: Sequence[Dialogue]) -> str:
    return f"{len(logs):,} dialogues, of which {fmean(bool(one.success) for one in logs):.1%} succeeded"


class _Call:
    """An application's side of one keyed conversation."""

    def __init__(self, service: Service, key: str) -> None:
        self.conversation = service.start(key=key, seed=0)

    def follow(self, turns: Sequence[TurnRecord]) -> None:
        for turn in turns[len(self.conversation.turns) :]:
            if turn["speaker"] == "user":
                self.conversation.hear(turn["acts"], signals=turn.get("signals"))
            else:
                self.conversation.say(turn["acts"])

    def answer(self, turns: Sequence[TurnRecord]) -> Sequence[str] | None:
        self.follow(turns)
        reply = self.conversation.decide()
        return None if reply.end else reply.acts


class _Story:
    def __init__(self, database: Database, tell: Tell, progress: Progress) -> None:
        self._database = database
        self._tell = tell
        self._progress = progress

    def learn(self, count: int) -> None:
        """The logs are all for training, since live callers are to judge what comes of them."""
        logs = [replace(one, role="train") for one in _old_logs(count, self._unused_seed())]
        ingestion.ingest(self._database, logs, _SOURCE)
        self._tell(f"More of the old bot's logs arrive: {_success(logs)}.")
        options = SessionOptions(dialogues=SIZES.simulated, evaluation=SIZES.evaluation)
        made = run_session(self._database, options, self._progress)
        self._tell(
            f"A session simulates {made.simulated:,} dialogues, and merges the {made.merged:,} that pass the gate. "
            f"It makes version {made.version}, which serves {made.policy}."
        )
        self._tell(f"Version {made.version} is {'promoted' if made.promoted else 'not promoted yet'}: {made.reason}.")

    def go_live(self) -> None:
        outcomes = [success for _, success in self._callers(SIZES.first_callers)]
        self._tell(f"{len(outcomes):,} live callers ring, each with a key, and {fmean(outcomes):.1%} succeed.")

    def try_out(self) -> None:
        trial = self._latest_trial()
        if trial is None or trial.ended:
            self._tell("No version is on trial.")
            return
        self._tell(f"Version {trial.version} answers {percent(trial.share)} of the callers.")
        outcomes: dict[int, list[bool]] = defaultdict(list)
        for number, (version, success) in enumerate(self._callers(SIZES.most_callers), 1):
            outcomes[version].append(success)
            share = trial.share
            trial = self._latest_trial() or trial
            if trial.ended:
                self._tell(f"After {number:,} dialogues, their outcomes have version {trial.version} {trial.outcome}.")
                break
            if trial.share > share:
                self._tell(f"After {number:,} dialogues, its share grows to {percent(trial.share)}.")
        else:
            self._tell(f"After {SIZES.most_callers:,} dialogues, the trial is still open.")
        new, old = outcomes[trial.version], outcomes[trial.control]
        if new and old:
            self._tell(
                f"Callers truly succeeded in {fmean(new):.1%} of {len(new):,} dialogues with version {trial.version}, "
                f"and in {fmean(old):.1%} of {len(old):,} with version {trial.control}: "
                f"{100 * (fmean(new) - fmean(old)):+.1f} points."
            )

    def roll_back(self, earlier: int) -> None:
        latest = rollout.show(self._database).active
        if latest == earlier:
            self._tell(f"Version {latest} is still active, so there is nothing to roll back.")
            return
        control.move(self._database, earlier, rollback=True)
        self._tell(f"A rollback undoes that, and the next caller meets version {self._answering()}.")
        control.move(self._database, latest, rollback=False)
        self._tell(f"Nothing was lost: after a promote, version {self._answering()} answers again.")

    def _callers(self, count: int) -> Iterator[tuple[int, bool]]:
        """The version that each met, and the true outcome, which has been submitted."""
        service = Service(self._database.path)
        first = self._unused_seed()
        for seed in range(first, first + count):
            self._progress("answering callers", seed - first, count)
            call = _Call(service, key=f"caller-{seed}")
            (record,) = converse_labelled(call.answer, 1, seed)
            call.follow(record["turns"])
            call.conversation.submit(success=record["success"], id=record["id"])
            yield call.conversation.version, record["success"]

    def _answering(self) -> int:
        return Service(self._database.path).start().version

    def _latest_trial(self) -> trials.Trial | None:
        with self._database.read() as connection:
            return next(iter(trials.latest(connection, 1)), None)

    def _unused_seed(self) -> int:
        """Each seed stores at least one dialogue, so their number is beyond every seed so far."""
        with self._database.read() as connection:
            return sum(census.counts(connection).values())
