"""How well real dialogues are predicted."""

from apfsba.cli.views.parts import NONE, View, add_row, count, line, table
from apfsba.evaluation.scoring import BaselineScore, Score
from apfsba.operations.measurement import Scored

_DEFINITIONS = (
    "Accuracy: the reply is the logged one exactly, over the turns after the opening that are the manager's to "
    "choose. Perplexity: exp of the mean negative log probability of the user's symbol, floored at 1e-5. "
    "F1: over the acts of the likeliest and the logged user symbols, with silence as an act. Endings are not scored."
)


def _cells(score: Score | BaselineScore) -> list[str]:
    figures = (score.system_accuracy, ".1%"), (score.user.perplexity, ".2f"), (score.user.f1, ".1%")
    return [NONE if value is None else format(value, form) for value, form in figures]


def scores(result: Scored) -> View:
    score = result.score
    turns = f"{score.system_turns:,} system and {score.user_turns:,} user turns"
    yield line(f"Version {result.version} on {count(score.dialogues, 'dialogue')}: {turns}", "bold")
    shown = table("model", "system accuracy", "user perplexity", "user F1")
    for name, baseline in score.baselines.items():
        add_row(shown, name, *_cells(baseline))
    add_row(shown, f"this version, serving {score.policy}", *_cells(score), style="bold")
    yield shown
    if others := score.system_turns - score.manager_turns:
        yield line(
            f"{others:,} system turns were the backend's or came after a hang-up. Counting them as misses, this "
            f"version's accuracy is {score.accuracy_over_all_turns:.1%}."
        )
    if result.trained_on:
        yield line(
            f"{result.trained_on:,} of these have the ids of training dialogues, which flatters the figures.",
            "yellow",
        )
    yield line(_DEFINITIONS, "dim")
