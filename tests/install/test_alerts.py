import re

from tests.support.promtool import promtool
from tests.support.repo import write_files
from tests.support.shipped import DEPLOY, by_name

KIND = {"kind": "Module"}
OWNERS = 'driftmend_owners{kind="Module",condition="%s",status="%s"}'
REQUESTS = 'driftmend_api_requests_total{method="GET",code="%s"}'

# Two hours, by the minute, of a leader whose troubles are all of the passing or harmless sort.
HEALTHY = {
    "driftmend_leader": "1x59 0 0 1x60",
    "driftmend_last_check_timestamp_seconds": "0+60x120",
    OWNERS % ("Degraded", "False"): "9x120",
    OWNERS % ("Degraded", "True"): "0x50 1x10 0x60",
    OWNERS % ("Ready", "True"): "9x120",
    OWNERS % ("Ready", "False"): "0x50 1x30 0x40",
    'driftmend_policy_violations{policy="limits",level="advisory"}': "4x120",
    'driftmend_git_fetches_total{result="ok"}': "0+1x120",
    'driftmend_git_fetches_total{result="failed"}': "0x50 1+1x4 5x65",
    'driftmend_passes_total{kind="Module",result="failed"}': "0+1x120",
    'driftmend_passes_total{kind="Module",result="error"}': "0x50 3x70",
    REQUESTS % 200: "0+20x120",
    REQUESTS % 404: "0+20x120",
    REQUESTS % 500: "0+1x120",
    'driftmend_drift_mended_total{kind="Module"}': "0x50 40x70",
    'driftmend_queue_depth{queue="resources"}': "5000x5 0x115",
    'driftmend_notifications_total{result="sent"}': "0+1x120",
}

# The alert, the series that differs from a healthy one, and the alert's own labels.
FAULTS = [
    ("NoLeader", "driftmend_leader", "0x120", {}),
    ("NoLeader", "driftmend_leader", "1x10", {"namespace": ""}),
    ("ChecksStalled", "driftmend_last_check_timestamp_seconds", "60x120", {}),
    ("OwnersDegraded", OWNERS % ("Degraded", "True"), "1x120", KIND),
    ("OwnersNotReady", OWNERS % ("Ready", "Unknown"), "1x120", KIND),
    (
        "PolicyBlocks",
        'driftmend_policy_violations{policy="limits",level="mandatory"}',
        "1x120",
        {"policy": "limits"},
    ),
    ("GitFetchesFailing", 'driftmend_git_fetches_total{result="failed"}', "0+1x120", {}),
    ("PassesErroring", 'driftmend_passes_total{kind="Module",result="error"}', "0+1x120", KIND),
    ("ApiRequestsFailing", REQUESTS % 403, "0+10x120", {}),
    ("DriftKeepsReturning", 'driftmend_drift_mended_total{kind="Module"}', "0+1x120", KIND),
    ("QueueBacklog", 'driftmend_queue_depth{queue="resources"}', "500x120", {"queue": "resources"}),
    ("NotificationsLost", 'driftmend_notifications_total{result="dropped"}', "0x110 1x10", {}),
]


def series(values):
    """Prometheus adds the namespace as it scrapes."""
    scraped = {re.sub(r"\{|$", '{namespace="ops",', s, count=1): v for s, v in values.items()}
    return [{"series": name.rstrip("}") + "}", "values": v} for name, v in scraped.items()]


def case(values, expression, *firing):
    samples = [
        {"labels": "{" + ",".join(f'{k}="{v}"' for k, v in labels.items() if v) + "}", "value": 1}
        for labels in firing
    ]
    asked = {"expr": expression, "eval_time": "2h", "exp_samples": samples}
    return {"interval": "1m", "input_series": series(values), "promql_expr_test": [asked]}


def test_each_alert_fires_for_its_fault_alone_and_none_for_passing_trouble(tmp_path):
    shipped = by_name((DEPLOY / "components" / "monitoring" / "monitoring.yaml").read_text())
    rules = shipped["PrometheusRule", "driftmend"]["spec"]
    names = {rule["alert"] for rule in rules["groups"][0]["rules"]}
    assert names == {f"Driftmend{name}" for name, *_ in FAULTS}

    firing = 'count without (severity, alertstate) (ALERTS{alertstate="firing"})'
    cases = [case(HEALTHY, 'count_over_time(ALERTS{alertstate="firing"}[2h])')]
    for name, metric, values, labels in FAULTS:
        alert = {"alertname": f"Driftmend{name}", "namespace": "ops"} | labels
        cases.append(case(HEALTHY | {metric: values}, firing, alert))
    write_files(
        tmp_path, {"rules.yaml": rules, "test.yaml": {"rule_files": ["rules.yaml"], "tests": cases}}
    )
    promtool("check", "rules", tmp_path / "rules.yaml")
    promtool("test", "rules", tmp_path / "test.yaml")
