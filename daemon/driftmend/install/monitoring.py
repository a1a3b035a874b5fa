"""What the Prometheus Operator needs to scrape the daemon and to alert on it."""

from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Type
from driftmend.install.parts import LABEL, NAME, part

SERVICE_MONITOR = Type("monitoring.coreos.com/v1", "ServiceMonitor")
RULES = Type("monitoring.coreos.com/v1", "PrometheusRule")


def _alert(name: str, severity: str, lasting: str, expression: str, summary: str) -> Json:
    return {
        "alert": f"Driftmend{name}",
        "expr": expression,
        "for": lasting,
        "labels": {"severity": severity},
        "annotations": {"summary": summary},
    }


def _recent(series: str, window: str = "10m", by: str = "namespace") -> str:
    return f"sum by ({by}) (increase({series}[{window}]))"


_FAILED_REQUESTS = 'driftmend_api_requests_total{code=~"0|401|403|429|5.."}'

_ALERTS = (
    _alert(
        "NoLeader",
        "critical",
        "5m",
        "max by (namespace, job) (driftmend_leader) == 0 or absent(driftmend_leader)",
        "No daemon leads, so nothing is applied or mended.",
    ),
    _alert(
        "ChecksStalled",
        "warning",
        "5m",
        "time() - max by (namespace, job) (driftmend_last_check_timestamp_seconds) > 3600",
        "The owners have not been checked for an hour.",
    ),
    _alert(
        "OwnersDegraded",
        "warning",
        "15m",
        'max by (namespace, kind) (driftmend_owners{condition="Degraded",status="True"}) > 0',
        "Owners of the kind {{ $labels.kind }} are Degraded.",
    ),
    _alert(
        "OwnersNotReady",
        "info",
        "1h",
        'max by (namespace, kind) (driftmend_owners{condition="Ready",status!="True"}) > 0',
        "Owners of the kind {{ $labels.kind }} have not been Ready for an hour.",
    ),
    _alert(
        "PolicyBlocks",
        "warning",
        "15m",
        'max by (namespace, policy) (driftmend_policy_violations{level="mandatory"}) > 0',
        "The mandatory policy {{ $labels.policy }} is violated.",
    ),
    _alert(
        "GitFetchesFailing",
        "warning",
        "20m",
        _recent('driftmend_git_fetches_total{result="failed"}') + " > 0",
        "Looks for new commits keep failing.",
    ),
    _alert(
        "PassesErroring",
        "warning",
        "20m",
        _recent('driftmend_passes_total{result="error"}', by="namespace, kind") + " > 0",
        "Passes over the kind {{ $labels.kind }} keep ending in errors, so statuses may be stale.",
    ),
    _alert(
        "ApiRequestsFailing",
        "warning",
        "15m",
        f"{_recent(_FAILED_REQUESTS)} / {_recent('driftmend_api_requests_total')} > 0.1",
        "Over a tenth of the requests to the API server fail.",
    ),
    _alert(
        "DriftKeepsReturning",
        "warning",
        "30m",
        _recent("driftmend_drift_mended_total", "15m", "namespace, kind") + " > 2",
        "Something keeps changing children of the kind {{ $labels.kind }}.",
    ),
    _alert(
        "QueueBacklog",
        "warning",
        "15m",
        "max by (namespace, queue) (driftmend_queue_depth) > 100",
        "Over 100 owners keep waiting in the queue {{ $labels.queue }}.",
    ),
    _alert(
        "NotificationsLost",
        "info",
        "1m",
        _recent('driftmend_notifications_total{result!="sent"}', "30m") + " > 0",
        "Notifications do not reach their receiver.",
    ),
)


def monitoring() -> list[Json]:
    scraping = {
        "selector": {"matchLabels": {LABEL: NAME}},
        "endpoints": [{"port": "http", "path": "/metrics"}],
    }
    groups = [{"name": NAME, "rules": list(_ALERTS)}]
    return [
        part(SERVICE_MONITOR, NAME, SYSTEM_NAMESPACE, spec=scraping),
        part(RULES, NAME, SYSTEM_NAMESPACE, spec={"groups": groups}),
    ]
