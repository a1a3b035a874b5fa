"""A minimal kopf operator. An event handler needs no finalizer and no progress annotation.

Usage: python -m bench.kopf_operator PLAN.json
"""

import asyncio
import base64
import hashlib
import ssl
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import aiohttp
import kopf
import orjson
import uvloop

AT_ONCE = 32
GROUP = "cache.example.com"
SELECTOR = f"{GROUP}/memcached"

Json = dict[str, Any]


def children(owner: Json) -> tuple[Json, Json]:
    name, namespace = owner["metadata"]["name"], owner["metadata"]["namespace"]
    labels = {
        SELECTOR: name,
        "app.kubernetes.io/name": "memcached",
        "app.kubernetes.io/instance": f"memcached-{name}",
        "app.kubernetes.io/managed-by": "driftmend",
    }
    # driftmend's marks, so that the server stores objects of the same size.
    key = f"{GROUP}/Memcached/{namespace}/{name}"
    digest = base64.b32encode(hashlib.sha256(key.encode()).digest()[:15]).decode().lower()
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name,
        "uid": owner["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    metadata = {
        "name": name,
        "namespace": namespace,
        "labels": labels | {"driftmend.dev/owner": digest},
        "annotations": {"driftmend.dev/owned-by": key},
        "ownerReferences": [reference],
    }
    port = owner["spec"]["containerPort"]
    deployment = {
        "replicas": owner["spec"]["size"],
        "selector": {"matchLabels": {SELECTOR: name}},
        "template": {"metadata": {"labels": labels}, "spec": pod(owner["spec"])},
    }
    service = {
        "clusterIP": "None",
        "selector": {SELECTOR: name},
        "ports": [{"name": "memcached", "port": port, "targetPort": port, "protocol": "TCP"}],
    }
    return (
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": deployment},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
    )


def pod(spec: Json) -> Json:
    port, limit = spec["containerPort"], spec["memoryLimitMB"]
    memory = {"memory": f"{limit + limit // 4 + 32}Mi"}
    probe = {"tcpSocket": {"port": "memcached"}, "timeoutSeconds": 3}
    container = {
        "name": "memcached",
        "image": spec["image"],
        "command": ["memcached"],
        "args": [f"--port={port}", f"--memory-limit={limit}"],
        "ports": [{"name": "memcached", "containerPort": port, "protocol": "TCP"}],
        "resources": {"requests": {"cpu": "50m", **memory}, "limits": memory},
        "readinessProbe": {**probe, "periodSeconds": 5, "failureThreshold": 3},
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
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 11211,
            "runAsGroup": 11211,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
    }


def first_status(metadata: Json) -> Json:
    """That of a resource whose Deployment has just been applied."""
    workload = f"Deployment {metadata['namespace']}/{metadata['name']}"
    rolling = f"{workload}: the rollout is in progress"
    generation = {"observedGeneration": metadata["generation"]}
    common = generation | {"lastTransitionTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
    conditions = [
        {"type": kind, "status": status, "reason": reason, "message": message, **common}
        for kind, status, reason, message in (
            ("Ready", "False", "Progressing", rolling),
            ("Synced", "True", "Synced", "all children match the desired state"),
            ("Available", "False", "Unavailable", f"not available: {workload}"),
            ("Progressing", "True", "Progressing", rolling),
            ("Degraded", "False", "Healthy", "nothing has failed"),
        )
    ]
    scale = {"replicas": 0, "readyReplicas": 0, "selector": f"{SELECTOR}={metadata['name']}"}
    return {**generation, **scale, "conditions": conditions}


async def operate(plan: Json) -> None:
    # kopf's own worker limit would count workers that only wait for their object's next event.
    turns = asyncio.Semaphore(AT_ONCE)

    async def patch(path: str, style: str, body: Json, **params: str) -> None:
        headers, params["fieldManager"] = {"Content-Type": f"application/{style}"}, "kopf"
        async with http.patch(
            path, params=params, data=orjson.dumps(body), headers=headers
        ) as sent:
            await sent.read()

    async def login(**_: Any) -> Any:
        return kopf.ConnectionInfo(server=plan["server"], ca_path=plan["ca"], token=plan["token"])

    async def reconcile(event: Any, **_: Any) -> None:
        owner = event["object"]
        metadata = owner["metadata"]
        is_done = owner["status"]["observedGeneration"] == metadata["generation"]
        if is_done or event["type"] == "DELETED":
            return
        scope, name = f"namespaces/{metadata['namespace']}", metadata["name"]
        async with turns:
            paths = (f"/apis/apps/v1/{scope}/deployments", f"/api/v1/{scope}/services")
            for path, child in zip(paths, children(owner), strict=True):
                await patch(f"{path}/{name}", "apply-patch+yaml", child, force="true")
            path = f"/apis/{owner['apiVersion']}/{scope}/memcacheds/{name}/status"
            await patch(path, "merge-patch+json", {"status": first_status(metadata)})

    kopf.on.login()(login)
    kopf.on.event(GROUP, "v1alpha1", "memcacheds")(reconcile)
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    async with aiohttp.ClientSession(
        plan["server"],
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=plan["ca"])),
        headers={"Authorization": f"Bearer {plan['token']}"},
        raise_for_status=True,
    ) as http:
        await kopf.operator(standalone=True, clusterwide=True, settings=settings)


if __name__ == "__main__":
    uvloop.run(operate(orjson.loads(Path(sys.argv[1]).read_bytes())))
