"""Prometheus counters. No label holds an object's name, so their number is bounded."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"driftmend_{name}", meaning, labels, registry=REGISTRY)


RECONCILES = _counter(
    "passes",
    "Reconciles, by result: ok, failed (see the status) or error (aborted).",
    "kind",
    "result",
)
API_REQUESTS = _counter(
    "api_requests", "Requests to the API server. Code 0 means no response.", "method", "code"
)
STATUS_WRITES = _counter(
    "status_writes", "Status writes: made, skipped as unchanged, or failed.", "kind", "result"
)
DRIFT_CORRECTED = _counter(
    "drift_mended", "Drift corrections: children restored after an edit or a deletion.", "kind"
)
GIT_FETCHES = _counter("git_fetches", "Git fetches, by result.", "result")
NOTIFICATIONS = _counter("notifications", "Notifications sent, failed or dropped.", "result")
COMMIT_STATUSES = _counter(
    "commit_statuses", "Commit statuses sent or dropped, and failed attempts.", "result"
)
RECONCILE_DURATION = Histogram(
    "driftmend_pass_duration_seconds",
    "How long one reconcile took.",
    ["kind"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120),
    registry=REGISTRY,
)
for _result in ("ok", "failed"):  # a rate needs the zero before the first event
    GIT_FETCHES.labels(_result)
for _result in ("sent", "failed", "dropped"):
    NOTIFICATIONS.labels(_result)
    COMMIT_STATUSES.labels(_result)
