"""Owners, intents and live objects for tests of the pure core."""

import itertools

from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.render.intent import Intent

VERSIONS = {
    "Deployment": "apps/v1",
    "Job": "batch/v1",
    "GitSync": "driftmend.dev/v1alpha1",
    "Module": "driftmend.dev/v1alpha1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
}
ROLLED_OUT = {
    "observedGeneration": 1,
    "replicas": 1,
    "updatedReplicas": 1,
    "availableReplicas": 1,
    "readyReplicas": 1,
    "conditions": [{"type": "Available", "status": "True"}],
}
_versions = itertools.count()


def thing(kind, name, *, annotations=None, namespace="shop", **body):
    metadata = {"name": name, "generation": 1, "uid": f"uid-{name}", "resourceVersion": "1"}
    if kind not in ("Namespace", "CustomResourceDefinition"):
        metadata["namespace"] = namespace
    if annotations:
        metadata["annotations"] = annotations
    empty = {"spec": {}} if kind in VERSIONS else {}
    head = {"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata}
    return head | empty | body


def gitsync(name="default", *, annotations=None, status=None, **spec):
    spec = {"repo": "https://git.example/deploy.git"} | spec
    return Owner.of(
        thing(
            "GitSync",
            name,
            namespace="driftmend-system",
            annotations=annotations,
            spec=spec,
            status=status or {},
        )
    )


def step(op, manifest, *, depends_on=(), **more):
    intent = None if op is Op.DELETE else Intent.of(manifest, depends_on=depends_on)
    live = None if op is Op.CREATE else Live(manifest)
    return Step(op, Key.of(manifest), intent, live, **more)


def plan(*steps, owner=None, **more):
    children = {each.key: each.live for each in steps if each.live}
    return Plan(owner or gitsync(), steps, children=children, **more)


def live(api_version: str, kind: str, name: str, **fields: object) -> Live:
    metadata = {
        "name": name,
        "namespace": "shop",
        "uid": f"uid-{name}",
        "generation": 1,
        "resourceVersion": str(next(_versions)),
    }
    return Live({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})


def key(kind: str, name: str, group: str = "") -> Key:
    return Key(group, kind, "shop", name)
