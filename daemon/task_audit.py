"""What a task's guards and fixed replies ask about, and the stored dialogues never hold."""

from sqlalchemy import Connection

from apfsba.corpus.context import CONFIDENCE, split_signal
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.errors import excerpt
from apfsba.storage import contexts, names
from apfsba.tasks.file import idle_patterns
from apfsba.tasks.task import Task

_LATEST = 5_000  # Dialogues with contexts.


def newly_idle(connection: Connection, before: Task, after: Task) -> list[str]:
    """A warning for each pattern of an amendment that matches no stored act."""
    acts = names.spoken(connection, SYSTEM), names.spoken(connection, USER)
    known = set(idle_patterns(before, *acts))
    return [warning for warning in idle_patterns(after, *acts) if warning not in known]


def missing_signals(connection: Connection, task: Task) -> list[str]:
    """A warning for each. The manager works out a slot's confidence from the turn's."""
    missing = {test.signal for test in task.decision_tests}
    for given in contexts.signal_names(connection, _LATEST) if missing else ():
        missing -= given
        if CONFIDENCE in given:
            missing = {name for name in missing if split_signal(name)[0] != CONFIDENCE}
        if not missing:
            break
    return [
        f"a guard or reply tests the signal {excerpt(name)}, which the latest dialogues never have; "
        "without it the guard always forbids its acts, and the reply is never said"
        for name in sorted(missing)
    ]
