"""Records as JSON, and the names by which versions and policies are known outside their own folders."""

import json
import subprocess
import sys

import pytest

from apfsba.api import Service
from apfsba.policies import names
from apfsba.policies.registry import POLICIES
from apfsba.storage.provenance import Provenance

RULE = {"dialogues": 2, "passed": 1, "labelled": 0, "false_passes": 0, "false_failures": 0, "useless": []}
SESSION = {"seed": 0, "batch": None, "simulated": 9, "merged": 4, "promoted": True, "reason": "better"}
MEASURED = {"policies": ["mp"], "evaluation": 100, "cross_validated": False}
TODAY = MEASURED | {"following": None, "taken": 2, "rule": RULE}


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        ("init", MEASURED | {"taken": 2}),  # As release 0.1.0 wrote them.
        ("session", SESSION | MEASURED | {"taken": 2}),
        ("init", {"split_given": False} | TODAY),
        ("session", SESSION | TODAY | {"split_given": True}),
        ("rebuild", TODAY),
    ],
)
def test_provenance_is_written_as_it_was_read(kind, stored):
    assert json.dumps(Provenance.from_stored(stored).to_stored(kind)) == json.dumps(stored)


def test_explain_gives_the_plain_dict_that_the_command_prints(db, cli):
    assert json.loads(json.dumps(Service(db).start().explain())) == cli.json("explain")


def test_active_and_head_name_their_versions(db, cli):
    cli("rollback", 1)
    cli.learn()
    few = ("--dialogues", 50)
    assert cli.json("diff", "active", "head", *few) == cli.json("diff", 1, 2, *few)
    for name, number in (("active", 1), ("head", 2)):
        assert cli.json("report", "--version", name)["version"] == number
        assert cli.json("tag", "kept", "--version", name)["version"] == number
        assert Service(db).start(version=name).version == number
    assert cli.json("promote", "head")["active"] == 2


def test_the_named_policies_exist():
    assert {names.BASELINE, names.AUTOMATON, names.NETWORK, *names.FROM_LOGS_ALONE} <= POLICIES.keys()


def test_the_quick_commands_do_not_import_numpy(db):
    program = """
import sys
from apfsba.cli.main import main
for command in ("report", "status", "versions", "rollback 1"):
    assert not main([*command.split(), "--db", sys.argv[1]])
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, db], check=True, capture_output=True)
