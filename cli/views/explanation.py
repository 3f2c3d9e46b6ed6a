"""One decision and the reasons for it."""

from apfsba.cli.views.parts import NONE, View, acts, add_row, count, entry, heading, line, percent, table
from apfsba.serving.conversation import Explanation
from apfsba.serving.explanation import Action, Grounds, LearnedState

REASONS = {
    "policy": "the policy's choice",
    "hang_up": "the user hung up",
    "too_far": "the nearest state is too far",
    "loop": "this state keeps coming back",
    "nothing_allowed": "none of the actions is allowed",
    "explored": "explored",
    "fixed": "fixed in the task",
    "unknown": "the logs hold no such turn",
    "empty_slot": "a slot that it would confirm or use has no value",
    "open_question": "the policy would commit or say goodbye, unasked or once more",
}


def with_entry(result: Explanation) -> View:
    yield from decision(result)
    yield heading("To fix another reply here, run `apfsba fix` with these turns and --say")
    yield line("Or put this entry in the task, ahead of any other replies, with the right acts in `say`:", "dim")
    yield from entry(result.grounds.entry)


def decision(result: Explanation) -> View:
    reply = result.reply
    grounds = result.grounds
    yield line(f"Version {reply.version}, with {reply.policy}")
    yield line(f"Decision: {acts(None if reply.end else reply.acts)} ({REASONS[reply.reason]})", "bold")
    if grounds.fixed_by:
        yield line(f"The task's {grounds.fixed_by} is the first that matches. The policy's own scores follow.")
    if reply.slots:
        yield line("Slots: " + ", ".join(f"{slot}={value}" for slot, value in reply.slots.items()))
    if grounds.signals:
        yield line("Signals: " + ", ".join(f"{name}={value:g}" for name, value in grounds.signals.items()))
    learned = grounds.learned
    if learned:
        yield from _learned(learned)
    elif reply.smoothed:
        yield line(f"The state is unseen, and was smoothed to the nearest, at distance {reply.distance:g}.")
    else:
        yield line("The state is known, so it was not smoothed.")
    shown = {"state": grounds.state}
    if reply.smoothed and not learned:
        shown["nearest"] = grounds.nearest
    states = table("", *shown, left=3)
    add_row(states, "system said", *(acts(state.system) for state in shown.values()))
    add_row(states, "user said", *(acts(state.user) for state in shown.values()))
    add_row(states, "attributes", *(", ".join(state.attributes) or NONE for state in shown.values()))
    states.columns[0].no_wrap = True
    yield from (line(""), states, line(""))
    if any(action.value is not None for action in grounds.actions):
        yield from _values(grounds)
        return
    actions = table("action", "score", "real", "simulated\npassed", "failed", "", left=(0, 5))
    for action in grounds.actions:
        score = NONE if action.score is None else f"{action.score:z.4f}"
        counts = (f"{amount:,}" for amount in (action.real, action.simulated, action.simulated_failures))
        add_row(actions, acts(action.acts), score, *counts, _mark(action), style="bold" * (action.chance == 1))
    yield actions


def _values(grounds: Grounds) -> View:
    actions = table("action", "value", "score", "real", "succeeded", "", left=(0, 5))
    for action in grounds.actions:
        figures = (NONE if figure is None else f"{figure:z.3f}" for figure in (action.value, action.score))
        counts = f"{action.real:,}", f"{action.successes or 0:,}"
        add_row(actions, acts(action.acts), *figures, *counts, _mark(action), style="bold" * (action.chance == 1))
    yield actions
    yield line("A value is the chance of success less the cost of the exchanges to come.", "dim")
    if grounds.mattered:
        yield heading("What mattered most to its lead over the next best reply")
        yield from (line(f"  {one.effect:+.3f}  {one.fact}") for one in grounds.mattered)


def _learned(learned: LearnedState) -> View:
    yield line(f"The real counts are of {count(learned.turns, 'logged turn')}" + " where:" * bool(learned.conditions))
    yield from (line(f"  {condition}") for condition in learned.conditions)
    if learned.recent:
        yield line("The usual reply here has changed, so only recent turns are counted.")
    for slot in learned.slots:
        cases = count(slot.turns, "recent case" if slot.recent else "case")
        named = f"The slot of {slot.act} was named in {slot.named:,} of {cases}"
        yield line(named + " where:" * bool(slot.conditions))
        yield from (line(f"  {condition}") for condition in slot.conditions)


def _mark(action: Action) -> str:
    if not action.allowed:
        return "guarded"
    if not action.supported:
        return "not logged here"
    if action.outranked:
        return "outranked"
    return {0.0: "", 1.0: "chosen"}.get(action.chance, percent(action.chance))
