"""Kinds that run whichever function `spec.case` names."""

import base64
import secrets
from datetime import datetime

import pulumi
import pulumi_kubernetes as k8s
import pulumi_random as random
from pulumi import Output, ResourceOptions

from driftmend import CustomResource, Resource, Spec, condition, stack

ConfigMap, Secret = k8s.core.v1.ConfigMap, k8s.core.v1.Secret
RBAC = "rbac.authorization.k8s.io"
CHILDREN = [
    *("v1/ConfigMap", "v1/Secret", "v1/Service", "apps/v1/Deployment", "batch/v1/Job"),
    *("backup.example/v1/Plan", f"{RBAC}/v1/RoleBinding"),
]
READS = ["v1/ConfigMap", "v1/Secret", "storage.k8s.io/v1/StorageClass", "backup.example/v1/Plan"]


class CaseSpec(Spec):
    case: str
    text: str = ""


class Address(Spec):
    host_name: str
    port: int = 80


class CaseStatus(Spec):
    host: str | None = None
    count: int | None = None
    since: datetime | None = None
    addresses: list[Address] | None = None


@stack("test.example/v1", "Case", children=CHILDREN, reads=READS, also_served=["v1alpha1"])
def case(it: Resource[CaseSpec]) -> CaseStatus | None:
    return globals()[it.spec.case](it)


@stack(
    "test.example/v1",
    "Wide",
    scope="Cluster",
    children=[*CHILDREN, "v1/Namespace"],
    reads=READS,
    binds=["view"],
)
def wide(it: Resource[CaseSpec]) -> CaseStatus | None:
    return globals()[it.spec.case](it)


def evaluate(it):
    made = eval(it.spec.text)
    return made if isinstance(made, Spec) else None


def shows(it):
    ConfigMap("shown", metadata={"namespace": "shop"}, data={"value": eval(it.spec.text)})


def plan(**more):
    return CustomResource("nightly", "backup.example/v1", "Plan", **more)


def deployment(name="web", **more):
    return k8s.apps.v1.Deployment(name, **{"spec": {"replicas": 1}} | more)


def binding(role):
    reference = {"api_group": RBAC, "kind": "ClusterRole", "name": role}
    return k8s.rbac.v1.RoleBinding("b", metadata={"namespace": "a"}, role_ref=reference)


def wraps(it):
    backup = plan(spec={"port": 11211})
    ConfigMap("next", data={"bucket": backup.status["bucket"]["name"]})
    condition("BackedUp", backup.status["ok"], reason="LastRun", message=backup.status["note"])
    return CaseStatus(host=backup.metadata.name, count=backup.status["runs"])


def only_reports(it):
    status = plan().status
    condition("Done", status["ok"] if it.spec.text == "direct" else status["ok"].apply(bool))


def follows_unhealthy(it):
    ready = deployment().status.ready_replicas
    pulumi.export("ready", ready)
    ready.apply(lambda n: ConfigMap("late", data={"n": str(n)}))
    return CaseStatus(count=ready.apply(lambda n: n + 10))


def ignores(it):
    fresh, keep = secrets.token_hex(8), ResourceOptions(ignore_changes=["data", "stringData"])
    if it.spec.text == "data":
        first = Secret("first", data={"pw": base64.b64encode(fresh.encode()).decode()}, opts=keep)
        Secret("copy", data={"pw": first.data["pw"]})
    else:
        first = Secret("first", string_data={"pw": fresh}, opts=keep)
        Secret("copy", string_data={"pw": first.string_data["pw"]})


def generates_all(it):
    made = {
        "password": random.RandomPassword("p", length=12, min_numeric=4, special=False).result,
        "string": random.RandomString("s", length=6, upper=False, special=False).result,
        "id": (an_id := random.RandomId("i", byte_length=4, prefix="x-")).hex,
        "dec": an_id.dec,
        "bytes": random.RandomBytes("b", length=5).hex,
        "integer": random.RandomInteger("n", min=7, max=9).result.apply(str),
        "uuid": random.RandomUuid("u/ü").result,
    }
    ConfigMap("shown", data=made)


def from_files(it):
    def label(args):
        if "kind" in args.props:
            args.props["metadata"]["labels"] = {"of": it.name}
        return pulumi.ResourceTransformationResult(args.props, args.opts)

    options = ResourceOptions(transformations=[label], protect=True)
    group = k8s.yaml.v2.ConfigGroup("g", files=["files/*.yaml"], skip_await=True, opts=options)
    count = group.resources.apply(lambda made: str(len(made)))
    ConfigMap("last", data={"count": count}, opts=ResourceOptions(depends_on=[group]))


def from_text(it):
    text = "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: text}}, data: {{a: {}}}}}"
    k8s.yaml.v2.ConfigGroup("t", yaml=Output.format("---\n" + text, Output.secret("hunter22")))
    address = k8s.core.v1.Service("web").spec.cluster_ip
    listed = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "listed"}}
    k8s.yaml.v2.ConfigGroup("o", objs=[listed | {"data": {"ip": address, "a": "b"}}])
