"""Kubeconfigs for one real server, and who kubectl and driftmend each turn out to be with them."""

import asyncio
import base64
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from driftmend.kube.client import Client, connect
from driftmend.kube.config import Target
from driftmend.kube.transport import Request
from tests.support.cluster import Cluster
from tests.support.network import refusing_port

V1 = "client.authentication.k8s.io/v1"


async def user_info(client: Client) -> dict[str, Any]:
    body = b'{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}'
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    return (await client.send(Request("POST", path, body=body)))["status"]["userInfo"]


def as_driftmend(target: Target) -> dict[str, Any]:
    async def ask() -> dict[str, Any]:
        async with connect(target) as client:
            return await user_info(client)

    return asyncio.run(ask())


def as_kubectl(cluster: Cluster, target: Target) -> dict[str, Any] | None:
    """None if kubectl fails."""
    flags = [f"--kubeconfig={target.kubeconfig}"] if target.kubeconfig else []
    flags += [f"--context={target.context}"] if target.context else []
    cache = f"--cache-dir={cluster.sandbox.folder / 'kubectl-cache'}"
    with refusing_port() as port:  # where kubectl goes when it has no server
        done = subprocess.run(
            [cluster.kubectl_path, *flags, cache, "auth", "whoami", "--output=json"],
            env=os.environ | {"KUBERNETES_MASTER": f"http://127.0.0.1:{port}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    print("kubectl:", done.stderr)
    return None if done.returncode else json.loads(done.stdout)["status"]["userInfo"]


def b64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def config(cluster: dict[str, Any], user: Any, name: str = "a") -> dict[str, Any]:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
    }


def address_of(cluster: Cluster) -> dict[str, Any]:
    return yaml.safe_load(cluster.kubeconfig.read_text())["clusters"][0]["cluster"]


def written(file: Path, content: Any) -> Target:
    file.write_text(yaml.safe_dump(content))
    return Target(file)


def python_plugin(code: str, **more: Any) -> dict[str, Any]:
    program = {"command": sys.executable, "args": ["-ISc", code]}
    return {"apiVersion": V1, "interactiveMode": "IfAvailable", **program, **more}


def credential(version: str = V1, **status: str) -> str:
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


def robot_token(cluster: Cluster) -> str:
    """A JWT of `ROBOT`."""
    path = "/api/v1/namespaces/default/serviceaccounts"
    cluster.request("POST", path, {"metadata": {"name": "robot"}})
    return cluster.request("POST", f"{path}/robot/token", {"spec": {}})[1]["status"]["token"]


ROBOT = "system:serviceaccount:default:robot"
