"""Changes to a task that leave its states as they are: fixed replies, guards, the fallback and the contract."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from itertools import takewhile
from typing import Any

import tomlkit

from apfsba.corpus.acts import Symbol, canonical, parse_act
from apfsba.errors import InputError
from apfsba.tasks.contract import Contract
from apfsba.tasks.drafting.writing import plain_toml
from apfsba.tasks.file import parse_task
from apfsba.tasks.signal_tests import is_marker, unmarked, written
from apfsba.tasks.task import SILENCE, Task, Terms

_TABLES = ("reply", "guard", "fallback", "contract")


def derived_heading(outline: Task, proposed: Iterable[str] = ()) -> str:
    """It names the outline, so that one which differs only by amendments can be told from any other."""
    kept = {key: value for key, value in tomllib.loads(outline.source).items() if key not in (*_TABLES, "name")}
    digest = blake2b(ascii(sorted(kept.items())).encode(), digest_size=4).hexdigest()
    heading = f"Outline {digest}, completed from labelled dialogues. The success rule was fitted to their labels."
    return heading + "".join(f" [{table}] was derived too." for table in proposed)


def with_needs(values: dict[str, Any], needs: object) -> dict[str, Any]:
    """An outline's values, where a `[contract]` that is silent on `needs` gets the derived ones."""
    return values | {"contract": {"needs": needs} | values["contract"]} if "contract" in values else values


def amended(stored: Task, given: Task) -> Task | None:
    """The task to store, if the given one amends the stored one and changes nothing else."""
    if given.is_outline:
        given = _completed(stored, given) or given
    is_amended = replace(given, name=stored.name) != stored
    return given if is_amended and _unamended(given) == _unamended(stored) else None


def _unamended(task: Task) -> Task:
    return replace(task, name="", replies=(), guards=(), fallback=None, terms=Terms())


def _completed(stored: Task, outline: Task) -> Task | None:
    heading = derived_heading(outline)
    if stored.source.startswith(f"# {heading.partition(',')[0]},"):
        new = {key: value for key, value in tomllib.loads(outline.source).items() if key in _TABLES}
        comment = "".join(takewhile(lambda line: line.startswith("#"), stored.source.split("\n")))
        proposed = [table for table in _TABLES if f"[{table}]" in comment and table not in new]
        dropped = set(_TABLES).difference(proposed)
        old = tomllib.loads(stored.source)
        kept = {key: value for key, value in old.items() if key not in dropped}
        if needs := old.get("contract", {}).get("needs"):
            new = with_needs(new, needs)
        with suppress(InputError):  # It may use an attribute that was not derived.
            return parse_task(plain_toml(derived_heading(outline, proposed), kept | new))
    return None


def reply_entry(
    task: Task,
    system: Symbol,
    user: Symbol,
    attributes: Sequence[str],
    say: Sequence[str],
    turns: Mapping[str, int],
    when: Sequence[str] = (),
) -> str:
    """A `[[reply]]` for one decision. It names each speaker's rarest act, given the logged `turns` of each act.

    It has the tests of the user's markers too, and those of `when`. If it commits, it keeps to what the guards forbid.
    """

    def rarest(acts: Symbol) -> list[str]:
        return [min(unmarked(acts), key=lambda act: turns.get(act, 0), default=SILENCE)]

    tests = [*(written(act) for act in user if is_marker(act)), *when]
    forbidden = dict.fromkeys(name for act in _commitments(task, say) for name in _forbidden(task, act))
    conditions = [*attributes, *(f"!{name}" for name in forbidden if name not in attributes)]
    entry = {"system": rarest(system), "user": rarest(user), "if": conditions, "when": tests}
    kept = {key: texts for key, texts in entry.items() if texts}
    return plain_toml("", {"reply": [kept | {"say": [str(parse_act(act)) for act in say]}]})


def unguarded(task: Task, say: Sequence[str], attributes: Sequence[str]) -> list[str]:
    """The commitments among these acts that nothing would keep a `reply_entry` from making twice."""
    return [act for act in _commitments(task, say) if not set(_forbidden(task, act)).difference(attributes)]


def _commitments(task: Task, acts: Sequence[str]) -> list[str]:
    return [act for act in map(canonical, acts) if Contract(task).system((act,)).commits]


def _forbidden(task: Task, act: str) -> list[str]:
    """The attributes under which a guard forbids the act."""
    return [name for guard in task.guards if guard.acts.match((act,)) for name in task.names(guard.condition.forbids)]


def dropped_replies(before: Task, after: Task) -> list[str]:
    """A warning, since a file lacks what `fix` has added to the stored task unless someone copied it there."""

    def occasions(task: Task) -> set[object]:
        return {
            (one.system, one.user, *(tuple(task.names(part)) for part in one.condition), one.when)
            for one in task.replies
        }

    dropped = len(occasions(before) - occasions(after))
    advice = "`apfsba task show --version N` prints an earlier version's"
    return [f"this task lacks {dropped:,} of the fixed replies that the last one had; {advice}"] if dropped else []


def with_reply(task: Task, entry: str) -> Task:
    """The task with this entry ahead of its other replies, and its comments kept."""
    document = tomlkit.parse(task.source)
    if "reply" not in document:
        return parse_task(f"{task.source.rstrip()}\n\n{entry}", f"{task.name}.toml")
    (new,) = tomllib.loads(entry)["reply"]
    replies = document["reply"]
    for place, old in reversed(list(enumerate(replies.unwrap()))):
        if old | {"say": new["say"]} == new:  # It could never be reached again.
            del replies[place]
    replies.insert(0, new)
    return parse_task(tomlkit.dumps(document), f"{task.name}.toml")
