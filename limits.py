"""The largest inputs accepted. Anything past one of these is refused before it costs time or memory."""

from apfsba.errors import InputError

RECORD_CHARACTERS = 8_000_000
BAD_RECORDS = 10_000
UNPACKED_BYTES = 300_000_000
UNPACKED_RATIO = 100
TITLE_LINES = 50
NESTING = 100
YAML_CHARACTERS = 50_000_000
YAML_VALUES = 2_000_000
STORY_PATHS = 100_000
STORY_STEPS = 5_000_000
TURNS = 2_000
ACTS_IN_TURN = 200
ACT_CHARACTERS = 10_000
NAME_CHARACTERS = 500
SIGNALS = 200
SIGNAL_CHARACTERS = 100
ALLOWED_ACTS = 2_000
SYMBOLS = 2**18
NEW_ACTS_IN_POST = 20
NEW_SYMBOLS_IN_POST = 100
NEW_ACTS_IN_MONTH = 200
TASK_BYTES = 1_000_000
ATTRIBUTES = 1_024
RULES = 20_000
DEPTH = 100
SAMPLES = 100_000
PLANNED_MOVES = 5_000_000
GRID_CELLS = 20_000
SIMULATED_DIALOGUES = 100_000_000


def within(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"too many {what}: {amount:,}, and the limit is {limit:,}")
