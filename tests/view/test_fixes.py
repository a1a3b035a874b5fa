"""`why` says that a fix waits only if what waits touches what fails."""

from datetime import UTC, datetime

import pytest

from driftmend.core.diff.changes import Change
from driftmend.core.objects.annotations import HOLD, SUSPEND
from driftmend.core.objects.health import Failure, Health
from driftmend.core.objects.identity import CHART, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import Held
from driftmend.core.plan.plan import Op, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import desired_status
from driftmend.view.pods import pod_state
from driftmend.view.rows import State, row_of
from driftmend.view.scope import confined
from driftmend.view.source import source_of
from driftmend.view.tree import Node, node_of
from driftmend.view.why import explain
from tests.support.pure import gitsync, key, thing

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
IMAGE, OLD, NEW = "registry.example/web:1.O", "a" * 40, "b" * 40
MODULE, RELEASE = key("Module", "web", "driftmend.dev"), key("Chart", "web", "driftmend.dev")
WORKLOAD, SETTINGS = key("Deployment", "web", "apps"), key("ConfigMap", "settings")
FAILING = {WORKLOAD: Health(failure=Failure("Failed", ""))}
WINDOW = Problem(Reason.WINDOW_CLOSED, "it waits")
CLOSED = [{"action": "deny", "schedule": "* * * * *", "duration": "1h"}]
PULL = {"reason": "ImagePullBackOff"}
CRASH = {"reason": "CrashLoopBackOff"}
NO_SECRET = {"reason": "CreateContainerConfigError", "message": 'secret "db" not found'}


def with_status(owner, findings, **fields):
    status = desired_status(owner, findings, fields, NOON, None)
    return Owner.of(owner.manifest | {"status": status})


def holding(*steps, why=WINDOW, annotations=None, more=(), **fields):
    owner = gitsync(annotations=annotations, windows=CLOSED if why is WINDOW else None)
    findings = Findings([why, *more], FAILING, pending=[Held(step, why) for step in steps])
    commits = {"revision": OLD, "enforcedRevision": OLD, "fetchedRevision": NEW}
    return with_status(owner, findings, **commits | fields)


def update(subject, path, old="old", new="new", **more):
    return Step(Op.UPDATE, subject, changes=(Change(path, old, new),), **more)


def why(*above, waiting=PULL, owner=MODULE, annotations=None, problems=(), **own):
    container = {"name": "app", "image": IMAGE, "envFrom": [{"configMapRef": {"name": "settings"}}]}
    spec = {"containers": [container], "imagePullSecrets": [{"name": "registry"}]}
    state = {"containerStatuses": [{"name": "app", "image": IMAGE, "state": {"waiting": waiting}}]}
    pod = thing("Pod", "web-1", spec=spec, status=state)
    manifest = thing(owner.kind, "web", annotations=annotations, apiVersion=CHART.api_version)
    manifest = with_status(Owner.of(manifest | {"spec": own}), Findings(problems, FAILING)).manifest
    tree = node_of(row_of(manifest), manifest)
    pods = [Node(Key.of(pod), *pod_state(pod), manifest=pod)]
    tree.children = [Node(WORKLOAD, State.DEGRADED, children=pods)]
    return explain(tree, above, True)


@pytest.mark.parametrize(
    ("waiting", "step", "is_fix"),
    [
        (PULL, update(MODULE, "spec.image"), True),
        (PULL, update(MODULE, "spec.release", "1.O", "1.0"), True),
        (PULL, update(MODULE, "spec.pod", None, {"imagePullSecrets": []}), True),
        (PULL, update(MODULE, "spec.password", invalid=True), True),
        (PULL, Step(Op.CREATE, key("Secret", "registry")), True),
        (PULL, update(RELEASE, "spec.values.image.tag"), True),
        (PULL, update(RELEASE, "spec.version"), True),
        (PULL, update(RELEASE, "spec.filesDigest"), True),
        (PULL, update(RELEASE, "spec.values.logLevel"), False),
        (PULL, update(RELEASE, "spec.schedule"), False),
        (PULL, update(MODULE._replace(name="other"), "spec.image"), False),
        (PULL, update(MODULE._replace(namespace="other"), "spec.image"), False),
        (PULL, update(MODULE, "spec.env[name=IMAGE_VERSION].value"), False),
        (PULL, update(MODULE, "metadata.labels.version"), False),
        (PULL, update(SETTINGS, "data.key"), False),
        (PULL, Step(Op.UPDATE, MODULE), False),
        (CRASH, update(SETTINGS, "data.key"), True),
        (CRASH, update(MODULE, "spec.env[name=MODE].value"), True),
        (CRASH, update(MODULE, "spec.workerSettings.replicas", 1, 2), False),
        (CRASH, update(key("ConfigMap", "other"), "data.key"), False),
        (NO_SECRET, Step(Op.CREATE, key("Secret", "db")), True),
        (NO_SECRET, update(MODULE, "spec.database", "db", "db-login"), True),
        (NO_SECRET, Step(Op.CREATE, key("Secret", "other")), False),
        (NO_SECRET, update(MODULE, "spec.image"), False),
    ],
)
def test_a_change_counts_only_if_it_can_matter_to_the_fault(waiting, step, is_fix):
    owner = RELEASE if step.key == RELEASE else MODULE
    told, alone = (why(*above, waiting=waiting, owner=owner) for above in ([holding(step)], []))
    assert (f"A newer commit, {NEW[:12]}, waits" in told.sentence) == is_fix
    assert (told.next != alone.next) == is_fix
    assert "trigger --force gitsync/default" in (told.next if is_fix else told.also)


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
@pytest.mark.parametrize("waiting", [PULL, CRASH, NO_SECRET])
def test_so_does_one_to_what_an_owner_on_the_way_is_made_from(kind, waiting):
    sync = holding(update(key(kind, "inputs"), "data.key"))
    for name, is_fix in (("inputs", True), ("other", False)):
        listed = [{"kind": kind, "name": name, "namespace": "shop"}, "garbled"]
        nested = gitsync("nested", substituteFrom=listed)
        values = why(sync, waiting=waiting, owner=RELEASE, valuesFrom=listed)
        for told in (values, why(nested, sync, waiting=waiting)):
            assert (f"A newer commit, {NEW[:12]}, waits" in told.sentence) == is_fix


