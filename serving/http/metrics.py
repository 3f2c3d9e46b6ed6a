"""The server's Prometheus metrics. No label holds users' text."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from apfsba.serving.conversation import Reply
from apfsba.serving.live import REASONS
from apfsba.serving.manager_cache import ManagerCache
from apfsba.storage import dialogues, results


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


def _counter(name: str, text: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(name, text, labels=[label])
    for key, count in counts.items():
        family.add_metric([key], count)
    return family
