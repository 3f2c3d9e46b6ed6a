"""What a user can say about how to read their files."""

from dataclasses import dataclass

FORMATS = ("jsonl", "csv", "tsv", "dstc", "sgd", "convlab", "rasa", "rasa-tracker")


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # One of FORMATS; by default each file settles its own.
    encoding: str = "utf-8-sig"
    skip_bad: bool = False
    id_column: str = "dialogue_id"
    speaker_column: str = "speaker"
    acts_column: str = "acts"
    user_acts: str = "decoded"  # DSTC: "decoded" or "gold".
    services: tuple[str, ...] = ()  # SGD and ConvLab: keep dialogues that use only these.
