import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from apfsba.automaton.settings import Settings
from apfsba.cli.main import main
from apfsba.daemon.options import SessionOptions
from apfsba.operations import init
from apfsba.simulation.synthetic import generate
from apfsba.tasks.file import load_task

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test runs in its own folder, where the default database is."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("APFSBA_DB", raising=False)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def shared():
    """The folder of public corpora and reference tools, for tests that are skipped without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public corpora are not here")
    return folder


@pytest.fixture(scope="session")
def _founded(tmp_path_factory):
    path = tmp_path_factory.mktemp("founded") / "apfsba.db"
    options = SessionOptions(policies=("mp", "rs"), evaluation=300)
    init.init(path, generate(200), load_task("bus"), Settings(), options, source="synthetic")
    return path


@pytest.fixture
def db(_founded, tmp_path):
    """The default database, at version 1 of 200 synthetic dialogues. Its sessions evaluate only MP and RS."""
    return Path(shutil.copy(_founded, tmp_path / "apfsba.db"))


class Cli:
    """The `apfsba` command."""

    def __init__(self, capsys):
        self._capsys, self.started = capsys, []

    def run(self, *args):
        """The exit status, stdout and stderr of a command, run in this process."""
        self._capsys.readouterr()
        status = main(list(map(str, args)))
        return status, *self._capsys.readouterr()

    def __call__(self, *args):
        status, out, err = self.run(*args)
        assert status == 0, err
        return out

    def json(self, *args):
        return json.loads(self(*args, "--json"))

    def error(self, *args):
        status, _, err = self.run(*args)
        assert status != 0
        return err

    def learn(self, *args):
        """A quick session."""
        return self.json("learn", "--dialogues", 300, "--eval-dialogues", 300, *args)

    def start(self, *args, **options):
        """A command in a process of its own, which is killed when the test ends."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [Path(sys.executable).with_name("apfsba"), *map(str, args)]
        self.started.append(subprocess.Popen(command, **pipes | {"env": os.environ} | options))
        return self.started[-1]


@pytest.fixture
def cli(capsys):
    runner = Cli(capsys)
    yield runner
    for process in runner.started:
        with process:
            process.kill()
