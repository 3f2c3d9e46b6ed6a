"""Each source folder imports only the folders beneath it."""

import ast
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
LAYERS = (
    {"errors", "limits", "progress", "records", "figures"},
    {"corpus"},
    {"tasks"},
    {"automaton"},
    {"policies"},
    {"simulation"},
    {"evaluation"},
    {"storage", "migrations"},
    {"daemon"},
    {"serving", "api"},
    {"operations"},
    {"cli"},
)
MAY_IMPORT = {name: set().union(*LAYERS[: place + 1]) for place, layer in enumerate(LAYERS) for name in layer}
for name in ("storage", "migrations"):
    MAY_IMPORT[name] -= {"policies", "simulation", "evaluation"}
UNSHIPPED = {"tests", "benchmarks", "examples"}
RELEASED_ALIASES = {ROOT / "corpus/example.py"}


def imported_names(source, package):
    """The line and full dotted name of every import, at any depth."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((node.lineno, f"{module}.{alias.name}") for alias in node.names)


def violations(source, package, layer):
    """Imports against the table, and those that skip `apfsba.` and so work only in a checkout."""
    for line, name in imported_names(source, package):
        top, *below = name.split(".")
        if top in MAY_IMPORT.keys() | UNSHIPPED or (
            top == "apfsba" and below and below[0] not in MAY_IMPORT[layer] | {layer}
        ):
            yield line, name


def test_folders_import_only_what_the_table_allows():
    files = [
        (layer, path.relative_to(ROOT))
        for layer in MAY_IMPORT
        for pattern in (f"{layer}.py", f"{layer}/**/*.py")
        for path in sorted(set(ROOT.glob(pattern)) - RELEASED_ALIASES)
    ]
    assert {layer for layer, _ in files} == MAY_IMPORT.keys()
    found = [
        f"{path}:{line} imports {name}"
        for layer, path in files
        for line, name in violations((ROOT / path).read_bytes(), ".".join(("apfsba", *path.parent.parts)), layer)
    ]
    assert found == []


def test_the_table_covers_all_that_is_installed():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    installed = {name.split(".")[1] for name in packages if "." in name} | {path.stem for path in ROOT.glob("*.py")}
    assert installed <= MAY_IMPORT.keys()


@pytest.mark.parametrize(
    ("source", "caught"),
    [
        ("import apfsba.storage.tables", True),
        ("from apfsba import corpus, daemon", True),
        ("from apfsba.api import Conversation", True),
        ("def late():\n    from apfsba.cli.main import main", True),
        ("if TYPE_CHECKING:\n    from ..simulation import users", True),
        ("from tasks.task import Task", True),
        ("import benchmarks", True),
        ("from apfsba.automaton.space import Space", False),
        ("from . import paths", False),
        ("import numpy", False),
    ],
)
def test_every_form_of_import_is_seen(source, caught):
    assert any(violations(source, "apfsba.policies", "policies")) == caught
