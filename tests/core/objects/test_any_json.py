"""Nothing that a cluster can hold crashes the code that reads an object."""

import json
from copy import deepcopy
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftmend.core.diff.takeover import for_adoption
from driftmend.core.objects import lease, managed, ownership, protection
from driftmend.core.objects.health import Failure, condition, health_of
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.pods import cause_among
from driftmend.core.objects.shard import SHARD
from driftmend.core.render.secrets import LAST_APPLIED
from tests.support.manifests import manifest

NOW = datetime(2026, 1, 1, tzinfo=UTC)
KINDS = [
    *(("apps/v1", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
    *(("v1", kind) for kind in ("Pod", "Service", "PersistentVolumeClaim")),
    ("batch/v1", "Job"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("example.com/v1", "Widget"),
]

ANY = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab"), inner, max_size=2),
    max_leaves=3,
)


def mostly(usual):
    """What the reader expects, so that it reads on, or else anything."""
    return st.integers(0, 4).flatmap(lambda draw: usual if draw < 4 else ANY)


def word(words):
    return mostly(st.sampled_from(words.split()))


def record(**fields):
    return mostly(st.fixed_dictionaries(fields))


def some(items):
    return mostly(st.lists(items, max_size=3))


COUNT = mostly(st.integers(0, 3))
TIME = word(
    "2020-01-01T00:00:00Z 0000-01-01T00:00:00Z 9999-12-31T23:59:59Z 10000-01-01T00:00:00Z"
    " 0001-01-01T00:00:00+10:00 2020-01-01"
)
TYPES = (
    "Ready Available Stalled Degraded Reconciling Progressing ReplicaFailure Failed Complete"
    " NamesAccepted Established PodScheduled"
)
REASON = word("Unschedulable ProgressDeadlineExceeded ErrImagePull InvalidImageName OOMKilled")
CONDITION = record(
    type=word(TYPES), status=word("True False"), reason=REASON, message=ANY, lastTransitionTime=TIME
)
COUNTS = (
    "observedGeneration replicas updatedReplicas availableReplicas active numberAvailable"
    " desiredNumberScheduled updatedNumberScheduled"
)
STATUS = record(
    conditions=some(CONDITION),
    phase=word("Failed Bound Lost Running"),
    reason=REASON,
    loadBalancer=record(ingress=ANY),
    **dict.fromkeys(COUNTS.split(), COUNT),
)
STATE = record(waiting=record(reason=REASON), terminated=record(exitCode=COUNT, reason=REASON))
POD_STATUS = record(
    conditions=some(record(type=word("PodScheduled"), reason=REASON, lastTransitionTime=TIME)),
    initContainerStatuses=ANY,
    containerStatuses=some(record(state=STATE, lastState=STATE, restartCount=COUNT)),
)
ELEMENTS = [
    *(".", "f:a", "f:metadata", "f:labels", "f:annotations", "i:0", "", "v:1", "v:{"),
    *('k:{"a":1}', "k:{}", "k:5", "k:{", f"f:{ownership.OWNER_ANNOTATION}"),
    *(f"v:{'[' * n}{']' * n}" for n in (1000, 2000)),
    *(f'k:{{"a":{"[" * n}{"]" * n}}}' for n in (1000, 2000)),
]
TREE = st.recursive(
    mostly(st.just({})),
    lambda inner: st.dictionaries(st.sampled_from(ELEMENTS), inner),
    max_leaves=6,
)


def assert_is_text(failure):
    assert failure is None or (type(failure.reason), type(failure.message)) == (str, str)


@settings(max_examples=300)
@given(STATUS)
def test_any_status_has_a_health(status):
    for kind in KINDS:
        stored = manifest(*kind, "x", "shop", spec={"type": "LoadBalancer"}, status=status)
        stored["metadata"]["generation"] = 1
        assert_is_text(Live(stored).health.failure)
    assert all(isinstance(condition(stored, name), dict) for name in TYPES.split())


@settings(max_examples=200)
@given(st.lists(POD_STATUS, max_size=2))
def test_any_pod_has_a_cause_or_none(statuses):
    assert_is_text(cause_among([manifest("v1", "Pod", "x", "a", status=s) for s in statuses], NOW))


@given(
    some(record(manager=word("driftmend"), operation=word("Apply"), fieldsV1=TREE)),
    some(record(controller=word("yes"), apiVersion=word("v1 a/v1"), kind=ANY, name=ANY, uid=ANY)),
    record(**{ownership.OWNER_ANNOTATION: word("a/B/c/d a/b"), protection.PRUNE: ANY}),
    record(**{ownership.OWNER_LABEL: ANY, SHARD: ANY}),
)
def test_any_metadata_names_an_owner_or_none(entries, references, annotations, labels):
    stored = manifest("example.com/v1", "Widget", "x", "shop", a=[{"a": 1}, 1])
    stored["metadata"] |= {
        "managedFields": entries,
        "ownerReferences": references,
        "annotations": annotations,
        "labels": labels,
    }
    live = Live(stored)
    assert live.manifest == stored
    hash((live.parent, live.controller, live.shard))
    protection.must_survive(stored)
    managed.view(stored, managed.our_tree(stored))


@given(TREE)
def test_any_managed_field_can_be_found_and_removed(tree):
    stored = {"a": [{"a": 1}, 1]}
    managed.view(stored, {"f:a": tree})
    for field in managed.fields_of({"fieldsV1": {"f:a": tree}}):
        managed.value_at(stored, field)
        managed.remove(deepcopy(stored), field)


@given(record(data=ANY, stringData=record(a=ANY)).map(json.dumps) | st.just("[" * 5000))
def test_any_last_applied_configuration_allows_an_adoption(text):
    stored = manifest("v1", "Secret", "x", "shop")
    stored["metadata"]["annotations"] = {LAST_APPLIED: text}
    for_adoption(
        stored, manifest("v1", "Secret", "x", "shop"), managed.field_of("spec", "replicas")
    )


@given(record(holderIdentity=word("me"), renewTime=TIME, leaseDurationSeconds=word("x") | COUNT))
def test_any_lease_has_a_leader_or_none(spec):
    stored = manifest(*lease.LEASE, "x", "shop", spec=spec)
    assert lease.leader(stored, NOW) in (None, lease.holder(stored))


def test_a_lease_at_its_last_transition_can_still_be_taken():
    stored = manifest(*lease.LEASE, "x", "shop", spec={"leaseTransitions": 2**31 - 1})
    me = lease.Leader("me", True, NOW - NOW)
    assert lease.held_by(stored, Key.of(stored), me, NOW)["spec"]["leaseTransitions"] == 0


def widget_with(**found):
    return manifest("example.com/v1", "Widget", "x", "shop", status={"conditions": [found]})


@pytest.mark.parametrize("name", ["Ready", "Available"])
@pytest.mark.parametrize("status", [{"a": 1}, []])
def test_a_condition_without_a_usable_status_is_reported(name, status):
    assert health_of(widget_with(type=name, status=status)).failure == Failure(
        "Unreadable", f"the status of its {name} condition is not True, False or Unknown"
    )


def test_a_failure_without_a_usable_reason_is_named_for_its_condition():
    stored = widget_with(type="Stalled", status="True", reason={"a": 1}, message="no quota")
    assert health_of(stored).failure == Failure("Stalled", "no quota")
