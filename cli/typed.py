"""Turns that are typed on the command line, such as "user: inform(day=Monday) @ confidence=0.4"."""

from collections.abc import Sequence

from apfsba.corpus import context_fields
from apfsba.corpus.context import Context, bare_act
from apfsba.corpus.dialogue import SYSTEM, USER, Turn, describe, join_contexts, join_turns
from apfsba.corpus.expectations import Case
from apfsba.corpus.readers import cells, context_cells
from apfsba.errors import InputError, excerpt


def turn(text: str) -> Turn:
    speaker, colon, acts = text.partition(":")
    if not colon:
        raise InputError(f'{excerpt(text)} names no speaker; write a turn like "user: affirm" or "system: welcome"')
    acts, signals = context_cells.split_signals(acts)
    read = cells.turn(speaker, acts)
    return read._replace(context=context_fields.of_turn(read.speaker == USER, {"signals": signals}))


def case(texts: Sequence[str], say: str | None, allowed: str | None) -> Case:
    """Given a reply to `say`, only that is expected. The test is named after its last two turns, without values."""
    turns = list(map(turn, texts))
    if say is not None:
        if turns and turns[-1].speaker == SYSTEM:
            raise InputError("--say is the reply to a user's turn, so the last turn must be the user's")
        listed = context_fields.checked_allowed(context_cells.allowed(allowed or ""))
        turns.append(cells.turn("system", say)._replace(context=Context(allowed=listed)))
    dialogue = describe(join_turns(turns), {}, "", join_contexts(turns))
    name = " / ".join(", ".join(map(bare_act, one.acts)) or "<silence>" for one in turns[-2:])
    return Case(name, dialogue, 0 if say is None else len(dialogue.turns) - 1)
