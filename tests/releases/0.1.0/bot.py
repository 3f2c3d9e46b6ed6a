"""A bus-enquiry bot for the terminal. Run it on the demo's database: python examples/bot.py apfsba.db"""

import sys

from apfsba.api import Service

WORDS = {"yes": "affirm", "no": "negate", "next": "request(next_bus)", "thanks": "thanks", "bye": "bye"}
SLOTS = {"from": "departure", "to": "arrival", "at": "time"}
LINES = {
    "welcome": "Bus enquiries. Answer like: from Elm Square, to Ferry Quay, at 09:00.",
    "request": "What is your {slot}?",
    "confirm": "Your {slot} is {value}: yes or no?",
    "echo": "Your {slot} is {value}.",
    "query": "Let me look that up.",
    "inform(result)": "There is a bus for you.",
    "no_bus": "No bus runs at that time.",
    "goodbye": "Goodbye.",
}


def understand(text: str) -> list[str]:
    phrases = [phrase.strip().partition(" ") for phrase in text.split(",")]
    told = [f"inform({SLOTS[word]}={rest})" for word, _, rest in phrases if word in SLOTS and rest]
    return told + [WORDS[word] for word, _, _ in phrases if word in WORDS]


def speak(acts: tuple[str, ...], slots: dict[str, str]) -> None:
    for act in acts:
        name, _, slot = act.removesuffix(")").partition("(")
        print(LINES.get(act, LINES.get(name, f"[{name} {slot}]")).format(slot=slot, value=slots.get(slot, "unknown")))


conversation = Service(*sys.argv[1:2]).start()
while not (reply := conversation.decide()).end:
    no_bus = "queried" in reply.attributes and reply.slots.get("time", "12") < "06"  # The backend has the last word.
    conversation.say(acts := ("no_bus", "request(time)") if no_bus else reply.acts)
    speak(acts, reply.slots)
    if not (text := sys.stdin.readline()):
        break
    conversation.hear(understand(text))
conversation.submit()
print(f"(Version {conversation.version} served this call, which is now queued for learning.)")
