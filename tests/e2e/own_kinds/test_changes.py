"""What happens to stored resources and their children when a stack's file changes."""

import asyncio
import os
import uuid

import pytest

from driftmend.api.definition import stack
from driftmend.api.resource import Resource, Spec
from driftmend.core.problems import DriftmendError
from driftmend.install import base
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from tests.support.authoring import resource, write_stack

CRD = "CustomResourceDefinition"


@pytest.fixture
def group() -> str:
    return f"g{uuid.uuid4().hex[:8]}.example.com"


def install(cluster, api_version, kind="Widget", schema=None, **more) -> list[str]:
    """Installs a kind in this process, which spares the seconds that a command takes."""

    class Fields(Spec):
        size: int = 1

    def program(it: Resource[Fields]) -> None: ...

    made = stack(api_version, kind, children=[], **more)(program).kind
    root = made.crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    root["properties"]["spec"] |= schema or {}

    async def work() -> list[str]:
        async with open_cluster(Target(cluster.daemon_kubeconfig, None)) as connected:
            manifests, warnings = await base.checked_manifests(connected, [made])
            for manifest in manifests:
                await base.put(connected, manifest)
            await base.until_served(connected, [made.type])
            return warnings

    return asyncio.run(work())


def test_a_harmful_schema_is_refused_whole_until_the_resources_fit(driftmend, here, folder, group):
    widget, flags = f"{group}/v1/Widget", ("--stacks", folder)
    write_stack(folder, widget, "size: int = 1\nnote: str | None = None\nlegacy: bool = True")
    driftmend("install", *flags)
    here.create(resource(widget, "noted", note="keep me"))
    here.create(resource(widget, "large", size=9))
    here.create(resource(widget, "fine", size=2))

    write_stack(folder, widget, "size: int = Field(1, le=5)")
    write_stack(folder, f"{group}/v1/Another")
    with here.cluster.audit() as log:
        said = driftmend("install", *flags, code=1).stderr.splitlines()
    assert log.writes == []
    assert said[1:-1] == [
        "Widget: the new schema does not fit 2 stored resources",
        f"  Widget {here.namespace}/large: spec.size is 9; it must be at most 5",
        f"  Widget {here.namespace}/noted: spec.note has a value, which would be dropped",
    ]
    assert "Change these resources first" in said[-1]

    here.patch(widget, "noted", {"spec": {"note": None}})
    here.patch(widget, "large", {"spec": {"size": 5}})
    driftmend("install", *flags)
    assert here.find(CRD, f"anothers.{group}")


def test_a_default_that_a_manifest_spells_out_is_data(cluster, here, group):
    install(cluster, f"{group}/v1")
    for name, spec in (("stated", "{size: 1}"), ("defaulted", "{}")):
        text = f"{{apiVersion: {group}/v1, kind: Widget, metadata: {{name: {name}}}, spec: {spec}}}"
        here.kubectl("apply", "--server-side", "-f", "-", input=f"---\n{text}")
    with pytest.raises(DriftmendError, match=r"/stated: spec\.size has a value") as refusal:
        install(cluster, f"{group}/v1", schema={"properties": {}})
    assert "/defaulted" not in str(refusal.value)


@pytest.mark.parametrize(
    ("version", "more", "cause"),
    [
        ("v2", {}, "its version would change from v1 to v2"),
        ("v1", {"plural": "widgetry"}, "its plural would change from widgets to widgetry"),
        ("v2", {"plural": "widgetry"}, "to widgetry and its version would change"),
        ("v1", {"kind": "Gadget", "plural": "widgets"}, "its kind would change from Widget to"),
    ],
)
def test_a_kind_keeps_its_identity(cluster, here, group, version, more, cause):
    install(cluster, f"{group}/v1")
    with pytest.raises(DriftmendError, match=f"(?s){cause}.*kubectl delete crd widgets.{group}"):
        install(cluster, f"{group}/{version}", **more)
    here.create(resource(f"{group}/v1/Widget"))
    with pytest.raises(DriftmendError, match=f"Widget {here.namespace}/it\n  Undo the change"):
        install(cluster, f"{group}/{version}", **more)


def test_a_cluster_scoped_kind_is_not_taken_over(cluster, here, group):
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    here.create(resource(f"apiextensions.k8s.io/v1/{CRD}", f"widgets.{group}", **spec))
    with pytest.raises(DriftmendError, match="its scope would change from Cluster to Namespaced"):
        install(cluster, f"{group}/v1")


def test_a_cel_rule_that_does_not_compile_changes_nothing(cluster, group):
    rules = {"x-kubernetes-validations": [{"rule": "self.sise > 0"}]}
    with cluster.audit() as log, pytest.raises(DriftmendError, match=r"test_changes.py:\d+.*sise"):
        install(cluster, f"{group}/v1", schema=rules)
    assert log.writes == []


def test_a_new_cel_rule_is_said_to_be_unchecked(cluster, here, group):
    assert install(cluster, f"{group}/v1") == []
    here.create(resource(f"{group}/v1/Widget"))
    rules = {"x-kubernetes-validations": [{"rule": "self.size > 0"}], "default": {"size": 1}}
    (warning,) = install(cluster, f"{group}/v1", schema=rules)
    assert "not checked against the new CEL rules on spec" in warning


def test_a_broken_file_prunes_nothing_and_an_undeclared_kind_is_pruned(
    driftmend, here, folder, group
):
    widget, flags = f"{group}/v1/Widget", ("--stacks", folder)
    sync = ("sync", "-n", here.namespace, *flags)
    config, secret = "k8s.core.v1.ConfigMap(it.name)", "k8s.core.v1.Secret(it.name)"
    both = ("v1/ConfigMap", "v1/Secret")
    file = write_stack(folder, widget, body=f"{config}; {secret}", children=both)
    driftmend("install", *flags)
    here.create(resource(widget))
    driftmend(*sync)

    file.write_text(f"import no_such_library\n{file.read_text()}")
    with here.cluster.audit() as log:
        said = driftmend(*sync, code=1).stderr
    assert f"{os.path.realpath(file)}:1: ModuleNotFoundError" in said
    assert log.writes == []
    assert here.names("ConfigMap") == here.names("Secret") == {"it"}

    write_stack(folder, widget, body=config)
    driftmend("install", *flags)
    annotations = here.get(CRD, f"widgets.{group}")["metadata"]["annotations"]
    assert annotations == {"driftmend.dev/children": "v1/ConfigMap,v1/Secret"}
    driftmend(*sync)
    assert (here.names("ConfigMap"), here.names("Secret")) == ({"it"}, set())
