"""How far the task's success rule can be trusted on a version's real dialogues, as stored with the version."""

from collections.abc import Sequence
from typing import NamedTuple

from apfsba.storage.versions import Version
from apfsba.tasks.check import always_met


class RuleFindings(NamedTuple):
    dialogues: int = 0
    passed: int = 0  # By the rule alone.
    labelled: int = 0
    false_passes: int = 0  # Passed by the rule, and labelled a failure.
    false_failures: int = 0
    useless: Sequence[str] = ()  # Warnings about useless managers that meet the rule, found once for each line.

    @staticmethod
    def of(version: Version) -> "RuleFindings | None":
        """Versions that release 0.1.0 made have none."""
        return RuleFindings(**version.provenance["rule"]) if "rule" in version.provenance else None

    def warnings(self) -> list[str]:
        found = [*always_met(self.passed / self.dialogues), *self.useless]
        if wrong := self.false_passes + self.false_failures:
            found.append(
                f"the success rule contradicts {wrong:,} of {self.labelled:,} success labels "
                f"({wrong / self.labelled:.0%}): it passes {self.false_passes:,} marked as failed, "
                f"and fails {self.false_failures:,} marked as good"
            )
        return found
