"""deploy/ and its ServiceAccount, as a user gets at them."""

import asyncio
import os
import subprocess
from pathlib import Path

import yaml

from driftmend.programs.fetch import program
from tests.support.access import SYSTEM, Objects
from tests.support.cluster import Cluster, Object
from tests.support.manifests import manifest
from tests.support.repo import write_files
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
IMAGE = "registry.example/driftmend:1"
ACCOUNT = f"system:serviceaccount:{SYSTEM}:driftmend"


def overlay(folder: Path, base: str, *components: str, **more: object) -> str:
    """What kustomize makes of an overlay that sets the image."""
    name, _, tag = IMAGE.partition(":")
    kustomization = {
        "resources": [os.path.relpath(DEPLOY / base, folder)],
        "components": [os.path.relpath(DEPLOY / "components" / c, folder) for c in components],
        "images": [{"name": "driftmend", "newName": name, "newTag": tag}],
    }
    write_files(folder, {"kustomization.yaml": kustomization | more})
    kustomize = asyncio.run(program("kustomize", pinned=True))
    return subprocess.check_output([kustomize, "build", folder], text=True)


def by_name(text: str) -> dict[tuple[str, str], Object]:
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def token_kubeconfig(cluster: Cluster, folder: Path, namespace: str = SYSTEM) -> Path:
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/driftmend/token"
    status, answer = cluster.request("POST", path, {"spec": {}})
    assert status == 201, answer
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": answer["status"]["token"]}
    write_files(folder, {"kubeconfig": config})
    return folder / "kubeconfig"


def may(cluster: Cluster, user: str, verb: str, resource: str, namespace: str = "") -> bool:
    """`resource` is written as for kubectl: `deployments.apps/scale`."""
    named, _, subresource = resource.partition("/")
    plural, _, group = named.partition(".")
    asked = {"group": group, "resource": plural, "subresource": subresource}
    spec = {"user": user, "resourceAttributes": asked | {"verb": verb, "namespace": namespace}}
    review = {"apiVersion": "authorization.k8s.io/v1", "spec": spec}
    return cluster.create("subjectaccessreviews", review)["status"]["allowed"]


def bind(cluster: Cluster, namespace: str, role: str, user: str) -> None:
    binding = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "metadata": {"generateName": "test-"},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "User", "name": user}],
    }
    cluster.create("rolebindings", binding, namespace)


def allow(here: Objects, account: str, **verbs: str) -> None:
    """`allow(here, "deployer", configmaps="*")` lets that ServiceAccount at them in `here`."""
    rbac, user = "rbac.authorization.k8s.io", f"system:serviceaccount:{here.namespace}:{account}"
    rules = [{"apiGroups": ["*"], "resources": [r], "verbs": [verb]} for r, verb in verbs.items()]
    binding = {
        "roleRef": {"kind": "Role", "name": account},
        "subjects": [{"kind": "User", "name": user}],
    }
    here.create(manifest(f"{rbac}/v1", "Role", account, None, rules=rules))
    here.create(manifest(f"{rbac}/v1", "RoleBinding", account, None, **binding))
    eventually(lambda: may(here.cluster, user, "get", next(iter(verbs)), here.namespace))
