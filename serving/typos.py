"""Acts as a person types them, matched to those that a version knows."""

from collections.abc import Collection

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from apfsba.corpus.acts import parse_act, split_act

_ALIKE = 0.75


def corrected(text: str, known: Collection[str]) -> str:
    """The known act that this is a slip for, with the typed value. An act that is like none stays as it is."""
    act = parse_act(text)
    bare = {split_act(one).bare for one in known}
    if act.bare.casefold() in bare:
        return text
    found = extractOne(act.bare.casefold(), sorted(bare), scorer=OSA.normalized_similarity, score_cutoff=_ALIKE)
    if found is None:
        return text
    meant = split_act(found[0])
    # `request(wifi)` is mostly the same letters as `request(time)`, and is no slip for it.
    if act.slot and meant.slot and OSA.normalized_similarity(act.slot.casefold(), meant.slot) < _ALIKE:
        return text
    return str(meant._replace(value=act.value))
