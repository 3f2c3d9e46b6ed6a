"""The choices made at `init`, which every later version inherits."""

from dataclasses import dataclass, field

from apfsba.corpus.roles import DEFAULT_SPLIT, PAPER_SPLIT

PAPER_POLICIES = ("mp", "rs", "mpp:depth=3,beta=0.5", "ap:depth=5,beta=0.5", "tcp:depth=5,beta=0.5")
DEFAULT_POLICIES = ("tree", *PAPER_POLICIES)


@dataclass(frozen=True)
class Settings:
    paper: bool = False  # Turns off all that the paper lacks.
    split: dict[str, float] = field(default_factory=DEFAULT_SPLIT.copy)
    seed: int = 0  # Of the split, and of every stored evaluation, so that results can be compared.
    attribute_weight: float = 1  # λ in the distance G.
    cap: float | None = 4  # The most that a state's simulated counts weigh, as a multiple of its real ones.
    settled: int | None = 3  # Real turns that settle a state's reply. With None, no policy is held to the logs.
    stories: int = 0  # The hand-written dialogues that `init` read.
    margin: float = 0.03  # The lead in simulated pass rate that ranks one reply above another.

    @staticmethod
    def of(
        paper: bool = False, split: dict[str, float] | None = None, seed: int = 0, attribute_weight: float = 1
    ) -> "Settings":
        split = split or dict(PAPER_SPLIT if paper else DEFAULT_SPLIT)
        if paper:
            return Settings(paper, split, seed, attribute_weight, cap=None, settled=None)
        return Settings(paper, split, seed, attribute_weight)

    @property
    def policies(self) -> tuple[str, ...]:
        """The configurations that are evaluated at each version unless the user names others."""
        return PAPER_POLICIES if self.paper else DEFAULT_POLICIES
