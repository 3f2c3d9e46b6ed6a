"""What a user is told about the task's success rule, from the findings that are stored with a version."""

from apfsba.storage.provenance import RuleFindings
from apfsba.tasks.check import always_met


def rule_warnings(rule: RuleFindings) -> list[str]:
    found = [*always_met(rule.passed / rule.dialogues), *rule.useless]
    if wrong := rule.false_passes + rule.false_failures:
        found.append(
            f"the success rule contradicts {wrong:,} of {rule.labelled:,} success labels "
            f"({wrong / rule.labelled:.0%}): it passes {rule.false_passes:,} marked as failed, "
            f"and fails {rule.false_failures:,} marked as good"
        )
    return found
