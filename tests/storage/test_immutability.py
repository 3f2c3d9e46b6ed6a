"""What a version says does not depend on what the database takes in or gives up later."""

import pytest
from databases import QUICK, TASK, call, exports, faults, found
from toys import turns

from apfsba import limits
from apfsba.api import InputError, Service
from apfsba.corpus.dialogue import Dialogue, from_record
from apfsba.daemon import ingestion
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import run_session
from apfsba.operations import measurement as trials
from apfsba.operations import rebuild, upkeep
from apfsba.storage.erasure import Selection
from apfsba.tasks.file import parse_task

KEEPING = 'keep_values = ["place"]\n' + TASK


def saying(act):
    return from_record(Dialogue((("request(place)",), (act,)), "odd", "train").to_record())


def test_a_later_log_does_not_respell_the_fallback():
    database = found(task=TASK + '[fallback]\nacts = ["Sorry", "Repeat"]\nmax_distance = 0')
    assert Service().start().reply(["mumble"]).acts == ("Sorry", "Repeat")
    ingestion.ingest(database, [Dialogue(turns("repeat+sorry"), "later")])
    assert Service().start().reply(["mumble"]).acts == ("Sorry", "Repeat")


def test_a_spelling_outlives_the_symbol_with_values_that_it_came_from():
    logs = [
        Dialogue(turns(f"{act} / inform(place) / tell"), act, "train") for act in ("Offer(place=a)", "OFFER(place=b)")
    ]
    database = found(dialogues=logs, task=KEEPING)
    rebuild.rebuild(database, parse_task(TASK), options=QUICK)
    upkeep.tag(database, "plain", 2)
    assert Service().start(version=2).reply().acts == ("Offer(place)",)
    rebuild.forget(database, Selection(["Offer(place=a)"]), options=QUICK)
    upkeep.prune(database, confirmed=True)
    assert Service().start(version=2).reply().acts == ("Offer(place)",)


@pytest.mark.parametrize("act", ["ß" * limits.NAME_CHARACTERS, f"inform(place={'ß' * 9_000})"], ids=["name", "value"])
def test_an_act_that_is_longer_in_lower_case_spoils_nothing(act):
    database = found(task=KEEPING)
    before = exports(database)
    ingestion.ingest(database, [saying(act)])
    assert exports(database) == before
    assert run_session(database, QUICK).taken == 1
    assert rebuild.rebuild(database, parse_task(KEEPING), options=QUICK).made.version == 3
    assert not faults(database)


@pytest.mark.parametrize(
    ("value", "cause"),
    [("\ufb2c" * 9_000, "characters in an act"), (" \u0338 (north)", "is not an act")],
    ids=["too long once normalised", "fuses with the equals sign"],
)
def test_an_act_that_could_not_be_read_back_is_refused(value, cause):
    database = found(task=KEEPING)
    with pytest.raises(InputError, match=cause):
        ingestion.ingest(database, [saying(f"inform(place={value})")])
    assert run_session(database, QUICK).taken == 0


@pytest.mark.parametrize("later", [{"completes": False}, {"role": "user"}, {"role": "manager"}], ids=str)
def test_each_model_is_fitted_to_its_own_latest_calls(monkeypatch, later):
    for module in ("storage.models", "daemon.taking"):
        monkeypatch.setattr(f"apfsba.{module}.FITTED_DIALOGUES", 3)
    database = found()
    ingestion.ingest(database, [call(f"n{i}", **later) for i in range(4)])
    run_session(database, QUICK)
    assert trials.score_version(database, 2, [call("a")]).score.system_accuracy == 1
    ingestion.ingest(database, [call("last", **later)])
    run_session(database, SessionOptions(dialogues=100, policies=("imitate",), evaluation=100))
    assert Service().start(version=3).reply().acts == ("request(place)",)
