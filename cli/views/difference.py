"""Two versions side by side."""

from rich.table import Table

from apfsba.cli.views.parts import USER_NAMES, Record, View, acts, add_row, count, heading, line, percent, span, table


def diff(result: Record) -> View:
    a, b = result["a"], result["b"]
    yield line(f"From version {a['version']} to version {b['version']}", "bold")
    if not result["same_task"]:
        for one in (a, b):
            size = f"{one['states']:,} states, {one['edges']:,} edges"
            yield line(f"Version {one['version']}: task {one['task']}, {size}, serves {one['policy']}")
        yield line(
            "These versions have different tasks, so their states and their success rules differ, and they are not "
            "compared. `apfsba evaluate --version N` measures each by its own task.",
            "yellow",
        )
        return
    yield from _figures(a, b, result["change"])
    for note in result["notes"]:
        yield line(note, "dim")
    decisions, labels = result["decisions"], (f"version {a['version']}", f"version {b['version']}")
    yield heading(f"Decisions changed at {decisions['changed']:,} of {count(decisions['compared'], 'system state')}")
    for one in decisions["top"]:
        yield line(f"{100 * one['visits']:.1f} visits in 100 dialogues", "cyan")
        yield _state(one, (labels[0], acts(one["a"]), "red"), (labels[1], acts(one["b"]), "green"))
    for kind in ("added", "removed"):
        part = result[kind]
        if part["edges"] or kind == "added":
            yield heading(f"{kind.capitalize()}: {count(part['states'], 'state')} and {count(part['edges'], 'edge')}")
        for one in part["top"]:
            yield line(f"Taken {count(one['count'], 'time')}", "cyan")
            yield _state(one, (f"{one['turn']} says", acts(one["acts"]), ""))


def _figures(a: Record, b: Record, change: Record) -> View:
    users = f"{USER_NAMES[b['users']]} users from {count(b['calls'], 'logged call')}"
    yield line(f"{count(b['dialogues'], 'simulated dialogue')} each, seed {b['seed']}, with {users}")
    shown = table("version", "policy", "states", "edges", "simulated TC", "ADL", left=2)
    for one in (a, b):
        sizes = f"{one['states']:,}", f"{one['edges']:,}"
        add_row(shown, one["version"], one["policy"], *sizes, percent(one["tc"]), f"{one['adl']:.1f}")
    yield shown
    for key, scale, unit in (("tc", 100, "points"), ("adl", 1, "turns")):
        interval = span(change[f"{key}_interval"], scale, "+z")
        yield line(f"Simulated {key.upper():<3} {scale * change[key]:+z.1f} {unit}, paired 95% interval {interval}")


def _state(state: Record, *rows: tuple[str, str, str]) -> Table:
    """A state's two latest turns in the order they were said and its attributes, then these rows."""
    shown = Table.grid(padding=(0, 1))
    shown.add_column(min_width=13, no_wrap=True)
    shown.add_column(overflow="fold")
    for speaker in ("system", "user") if state["turn"] == "system" else ("user", "system"):
        add_row(shown, f"  {speaker} said", acts(state[speaker]), style="dim")
    add_row(shown, "  attributes", ", ".join(state["attributes"]) or "none", style="dim")
    for label, text, style in rows:
        add_row(shown, f"  {label}", text, style=style)
    return shown
