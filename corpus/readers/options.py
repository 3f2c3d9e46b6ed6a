"""What a user can say about how to read their files."""

import io
from dataclasses import dataclass

from apfsba.errors import InputError, excerpt

FORMATS = ("jsonl", "csv", "tsv", "dstc", "sgd", "convlab", "rasa", "rasa-tracker")


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # One of FORMATS; by default each file settles its own.
    encoding: str = "utf-8-sig"
    skip_bad: bool = False
    id_column: str = "dialogue_id"
    speaker_column: str = "speaker"
    acts_column: str = "acts"
    turn_column: str | None = None  # Orders the rows of a dialogue; by default "turn" or the like, if there is one.
    user_acts: str = "decoded"  # DSTC: "decoded" or "gold".
    services: tuple[str, ...] = ()  # SGD and ConvLab: keep dialogues that use only these.
    test_stories: bool = False  # Rasa: read the tests that a folder holds, too.

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"the format is {excerpt(self.format)}, not one of {', '.join(FORMATS)}")
        if self.user_acts not in ("decoded", "gold"):
            raise InputError(f'the user acts are "decoded" or "gold", not {excerpt(self.user_acts)}')
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, ValueError):
            raise InputError(f"{excerpt(self.encoding)} is not a text encoding, like utf-8 or cp1252") from None
