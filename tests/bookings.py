"""Synthetic callers, a sloppy old bot that books tables for them, and a judge that knows nothing of the product."""

from collections import Counter
from random import Random

from apfsba.corpus.dialogue import Dialogue

SLOTS = ("day", "time", "people")


def parts(act):
    name, _, inside = act.partition("(")
    slot, _, value = inside[:-1].partition("=")
    return name, slot, value


def faults(turns):
    """Turns alternate from the system. A slot that is given without its value counts as changed."""
    found = Counter()
    values, wanted, refused = {}, {}, []
    bookings, just_booked = 0, False
    for i, turn in enumerate(turns):
        acts = list(map(parts, turn))
        if i % 2:
            checked = [slot for name, slot, _ in map(parts, turns[i - 1]) if name == "confirm"]
            if "negate" in turn and len(checked) == 1:
                values.pop(checked[0], None)
            given = {slot: value or i for name, slot, value in acts if name == "inform"}
            values |= given
            wanted |= given
            continue
        found["empty"] += sum(name == "confirm" and slot not in values for name, slot, _ in acts)
        books = "book" in turn
        found["twice"] += books and bookings > 0
        found["refused"] += books and wanted in refused
        bookings += books
        if "no_table" in turn:
            bookings -= books or just_booked
            refused.append(dict(wanted))
        just_booked = books and "no_table" not in turn
    return +found


def answer(random, said, booked):
    def inform(slot):
        return f"inform({slot}={random.randrange(3)})"

    asked = [slot for name, slot, _ in map(parts, said) if name == "request"]
    if "no_table" in said:
        return random.choice([[inform("time")], [inform("time")], ["affirm"], ["bye"]])
    if asked:
        return random.choice([[inform(asked[0])]] * 6 + [[inform(asked[0]), inform("people")], []])
    if any(act.startswith("confirm") for act in said):
        return ["affirm" if random.random() < 0.8 else "negate"]
    if booked:
        return random.choice([["affirm"], ["thanks"], ["bye"], ["bye"]])
    return random.choice([[inform(random.choice(SLOTS))], ["affirm"], ["bye"]])


def converse(random, decide):
    """`decide` gives the system's acts after these turns, or None. The backend refuses at once or a turn later."""
    turns, booked, is_late = [], False, False
    while len(turns) < 40 and (said := ["no_table"] if is_late else decide(turns)) is not None:
        is_late = False
        if "book" in said and random.random() < 0.25:
            is_late = random.random() < 0.5
            said = said if is_late else [*said, "no_table"]
        elif "book" in said:
            booked = True
        turns += [tuple(said), ("affirm",) if is_late else tuple(answer(random, said, booked))]
        if "bye" in turns[-1]:
            break
    return tuple(turns), booked


def sloppy(random, turns):
    if not turns:
        return ["hello", "request(day)"]
    heard, confirmed, stands = set(), set(), False
    for said, reply in zip(turns[::2], turns[1::2], strict=True):
        checked = {slot for name, slot, _ in map(parts, said) if name == "confirm"}
        given = {slot for name, slot, _ in map(parts, reply) if name == "inform"}
        heard = (heard - checked if "negate" in reply else heard) | given
        confirmed = ((confirmed | checked) & heard) - given
        stands = (stands or "book" in said) and "no_table" not in said
    if stands:
        return ["book"] if random.random() < (0.7 if "affirm" in turns[-1] else 0.1) else ["anything_else"]
    if "no_table" in turns[-2] and "affirm" in turns[-1]:
        return ["book"] if random.random() < 0.7 else ["request(time)"]
    for slot in SLOTS:
        if slot not in confirmed:
            is_careless = random.random() < (0.6 if "negate" in turns[-1] else 0.1)
            return [f"confirm({slot})" if slot in heard or is_careless else f"request({slot})"]
    return ["book"]


def logs(count, labelled=False):
    random = Random(0)
    calls = (converse(random, lambda turns: sloppy(random, turns)) for _ in range(count))
    return [Dialogue(turns, f"c{i}", success=booked if labelled else None) for i, (turns, booked) in enumerate(calls)]
