"""The demo's story, at a small size."""

import re

from databases import sql

from apfsba.operations import demo


def test_the_demo_tells_what_happened_twice_and_leaves_other_databases_alone(db, cli, monkeypatch):
    monkeypatch.setattr(demo, "SIZES", demo.Sizes(60, 10, 6, 30, 30, 200, 100))
    for head in (3, 5):
        status, out, told = cli.run("demo")
        assert (status, "synthetic" in out) == (0, True)
        assert cli.json("status", "--db", "apfsba-demo.db")["head"] == head
        assert f"It makes version {head}," in told
        assert "After 30 dialogues, the trial is still open." in told
        assert "nothing to roll back" in told
        latest = "SELECT served_by, success FROM dialogues ORDER BY id DESC LIMIT 30"
        truth = sql("apfsba-demo.db", f"SELECT served_by, avg(success), count(*) FROM ({latest}) GROUP BY 1")
        said = re.findall(r"in ([\d.]+%) of (\d+)(?: dialogues)? with version (\d+)", told)
        assert said[::-1] == [(f"{rate:.1%}", str(calls), str(version)) for version, rate, calls in truth]
    assert "not the demo's database" in cli.error("demo", "--db", db)
    assert cli.json("status")["head"] == 1
