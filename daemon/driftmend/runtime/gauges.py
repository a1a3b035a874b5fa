"""The gauges: how things stand after each owner's last reconcile."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from driftmend.core.problems import CONDITIONS
from driftmend.metrics import REGISTRY
from driftmend.runtime.runtime import Runtime


class Gauges(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self.last_check: float | None = None
        self._runtime = runtime

    def exposition(self) -> bytes:
        return generate_latest(REGISTRY) + generate_latest(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        leads = self._runtime.lease.is_held
        yield _gauge("leader", "1 while this daemon holds the Lease.", (), {(): leads})
        depths = {(name,): len(queue) for name, queue in self._runtime.controller.queues.items()}
        yield _gauge("queue_depth", "Owners waiting to be reconciled.", ("queue",), depths)
        if not leads:
            return
        states, owners = self._runtime.registry.states.items(), Counter[tuple[str, ...]]()
        violations = Counter((v.policy, v.level) for _, state in states for v in state.violations)
        for (kind, statuses), count in Counter((k.kind, s.conditions) for k, s in states).items():
            owners.update({(kind, *c): count for c in zip(CONDITIONS, statuses, strict=False)})
        yield _gauge("owners", "Owners by condition.", ("kind", "condition", "status"), owners)
        yield _gauge(
            "policy_violations", "Current policy violations.", ("policy", "level"), violations
        )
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
