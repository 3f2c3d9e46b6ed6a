"""The server's Prometheus metrics. No label holds users' text."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection

from apfsba.daemon import alerts
from apfsba.daemon.live import REASONS
from apfsba.figures import Outcomes, Stage
from apfsba.serving.conversation import Reply
from apfsba.serving.manager_cache import ManagerCache
from apfsba.storage import dialogues, live, results, trials


class Metrics(Collector):
    """The event loop counts, and any thread may collect."""

    def __init__(self, managers: ManagerCache) -> None:
        self._managers = managers
        self._smoothed = 0
        self._decisions = Counter(dict.fromkeys(REASONS, 0))
        self.posted = Counter({"queued": 0, "duplicate": 0})

    def count(self, reply: Reply) -> None:
        self._decisions[reply.reason] += 1
        self._smoothed += reply.smoothed

    def collect(self) -> Iterator[Metric]:
        version = self._managers.active.version
        smoothed = self._smoothed
        with self._managers.database.read() as connection:
            waiting = dialogues.count_waiting(connection)
            measured = results.of(connection, version.id, "version", policy=version.policy)
            of_traffic = [*_live(connection, version.id), _alerts(connection)]
        yield _counter("apfsba_decisions", "Decisions, by what settled them.", "reason", self._decisions)
        yield CounterMetricFamily("apfsba_smoothed_decisions", "Decisions at unseen states.", smoothed)
        share = smoothed / max(self._decisions.total(), 1)
        yield GaugeMetricFamily("apfsba_smoothed_ratio", "The share of decisions at unseen states.", share)
        yield _counter("apfsba_posted_dialogues", "Dialogues that were accepted.", "outcome", self.posted)
        yield GaugeMetricFamily("apfsba_waiting_dialogues", "Dialogues queued for the next session.", waiting)
        yield GaugeMetricFamily("apfsba_active_version", "The version that answers by default.", version.id)
        tc = GaugeMetricFamily(
            "apfsba_active_tc", "That version's simulated or estimated task completion.", labels=["users"]
        )
        for users, value in {result.users: result.figures.tc for result in measured}.items():
            tc.add_metric([users], value)
        yield tc
        yield from of_traffic


def _live(connection: Connection, active: int) -> Iterator[Metric]:
    """From the database, so they include dialogues that came by another way than this server."""
    totals = live.totals(connection, live.Source.version(active))
    trial = trials.current(connection)
    sides: dict[tuple[str, str], Outcomes] = {
        ("active", "labels"): totals.labelled,
        ("active", "rule"): totals.unlabelled,
    }
    if trial:
        sides["trial", "labels"], sides["control", "labels"] = Stage.sides(trials.stages(connection, trial))
    labels = ["side", "judged_by"]
    held = GaugeMetricFamily("apfsba_live_dialogues", "Live dialogues with an outcome.", labels=labels)
    success = GaugeMetricFamily("apfsba_live_success", "The share of them that succeeded.", labels=labels)
    for side, sums in sides.items():
        held.add_metric(side, sums.dialogues)
        if sums.dialogues:
            success.add_metric(side, sums.mean())
    yield held
    yield success
    yield GaugeMetricFamily("apfsba_trial_version", "The version on trial, or 0.", trial.version if trial else 0)
    yield GaugeMetricFamily("apfsba_trial_share", "Its share of keyed conversations.", trial.share if trial else 0)


def _alerts(connection: Connection) -> Metric:
    raised = {alert.kind for alert in alerts.current(connection)}
    family = GaugeMetricFamily("apfsba_alert", "1 while an alert of this kind is raised.", labels=["kind"])
    for kind in alerts.KINDS:
        family.add_metric([kind], kind in raised)
    return family


def _counter(name: str, text: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(name, text, labels=[label])
    for key, count in counts.items():
        family.add_metric([key], count)
    return family
