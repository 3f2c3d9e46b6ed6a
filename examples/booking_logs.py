"""Print synthetic logs for bot.py to learn from, in which made-up callers talk to a scripted bot."""

import json
from collections.abc import Iterator
from random import Random

SLOTS = ("day", "time", "people")
READ_BACK = ["echo(day)", "echo(time)", "echo(people)", "ask_to_book"]
Turn = dict[str, object]


def system(*acts: str) -> Turn:
    return {"speaker": "system", "acts": acts}


def user(*acts: str, confidence: float = 1.0) -> Turn:
    return {"speaker": "user", "acts": acts, "signals": {"confidence": confidence}}


def answer(random: Random, word: str) -> Turn:
    return user(word, "thanks") if random.random() < 0.2 else user(word)


def give(random: Random, slots: list[str], known: set[str], *also: str) -> Iterator[Turn]:
    """The caller gives these slots, and the bot checks a day that it is unsure of."""
    is_unsure = "day" in slots and random.random() < 0.3
    yield user(*also, *(f"inform({slot})" for slot in slots), confidence=0.8 if is_unsure else 1.0)
    known.update(slots)
    if is_unsure:
        yield system("confirm(day)")
        is_right = random.random() < 0.6
        yield answer(random, "affirm" if is_right else "negate")
        if not is_right:
            known.remove("day")


def call(random: Random) -> Iterator[Turn]:
    known: set[str] = set()
    news = ["welcome"]
    while True:
        while missing := [slot for slot in SLOTS if slot not in known]:
            yield system(*news, f"request({missing[0]})")
            news = []
            yield from give(random, [slot for slot in missing if random.random() < 0.5] or missing[:1], known)
        yield system(*READ_BACK)
        if (mood := random.random()) < 0.15:
            yield from give(random, [random.choice(SLOTS)], known, "negate")
        elif mood < 0.3:
            yield from (answer(random, "negate"), system("request(change)"))
            yield from give(random, [random.choice(SLOTS)], known)
        elif random.random() < 0.3:
            yield from (answer(random, "affirm"), system("book", "no_table", "request(time)"))
            if random.random() < 0.2:
                break
            yield from give(random, [random.choice(["time", *SLOTS])], known)
        else:
            yield from (answer(random, "affirm"), system("book", "inform(reference)"))
            while random.random() < 0.4:
                yield from (user(random.choice(["thanks", "affirm"])), system("all_set"))
            break
    yield user("bye")


if __name__ == "__main__":
    for number in range(1000):
        print(json.dumps({"id": f"synthetic-{number}", "turns": list(call(Random(number)))}))
