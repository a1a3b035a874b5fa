"""The gate's rules for deletes, and the memory of a rename."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.objects.identity import Key
from driftmend.core.objects.needs import needs_of
from driftmend.core.objects.protection import must_survive
from driftmend.core.plan.cascade import propagation
from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.plan.obstacles import obstacles
from driftmend.core.plan.plan import Op
from driftmend.core.plan.reach import Bystander, Reach
from driftmend.core.plan.succession import Succession, succession_of
from driftmend.core.problems import Problem, Reason, Safeguard
from tests.support.pure import ROLLED_OUT, gitsync, plan, step, thing

STAYS = step(Op.SAME, thing("Service", "stays"))
PRUNABLE = {"driftmend.dev/prune": "true"}


def approving(*released):
    return Rules(PruneGuard(approval="driftmend approve", released=frozenset(released)))


def key(kind, name):
    return Key.of(thing(kind, name))


def renaming(*steps, owner=None):
    return succession_of(owner or gitsync(), Succession(), steps, ())


def test_a_rename_is_remembered_in_the_status_until_the_old_one_is_gone():
    old, new = step(Op.DELETE, thing("Deployment", "old")), thing("Deployment", "new")
    first = renaming(old, step(Op.CREATE, new))
    restarted = gitsync(status=first.fields)
    assert renaming(old, step(Op.SAME, new)) == Succession()
    assert renaming(old, step(Op.SAME, new), owner=restarted) == first

    waiting = gate(plan(old, step(Op.SAME, new), succession=first), approving())
    assert [held.why.safeguard for held in waiting.held] == [Safeguard.SUCCESSOR]
    healthy = step(Op.SAME, new | {"status": ROLLED_OUT})
    assert gate(plan(old, healthy, succession=first), approving()).allowed == (old,)
    assert renaming(healthy, owner=restarted).fields == {"replacing": None}


def test_what_git_drops_later_has_no_part_in_a_rename():
    old, new = step(Op.DELETE, thing("Deployment", "old")), thing("Deployment", "new")
    owner = gitsync(status=renaming(old, step(Op.CREATE, new)).fields)
    later = step(Op.DELETE, thing("Deployment", "later"))
    found = renaming(old, later, step(Op.SAME, new), owner=owner)
    assert (found.outlasts(old.key), found.outlasts(later.key)) == (True, False)


@pytest.mark.parametrize("kind", ["ConfigMap", "Job", "Service"])
def test_only_a_workload_takes_the_place_of_a_workload(kind):
    old = step(Op.DELETE, thing("Deployment", "old"))
    assert renaming(old, step(Op.CREATE, thing(kind, "new"))) == Succession()


BYSTANDERS = st.builds(
    Bystander,
    st.sampled_from([key("PersistentVolumeClaim", "data"), key("ConfigMap", "theirs")]),
    is_child=st.booleans(),
    must_survive=st.booleans(),
    asks_to_stay=st.booleans(),
)


@given(
    st.sampled_from(["Namespace", "Deployment"]),
    st.lists(BYSTANDERS, max_size=3),
    st.sets(st.sampled_from(Safeguard)),
    st.booleans(),
)
def test_a_delete_runs_only_if_all_that_it_takes_along_may_go(kind, takes, released, is_known):
    reach = Reach(tuple(takes), unseen="" if is_known else "the list failed")
    marks = PRUNABLE if kind == "Namespace" else None
    delete = step(Op.DELETE, thing(kind, "old", annotations=marks), reach=reach)
    gated = gate(plan(STAYS, delete), approving(*released))
    is_forbidden = any(each.is_child or each.asks_to_stay for each in takes)
    needs_approval = not is_known or any(each.must_survive for each in takes)
    may_go = not is_forbidden and (Safeguard.DATA in released or not needs_approval)
    assert gated.allowed == ((delete,) if may_go else ())
    assert all(held.why.remedy for held in gated.held)


def test_an_owner_without_approvals_is_told_the_kubectl_command():
    claim = Bystander(key("PersistentVolumeClaim", "data"), must_survive=True)
    delete = step(Op.DELETE, thing("Deployment", "old"), reach=Reach((claim,)))
    (held,) = gate(plan(STAYS, delete), Rules()).held
    assert "kubectl delete deployment" in held.why.remedy
    assert held.why.safeguard is None


@pytest.mark.parametrize(
    ("annotations", "stays"),
    [
        ({"driftmend.dev/prune": "flase"}, True),
        ({"argocd.argoproj.io/sync-options": "Validate=false, delete=False"}, True),
        ({"kustomize.toolkit.fluxcd.io/prune": "Disabled"}, True),
        ({"helm.sh/resource-policy": "keep"} | PRUNABLE, False),
        ({"argocd.argoproj.io/sync-options": "PruneLast=true"}, False),
    ],
)
def test_annotations_that_keep_an_object(annotations, stays):
    assert must_survive(thing("ConfigMap", "a", annotations=annotations)) is stays


def test_what_a_pod_needs_is_found_wherever_it_is_named():
    container = {
        "env": [{"valueFrom": {"secretKeyRef": {"name": "password"}}}],
        "envFrom": [{"configMapRef": {"name": "spare", "optional": True}}],
    }
    pod = {
        "containers": [container],
        "volumes": [{"projected": {"sources": [{"configMap": {"name": "settings"}}]}}],
        "serviceAccountName": "default",
        "priorityClassName": "high",
    }
    assert needs_of(thing("Deployment", "web", spec={"template": {"spec": pod}})) == {
        key("Secret", "password"),
        key("ConfigMap", "settings"),
        Key("scheduling.k8s.io", "PriorityClass", "", "high"),
    }


@pytest.mark.parametrize(
    ("labels", "claims", "policy"),
    [("db", ["data"], "Orphan"), ("new", ["data"], "Background"), ("db", ["log"], "Background")],
)
def test_pods_are_left_running_only_if_the_new_stateful_set_can_use_them(labels, claims, policy):
    def stateful(app, names):
        spec = {
            "selector": {"matchLabels": {"app": app}},
            "template": {"metadata": {"labels": {"app": app}}},
            "volumeClaimTemplates": [{"metadata": {"name": name}} for name in names],
        }
        return step(Op.REPLACE, thing("StatefulSet", "db", apiVersion="apps/v1", spec=spec))

    replacing = replace(stateful(labels, claims), live=stateful("db", ["data"]).live)
    assert propagation(replacing) == policy


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("provided port is already allocated", ["holder"]),
        ("exceeded quota: small, requested: services=1", ["small"]),
        ("spec.ports: Required value", []),
    ],
)
def test_only_what_may_be_in_the_way_is_named(message, expected):
    def service(name, port):
        return thing("Service", name, spec={"ports": [{"nodePort": port}]})

    olds = [service("other", 30001), service("holder", 30000), thing("ResourceQuota", "small")]
    refused = step(Op.CREATE, service("new", 30000), problem=Problem(Reason.APPLY_FAILED, message))
    found = obstacles([refused], [step(Op.DELETE, each) for each in olds])
    assert [each.name for each in found.get(refused.key, ())] == expected
