"""Synthetic dialogues in which nearly every state is new, in any size."""

import json
import random
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple


class Shape(NamedTuple):
    dialogues: int = 2_000
    questions: int = 10  # In each dialogue.
    slots: int = 120  # Each has a system act, a user act and an attribute. The task has one attribute more.
    signals: int = 0  # With each user turn.


def write(folder: Path, shape: Shape) -> tuple[Path, Path]:
    """The logs and the task of a system that asks for slots in no order, and then places an order."""
    stem = folder / "-".join(map(str, ["wide", *shape]))
    logs, task = stem.with_suffix(".jsonl"), stem.with_suffix(".toml")
    slots = [f"{ascii_lowercase[i % 26]}{i // 26}" for i in range(shape.slots)]
    draws = random.Random(0)
    logs.write_text("".join(json.dumps({"turns": _turns(draws, slots, shape)}) + "\n" for _ in range(shape.dialogues)))
    task.write_text(f"""
        max_turns = {4 * shape.questions + 4}
        hang_up = ["bye"]
        [success]
        any = [["ordered"]]
        [[rule]]
        each = {json.dumps(slots)}
        user = ["inform({{x}})"]
        set = ["{{x}}"]
        [[rule]]
        system = ["order"]
        if = ["{slots[0]}"]
        set = ["ordered"]
    """)
    return logs, task


def _turns(draws: random.Random, slots: list[str], shape: Shape) -> list[dict[str, object]]:
    exchanges = []
    for _ in range(shape.questions):
        asked = draws.choice(slots)
        given = draws.choice(slots) if draws.random() < 0.2 else asked
        exchanges.append((f"request({asked})", f"inform({given}=some)"))
    turns: list[dict[str, object]] = []
    for system, user in [*exchanges, ("order", "bye")]:
        signals = {f"signal{i}": round(draws.random(), 2) for i in range(shape.signals)}
        turns.append({"speaker": "system", "acts": [system]})
        turns.append({"speaker": "user", "acts": [user]} | ({"signals": signals} if signals else {}))
    return turns
