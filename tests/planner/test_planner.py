"""The planner by itself, on a real API server: no reconciler, no kind of owner and no Git."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from structlog.testing import capture_logs

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.planner import diff
from driftmend.planner.memory import Memory
from driftmend.planner.planner import Planner
from driftmend.planner.render import finished
from driftmend.planner.subject import Subject
from driftmend.reconcile.apply import apply
from driftmend.reconcile.controls import SupersededError
from tests.support.manifests import configmap, manifest

CONFIG_MAP = Type("v1", "ConfigMap")


class Planning:
    """One owner, which exists only here."""

    def __init__(self, runner, kube, engine, namespace, name):
        self._run, self._kube, self._namespace = runner.run, kube, namespace
        self.owner = Owner.of(manifest("example.com/v1", "Box", name, namespace))
        self.memory = Memory()
        self._planner = Planner(kube, engine, {})

    def plan(self, *manifests, problems=(), released=None, adopts=False):
        placed = (each | {"metadata": each["metadata"] | self._home} for each in manifests)
        render = Render(tuple(finished(Intent.of(m), self.owner.key) for m in placed), problems)
        subject = Subject(self.owner, self._kube, self.memory, [CONFIG_MAP], adopts, True)
        self._run(self._kube.cache.refresh())
        observed = self._run(self._planner.observe(subject))
        holders = {
            Key("", "ConfigMap", self._namespace, name): holder.owner.key
            for name, holder in (released or {}).items()
        }
        return self._run(self._planner.plan(subject, render, observed, holders))

    def apply(self, plan, abort_check=lambda: None):
        due = [step for step in plan.steps if step.is_due]
        applied = self._run(apply(self._kube, self.owner, due, abort_check, lambda *_: None))
        for result in applied.results:
            self.memory.record(result)
        return applied

    @property
    def _home(self):
        return {"namespace": self._namespace}


@pytest.fixture(scope="module")
def parts(cluster):
    with asyncio.Runner() as runner:
        stack, target = AsyncExitStack(), Target(cluster.daemon_kubeconfig)
        kube = runner.run(stack.enter_async_context(open_cluster(target)))
        yield runner, kube, runner.run(stack.enter_async_context(Engine()))
        runner.run(stack.aclose())


@pytest.fixture
def box(parts, namespace):
    return Planning(*parts, namespace, "box")


def ops(plan):
    return {step.key.name: step.problem.reason if step.problem else step.op for step in plan.steps}


def test_a_plan_has_a_step_for_each_child_and_planning_writes_nothing(box, cluster):
    box.apply(box.plan(*map(configmap, ("same", "changed", "gone"))))
    with cluster.audit() as log:
        plan = box.plan(configmap("same"), configmap("changed", key="new"), configmap("added"))
    expected = {"same": Op.SAME, "changed": Op.UPDATE, "added": Op.CREATE, "gone": Op.DELETE}
    assert ops(plan) == expected
    assert [(c.path, c.old, c.new) for c in plan.steps[1].changes] == [("data.key", "value", "new")]
    assert (log.writes, [request.name for request in log.dry_runs]) == ([], ["changed"])


def test_a_step_is_remembered_until_either_side_changes(box, cluster, here):
    box.apply(box.plan(configmap("c")))

    def dry_runs(value):
        with cluster.audit() as log:
            box.plan(configmap("c", key=value))
        return len(log.dry_runs)

    assert [dry_runs(value) for value in ("value", "new", "new", "newer")] == [0, 1, 0, 1]
    here.patch("ConfigMap", "c", {"data": {"key": "by hand"}})
    assert [dry_runs("newer"), dry_runs("newer")] == [1, 0]


def test_a_write_that_was_refused_is_not_offered_again_before_a_retry(box):
    wanted = (configmap("good"), configmap("bad", **{"not a key": "x"}))
    results, error = box.apply(box.plan(*wanted))
    assert ({r.step.key.name: r.applied for r in results}, error) == (
        {"good": True, "bad": False},
        None,
    )
    assert ops(box.plan(*wanted)) == {"good": Op.SAME, "bad": Reason.APPLY_FAILED}
    box.memory.retry()
    assert ops(box.plan(*wanted)) == {"good": Op.SAME, "bad": Op.CREATE}


def test_a_wave_that_ends_early_still_returns_what_it_has_done(box, here):
    allowed = iter(range(3))

    def abort_check():
        if next(allowed, None) is None:
            raise SupersededError

    results, error = box.apply(box.plan(*(configmap(f"c{n}") for n in range(30))), abort_check)
    assert isinstance(error, SupersededError)
    assert {r.step.key.name for r in results if r.applied} == {"c0", "c1", "c2"}
    assert here.names("ConfigMap") - {"kube-root-ca.crt"} == {"c0", "c1", "c2"}


def test_a_render_with_a_problem_plans_nothing_and_above_all_no_delete(box):
    box.apply(box.plan(configmap("c")))
    plan = box.plan(problems=(Problem(Reason.INVALID_MANIFEST, "broken"),))
    assert (plan.steps, len(plan.children)) == ((), 1)


def test_the_adopt_annotation_acts_without_a_retry(box, here):
    here.create(configmap("c"))
    assert ops(box.plan(configmap("c"))) == {"c": Reason.OWNED_BY_OTHER}
    box.owner.manifest["metadata"]["annotations"] = {"driftmend.dev/adopt": "true"}
    assert ops(box.plan(configmap("c"))) == {"c": Op.UPDATE}


def test_an_object_that_nobody_manages_is_taken_only_by_an_owner_that_adopts(box, here):
    here.create(configmap("c"))
    assert ops(box.plan(configmap("c"))) == {"c": Reason.OWNED_BY_OTHER}
    box.memory.retry()
    (step,) = box.plan(configmap("c"), adopts=True).steps
    assert (step.op, step.adopts) == (Op.UPDATE, True)


def test_another_owners_child_names_its_holder_and_is_taken_once_released(box, parts, namespace):
    other = Planning(*parts, namespace, "other")
    other.apply(other.plan(configmap("c")))
    (refused,) = box.plan(configmap("c"), adopts=True).steps
    assert refused.holder == refused.problem.related == other.owner.key
    (taken,) = box.plan(configmap("c"), adopts=True, released={"c": other}).steps
    assert (taken.op, taken.adopts, taken.problem) == (Op.UPDATE, True, None)


def test_a_released_child_is_not_taken_from_a_third_owner_that_was_quicker(box, parts, namespace):
    first, quicker = (Planning(*parts, namespace, name) for name in ("first", "quicker"))
    first.apply(first.plan(configmap("c")))
    quicker.apply(quicker.plan(configmap("c"), adopts=True, released={"c": first}))
    (refused,) = box.plan(configmap("c"), adopts=True, released={"c": first}).steps
    assert (refused.problem.reason, refused.holder) == (Reason.OWNED_BY_OTHER, quicker.owner.key)


def test_a_crash_in_one_childs_step_fails_that_step_alone_and_quotes_nothing(box, monkeypatch):
    box.apply(box.plan(configmap("a"), configmap("b")))
    compare = diff.compare

    def crashing(intent, *args, **more):
        if intent["metadata"]["name"] == "a":
            raise KeyError("a secret value")
        return compare(intent, *args, **more)

    monkeypatch.setattr(diff, "compare", crashing)
    with capture_logs() as logs:
        plan = box.plan(configmap("a", key="new"), configmap("b", key="new"))
    assert ops(plan) == {"a": Reason.APPLY_FAILED, "b": Op.UPDATE}
    assert "internal error (KeyError)" in plan.steps[0].problem.message
    assert "secret" not in plan.steps[0].problem.message
    assert [entry["event"] for entry in logs] == ["step crashed"]
