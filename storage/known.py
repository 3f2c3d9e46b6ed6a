"""The dialogues that an arriving one may be a form of: those stored, and those that came before it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sqlalchemy import Connection

from apfsba.automaton.alphabet import Alphabet
from apfsba.corpus.acts import Symbol, split_act
from apfsba.corpus.identity import Form, compare
from apfsba.storage.errors import damaged
from apfsba.storage.reduction import Reduced
from apfsba.storage.secret import Secret

_SELECT = """SELECT name, digest, time, id, symbols, kept, logged, success, group_digest, mark, fingerprint, former,
legacy, run, place FROM dialogues WHERE """
_AMONG = "IN (SELECT value FROM json_each(?))"


@dataclass(slots=True, eq=False)
class Known:
    """Most fields are columns of `schema.dialogues`."""

    name: str
    digest: str
    time: str | None
    id: int | None = None  # None if it is not stored yet.
    symbols: str = ""
    kept: str = ""
    logged: bool | None = None
    success: bool | None = None
    group: str | None = None
    mark: str | None = None
    fingerprint: str | None = None
    former: str | None = None
    legacy: bool = False
    run: int | None = None
    place: int | None = None
    arrived: Reduced | None = None  # The form to store, if it is new or has grown.
    again: Reduced | None = None  # A form that came and equals the stored one.


class Holdings:
    """Reads stored dialogues, each once, and compares arriving ones with them."""

    def __init__(self, connection: Connection | None, alphabet: Alphabet) -> None:
        self._connection = connection
        self._alphabet = alphabet
        self._acts = cache(self._stored_acts)
        self._seen_as = cache(_seen_as)
        self.secret = Secret.of(connection) if connection else None
        self.by_name: dict[str, Known] = {}

    def _where(self, condition: str, *values: object) -> list[Known]:
        rows = self._connection.exec_driver_sql(_SELECT + condition, values).all() if self._connection else ()
        return [self.by_name.setdefault(row[0], Known(*row)) for row in rows]

    def named(self, names: Iterable[str]) -> list[Known]:
        return self._where(f"name {_AMONG}", json.dumps(list(names)))

    def without_ids(self) -> list[Known]:
        return self._where("run IS NOT NULL ORDER BY run, place")

    def of_stem(self, stem: str) -> list[Known]:
        return self._where("name > ? AND name < ? ORDER BY id", f"{stem}#", f"{stem}$")

    def earlier_session(self, name: str) -> Known | None:
        """The latest stored one of the same sender that began before this id, `sender@time`."""
        sender = name.rpartition("@")[0]
        found = self._where("name > ? AND name < ? ORDER BY name DESC LIMIT 1", f"{sender}@", name)
        return next((one for one in found if one.name.rpartition("@")[0] == sender), None)

    def formerly(self, names: Sequence[str]) -> dict[str, Known]:
        """Those that release 0.1.0 stored under these ids, and that the upgrade renamed."""
        if not (names and self.secret and self._where("former IS NOT NULL LIMIT 1") and self.secret.fingerprint):
            return {}
        hashed = {self.secret.hash(name): name for name in names}
        return {hashed[str(one.former)]: one for one in self._where(f"former {_AMONG}", json.dumps(list(hashed)))}

    def is_checkable(self, known: Known) -> bool:
        """Whether its values and group can be compared, which takes the secret that keyed them."""
        return bool(
            known.arrived or (known.fingerprint and self.secret and known.fingerprint == self.secret.fingerprint)
        )

    def act_names(self, one: Known | Reduced) -> tuple[frozenset[str], ...]:
        """Each turn's acts without their slots, which is what readers of different releases agree on."""
        return tuple(self._seen_as(symbol, None) for symbol in self._symbols(one))

    def form(self, known: Known, one: Reduced) -> Form:
        """By what is stored anyway: the acts, and the values that both have kept."""
        kept = self._alphabet.keep_values
        if kept and not known.arrived:
            kept = kept.intersection(json.loads(known.kept))
        if not kept and known.digest == one.digest:
            return Form.SAME
        return compare(*([self._seen_as(symbol, kept) for symbol in self._symbols(each)] for each in (known, one)))

    def older_form(self, known: Known, one: Reduced) -> Form:
        """`form`, allowing that release 0.1.0 read the slots of the same file differently."""
        form = self.form(known, one)
        if known.legacy and not known.arrived and known.digest != one.digest:
            loose = compare(self.act_names(known), self.act_names(one))
            return loose if form is Form.OTHER else form
        return form

    def exact_form(self, known: Known, one: Reduced) -> Form:
        """For a dialogue with no id of its own, whose time, group and values must agree too."""
        if known.time and one.time and known.time != one.time:
            return Form.OTHER
        form = self.older_form(known, one)
        if form is Form.OTHER or not self.is_checkable(known):
            return form
        return form if self._same_group(known, one) and self._same_values(known, one) else Form.OTHER

    def _same_group(self, known: Known, one: Reduced) -> bool:
        if known.arrived:
            return known.arrived.group == one.group
        return known.group == (one.group and self.secret and self.secret.hash(one.group))

    def _same_values(self, known: Known, one: Reduced) -> bool:
        """Values can be compared only where the new dialogue begins with the very acts of the known one."""
        assert one.whole
        start = one.whole
        if known.digest != one.digest:
            start = replace(start, turns=start.turns[: len(self._symbols(known))])
            if start.bare_digest() != known.digest:
                return True
        if known.arrived:
            earlier = known.arrived.whole
            return earlier is None or earlier.digest_as(None, None) == start.digest_as(None, None)
        assert self.secret
        label = None if known.logged is None else bool(known.logged)
        roles = (start.role, None) if known.legacy else (None,)
        digests = (start.digest_as(role, label if known.legacy else None) for role in roles)
        return known.mark is None or known.mark in map(self.secret.hash, digests)

    def _symbols(self, one: Known | Reduced) -> list[Symbol]:
        if isinstance(one, Reduced):
            return list(map(self._alphabet.acts, one.symbols))
        if one.arrived:
            return self._symbols(one.arrived)
        try:
            return list(map(self._acts, json.loads(one.symbols)))
        except (ValueError, TypeError):
            raise damaged("a stored dialogue") from None

    def _stored_acts(self, number: int) -> Symbol:
        assert self._connection
        acts = self._connection.exec_driver_sql("SELECT acts FROM symbols WHERE id = ?", (number,)).scalar()
        return tuple(json.loads(acts or ""))


def _seen_as(symbol: Symbol, kept: frozenset[str] | None) -> frozenset[str]:
    """The acts with only the values of these slots, or, given None, only their names."""
    acts = map(split_act, symbol)
    return frozenset(act.name if kept is None else str(act) if act.slot in kept else act.bare for act in acts)


def mark_of(one: Reduced, secret: Secret) -> str | None:
    """The keyed hash of its values, which only a dialogue without an id of its own needs."""
    return secret.hash(one.whole.digest_as(None, None)) if one.whole else None
