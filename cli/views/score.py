"""How well real dialogues are predicted."""

from typing import Any

from apfsba.cli.views.parts import NONE, View, add_row, count, line, table

_FIGURES = {"system_accuracy": ".1%", "user_perplexity": ".2f", "user_f1": ".1%"}
_DEFINITIONS = (
    "Accuracy: the reply is the logged one exactly, over the turns after the opening that are the manager's to "
    "choose. Perplexity: exp of the mean negative log probability of the user's symbol, floored at 1e-5. "
    "F1: over the acts of the likeliest and the logged user symbols, with silence as an act. Endings are not scored."
)


def scores(result: dict[str, Any]) -> View:
    turns = f"{result['system_turns']:,} system and {result['user_turns']:,} user turns"
    yield line(f"Version {result['version']} on {count(result['dialogues'], 'dialogue')}: {turns}", "bold")
    shown = table("model", "system accuracy", "user perplexity", "user F1")
    for name, figures in (result["baselines"] | {f"this version, serving {result['policy']}": result}).items():
        cells = (NONE if figures[key] is None else format(figures[key], form) for key, form in _FIGURES.items())
        add_row(shown, name, *cells, style="bold" if figures is result else None)
    yield shown
    if others := result["system_turns"] - result["manager_turns"]:
        yield line(
            f"{others:,} system turns were the backend's or came after a hang-up. Counting them as misses, this "
            f"version's accuracy is {result['accuracy_over_all_turns']:.1%}."
        )
    if result["trained_on"]:
        yield line(
            f"{result['trained_on']:,} of these have the ids of training dialogues, which flatters the figures.",
            "yellow",
        )
    yield line(_DEFINITIONS, "dim")
