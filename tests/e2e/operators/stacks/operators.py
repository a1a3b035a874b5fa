import base64
import secrets

import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions
from pulumi_random import RandomId

from driftmend import CustomResource, Resource, Spec, condition, stack

API = "operators.example.com/v1"


class Fields(Spec):
    version: str = "1"
    how: str = ""


def pod(image, **more):
    return {"spec": {"containers": [{"name": "main", "image": image}], **more}}


def web(name, image, opts=None, **more):
    labels = {"app": name}
    template = pod(image, **more) | {"metadata": {"labels": labels}}
    spec = {"selector": {"match_labels": labels}, "template": template}
    return k8s.apps.v1.Deployment(name, spec=spec, opts=opts)


@stack(API, "Stored", children=["v1/PersistentVolumeClaim", "apps/v1/Deployment"])
def stored(it: Resource[Fields]) -> None:
    spec = {"access_modes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = k8s.core.v1.PersistentVolumeClaim(it.name, spec=spec | {"storage_class_name": "late"})
    source = {"claim_name": claim.metadata.name}
    web(it.name, "app:1", volumes=[{"name": "data", "persistent_volume_claim": source}])


@stack(API, "Migrated", children=["batch/v1/Job", "apps/v1/Deployment"])
def migrated(it: Resource[Fields]) -> None:
    spec = {"ttl_seconds_after_finished": 0, "template": pod("migrate:1", restart_policy="Never")}
    job = k8s.batch.v1.Job(f"{it.name}-{it.spec.version}", spec=spec)
    pulumi.export("finished", job.status.completion_time)
    web(it.name, job.status.succeeded.apply(lambda _: f"app:{it.spec.version}"))


@stack(API, "Login", children=["v1/Secret"])
def login(it: Resource[Fields]) -> None:
    fresh = base64.b64encode(secrets.token_bytes(9)).decode()
    keep = ResourceOptions(ignore_changes=["data"]) if it.spec.how == "ignoring" else None
    if keep:
        first = k8s.core.v1.Secret(it.name, data={"password": fresh}, opts=keep)
    else:
        first = k8s.core.v1.Secret(it.name, string_data={"password": fresh})
    k8s.core.v1.Secret(f"{it.name}-copy", data={"password": first.data["password"]})


@stack(API, "Exporter", children=["apps/v1/Deployment", "v1/ConfigMap"])
def exporter(it: Resource[Fields]) -> None:
    status = web(it.name, f"app:{it.spec.version}").status
    pulumi.export("unavailable", status.unavailable_replicas)
    status.ready_replicas.apply(lambda n: k8s.core.v1.ConfigMap("late", data={"n": str(n)}))


class WrapperStatus(Spec):
    bucket: str | None = None


@stack(
    API,
    "Wrapper",
    children=["backup.example.com/v1/Plan", "v1/ConfigMap"],
    reads=["v1/ConfigMap"],
    columns={"Bucket": "status.bucket"},
)
def wrapper(it: Resource[Fields]) -> WrapperStatus:
    plan = CustomResource(it.name, "backup.example.com/v1", "Plan", spec={"port": 11211})
    data = {
        "bucket": plan.status["bucket"],
        "address": plan.spec["port"].apply(lambda port: f"cache:{port}"),
        "region": k8s.core.v1.ConfigMap.get("site", "site").data["region"],
        "suffix": RandomId("suffix", byte_length=4).hex,
    }
    k8s.core.v1.ConfigMap(it.name, data=data)
    k8s.yaml.v2.ConfigFile("more", file="manifests/more.yaml")
    if it.spec.how != "silent":
        condition("BackedUp", plan.status["ok"], message="the last run", gates_ready=True)
    return WrapperStatus(bucket=plan.status["bucket"])


@stack(API, "Packaged", children=["driftmend.dev/v1alpha1/Chart"])
def packaged(it: Resource[Fields]) -> None:
    spec = {"repo": it.spec.how, "chart": "app", "serviceAccountName": "deployer"}
    chart = CustomResource(it.name, "driftmend.dev/v1alpha1", "Chart", spec=spec)
    pulumi.export("version", chart.status["chart"]["version"])


@stack(API, "Joined", children=["v1/Secret"], reads=["v1/ConfigMap"])
def joined(it: Resource[Fields]) -> None:
    """The spec's `how` is a password, in a Secret that cannot be made at once."""
    if it.spec.version == "generated":
        other = RandomId("salt", byte_length=4).hex
    else:
        other = k8s.core.v1.ConfigMap.get("absent", "absent").data["a"]
    other.apply(lambda text: k8s.core.v1.Secret(it.name, string_data={"a": it.spec.how, "b": text}))
