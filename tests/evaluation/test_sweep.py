import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from databases import DEADLINE, eventually

from apfsba.evaluation.simulated import evaluate
from apfsba.evaluation.sweeps import cells
from apfsba.evaluation.sweeps.grid import Grid
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.evaluation.sweeps.workers import Workers
from apfsba.operations.sweeps import sweep
from apfsba.policies.manager import Manager
from apfsba.simulation.users import Users
from apfsba.storage import models
from apfsba.storage.database import Database

SMALL = ("--policy", "mpp", "--policy", "tcp", "--depths", "1,4", "--betas", "0:1:0.5", "--dialogues", 200)


def stored(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT * FROM results WHERE purpose = 'sweep' ORDER BY policy").fetchall()


def figures(result):
    return [(one["mp"], one["cells"], one["best"]) for one in result["versions"]]


@pytest.mark.parametrize("users", ["train", "validation"])
def test_each_cell_is_what_evaluate_gives_with_the_same_seed(db, cli, users):
    cli.learn()
    common = ("--version", 2, "--users", users, "--seed", 3)
    swept = cli.json("sweep", *SMALL, *common)["versions"][0]
    policies = [word for cell in swept["cells"] for word in ("--policy", cell["policy"])]
    alone = cli.json("evaluate", *policies, *common, "--dialogues", 200)["results"]
    assert len(alone) == 12
    for cell, one in zip(swept["cells"], alone, strict=True):
        assert (cell["tc"], cell["adl"]) == (one["tc"], one["adl"])
        assert cell["tc_interval"] == pytest.approx(one["tc_interval"])


def test_the_best_cell_is_measured_again_with_a_fresh_seed(db, cli):
    swept = cli.json("sweep", *SMALL)["versions"][0]
    mp, _, best = swept["best"]
    own = {cell["policy"]: cell["tc"] for cell in swept["cells"] if cell["family"] == "tcp"}
    assert own[best["policy"]] == max(own.values())
    assert best["seed"] != 0
    again = cli.json("evaluate", "--policy", best["policy"], "--seed", best["seed"], "--dialogues", best["dialogues"])
    assert best["tc"] == again["results"][0]["tc"]
    assert best["over_mp"]["tc"] == pytest.approx(best["tc"] - mp["tc"])


def test_an_interrupted_sweep_goes_on_where_it_stopped(db, cli):
    whole = cli.json("sweep", *SMALL, "--db", shutil.copy(db, "other.db"))

    def stop(stage, done, total):
        if done >= 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(Database(db), [], Grid.parse(["mpp", "tcp"], "1,4", "0:1:0.5"), None, 200, 0, Workers(1), stop)
    assert len(stored(db)) == 4
    resumed, again = cli.json("sweep", *SMALL), cli.json("sweep", *SMALL)
    assert [(one["versions"][0]["measured"], one["versions"][0]["reused"]) for one in (resumed, again)] == [
        (9, 4),
        (0, 13),
    ]
    assert figures(resumed) == figures(again) == figures(whole)


@pytest.mark.parametrize("other", [("--seed", 1), ("--dialogues", 100), ("--users", "test")])
def test_cells_measured_another_way_are_not_reused(db, cli, other):
    cli("sweep", *SMALL)
    assert cli.json("sweep", *SMALL, *other)["versions"][0]["reused"] == 0


def test_several_versions_are_swept_and_their_reports_stay_as_they_were(db, cli):
    cli.learn()
    before = cli.json("report", "--version", 1)
    swept = cli.json("sweep", *SMALL, "--version", 2, "--version", 1, "--version", 2)["versions"]
    assert [one["version"] for one in swept] == [2, 1]
    assert swept[0]["cells"] != swept[1]["cells"]
    assert cli.json("report", "--version", 1) == before


def test_processes_give_the_figures_of_one(db, cli):
    other = shutil.copy(db, "other.db")
    alone = cli.json("sweep", *SMALL, "--jobs", 1)
    assert figures(cli.json("sweep", *SMALL, "--jobs", 2, "--db", other)) == figures(alone)
    assert [row[1:] for row in stored(other)] == [row[1:] for row in stored(db)]


def test_a_killed_sweep_keeps_its_cells_and_leaves_no_workers(db, cli):
    process = cli.start("sweep", "--jobs", 2, "--depths", "1:100", "--betas", "0:1:0.05")
    eventually(lambda: stored(db) or process.poll() is not None)
    assert process.poll() is None
    process.kill()
    process.communicate(timeout=DEADLINE)  # The pipes close only when the workers have gone too.
    assert 0 < len(stored(db)) < 6_301


# Python runs this as it starts. It keeps a worker from getting any further until the test has pressed Ctrl-C.
SLOW_START = """
import pathlib, sys, time

if "--process-name" in sys.orig_argv:
    pathlib.Path("starting").touch()
    while not pathlib.Path("pressed").exists():
        time.sleep(0.01)
"""


def _heed_ctrl_c():
    """A suite that runs in the background inherits an order to ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_ctrl_c_while_workers_start_prints_no_traceback(db, cli, tmp_path):
    Path("sitecustomize.py").write_text(SLOW_START)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    process = cli.start(
        "sweep",
        *SMALL,
        "--jobs",
        2,
        env=os.environ | {"PYTHONPATH": path},
        start_new_session=True,
        preexec_fn=_heed_ctrl_c,
    )
    eventually(lambda: Path("starting").exists() or process.poll() is not None)
    os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
    Path("pressed").touch()
    assert process.communicate(timeout=DEADLINE) == ("", "interrupted\n")
    assert process.returncode == 130


@pytest.fixture
def distributed(monkeypatch):
    """Dask, with time enough to connect on a busy machine."""
    module = pytest.importorskip("distributed")
    monkeypatch.setattr("apfsba.evaluation.sweeps.workers._CONNECT_SECONDS", DEADLINE)
    with pytest.importorskip("dask.config").set({"distributed.comm.timeouts.connect": DEADLINE}):
        yield module


def test_a_dask_cluster_gives_the_figures_of_one_process(db, cli, distributed):
    other = shutil.copy(db, "other.db")
    where = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **where) as cluster:
        remote = cli.json("sweep", *SMALL, "--cluster", cluster.scheduler_address, "--db", other)
        assert any(name.startswith(("measure", "batch_of")) for name in cluster.scheduler.task_prefixes)
    assert figures(remote) == figures(cli.json("sweep", *SMALL, "--jobs", 1))


def test_a_cluster_with_no_workers_is_refused(db, cli, monkeypatch, distributed):
    wait = distributed.Client.wait_for_workers  # None will come, so only this wait is cut short.
    monkeypatch.setattr(distributed.Client, "wait_for_workers", lambda client, count, timeout: wait(client, count, 0.1))
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address=None) as cluster:
        assert "has no workers" in cli.error("sweep", *SMALL, "--cluster", cluster.scheduler_address)


def test_a_parcel_holds_the_whole_model_and_needs_no_database(db, cli):
    cli.learn()
    model = models.open_version(Database(db), 2)[1]
    snapshot = Snapshot.of(model)
    db.unlink()
    rebuilt, _ = snapshot.open()
    assert rebuilt.export() == model.export()
    assert rebuilt.logs().lengths().tolist() == model.logs().lengths().tolist()


def test_cells_that_decide_alike_are_simulated_once(db, monkeypatch):
    model, simulated = models.open_version(Database(db))[1], []
    monkeypatch.setattr(cells, "evaluate", lambda one, *rest: simulated.append(one.spec) or evaluate(one, *rest))
    row = ["mpp:depth=1,beta=0", "mpp:depth=1,beta=1", "mpp:depth=6,beta=1"]
    _, found = cells.measure(cells.Job(Snapshot.of(model), row, 200, 0))
    assert simulated == row[::2]
    for cell in row:
        assert found[cell].adl == evaluate(Manager(model, cell), Users.training(model), 200, 0).adl.value


def test_the_heat_map_fits_80_columns_and_marks_the_best(db, cli):
    text = cli("sweep", "--policy", "ap", "--depths", "2", "--betas", "0:1.2:0.1", "--dialogues", 100)
    assert max(map(len, text.splitlines())) <= 80
    assert (text.count("\ndepth "), text.count("*"), text.count("\x1b")) == (2, 1, 0)


def test_axes_are_lists_and_ranges():
    grid = Grid.parse(["TCP:gamma=0.90", "tcp:gamma=.9", "ap:gamma=1"], "7, 1:5:2,3", "0:0.3:0.1,1")
    assert grid == (("tcp:gamma=0.9", "ap"), (1, 3, 5, 7), (0, 0.1, 0.2, 0.3, 1))
    assert grid.cell("tcp:gamma=0.9", 3, 0.1) == "tcp:depth=3,beta=0.1,gamma=0.9"


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--betas", "0:1:1e-15", "too many cells"),
        ("--betas", "0:inf", "too many cells"),
        ("--depths", "1:1000000000000", "too many cells"),
        ("--depths", "0:3", "depth is '0'"),
        ("--depths", "1.5", "not a whole number"),
        ("--depths", "5:1", "rising range"),
        ("--depths", "1:2:3:4", "rising range"),
        ("--depths", "", "not a number"),
        ("--betas", "0:1:0", "rising range"),
        ("--betas", "nan", "not a number"),
        ("--betas", "inf", "not a number"),
        ("--policy", "rs", "no depth and beta"),
        ("--policy", "ap:depth=3", "--depths"),
        ("--version", "9", "no version 9"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(db, cli, option, value, cause):
    assert cause in cli.error("sweep", option, value)
    assert stored(db) == []
