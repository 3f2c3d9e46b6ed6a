"""Labels that come after their dialogues."""

from dataclasses import replace
from pathlib import Path

import pytest
from databases import call, column, found, sql, write

from apfsba.api import InputError, Service, UnknownDialogueError


def labels():
    return column("apfsba.db", "SELECT success FROM dialogues ORDER BY id")


def test_an_outcome_changes_live_figures_and_wakes_the_daemon(cli):
    found()
    service = Service()
    conversation = service.start()
    conversation.reply(["inform(place=a)"])
    with pytest.raises(UnknownDialogueError):
        service.outcome(conversation.id, True)
    conversation.submit()
    for success in (True, False):
        sql("apfsba.db", "UPDATE pointers SET changes = 0")
        assert [service.outcome(conversation.id, success) for _ in range(2)] == [True, False]
        assert (cli.json("report")["live"]["tc"], column("apfsba.db", "SELECT changes FROM pointers")) == (success, [1])
    assert not conversation.submit()
    with pytest.raises(InputError, match="not true or false"):
        service.outcome(conversation.id, "failure")
    assert labels()[-1] == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Bookings\nID;Success\na;no\n\nb;TRUE\nc;\n"),
        ("a.tsv", "dialogue_id\tsuccess\na\t0\nb\t1\nb\t1\n"),
        ("a.jsonl", '{"id": "a", "success": false}\n{"id": "b", "success": true}\n{"id": "c", "success": null}\n'),
    ],
)
def test_the_command_takes_one_or_a_file(cli, name, text):
    found()
    assert "Added 1 outcome" in cli("outcome", "a", "success")
    Path(name).write_text(text)
    assert cli.json("outcome", "--file", name) == {"added": 1, "corrected": 1, "unchanged": 0}
    assert labels() == [0, 1, None]


@pytest.mark.parametrize(
    ("row", "message"),
    [("z,1", "there is no dialogue"), ("a,0", "opposite outcome"), ("b,maybe", "not true or false"), (",1", "empty")],
)
def test_a_bad_row_stores_nothing_unless_it_is_skipped(cli, row, message):
    found()
    Path("a.csv").write_text(f"id,success\na,1\n{row}\n")
    error = cli.error("outcome", "--file", "a.csv")
    assert ("a.csv:3" in error, message in error, labels()) == (True, True, [None] * 3)
    cli("outcome", "--file", "a.csv", "--skip-bad")
    assert labels() == [1, None, None]


@pytest.mark.parametrize("named", [True, False])
def test_a_log_that_is_read_again_adds_the_labels_that_it_gained(cli, named):
    found()

    def ingest(*verdicts):
        calls = [call(f"n{i}", success=success) for i, success in enumerate(verdicts)]
        result = cli.json("ingest", write("log.jsonl", [one if named else replace(one, id=None) for one in calls]))
        return result["queued"], result["labelled"]

    assert ingest(None, True, None) == (3, 0)
    assert ingest(False, True, None, None) == (1, 1)
    assert ingest(False, True, None, True) == (0, 1)
    assert ingest(None, True, None) == (0, 0)
    assert labels()[3:] == [0, 1, None, 1]


def test_a_log_that_is_read_again_undoes_no_correction(cli):
    found(dialogues=[call("a", success=True), call("b")])
    cli("outcome", "a", "failure")
    cli("outcome", "b", "failure")
    for success in (True, False):
        assert cli.json("ingest", write("log.jsonl", [call("a", success=success)]))["duplicates"] == 1
    assert "opposite outcome" in cli.json("ingest", write("log.jsonl", [call("b", success=True)]))["conflicts"][0]
    assert labels() == [0, 0]
