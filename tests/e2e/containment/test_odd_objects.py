"""One object, whatever it holds, is reported, and stops neither the daemon nor a command."""

import pytest

from driftmend.core.objects.limits import NESTING
from driftmend.core.objects.ownership import reference_to
from tests.support.access import conditions
from tests.support.manifests import annotated, configmap, crd, manifest, module
from tests.support.nesting import nested
from tests.support.repo import write_files
from tests.support.settling import assert_silent
from tests.support.waiting import eventually

RUN = ("--schedule", "@every 200ms")
TOO_DEEP = "is nested deeper than 100 levels; flatten or remove it"
DEPTHS = (NESTING + 1, 249, 254, 300, 1019, 1024, 1500, 5000)
"""Of the whole object. orjson dumps 254 levels and loads 1,024, and managedFields adds five."""


def field(depth):
    """For a field of `spec` or `status`, in an object that is then so deep."""
    return nested(depth - 2)


def uids(here, kind):
    return {each["metadata"]["name"]: each["metadata"]["uid"] for each in here.all(kind)}


def assert_others_are_served(sync, here, value):
    sync.push({"other.yaml": configmap("other", key=value)})
    assert here.get("ConfigMap", "other")["data"] == {"key": value}


def assert_is_shown(driftmend, daemon, kind, namespace, name, message):
    code, page = daemon.get(f"/api/owner?kind={kind}&namespace={namespace}&name={name}")
    assert (code, message in page) == (200, True), page
    assert daemon.get("/api/owners")[0] == daemon.get("/readyz")[0] == 200
    for command in (["why"], ["status"], ["status", "-o", "json"]):
        shown = driftmend(*command, f"{kind}/{name}", "-n", namespace, code=None).stdout
        assert message in " ".join(shown.split())


@pytest.fixture
def widget(here):
    """Makes manifests of a kind of the test's own, which takes any field and any status."""
    group = f"{here.namespace}.example.com"
    here.create(crd(group, "Widget"))
    for path in (f"/apis/{group}/v1", f"/apis/{group}/v1/widgets"):
        eventually(lambda path=path: here.cluster.request("GET", path)[0] == 200)

    def make(name, **spec):
        return manifest(f"{group}/v1", "Widget", name, None, spec={"size": 1} | spec)

    make.kind = f"{group}/v1/Widget"
    yield make
    here.delete("CustomResourceDefinition", f"widgets.{group}")


def test_a_deep_module_is_reported_and_keeps_its_children(driftmend, sync, here):
    depths = {f"deep-{depth}": depth for depth in (NESTING, *DEPTHS)}
    message = f"spec.securityContext {TOO_DEEP}"

    def assert_reported():
        for depth in DEPTHS:
            synced = here.until("Module", f"deep-{depth}", "Synced", "False", "InvalidManifest")
            assert message in synced["message"]
        # Read whole, and refused like any other unknown field.
        assert TOO_DEEP not in here.until("Module", f"deep-{NESTING}", "Synced", "False")["message"]
        assert {name: uids(here, "Deployment")[name] for name in depths} == children

    with driftmend.running(*RUN) as daemon:
        for name in depths:
            here.create(module(name))
        for name in depths:
            here.until("Module", name, "Synced")
        children = uids(here, "Deployment")
        for name, depth in depths.items():
            here.patch("Module", name, {"spec": {"securityContext": field(depth)}})
        assert_reported()
        assert_others_are_served(sync, here, "first")
        assert_is_shown(driftmend, daemon, "module", here.namespace, "deep-1500", message)

    assert message in driftmend("sync", code=1).stderr
    previewed = driftmend("preview", "--all", code=1)
    assert message in previewed.stdout + previewed.stderr
    driftmend("preview", sync.repo.path, "--expect-no-changes")
    driftmend("install")

    with driftmend.running(*RUN):
        here.create(module("later"))
        here.until("Module", "later")
        assert_others_are_served(sync, here, "second")
        assert_reported()
        for name in depths:
            here.patch("Module", name, {"spec": {"securityContext": None}})
        for name in depths:
            here.until("Module", name)
    assert children.items() <= uids(here, "Deployment").items()
    assert {each["metadata"]["generation"] for each in here.all("Deployment")} == {1}


def test_a_child_with_a_deep_status_is_reported_and_kept_in_sync(driftmend, sync, here, widget):
    depths = {f"deep-{depth}": depth for depth in (NESTING, *DEPTHS)}
    message = f"Widget {here.namespace}/deep-101: Unreadable: status.odd {TOO_DEEP}"

    with driftmend.running(*RUN) as daemon:
        sync.push({"widgets.yaml": [widget(name) for name in depths]})
        children = uids(here, widget.kind)
        for name, depth in depths.items():
            here.patch(widget.kind, name, {"status": {"odd": field(depth)}})
        eventually(lambda: message in sync.until("Degraded", "True", "Unreadable")["message"])
        assert_others_are_served(sync, here, "first")
        assert_is_shown(driftmend, daemon, "gitsync", "driftmend-system", sync.name, TOO_DEEP)

    write_files(sync.repo.path, {"widgets.yaml": [widget(name, size=2) for name in depths]})
    assert driftmend("preview", sync.repo.path).stdout.count("spec.size") == len(depths)
    sync.repo.commit({})
    driftmend("sync")
    assert {each["spec"]["size"] for each in here.all(widget.kind)} == {2}

    with driftmend.running(*RUN) as daemon:
        assert_others_are_served(sync, here, "second")
        assert message in sync.until("Degraded", "True", "Unreadable")["message"]
        assert_silent(daemon, sync)
        for depth in DEPTHS:
            here.patch(widget.kind, f"deep-{depth}", {"status": None})
        sync.until()
    assert uids(here, widget.kind) == children


