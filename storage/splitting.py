"""The roles of new dialogues. They follow from the input and the seed, and never from the database's secret."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.automaton.alphabet import Alphabet
from apfsba.automaton.settings import Settings
from apfsba.corpus.coverage import Coverage, cover
from apfsba.corpus.dialogue import USER
from apfsba.corpus.roles import DEFAULT_SPLIT, HELD_OUT, assign_role
from apfsba.storage import examples
from apfsba.storage.errors import ConflictError
from apfsba.storage.reduction import Reduced
from apfsba.storage.secret import Secret

_ROLES = "SELECT DISTINCT group_digest, role FROM dialogues WHERE group_digest IN (SELECT value FROM json_each(?))"


class Split(NamedTuple):
    roles: list[str]
    kept_for_training: int
    unlearned_acts: int


def stored_roles(connection: Connection, secret: Secret, new: Iterable[Reduced]) -> dict[str, str]:
    """The roles that these dialogues' groups have already."""
    groups = {secret.hash(group): group for group in {one.group for one in new} if group}
    rows = connection.exec_driver_sql(_ROLES, (json.dumps(list(groups)),)).all() if groups else []
    return {groups[digest]: role for digest, role in rows}


def splitting_groups(new: Iterable[Reduced], settled: Mapping[str, str]) -> dict[str, str]:
    """By id, why a dialogue cannot have the role that it states."""
    of_group = dict(settled)
    return {
        one.name: one.described(f"has the role {one.role}, but its group has {role}, and a group is never split")
        for one in new
        if one.role and one.group and (role := of_group.setdefault(one.group, one.role)) != one.role
    }


def roles_of(new: Collection[Reduced], settings: Settings, settled: Mapping[str, str]) -> list[str]:
    """Each dialogue's role: its own, or its group's (perhaps `settled` earlier), or else one drawn by a hash."""
    for conflict in splitting_groups(new, settled).values():
        raise ConflictError(conflict)
    of_group = {one.group: one.role for one in new if one.role and one.group} | dict(settled)
    return [
        one.role or of_group.get(_group(one)) or assign_role(_group(one), settings.split, settings.seed) for one in new
    ]


def split(
    connection: Connection,
    alphabet: Alphabet,
    new: list[Reduced],
    settled: dict[str, str],
    settings: Settings,
    head: int | None,
    split_given: bool,
) -> Split:
    """Hand-written dialogues, and keyed outcomes, which have judged a version already, are split only by request."""
    if not (split_given or settings.paper or settings.split != DEFAULT_SPLIT):
        fixed = _fixed_groups(new, settled)
        unsplit = (one for one in new if one.handwritten or (one.keyed and one.success is not None))
        settled = settled | {_group(one): "train" for one in unsplit if _group(one) not in fixed}
    roles = roles_of(new, settings, settled)
    if settings.paper:
        return Split(roles, 0, 0)
    coverage = _coverage(connection, alphabet, head, new, roles, _fixed_groups(new, settled))
    kept = [_group(one) in coverage.kept for one in new]
    roles = ["train" if keep else role for role, keep in zip(roles, kept, strict=True)]
    return Split(roles, sum(kept), coverage.unlearned)


def _coverage(
    connection: Connection, alphabet: Alphabet, head: int | None, new: list[Reduced], roles: list[str], fixed: set[str]
) -> Coverage:
    """The groups to keep for training. A dialogue that is labelled a failure is no example of what to answer."""

    def acts(symbols: Iterable[int]) -> set[str]:
        return {act for symbol in symbols for act in alphabet.acts(symbol)}

    trained: set[int] = set()
    drawn: dict[str, set[int]] = {}
    sizes = Counter[str]()
    for one, role in zip(new, roles, strict=True):
        examples_in = () if one.success is False else one.symbols[USER::2]
        if role not in HELD_OUT:
            trained.update(examples_in)
        elif (group := _group(one)) not in fixed:
            drawn.setdefault(group, set()).update(examples_in)
            sizes[group] += 1
    wanted = acts(set().union(*drawn.values())) - acts(trained)
    if head is not None:
        wanted = examples.without_example(connection, head, wanted)
    untrained = {group: acts(said - trained) & wanted for group, said in drawn.items() if said - trained}
    return cover(untrained, sizes)


def _group(one: Reduced) -> str:
    """What a split keeps whole: the dialogue's group, or else the dialogue."""
    return one.group or one.name


def _fixed_groups(new: list[Reduced], settled: Mapping[str, str]) -> set[str]:
    """The groups whose role is not the split's to draw."""
    return {*settled, *(_group(one) for one in new if one.role)}