def test_every_hold_on_the_way_is_named_in_the_order_of_release():
    root = gitsync("root", annotations={SUSPEND: "see `rm -rf`"})
    told = why(holding(update(MODULE, "spec.image")), root, annotations={SUSPEND: ""})
    assert told.next.split("`")[1::2] == [
        "driftmend resume gitsync/root",
        "driftmend trigger --force gitsync/default",
        "driftmend resume module/web -n shop",
    ]
    assert "`" not in told.sentence


@pytest.mark.parametrize("was_ready", [False, True])
def test_the_commit_that_was_rolled_back_for_failing_is_no_fix(was_ready):
    sync = holding(
        update(MODULE, "spec.image"),
        why=Problem(Reason.ROLLED_BACK, "held"),
        annotations={HOLD: OLD},
        history=[{"revision": NEW, "ready": was_ready}],
    )
    assert ("A newer commit" in why(sync).sentence) == was_ready


def test_a_prune_of_what_fails_is_told_but_not_advised():
    told = why(holding(Step(Op.DELETE, MODULE), Step(Op.DELETE, SETTINGS)))
    assert told.next == why().next
    assert f"it would prune {MODULE} and 1 other object." in told.also


def test_a_correction_of_drift_is_not_called_a_commit():
    edit = update(MODULE, "spec.image", editors=("kubectl-edit",))
    paused = Problem(Reason.SUSPENDED, "paused", related=gitsync().key)
    assert "A change waits: it would set spec.image" in why(holding(edit, why=paused)).sentence


def test_a_fix_that_is_refused_is_told_with_the_refusal():
    refusal = Problem(Reason.APPLY_FAILED, "the webhook says no", subject=MODULE)
    told = why(holding(update(MODULE, "spec.image"), why=refusal, enforcedRevision=NEW))
    assert f"A newer commit, {NEW[:12]}, is refused" in told.sentence
    assert "the webhook says no" in told.sentence
    unread = why(holding(why=Problem(Reason.INVALID_MANIFEST, "it is no YAML")))
    assert f"A newer commit, {NEW[:12]}, is not applied" in unread.also


def test_an_owners_own_refusal_is_not_its_fix_but_a_newer_step_is():
    refusal = Problem(Reason.APPLY_FAILED, "no", subject=SETTINGS)
    refused, newer = (Held(Step(Op.CREATE, SETTINGS), each) for each in (refusal, WINDOW))

    def sentence(*pending):
        commits = {"enforcedRevision": OLD, "fetchedRevision": NEW}
        sync = with_status(gitsync(), Findings([refusal, WINDOW], pending=pending), **commits)
        return explain(node_of(row_of(sync.manifest), sync.manifest), [], True).sentence

    assert "commit" not in sentence(refused)
    assert f"{NEW[:12]}, waits: it would create {SETTINGS}" in sentence(refused, newer)


def test_a_chart_that_waits_for_a_dependency_does_not_pretend_to_know_its_diff():
    wait = Problem(Reason.DEPENDENCY_NOT_READY, "waits", related=RELEASE._replace(name="db"))
    told = why(owner=RELEASE, problems=[wait])
    assert "what it would do is not known yet" in told.sentence
    assert "`driftmend why chart/db -n shop`" in told.next


def test_the_fix_is_still_told_when_other_namespaces_are_left_out():
    theirs = MODULE._replace(namespace="theirs")
    failure = Problem(Reason.APPLY_FAILED, "theirs", subject=theirs)
    steps = update(MODULE, "spec.image"), update(theirs, "spec.image"), Step(Op.DELETE, theirs)
    shared = confined(holding(*steps, more=[failure], fetchError="theirs"), "shop")
    assert "theirs" not in str(shared.status)
    assert "`driftmend trigger --force gitsync/default`" in why(shared).next


@pytest.mark.parametrize(
    ("health", "outcome"),
    [(Health(waiting="1 of 2 pods"), "Rolling out"), (FAILING[WORKLOAD], "Failing")],
)
def test_only_a_commit_that_is_over_was_never_ready(health, outcome):
    history = [{"revision": "c", "alsoIn": [NEW]}, {"revision": OLD}]
    history.append({"revision": "d", "ready": True, "faulty": True})
    fields = {"enforcedRevision": NEW, "history": history, "counts": {"failed": 1}}
    sync = with_status(gitsync(), Findings(health={WORKLOAD: health}), **fields)
    assert [entry["outcome"] for entry in source_of(sync, NOON).history] == [
        outcome,
        "Never Ready",
        "Was Ready, then failed or rolled back",
    ]
