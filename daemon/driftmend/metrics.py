"""Prometheus metrics. No label holds an object's name, so their number is bounded."""

from collections import Counter as Tally
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Plan

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"driftmend_{name}", meaning, labels, registry=REGISTRY)


PASSES = _counter(
    "passes", "Passes over an owner: ok, failed, or ended by an error.", "kind", "result"
)
API_REQUESTS = _counter(
    "api_requests", "Requests to the API server. Code 0 is no answer.", "method", "code"
)
STATUS_WRITES = _counter(
    "status_writes", "Statuses made, skipped as equal, or failed.", "kind", "result"
)
DRIFT_MENDED = _counter(
    "drift_mended", "Children that were changed or deleted by others, and mended.", "kind"
)
GIT_FETCHES = _counter("git_fetches", "Looks for a new commit.", "result")
NOTIFICATIONS = _counter("notifications", "Notifications sent, failed or dropped.", "result")
PASS_DURATION = Histogram(
    "driftmend_pass_duration_seconds",
    "How long a pass over one owner took.",
    ["kind"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120),
    registry=REGISTRY,
)
for _result in ("ok", "failed"):  # a rate needs the zero before the first event
    GIT_FETCHES.labels(_result)
for _result in ("sent", "failed", "dropped"):
    NOTIFICATIONS.labels(_result)

_CONDITIONS = ("Ready", "Synced", "Available", "Progressing", "Degraded")
_Facts = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]


class State(Collector):
    """The gauges: how things stand after each owner's last pass."""

    def __init__(
        self, is_leader: Callable[[], bool], depths: Callable[[], Mapping[str, int]]
    ) -> None:
        self.last_check: float | None = None
        self._is_leader = is_leader
        self._depths = depths
        self._owners: dict[Key, _Facts] = {}
        self._shared: dict[_Facts, _Facts] = {}

    def note(self, owner: Owner, plan: Plan) -> None:
        facts = (
            tuple(owner.condition(name).get("status", "Unknown") for name in _CONDITIONS),
            tuple((violation.policy, violation.level) for violation in plan.violations),
        )
        # Most owners are alike, and one copy serves them all.
        self._owners[owner.key] = facts if facts[1] else self._shared.setdefault(facts, facts)

    def forget(self, owner: Key) -> None:
        self._owners.pop(owner, None)

    def exposition(self) -> bytes:
        return generate_latest(REGISTRY) + generate_latest(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        leads = self._is_leader()
        yield _gauge("leader", "1 while this daemon holds the Lease.", (), {(): leads})
        depths = {(name,): depth for name, depth in self._depths().items()}
        yield _gauge("queue_depth", "Owners that wait for a pass.", ("queue",), depths)
        if not leads:
            return
        owners, violations = Tally[tuple[str, ...]](), Tally[tuple[str, ...]]()
        for key, (statuses, broken) in self._owners.items():
            owners.update((key.kind, *pair) for pair in zip(_CONDITIONS, statuses, strict=True))
            violations.update(broken)
        yield _gauge("owners", "Owners by condition.", ("kind", "condition", "status"), owners)
        yield _gauge("policy_violations", "Violations at present.", ("policy", "level"), violations)
        if self.last_check:
            meaning = "When the latest check of every owner began."
            yield _gauge("last_check_timestamp_seconds", meaning, (), {(): self.last_check})


def _gauge(
    name: str, meaning: str, labels: tuple[str, ...], values: Mapping[Any, float]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"driftmend_{name}", meaning, labels=labels)
    for its_labels, value in sorted(values.items()):
        family.add_metric(its_labels, value)
    return family
