"""Sorting arriving dialogues into new ones, duplicates, longer forms and conflicts."""

from collections.abc import Iterator, Sequence
from itertools import count

from apfsba.corpus import identity
from apfsba.corpus.identity import Form
from apfsba.errors import excerpt
from apfsba.storage.known import Holdings, Known
from apfsba.storage.overlap import Match, Runs
from apfsba.storage.reduction import Reduced

_OPPOSITE = "is stored with the opposite outcome; `apfsba outcome` corrects one"


class Recognition:
    """Writes nothing. A post is known by its id alone, and a file's dialogues by their order too."""

    def __init__(self, holdings: Holdings, read: Sequence[Reduced], from_files: bool) -> None:
        self._holdings = holdings
        self._from_files = from_files
        self._places: list[tuple[int, Known]] = []
        self._position = {id(one): at for at, one in enumerate(read)}
        self._stems: dict[str, list[Known]] = {}
        self.conflicts: list[str] = []
        holdings.named(one.name for one in read)
        unknown = (one.name for one in read if one.name not in holdings.by_name)
        self._renamed = holdings.formerly(list(filter(identity.looks_hashed, unknown)))
        numbered = []
        stemmed = []
        for one in read:
            if not (one.whole and from_files):
                self._by_id(one)
            elif identity.number_of(one.name):
                numbered.append(one)
            else:
                stemmed.append(one)
        self._by_content(stemmed)
        if numbered:
            runs = Runs(holdings)
            for file in _files(numbered):
                self._by_order(runs, file)

    @property
    def new(self) -> list[Known]:
        """In the order in which they were read."""
        return [known for _, known in sorted(self._places, key=lambda pair: pair[0])]

    @property
    def stored(self) -> list[Known]:
        """The stored ones that came again, in the same form or a longer one."""
        return [one for one in self._holdings.by_name.values() if one.id is not None and (one.arrived or one.again)]

    def _add(self, one: Reduced) -> Known:
        taken = self._holdings.by_name
        name = one.name
        if name in taken:
            names = (f"{one.name}.{number}" for number in count(2))
            name = next(name for name in names if name not in taken and not self._holdings.named([name]))
        known = taken[name] = Known(name, one.digest, one.time)
        known.arrived = one if name == one.name else one._replace(name=name)
        self._places.append((self._position[id(one)], known))
        return known

    def _by_id(self, one: Reduced) -> None:
        known = self._holdings.by_name.get(one.name) or self._renamed.get(one.name)
        if known is None and one.midway and (earlier := self._holdings.earlier_session(one.name)):
            cause = f"is a later part of the stored {excerpt(earlier.name)}; give it with the file that has its start"
            self.conflicts.append(one.described(cause))
        elif known is None:
            self._add(one)
        else:
            compare = self._holdings.older_form if self._from_files else self._holdings.form
            self._merge(known, compare(known, one), one)

    def _by_content(self, stemmed: list[Reduced]) -> None:
        """Stories share a name, and so do the dialogues of a corpus's parts."""
        unmatched = []
        for one in stemmed:
            if known := self._same_of_stem(one):
                self._merge(known, Form.SAME, one)
            else:
                unmatched.append(one)
        for one in unmatched:
            family = self._family(one)
            # Release 0.1.0 read some stories differently, so one of its own that nothing matched is this one.
            older = (known for known in family if one.handwritten and known.legacy and not known.again)
            if known := self._same_of_stem(one) or next(older, None):
                self._merge(known, Form.SAME, one)
            else:
                family.append(self._add(one))

    def _family(self, one: Reduced) -> list[Known]:
        stem = str(identity.stem_of(one.name, one.digest))
        if stem not in self._stems:
            self._stems[stem] = self._holdings.of_stem(stem)
        return self._stems[stem]

    def _same_of_stem(self, one: Reduced) -> Known | None:
        family = self._family(one)
        alike = [known for known in family if known.digest == one.digest]
        older = [known for known in family if known.legacy and not known.again]
        return next((known for known in alike + older if self._holdings.exact_form(known, one) is Form.SAME), None)

    def _by_order(self, runs: Runs, file: list[Reduced]) -> None:
        found = runs.match(file)
        if not all(isinstance(match, Match) for match in found):
            self._as_first_released(file, found)
        after = None
        for one, match in zip(file, found, strict=True):
            if isinstance(match, Match):
                self._merge(*match, one)
                after = None
            else:
                after = runs.add(self._add(one), match or after)

    def _as_first_released(self, file: list[Reduced], found: list[Match | tuple[int, int] | None]) -> None:
        """Release 0.1.0 left no trace of where a file began, but its ids still tell which dialogues it stored."""
        if not any(known.former for known in self._holdings.by_name.values()):
            return
        names = [""]
        for one in file:
            assert one.whole
            names.append(one.whole.former_id(one.whole.follows or names[-1]))
        stored = self._holdings.formerly(names[1:])
        if len(stored) > 1 or len(file) == 1:
            for at, name in enumerate(names[1:]):
                if name in stored and not isinstance(found[at], Match):
                    found[at] = Match(stored[name], Form.SAME)

    def _merge(self, known: Known, form: Form, one: Reduced) -> None:
        if known.name != one.name:
            one = one._replace(name=known.name)
        earlier = known.arrived or known.again
        if form is Form.OTHER:
            self.conflicts.append(one.described(_difference(known)))
        elif form is Form.LONGER:
            label = earlier.success if earlier and one.success is None else one.success
            known.arrived = one._replace(success=label)
            known.digest = one.digest
        elif form is Form.SAME:
            self._repeat(known, earlier, one)

    def _repeat(self, known: Known, earlier: Reduced | None, one: Reduced) -> None:
        """It may bring a label or contexts. One that comes as it first did undoes no correction."""
        if earlier and {earlier.success, one.success} == {True, False}:
            self.conflicts.append(one.described(f"has the id of the one at {earlier.origin}, but the opposite outcome"))
        elif not known.arrived and known.success is not None and one.success not in (None, known.logged, known.success):
            self.conflicts.append(one.described(_OPPOSITE))
        else:
            best = earlier if earlier and (earlier.success is not None or one.success is None) else one
            best = best._replace(contexts=(earlier and earlier.contexts) or one.contexts)
            if known.arrived:
                known.arrived = best
            else:
                known.again = best


def _difference(known: Known) -> str:
    if known.arrived:
        return f"has the id of the one at {known.arrived.origin}, but other content"
    cause = ", perhaps because release 0.1.0 read its file differently" if known.legacy else ""
    return f"has the id of a stored one, but other content{cause}"


def _files(numbered: list[Reduced]) -> Iterator[list[Reduced]]:
    """The numbers in the ids start again with each file, and `convert` keeps them."""
    file: list[Reduced] = []
    for one in numbered:
        if file and identity.number_of(one.name) <= identity.number_of(file[-1].name):
            yield file
            file = []
        file.append(one)
    yield file
