"""A third kind of owner needs one class, and no change to the controller, reconciler or planner."""

import pytest

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.owner import service_account
from driftmend.core.render.intent import Intent, Render
from driftmend.core.status.schema import custom_resource_definition
from driftmend.planner.render import finished
from driftmend.reconcile.kind import Desired, OnDelete, OwnerKind
from tests.reconcile.serving import serving
from tests.support.access import Objects
from tests.support.manifests import configmap, manifest
from tests.support.waiting import eventually

NOTEBOOK = "toys.example.com/v1/Notebook"
RBAC = "rbac.authorization.k8s.io"


class NotebookKind(OwnerKind):
    """A ConfigMap for each of its pages, and for each page of the Notebook that it includes."""

    type = Type.parse(NOTEBOOK)

    def crd(self):
        spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        status = {"pages": {"type": "integer"}}
        return custom_resource_definition(self.type, "notebooks", "A toy.", spec, status)

    def identity(self, owner):
        return service_account(owner, None)

    def child_kinds(self, owner):
        return [Type("v1", "ConfigMap")]

    async def desired(self, context):
        key, spec = context.owner.key, context.owner.spec
        pages, reads = spec.get("pages", {}), frozenset()
        if name := spec.get("includes"):
            reads = frozenset([other := key._replace(name=name)])
            if included := context.cluster.cache.get(other):
                pages = pages | included.manifest["spec"]["pages"]
        children = (configmap(f"{key.name}-{n}", key.namespace, text=t) for n, t in pages.items())
        render = Render(tuple(finished(Intent.of(child), key) for child in children))
        return Desired(render, fields={"pages": len(pages)}, reads=reads)

    def on_delete(self, owner):
        return OnDelete.PRUNE


@pytest.fixture(scope="module")
def daemon(cluster, tmp_path_factory):
    anywhere = Objects(cluster, "default")
    anywhere.create(NotebookKind().crd())
    eventually(lambda: cluster.request("GET", "/apis/toys.example.com/v1/notebooks")[0] == 200)
    with serving(cluster, tmp_path_factory.mktemp("git"), NotebookKind()) as running:
        yield running


def notebook(name, **spec):
    return manifest("toys.example.com/v1", "Notebook", name, None, spec=spec)


def let_edit(here):
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": here.namespace}],
    }
    here.create(manifest(f"{RBAC}/v1", "RoleBinding", "notebooks", None, **binding))


def texts(here):
    found = here.all("ConfigMap", "driftmend.dev/owner")
    return {each["metadata"]["name"]: each["data"]["text"] for each in found}


def test_it_acts_as_its_own_identity_and_never_as_the_daemon(daemon, here):
    here.create(notebook("diary", pages={"one": "hello"}))
    message = here.until(NOTEBOOK, "diary", "Synced", "False", "ApplyFailed")["message"]
    assert f"system:serviceaccount:{here.namespace}:default" in message
    assert texts(here) == {}
    let_edit(here)
    here.until(NOTEBOOK, "diary")
    assert texts(here) == {"diary-one": "hello"}


def test_it_gets_drift_correction_suspension_pruning_status_and_deletion(daemon, here, driftmend):
    let_edit(here)
    here.create(notebook("diary", pages={"one": "a", "two": "b"}))
    here.until(NOTEBOOK, "diary")
    assert here.get(NOTEBOOK, "diary")["status"]["pages"] == 2

    here.patch("ConfigMap", "diary-one", {"data": {"text": "by hand"}}, "kubectl-edit")
    eventually(lambda: texts(here) == {"diary-one": "a", "diary-two": "b"})

    driftmend("suspend", "notebook/diary", "-n", here.namespace)
    here.patch(NOTEBOOK, "diary", {"spec": {"pages": {"two": None}}})
    here.until(NOTEBOOK, "diary", "Synced", "False", "Suspended")
    (pending,) = here.get(NOTEBOOK, "diary")["status"]["pending"]
    assert (pending["operation"], pending["object"]["name"]) == ("delete", "diary-two")
    assert "driftmend resume" in driftmend("why", "notebook/diary", "-n", here.namespace).stdout
    driftmend("resume", "notebook/diary", "-n", here.namespace)
    eventually(lambda: texts(here) == {"diary-one": "a"})

    here.delete(NOTEBOOK, "diary")
    eventually(lambda: not here.find(NOTEBOOK, "diary"))
    assert texts(here) == {}
    key = Key("toys.example.com", "Notebook", here.namespace, "diary")
    eventually(lambda: key not in daemon.runtime.registry.states)


def test_it_is_reconciled_when_what_it_read_appears_or_changes(daemon, here):
    let_edit(here)
    here.create(notebook("copy", includes="original"))
    here.until(NOTEBOOK, "copy")
    here.create(notebook("original", pages={"one": "a"}))
    eventually(lambda: texts(here).get("copy-one") == "a")
    here.patch(NOTEBOOK, "original", {"spec": {"pages": {"one": "b"}}})
    eventually(lambda: texts(here).get("copy-one") == "b")


def test_a_kind_that_does_not_say_whom_it_acts_as_cannot_be_made():
    methods = {name: getattr(NotebookKind, name) for name in ("crd", "child_kinds", "desired")}
    with pytest.raises(TypeError, match="identity"):
        type("Careless", (OwnerKind,), methods)()
