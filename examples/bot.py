"""A bot that books restaurant tables at the terminal. docs/backend.md shows how to set it up.

python examples/bot.py [MANAGER_DB [BOOKINGS_DB [CALLER]]]
"""

import difflib
import getpass
import re
import sqlite3
import sys
from contextlib import closing

from apfsba.api import Conversation, Reply, Service

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SITTINGS = ("18:00", "19:00", "20:00", "21:00")
SEATS = 8
WORDS = {"yes": "affirm", "no": "negate", "thanks": "thanks", "bye": "bye"}
LINES = {
    "welcome": "Hello, I book tables.",
    "request(day)": "Which day?",
    "request(time)": f"What time? We sit at {', '.join(SITTINGS)}.",
    "request(people)": "For how many?",
    "request(change)": "What should I change?",
    "confirm(day)": "Did you mean {}?",
    "echo(day)": "On {},",
    "echo(time)": "at {},",
    "echo(people)": "for {}.",
    "ask_to_book": "Shall I book that?",
    "book": "",
    "inform(reference)": "Your table is booked, with the reference {}.",
    "no_table": "Sorry, we have no room then.",
    "all_set": "You are all set.",
    "cannot_change": "Your booking stands as it is. Please ring the restaurant to change it.",
    "say_again": "Sorry, could you say that another way?",
}


def understand(text: str) -> tuple[list[str], float]:
    """The user's acts, and the confidence in them. A misspelt day is only as sure as it is close."""
    acts, confidence = [], 1.0
    for word in re.findall(r"[\w:]+", text.lower()):
        if word in WORDS:
            acts.append(WORDS[word])
        elif re.fullmatch(r"\d\d?:\d\d", word):
            acts.append(f"inform(time={word})")
        elif re.fullmatch(r"[1-9]\d?", word):
            acts.append(f"inform(people={word})")
        elif near := difflib.get_close_matches(word, DAYS, 1, 0.75):
            acts.append(f"inform(day={near[0]})")
            confidence = min(confidence, difflib.SequenceMatcher(None, word, near[0]).ratio())
    return acts or ["unknown"], confidence


def book(backend: sqlite3.Connection, call: str, slots: dict[str, str]) -> int | None:
    """The booking's reference, or None if there is no room. One statement checks and books, so callers cannot race."""
    if slots["time"] not in SITTINGS:
        return None
    with backend:
        added = backend.execute(
            """INSERT INTO bookings (call, day, time, people) SELECT :call, :day, :time, :people
               WHERE :people + (SELECT total(people) FROM bookings WHERE day = :day AND time = :time) <= :seats""",
            slots | {"call": call, "people": int(slots["people"]), "seats": SEATS},
        )
    return added.lastrowid if added.rowcount else None


def possible(slots: dict[str, str]) -> list[str]:
    """The acts that this bot can word and carry out now."""
    return [act for act in LINES if act != "book" or slots.keys() >= {"day", "time", "people"}]


def word(act: str) -> str:
    name, equals, value = act.partition("=")
    return LINES[f"{name})"].format(value[:-1]) if equals else LINES[act]


def decide(conversation: Conversation) -> Reply:
    """What is possible depends on the slots, which a first decision gives. Deciding adds no turn."""
    return conversation.decide(allowed=possible(conversation.decide().slots))


def converse(conversation: Conversation, backend: sqlite3.Connection) -> bool:
    """Talk until either side ends the call. Returns whether a table was booked."""
    booked = False
    while not (reply := decide(conversation)).end:
        acts = list(reply.filled)
        if "book" in acts and (reference := book(backend, conversation.id, reply.slots)):
            acts, booked = ["book", f"inform(reference={reference})"], True
        elif "book" in acts:
            acts = ["book", "no_table", "request(time)"]
        conversation.say(acts)  # The manager must know what was really said, with the backend's news.
        print(*filter(None, map(word, acts)), flush=True)
        if not (text := sys.stdin.readline()):
            break
        heard, confidence = understand(text)
        conversation.hear(heard, signals={"confidence": confidence})
    return booked


def main(manager: str = "apfsba.db", bookings: str = "bookings.db", caller: str = "") -> None:
    conversation = Service(manager).start(key=caller or getpass.getuser())
    with closing(sqlite3.connect(bookings)) as backend:
        backend.execute("CREATE TABLE IF NOT EXISTS bookings (id INTEGER PRIMARY KEY, call, day, time, people)")
        booked = converse(conversation, backend)
    conversation.submit(success=booked)  # If the guests never come: Service(manager).outcome(call, False).
    print("Goodbye.")


if __name__ == "__main__":
    main(*sys.argv[1:])
