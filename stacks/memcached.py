"""Memcached: a cache of one to three pods behind a headless Service.

Any change to the pod template that this file renders restarts the pods of every Memcached.
"""

from typing import Any, Self

import pulumi_kubernetes as k8s
from _common import UNITS, Resources, amount, canonical, label_value, service_name
from pydantic import Field, model_validator

from driftmend import Resource, Spec, stack

SELECTOR_LABEL = "cache.example.com/memcached"
MEMCACHE_USER = 11211  # as in the official image; the kubelet cannot check a user's name


class MemcachedSpec(Spec):
    """The cache that you want."""

    size: int = Field(1, ge=1, le=3, description="How many pods run.")
    container_port: int = Field(
        11211, ge=1, le=65535, description="The TCP port of memcached, and of the Service."
    )
    memory_limit_mb: int = Field(
        64,
        alias="memoryLimitMB",
        ge=2,  # memcached does not start with less than twice its largest item
        le=1024 * 1024,
        description="The MiB of items that each pod holds. Its memory request and limit follow.",
    )
    image: str = Field(
        "memcached:1.6.39-alpine",
        pattern=r"^\S+$",
        description="An image with memcached on its PATH.",
    )
    resources: Resources | None = Field(
        None, description="Requests and limits that replace the computed ones, key by key."
    )

    @model_validator(mode="after")
    def items_fit_in_memory(self) -> Self:
        # A computed limit always leaves room.
        limit = (self.resources.limits or {}).get("memory") if self.resources else None
        if limit is not None and amount(limit) <= self.memory_limit_mb * UNITS["Mi"]:
            raise ValueError(
                f"resources.limits.memory is {limit}; it must be more than memoryLimitMB "
                f"({self.memory_limit_mb}Mi), or the pods are killed once the cache fills"
            )
        return self


@stack(
    "cache.example.com/v1alpha1",
    "Memcached",
    children=["apps/v1/Deployment", "v1/Service"],
    scale="size",
)
def memcached(cache: Resource[MemcachedSpec]) -> None:
    """A memcached cache: a Deployment, and a headless Service that lists its pods."""
    selector = {SELECTOR_LABEL: label_value(cache.name)}
    labels = {
        **selector,
        "app.kubernetes.io/name": "memcached",
        # Not the bare name, or a Helm release of that name would select these pods.
        "app.kubernetes.io/instance": label_value(f"memcached-{cache.name}"),
        "app.kubernetes.io/managed-by": "driftmend",
    }
    port = cache.spec.container_port
    k8s.apps.v1.Deployment(
        cache.name,
        metadata={"labels": labels},
        spec={
            "replicas": cache.spec.size,
            "selector": {"match_labels": selector},
            "template": {"metadata": {"labels": labels}, "spec": pod(cache.spec)},
        },
    )
    k8s.core.v1.Service(
        service_name(cache.name),
        metadata={"labels": labels},
        spec={
            # Clients shard keys over the pods, so they need each address and no load balancer.
            "cluster_ip": "None",
            "selector": selector,
            "ports": [{"name": "memcached", "port": port, "target_port": port, "protocol": "TCP"}],
        },
    )


def pod(spec: MemcachedSpec) -> Any:
    security: dict[str, Any] = {
        "runAsNonRoot": True,
        "runAsUser": MEMCACHE_USER,
        "runAsGroup": MEMCACHE_USER,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    if spec.container_port < 1024:
        lowest = str(spec.container_port)
        security["sysctls"] = [{"name": "net.ipv4.ip_unprivileged_port_start", "value": lowest}]
    probe = {"tcpSocket": {"port": "memcached"}, "timeoutSeconds": 3}
    container = {
        "name": "memcached",
        "image": spec.image,
        "command": ["memcached"],
        "args": [f"--port={spec.container_port}", f"--memory-limit={spec.memory_limit_mb}"],
        "ports": [{"name": "memcached", "containerPort": spec.container_port, "protocol": "TCP"}],
        "resources": container_resources(spec),
        "readinessProbe": {**probe, "periodSeconds": 5, "failureThreshold": 3},
        # A restart empties the cache, so it comes only after a minute of silence.
        "livenessProbe": {**probe, "periodSeconds": 10, "failureThreshold": 6},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
    }
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": security,
        "containers": [container],
    }


def container_resources(spec: MemcachedSpec) -> dict[str, dict[str, str]]:
    """What the user gave, completed so that no computed request exceeds its limit."""
    given = spec.resources.model_dump(exclude_none=True) if spec.resources else {}
    requests, limits = given.get("requests", {}), given.get("limits", {})
    # memcached's own limit covers only items, not its hash table, threads and connections.
    needed = canonical(f"{spec.memory_limit_mb + spec.memory_limit_mb // 4 + 32}Mi")
    limits.setdefault("memory", max(needed, requests.get("memory", needed), key=amount))
    requests.setdefault("memory", limits["memory"])
    requests.setdefault("cpu", min("50m", limits.get("cpu", "50m"), key=amount))
    return {"requests": requests, "limits": limits}
