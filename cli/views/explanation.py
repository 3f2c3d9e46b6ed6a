"""One decision and the reasons for it."""

from typing import Any

from apfsba.cli.views.parts import NONE, View, acts, add_row, count, line, percent, table

REASONS = {
    "policy": "the policy's choice",
    "hang_up": "the user hung up",
    "too_far": "the nearest state is too far",
    "loop": "this state keeps coming back",
    "nothing_allowed": "the guards allow none of the actions",
}


def decision(result: dict[str, Any]) -> View:
    yield line(f"Version {result['version']}, with {result['policy']}")
    yield line(f"Decision: {acts(None if result['end'] else result['acts'])} ({REASONS[result['reason']]})", "bold")
    if result["slots"]:
        yield line("Slots: " + ", ".join(f"{slot}={value}" for slot, value in result["slots"].items()))
    learned = result["learned"]
    if learned:
        yield from _learned(learned)
    elif result["smoothed"]:
        yield line(f"The state is unseen, and was smoothed to the nearest, at distance {result['distance']:g}.")
    else:
        yield line("The state is known, so it was not smoothed.")
    shown = ("state", "nearest") if result["smoothed"] and not learned else ("state",)
    states = table("", *shown, left=3)
    for speaker in ("system", "user"):
        add_row(states, f"{speaker} said", *(acts(result[which][speaker]) for which in shown))
    add_row(states, "attributes", *(", ".join(result[which]["attributes"]) or NONE for which in shown))
    states.columns[0].no_wrap = True
    yield from (line(""), states, line(""))
    actions = table("action", "score", "real", "simulated\npassed", "failed", "", left=(0, 5))
    for action in result["actions"]:
        score = NONE if action["score"] is None else f"{action['score']:z.4f}"
        counts = (f"{action[key]:,}" for key in ("real", "simulated", "simulated_failures"))
        add_row(actions, acts(action["acts"]), score, *counts, _mark(action), style="bold" * (action["chance"] == 1))
    yield actions


def _learned(learned: dict[str, Any]) -> View:
    yield line(
        f"The real counts are of {count(learned['turns'], 'logged turn')}" + " where:" * bool(learned["conditions"])
    )
    yield from (line(f"  {condition}") for condition in learned["conditions"])
    for slot in learned["slots"]:
        named = f"The slot of {slot['act']} was named in {slot['named']:,} of {count(slot['turns'], 'case')}"
        yield line(named + " where:" * bool(slot["conditions"]))
        yield from (line(f"  {condition}") for condition in slot["conditions"])


def _mark(action: dict[str, Any]) -> str:
    if not action["allowed"]:
        return "guarded"
    if not action["supported"]:
        return "not logged here"
    if action["outranked"]:
        return "outranked"
    return {0: "", 1: "chosen"}.get(action["chance"], percent(action["chance"]))