def test_a_child_with_a_deep_spec_is_neither_updated_nor_made_again(driftmend, sync, here, widget):
    with driftmend.running(*RUN):
        sync.push({"w.yaml": [widget("deep"), widget("plain")]})
        deep = here.patch(widget.kind, "deep", {"spec": {"odd": field(1500)}})
        sync.repo.commit({"w.yaml": [widget("deep", size=2), widget("plain", size=2)]})
        assert f"spec.odd {TOO_DEEP}" in sync.until("Synced", "False")["message"]
        eventually(lambda: here.get(widget.kind, "plain")["spec"]["size"] == 2)
        assert here.get(widget.kind, "deep") == deep
        driftmend("preview", sync.repo.path, code=1)

        here.patch(widget.kind, "deep", {"spec": {"odd": None}})
        sync.until()
    assert here.get(widget.kind, "deep")["spec"] == {"size": 2}


def test_a_child_as_deep_as_git_allows_is_applied_and_corrected(driftmend, sync, here, widget):
    def spec():
        return here.get(widget.kind, "w")["spec"]

    with driftmend.running(*RUN) as daemon:
        sync.push({"w.yaml": widget("w", odd=field(NESTING))})
        here.patch(widget.kind, "w", {"spec": {"odd": nested(NESTING - 2, leaf=2)}})
        eventually(lambda: spec()["odd"] == field(NESTING))
        sync.until()
        assert_silent(daemon, sync)
        write_files(sync.repo.path, {"w.yaml": widget("w", odd=nested(NESTING - 2, leaf=3))})
        assert "spec.odd.a.a" in driftmend("preview", sync.repo.path).stdout


def test_a_child_with_a_map_as_a_conditions_status_is_reported(driftmend, sync, here, widget):
    statuses = {
        "available": {"conditions": [{"type": "Available", "status": {"a": 1}}]},
        "ready": {"conditions": [{"type": "Ready", "status": {"a": 1}}]},
        "stalled": {"conditions": [{"type": "Stalled", "status": "True", "reason": {"a": 1}}]},
        "type": {"conditions": [{"type": {"a": 1}}, 1, None], "observedGeneration": [1]},
        "text": "fine",
        "list": [{"conditions": 1}],
    }
    message = "the status of its Available condition is not True, False or Unknown"

    def is_reported():
        return message in conditions(sync.live)["Degraded"]["message"]

    with driftmend.running(*RUN) as daemon:
        sync.push({"widgets.yaml": [widget(name) for name in statuses]})
        children = uids(here, widget.kind)
        for name, status in statuses.items():
            here.patch(widget.kind, name, {"status": status})
        eventually(is_reported)
        assert_others_are_served(sync, here, "first")
        assert_is_shown(driftmend, daemon, "gitsync", "driftmend-system", sync.name, message)

    driftmend("sync")
    driftmend("preview", sync.repo.path, "--expect-no-changes")

    with driftmend.running(*RUN):
        assert_others_are_served(sync, here, "second")
        assert is_reported()
        for name in ("available", "ready", "stalled"):
            here.patch(widget.kind, name, {"status": None})
        sync.until()
    assert uids(here, widget.kind) == children


def test_a_module_from_git_that_is_made_deep_by_hand_keeps_its_children(driftmend, sync, here):
    with driftmend.running(*RUN) as daemon:
        sync.push({"m.yaml": [module("spec"), module("status")]})
        sync.until()
        children = uids(here, "Deployment")
        here.patch("Module", "spec", {"spec": {"securityContext": field(300)}})
        here.patch("Module", "status/status", {"status": {"outputs": field(1500)}})
        here.until("Module", "spec", "Synced", "False", "InvalidManifest")
        assert TOO_DEEP in sync.until("Degraded")["message"]
        # Its status is ours, so it is simply written anew.
        eventually(lambda: not here.get("Module", "status")["status"].get("outputs", {}).get("a"))
        assert_is_shown(driftmend, daemon, "module", here.namespace, "spec", TOO_DEEP)
        driftmend("preview", sync.repo.path, code=1)

        here.patch("Module", "spec", {"spec": {"securityContext": None}})
        sync.until()
    assert uids(here, "Deployment") == children


def test_owners_that_name_one_another_as_their_controller_are_served(driftmend, sync, here):
    names = ("one", "other", "itself")
    made = {name: here.create(annotated(module(name), prune="false")) for name in names}
    for name, parent in (("one", "other"), ("other", "one"), ("itself", "itself")):
        here.patch("Module", name, {"metadata": {"ownerReferences": [reference_to(made[parent])]}})
    with driftmend.running(*RUN) as daemon:
        assert_others_are_served(sync, here, "first")
        for name in made:
            eventually(lambda name=name: conditions(here.get("Module", name)))
            assert_is_shown(driftmend, daemon, "module", here.namespace, name, name)
    driftmend("preview", "--all", code=None)
