"""How a task judges logged dialogues."""

from apfsba.cli.views.parts import View, add_row, count, derivation, heading, line, percent, table
from apfsba.cli.views.samples import transcript
from apfsba.corpus.dialogue import SPEAKERS
from apfsba.tasks.check import Sample, TaskCheck


def check(result: TaskCheck) -> View:
    total = result.dialogues
    figures = f"TC {percent(result.tc)}, ADL {result.adl:.1f}"
    yield line(f"Task {result.task} on {count(total, 'logged dialogue')}: {figures}", "bold")
    yield from derivation(result.derived)
    if agreement := result.agreement:
        yield line(
            f"It agrees with {percent(agreement.rate)} of {count(agreement.labelled, 'success label')}: "
            f"it passes {agreement.false_passes:,} marked as failed, "
            f"and fails {agreement.false_failures:,} marked as good."
        )
    yield heading("Rules")
    rules = table("rule", "effect", "fired", "dialogues", left=2)
    for rule in result.rules:
        cells = rule.rule, rule.effect, f"{rule.times:,}", percent(rule.dialogues / total)
        add_row(rules, *cells, style=None if rule.times else "dim")
    yield rules
    if result.unmet:
        yield heading("Why dialogues fail")
        unmet = table("unmet condition", "dialogues", "")
        for condition, amount in result.unmet.items():
            add_row(unmet, condition, f"{amount:,}", percent(amount / total))
        yield unmet
    yield heading("Useless managers, with the logged users' turns")
    baselines = table("a manager that", "TC")
    for baseline in result.baselines:
        add_row(baselines, baseline.manager, percent(baseline.tc))
    yield baselines
    for verdict, samples in (("Passes", result.passes), ("Fails", result.failures)):
        for sample in samples:
            yield from _sample(verdict, sample)
    yield heading("Warnings" if result.warnings else "No warnings")
    for warning in result.warnings:
        yield line(f"- {warning}", "yellow")


def _sample(verdict: str, sample: Sample) -> View:
    label = {None: "", True: ", marked as good", False: ", marked as failed"}[sample.label]
    yield heading(f"{verdict}: {sample.origin or sample.id}{label}")
    yield transcript((SPEAKERS[i % 2], said, "") for i, said in enumerate(sample.turns))
    if sample.unmet:
        yield line(f"  Unmet: {', '.join(sample.unmet)}", "red")
