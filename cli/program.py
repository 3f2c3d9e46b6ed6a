"""Every command, under the heading that `--help` gives it.

Command modules import their work and their views only when they run, so that no command pays for another's.
"""

import click

from apfsba.cli.commands import (
    demo,
    dialogues,
    experiments,
    inspection,
    learning,
    logs,
    reports,
    rollout,
    serving,
    task,
    testing,
    upkeep,
    versions,
)
from apfsba.cli.parser import Group, printing

_SECTIONS = {
    "Try it": (demo.demo, demo.example),
    "Bring in logs": (task.task, logs.init, logs.ingest, logs.convert),
    "Learn": (learning.learn, learning.daemon),
    "See how things stand": (reports.status, reports.report, reports.evaluate, reports.score),
    "Use the manager": (serving.serve, serving.chat),
    "Correct the manager": (serving.explain, serving.fix, testing.run_tests, testing.list_tests),
    "Choose a version": (versions.list_versions, versions.rollback, versions.promote, upkeep.tag),
    "Control live traffic": (rollout.trial, rollout.hold, rollout.settings),
    "Look into versions": (inspection.diff, inspection.simulate, inspection.graph, versions.export),
    "Manage stored dialogues": (dialogues.dialogues, dialogues.outcome, dialogues.forget, dialogues.rebuild),
    "Look after the database": (upkeep.backup, versions.verify, upkeep.prune),
    "Run experiments": (experiments.sweep, experiments.reproduce),
}


def _release(_: click.Context) -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return f"apfsba {version('apfsba')}"
    except PackageNotFoundError:
        return "apfsba, from a checkout that is not installed"


program = Group(
    "apfsba",
    _SECTIONS,
    params=[printing(["--version"], _release, "show the program's release and exit")],
    help="Learn a dialogue manager from logged conversations, and keep improving it.",
    epilog="Start with `apfsba demo`. `apfsba COMMAND --help` lists a command's options.",
)
