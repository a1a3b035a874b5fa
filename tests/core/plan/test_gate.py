from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.health import Failure
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.plan.order import next_wave
from driftmend.core.plan.plan import Op
from driftmend.core.plan.reach import Bystander, Reach
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.policy import Violation
from tests.support.pure import ROLLED_OUT, gitsync, plan, step, thing

REFUSED = Problem(Reason.APPLY_FAILED, "no")
GUARDED = PruneGuard(max_percent=50, allow_empty=False)


def services(op, count, prefix):
    return [step(op, thing("Service", f"{prefix}-{n}")) for n in range(count)]


def names(steps):
    return [each.key.name for each in steps]


def reasons(gated):
    return {held.step.key.name: held.why.reason for held in gated.held}


def test_a_rejected_object_stops_pruning_but_no_other_change():
    gated = gate(
        plan(
            step(Op.CREATE, thing("Service", "new"), problem=REFUSED),
            step(Op.UPDATE, thing("Service", "other")),
            step(Op.DELETE, thing("Service", "old")),
        ),
        Rules(),
    )
    assert names(gated.allowed) == ["other"]
    assert reasons(gated) == {"new": Reason.APPLY_FAILED, "old": Reason.PRUNE_HELD}


@pytest.mark.parametrize(
    ("staying", "leaving", "held"), [(1, 5, False), (5, 6, True), (6, 6, False), (0, 1, True)]
)
def test_a_prune_is_held_when_it_is_large_or_leaves_nothing(staying, leaving, held):
    steps = services(Op.SAME, staying, "stay") + services(Op.DELETE, leaving, "go")
    gated = gate(plan(*steps), Rules(GUARDED))
    assert (len(gated.held), len(gated.allowed)) == ((leaving, 0) if held else (0, leaving))


def test_swapping_every_object_is_held_even_after_the_new_ones_exist():
    steps = services(Op.SAME, 10, "new") + services(Op.DELETE, 10, "old")
    gated = gate(plan(*steps), Rules(PruneGuard(max_percent=50, baseline=10)))
    assert gated.allowed == ()
    assert "10 of 10 children" in gated.held[0].why.message


@pytest.mark.parametrize(
    "manifest",
    [
        thing("Namespace", "shop"),
        thing("PersistentVolumeClaim", "data"),
        thing("PersistentVolume", "data"),
        thing("Service", "a", annotations={"helm.sh/resource-policy": "keep"}),
        thing("CustomResourceDefinition", "widgets.example.com"),
        thing("Service", "a", annotations={"driftmend.dev/prune": "false"}),
        thing("Service", "a", annotations={"driftmend.dev/prune": "flase"}),
        thing("Service", "a", annotations={"argocd.argoproj.io/sync-options": "A=b,Prune=false"}),
        thing("Service", "a", annotations={"kustomize.toolkit.fluxcd.io/prune": "disabled"}),
        gitsync().manifest,
    ],
)
def test_what_must_survive_is_kept_and_holds_nothing_up(manifest):
    gated = gate(plan(step(Op.DELETE, manifest)), Rules())
    assert (gated.allowed, gated.held, len(gated.kept)) == ((), (), 1)


def test_a_namespace_is_not_pruned_while_git_names_something_in_it():
    doomed = step(
        Op.DELETE, thing("Namespace", "shop", annotations={"driftmend.dev/prune": "true"})
    )
    assert gate(plan(doomed), Rules()).allowed == (doomed,)
    gated = gate(plan(doomed, step(Op.SAME, thing("Service", "web"))), Rules())
    assert "would also delete Service shop/web" in gated.held[0].why.message


def test_a_configmap_goes_only_once_the_rollouts_are_done():
    rolling = step(Op.SAME, thing("Deployment", "web"))
    old = step(Op.DELETE, thing("ConfigMap", "old"))
    used = replace(
        old, reach=Reach(users=(Bystander(Key("", "Pod", "shop", "a"), (rolling.key,)),))
    )
    done = step(Op.SAME, thing("Deployment", "web", status=ROLLED_OUT))
    assert reasons(gate(plan(used, rolling), Rules())) == {"old": Reason.DEPENDENCY_NOT_READY}
    assert gate(plan(old, done), Rules()).allowed == (old,)


def test_a_dependency_delays_creation_but_not_drift_correction():
    first = thing("Deployment", "db")
    after = (Key.of(first),)
    gated = gate(
        plan(
            step(Op.SAME, first),
            step(Op.CREATE, thing("Service", "new"), depends_on=after),
            step(Op.UPDATE, thing("Service", "drifted"), depends_on=after),
        ),
        Rules(),
    )
    assert (names(gated.allowed), reasons(gated)) == (
        ["drifted"],
        {"new": Reason.DEPENDENCY_NOT_READY},
    )


@pytest.mark.parametrize("failure", [None, Failure("BackoffLimitExceeded", "")])
def test_an_expired_job_releases_what_depends_on_it_unless_it_failed(failure):
    expired = replace(step(Op.SAME, thing("Job", "migrate"), failure=failure), live=None)
    after = step(Op.CREATE, thing("Service", "new"), depends_on=(expired.key,))
    assert gate(plan(expired, after), Rules()).allowed == (() if failure else (after,))


def test_a_mandatory_policy_holds_one_object_of_a_gitsync_and_all_of_a_resource():
    bad, good = services(Op.CREATE, 2, "s")
    violations = (Violation("p", True, bad.key, "no"),)
    assert gate(plan(bad, good, violations=violations), Rules()).allowed == (good,)
    module = Owner.of(thing("Module", "web"))
    of_module = plan(bad, good, owner=module, violations=violations)
    assert gate(of_module, Rules(atomic=True)).allowed == ()


def test_a_suspended_child_is_not_deleted():
    child = step(Op.DELETE, thing("Module", "web", annotations={"driftmend.dev/suspend": "night"}))
    assert reasons(gate(plan(child), Rules())) == {"web": Reason.SUSPENDED}


def test_a_claim_is_not_replaced_unless_it_may_be_pruned():
    claim = step(Op.REPLACE, thing("PersistentVolumeClaim", "data"))
    assert reasons(gate(plan(claim), Rules())) == {"data": Reason.IMMUTABLE_FIELD}


KINDS = st.sampled_from(["Namespace", "ConfigMap", "Service", "Deployment", "RoleBinding"])
STEPS = st.lists(st.tuples(st.sampled_from(Op), KINDS, st.booleans()), max_size=12).map(
    lambda drawn: [
        step(op, thing(kind, f"n{n}"), problem=REFUSED if fails and op is not Op.SAME else None)
        for n, (op, kind, fails) in enumerate(drawn)
    ]
)


@given(STEPS)
def test_every_change_has_one_verdict_and_deletes_run_only_after_all_else(steps):
    gated = gate(plan(*steps), Rules(GUARDED))
    judged = [*gated.allowed, *(held.step for held in gated.held), *gated.kept]
    assert sorted(names(judged)) == sorted(names(s for s in steps if s.op is not Op.SAME))
    if any(each.op is Op.DELETE for each in next_wave(gated.allowed)):
        assert all(each.op in (Op.SAME, Op.DELETE) for each in steps)


@given(STEPS, st.booleans())
def test_nothing_passes_a_suspension_or_observe_mode(steps, suspended):
    who = gitsync().key
    inherited = (
        InheritedControls(suspended=(who, "")) if suspended else InheritedControls(observed=who)
    )
    assert gate(plan(*steps), Rules(inherited=inherited)).allowed == ()
