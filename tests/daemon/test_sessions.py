"""What a learning session takes, stores and promotes."""

from dataclasses import replace

import pytest
from databases import QUICK, call, column, exports, faults, found, heard, sql, synthetic

from apfsba.daemon import ingestion, session
from apfsba.daemon.promotion import Verdict
from apfsba.daemon.release import RESTART_AFTER
from apfsba.daemon.session import OvertakenError, run_session
from apfsba.operations import control, upkeep


def during(stage, action):
    """A `Progress` that does something once, in mid-session."""
    waiting = [action]
    return lambda now, *_: now == stage and waiting and waiting.pop()()


def at(database):
    status = control.status(database)
    return status.head, status.active


@pytest.fixture
def verdict(monkeypatch):
    """Settles whether sessions pass."""
    return lambda passed: monkeypatch.setattr(session, "judge", lambda *_: Verdict(passed, passed, "so ruled"))


@pytest.mark.parametrize("founding", [True, False])
def test_each_role_feeds_its_own_models_and_held_out_dialogues_none(founding):
    calls = [call(role, role=role) for role in ("train", "manager", "user", "validation", "test")]
    database = found(dialogues=calls if founding else calls[:1])
    ingestion.ingest(database, calls)
    version = run_session(database, QUICK).version
    assert heard(database, version, "manager") == {"train": 1, "manager": 1}
    assert heard(database, version, "user") == {"train": 1, "user": 1}
    assert control.status(database).waiting == 0


def test_held_out_dialogues_change_nothing_that_is_learned():
    training = [call("a"), call("b", completes=False)]
    plain = found("plain.db", training)
    watched = found("watched.db", [call("v", role="validation"), *training, call("t", role="test")])
    for database in (plain, watched):
        run_session(database, QUICK)
    assert exports(plain) == exports(watched)
    assert column(plain.path, "SELECT content FROM fits") == column(watched.path, "SELECT content FROM fits")


def test_the_gate_spares_init_and_yields_to_the_application_s_verdict():
    database = found(dialogues=[call("founder", completes=False), call("a")])
    later = [
        call("passes"),
        call("fails", completes=False),
        call("vouched", completes=False, success=True),
        call("denied", success=False),
    ]
    ingestion.ingest(database, later)
    version = run_session(database, QUICK).version
    assert set(heard(database, version, "manager")) == {"founder", "a", "passes", "vouched"}
    assert set(heard(database, version, "user")) == {"founder", "a", "passes", "vouched", "fails", "denied"}


def test_the_same_seed_gives_the_same_model():
    database = synthetic()
    for seed in (1, 1, 2):
        control.move(database, 1, rollback=False)
        run_session(database, replace(QUICK, seed=seed))
    made = exports(database)
    assert made[2] == made[3] != made[4]


@pytest.mark.parametrize("change", ["rollback", "promote", "requeue"])
def test_a_session_that_is_overtaken_stores_nothing(change):
    database = found()
    ingestion.ingest(database, [call("aside")])
    run_session(database, QUICK)
    control.move(database, 1, rollback=False)
    ingestion.ingest(database, [call("new")])

    def overtake():
        control.requeue(database) if change == "requeue" else control.move(database, 2, rollback=change == "rollback")

    with pytest.raises(OvertakenError):
        run_session(database, QUICK, during("storing", overtake))
    assert list(exports(database)) == [1, 2]
    assert control.status(database).sessions[-1].outcome == "overtaken"
    assert heard(database, run_session(database, QUICK).version) == dict.fromkeys(["a", "b", "c", "aside", "new"], 1)


def test_a_dialogue_that_arrives_in_mid_session_waits_for_the_next():
    database = found()
    first = run_session(database, QUICK, during("simulating", lambda: ingestion.ingest(database, [call("late")])))
    assert "late" not in heard(database, first.version)
    assert heard(database, run_session(database, QUICK).version)["late"] == 1


def test_pruning_in_mid_session_does_not_disturb_it():
    left, pruned = found("left.db"), found("pruned.db")
    for database in [left] * 4 + [pruned] * 3:
        run_session(database, QUICK)
    run_session(pruned, QUICK, during("simulating", lambda: upkeep.prune(pruned, confirmed=True)))
    assert list(exports(pruned)) == [1, 4, 5]
    assert exports(pruned).items() <= exports(left).items()


def test_after_a_rollback_active_stays_until_a_promote(verdict):
    verdict(True)
    database = found()
    run_session(database, QUICK)
    assert at(database) == (2, 2)
    control.move(database, 1, rollback=True)
    for _ in range(RESTART_AFTER + 1):
        assert "active is held" in run_session(database, QUICK).reason
    assert at(database) == (6, 1)
    control.move(database, 5, rollback=False)
    run_session(database, QUICK)
    assert at(database) == (7, 7)
    moves = sql(database.path, "SELECT target, reason FROM moves WHERE pointer = 'active'")
    assert moves == [(1, "init"), (2, "so ruled"), (1, "rollback"), (5, "promote"), (7, "so ruled")]


def test_a_worse_version_is_not_promoted():
    database = found(dialogues=[call("a"), call("v", role="validation")])
    rude = call("a", completes=False, success=True)
    ingestion.ingest(database, [replace(rude, id=str(i)) for i in range(50)])
    outcome = run_session(database, replace(QUICK, dialogues=0))
    assert not outcome.promoted
    assert at(database) == (2, 1)


def test_a_restart_after_losses_keeps_every_real_dialogue(verdict):
    verdict(False)
    database = found()
    for name in "wxyz":
        ingestion.ingest(database, [call(name, completes=name != "x")])
        version = run_session(database, QUICK).version
    assert column(database.path, "SELECT parent FROM versions ORDER BY id") == [None, 1, 2, 3, 1]
    assert column(database.path, "SELECT simulated FROM versions") == [0, 100, 200, 300, 100]
    assert heard(database, version) == dict.fromkeys("abcwxyz", 1)
    assert heard(database, version, "manager") == dict.fromkeys("abcwyz", 1)
    assert faults(database) == []


@pytest.mark.parametrize(
    ("error", "outcome"), [(MemoryError("no room"), "failed"), (KeyboardInterrupt(), "interrupted")]
)
def test_a_session_that_breaks_while_storing_is_recorded_and_leaves_no_version(monkeypatch, error, outcome):
    def fail(*_):
        raise error

    database = found()
    ingestion.ingest(database, [call("d")])
    monkeypatch.setattr(session.release, "carry_out", fail)
    with pytest.raises(type(error)):
        run_session(database, QUICK)
    status = control.status(database)
    assert (status.sessions[-1].outcome, status.waiting, list(exports(database))) == (outcome, 1, [1])
