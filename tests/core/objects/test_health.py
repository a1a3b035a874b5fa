"""What a child says of itself, read by the general rule, the table and the annotations."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftmend.core.objects.health import Failure, KindRule, health_of
from driftmend.core.objects.health.operators import OPERATORS
from driftmend.core.objects.health.wait_for import SKIP_AWAIT, WAIT_FOR, wait_for_fault
from driftmend.core.plan.judge import HealthRules
from tests.support.operated import stated, with_status

READY = stated("Ready", "True")


def verdict(manifest, rule=None):
    health = health_of(manifest, rule)
    if health.failure or health.trouble:
        return "failed" if health.failure else "troubled"
    return "healthy" if health.ready else "waiting"


def old(name, status, reason=""):
    return stated(name, status, reason, observedGeneration=1)


def new(name, status, reason=""):
    return stated(name, status, reason, observedGeneration=2)


@pytest.mark.parametrize(
    ("expected", "conditions", "fields"),
    [
        ("healthy", [], {}),
        ("healthy", [READY, stated("Degraded", "False", "NoErrors")], {}),
        ("healthy", [new("Ready", "True"), old("Stalled", "True"), old("Accepted", "True")], {}),
        ("healthy", [READY, stated("Archiving", "False", "UploadFailed")], {"phase": "Pending"}),
        ("healthy", [stated("Progressing", "False", "NoErrors")], {"lastRunStatus": "Failed"}),
        ("healthy", [], {"phase": "FailoverReady"}),
        ("healthy", [stated("Ready", True, observedGeneration=0)], {}),
        ("waiting", [old("Ready", "True")], {"observedGeneration": 2}),
        ("waiting", [old("Stalled", "True")], {}),
        ("waiting", [new("Accepted", "True"), old("Programmed", "True")], {}),
        ("waiting", [READY], {"observedGeneration": "1"}),
        ("waiting", [stated("Ready", "False", "Provisioning")], {}),
        ("waiting", [stated("Ready", "Unknown")], {}),
        ("waiting", [READY, stated("Reconciling", "True")], {}),
        ("waiting", [], {"state": "IN_PROGRESS"}),
        ("waiting", [], {"readyToUse": False}),
        ("troubled", [stated("Ready", "False", "ProvisioningFailed")], {}),
        ("troubled", [stated("Ready", "False", "NoSuchZone")], {}),
        ("troubled", [READY, stated("Synced", "False", "ReconcileError")], {}),
        ("troubled", [READY, stated("Failed", "True")], {}),
        ("troubled", [stated("Progressing", "False", "ProgressDeadlineExceeded")], {}),
        ("troubled", [READY], {"state": "UPDATE_FAILED"}),
        ("troubled", [], {"clusterStatus": "CreateFailed"}),
        ("troubled", [], {"error": {"message": "no such volume"}}),
        ("troubled", [], {"ancestors": [{"conditions": [stated("Accepted", "False")]}]}),
        ("failed", [READY, stated("Stalled", "True")], {}),
        ("healthy", [stated("ACK.ResourceSynced", "True"), stated("ACK.Terminal", "False")], {}),
        ("waiting", [stated("ACK.ResourceSynced", "False")], {}),
        (
            "troubled",
            [stated("ACK.ResourceSynced", "Unknown"), stated("ACK.Recoverable", "True")],
            {},
        ),
        ("failed", [stated("ACK.ResourceSynced", "False"), stated("ACK.Terminal", "True")], {}),
        ("failed", [READY, stated("Degraded", "True")], {}),
    ],
)
def test_the_general_rule(expected, conditions, fields):
    assert verdict(with_status(*conditions, **fields)) == expected


def test_an_autoscaler_without_metrics_is_healthy():
    lacking = stated("ScalingActive", "False", "FailedGetResourceMetric")
    assert verdict(with_status(lacking, of="autoscaling/HorizontalPodAutoscaler")) == "healthy"


def test_an_autoscaler_whose_pods_request_nothing_can_never_scale():
    lacking = stated("ScalingActive", "False", "FailedGetResourceMetric")
    lacking["message"] = "missing request for cpu in container app"
    assert verdict(with_status(lacking, of="autoscaling/HorizontalPodAutoscaler")) != "healthy"


def test_one_of_our_owners_is_taken_at_its_word():
    rest = [stated("Available", "True"), *(stated(n, "False") for n in ("Progressing", "Degraded"))]
    assert verdict(with_status(READY, stated("Synced", "False", "RolledBack"), *rest)) == "healthy"
    held = (stated(name, "False", "Suspended") for name in ("Ready", "Synced"))
    assert verdict(with_status(*held, *rest)) == "waiting"


CERTIFICATE = "cert-manager.io/Certificate"
GATEWAY = "gateway.networking.k8s.io/Gateway"
POSTGRES = "postgresql.cnpg.io/Cluster"
SEARCH = "elasticsearch.k8s.elastic.co/Elasticsearch"
SERVING = [stated("Accepted", "True"), stated("Programmed", "True")]
ABSENT = stated("Ready", "False", "DoesNotExist")


@pytest.mark.parametrize(
    ("expected", "kind", "conditions", "fields"),
    [
        ("waiting", CERTIFICATE, [], {}),
        ("waiting", CERTIFICATE, [ABSENT, stated("Issuing", "True")], {}),
        ("healthy", CERTIFICATE, [READY, stated("Issuing", "True", "Renewing")], {}),
        ("troubled", CERTIFICATE, [READY, stated("Issuing", "False", "Failed")], {}),
        (
            "waiting",
            "external-secrets.io/ExternalSecret",
            [READY],
            {"syncedResourceVersion": "1-a"},
        ),
        (
            "healthy",
            "external-secrets.io/ExternalSecret",
            [READY],
            {"syncedResourceVersion": "2-a"},
        ),
        ("troubled", "bitnami.com/SealedSecret", [stated("Synced", "False")], {}),
        ("healthy", GATEWAY, SERVING, {}),
        ("waiting", GATEWAY, SERVING[:1], {}),
        (
            "troubled",
            GATEWAY,
            SERVING,
            {"listeners": [{"conditions": [new("Conflicted", "True")]}]},
        ),
        ("healthy", "keda.sh/ScaledObject", [READY, stated("Active", "False")], {}),
        ("troubled", "keda.sh/ScaledObject", [READY, stated("Fallback", "True")], {}),
        ("waiting", "argoproj.io/Rollout", [stated("Healthy", "False")], {"phase": "Paused"}),
        ("failed", "argoproj.io/Rollout", [], {"phase": "Degraded", "observedGeneration": "2"}),
        ("healthy", POSTGRES, [READY], {"phase": "Cluster in healthy state"}),
        ("waiting", POSTGRES, [ABSENT], {"phase": "Failing over"}),
        ("troubled", POSTGRES, [], {"phase": "Unable to create required cluster objects"}),
        ("waiting", "kafka.strimzi.io/Kafka", [stated("NotReady", "True", "Creating")], {}),
        ("troubled", "kafka.strimzi.io/Kafka", [stated("NotReady", "True", "BadConfig")], {}),
        ("healthy", SEARCH, [], {"health": "yellow", "phase": "Ready"}),
        ("waiting", SEARCH, [], {"health": "green", "phase": "ApplyingChanges"}),
        ("troubled", SEARCH, [], {"health": "red", "phase": "Ready"}),
        ("troubled", "monitoring.coreos.com/Prometheus", [stated("Available", "Degraded")], {}),
        ("healthy", "monitoring.coreos.com/ServiceMonitor", [], {}),
    ],
)
def test_the_table_of_operators(expected, kind, conditions, fields):
    assert verdict(with_status(*conditions, of=kind, **fields)) == expected


def test_a_route_needs_a_current_answer_from_each_gateway_that_it_names():
    def route(*answers):
        parents = [{"parentRef": {"name": name}, "conditions": [its]} for name, its in answers]
        made = with_status(of="gateway.networking.k8s.io/HTTPRoute", parents=parents)
        return made | {"spec": {"parentRefs": [{"name": "a"}, {"name": "b"}]}}

    yes, no = new("Accepted", "True"), new("Accepted", "False")
    assert verdict(route(("a", yes), ("b", old("Accepted", "True")))) == "waiting"
    assert verdict(route(("a", yes), ("b", no))) == "troubled"
    assert verdict(route(("a", yes), ("b", yes), ("gone", no))) == "healthy"


FIELDS = "phase health type status reason message conditions parents listeners applied error"
WORDS = "Ready True False Failed Issuing Accepted red Degraded NotReady"
ODD = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*FIELDS.split(), "observedGeneration"]), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=100)
@given(ODD, ODD)
def test_no_status_breaks_the_rule_of_an_operator(status, spec):
    for group, kind in OPERATORS:
        odd = with_status(of=f"{group}/{kind}") | {"status": status, "spec": {"parentRefs": spec}}
        assert isinstance(health_of(odd).waiting, str | None)


def annotated(manifest, name, value):
    manifest["metadata"]["annotations"] = {name: value, "a.io/b-c": "d"}
    return manifest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("condition=synced", "healthy"),
        ("condition=Ready=false", "healthy"),
        ("condition=Old", "troubled"),
        ("jsonpath={.status.count}=3", "healthy"),
        ("jsonpath={.status.open}=true", "healthy"),
        ("jsonpath={.status.conditions}", "healthy"),
        ("jsonpath={.status.absent}", "troubled"),
        ('jsonpath={.status.conditions[?(@.type=="Synced")].status}=True', "healthy"),
        (r"jsonpath={.metadata.annotations.a\.io/b-c}=d", "healthy"),
        ("jsonpath={.metadata.annotations['a.io/b-c']}=d", "healthy"),
        ('["condition=Synced", "jsonpath={.status.count}=4"]', "troubled"),
        ("jsonpath={.status.conditions}=x", "failed"),
    ],
)
def test_wait_for_replaces_the_rule_and_until_it_holds_the_childs_own_words_count(text, expected):
    conditions = (new("Synced", "True"), stated("Ready", "False", "Broken"), old("Old", "True"))
    child = with_status(*conditions, count=3, open=True)
    assert verdict(annotated(child, WAIT_FOR, text)) == expected


def test_wait_for_is_not_met_by_the_status_of_an_older_generation():
    child = with_status(phase="Bound", observedGeneration=1)
    assert verdict(annotated(child, WAIT_FOR, "jsonpath={.status.phase}=Bound")) == "waiting"


@pytest.mark.parametrize(
    "text",
    [
        *("Ready", "condition=", "[]", "[1]", '["condition=A"', "jsonpath=.status.phase"),
        *("jsonpath={.a}=", "jsonpath={.a[}", "jsonpath={..a..b}", "jsonpath={.a}={.b}"),
    ],
)
def test_a_wait_for_that_is_not_understood_is_a_failure_that_names_it(text):
    child = annotated(with_status(READY), WAIT_FOR, text)
    assert health_of(child).failure == Failure("InvalidWaitFor", wait_for_fault(child))
    assert wait_for_fault(child).startswith(f"{WAIT_FOR}: ")


@given(st.text("$.@[]()?*='\"\\a1-:!<&| ", max_size=12))
def test_any_path_is_understood_or_refused(path):
    child = annotated(with_status(READY, a=[{"a": 1}]), WAIT_FOR, f"jsonpath={{.status{path}}}")
    assert verdict(child) in ("healthy", "waiting", "failed")


def test_skip_await_wins_over_all_that_a_child_says():
    child = annotated(with_status(stated("Stalled", "True")), SKIP_AWAIT, "true")
    assert verdict(child, KindRule("spec.health[0]", "false")) == "healthy"


@pytest.mark.parametrize(
    ("ready", "failed", "expected"),
    [
        ("status.a + status.a == 2 && self.kind == 'Bucket'", None, "healthy"),
        ("status.conditions.exists(c, c.reason == 'a+b' || c.type == 'Ready')", None, "healthy"),
        ("status.?absent.orValue(true)", "status.absent == 1", "healthy"),
        ("true", "status.a == 1", "failed"),
        ("status.a == 2", None, "troubled"),
        ("status.a == 2", "false", "waiting"),
        ("status.a", None, "failed"),
        ("status.a > 'x'", None, "failed"),
    ],
)
def test_an_owners_expressions_replace_the_rule(ready, failed, expected):
    child = with_status(stated("Ready", "False", "Broken"), a=1)
    assert verdict(child, KindRule("spec.health[0]", ready, failed)) == expected


def test_a_misspelt_field_is_named_and_a_value_is_not():
    child = with_status(phase="hunter2")
    waits = health_of(child, KindRule("spec.health[1]", "status.phaze == 'Bound'")).waiting
    assert waits == "spec.health[1].ready is not true yet, as there is no field phaze"
    assert "hunter2" not in str(health_of(child, KindRule("x", "spec[status.phase] == 1")))


@pytest.mark.parametrize(
    ("ready", "cause"),
    [
        ("status.a ==", "line 1, column 12: Syntax error"),
        ("true &&\n stat.a", "line 2, column 6: undeclared reference to 'stat.a'"),
        ("'Bound'", "it must give true or false"),
        ("status.all(a, (a + a) == '')", "`+` is not allowed inside"),
        ("(" * 100 + "true" + ")" * 100, "Expression recursion limit exceeded"),
    ],
)
def test_a_bad_expression_is_reported_with_its_place(ready, cause):
    ((path, message),) = HealthRules.of({"health": [{"kind": "A", "ready": ready}]}).faults
    assert path == ("spec", "health", 0, "ready")
    assert message.startswith(f"spec.health[0].ready: {cause}")


def test_the_libraries_are_not_loaded_until_a_rule_needs_them():
    code = "import sys, driftmend.core.plan.judge as j; j.HealthRules.of({}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "driftmend.core.objects.health.expressions" in loaded
    assert not {"cel_expr_python", "jsonpath"} & set(loaded)
