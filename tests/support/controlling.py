"""What these tests do to owners and read from their children, beside the commands."""

import base64
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tests.support.access import Objects, Sync, conditions
from tests.support.cluster import Object
from tests.support.manifests import manifest
from tests.support.repo import Repo
from tests.support.waiting import eventually

TRIGGER = "driftmend.dev/trigger"
NEVER = "0 0 29 2 *"
"""A schedule that leaves fetching to the test."""
ALWAYS_CLOSED = [{"action": "deny", "schedule": "* * * * *", "duration": "1h"}]


def annotate(objects: Objects, kind: str, name: str, /, **values: str | None) -> None:
    annotations = {f"driftmend.dev/{key}": value for key, value in values.items()}
    objects.patch(kind, name, {"metadata": {"annotations": annotations}})


def annotations_of(live: Object) -> dict[str, str]:
    return live["metadata"].get("annotations", {})


def reconcile_once(objects: Objects, kind: str, name: str) -> dict[str, Object]:
    """The conditions after a reconcile that began after this call. Cheaper than the command."""
    token = uuid.uuid4().hex
    annotate(objects, kind, name, trigger=token)

    def answered() -> dict[str, Object]:
        owner = objects.get(kind, name)
        assert owner.get("status", {}).get("lastHandledTrigger") == token, owner.get("status")
        return conditions(owner)

    return eventually(answered)


def fetch_now(sync: Sync) -> dict[str, Object]:
    return reconcile_once(sync.system, "GitSync", sync.name)


def value(objects: Objects, name: str = "settings") -> str:
    return objects.get("ConfigMap", name)["data"]["key"]


def edit(objects: Objects, name: str = "settings") -> None:
    objects.patch("ConfigMap", name, {"data": {"key": "by hand"}}, "kubectl-edit")


def assert_corrects_drift(objects: Objects, wanted: str) -> None:
    edit(objects)
    eventually(lambda: value(objects) == wanted)


def uid(objects: Objects, kind: str, name: str) -> str:
    return objects.get(kind, name)["metadata"]["uid"]


def store_secret(objects: Objects, name: str, data: Mapping[str, bytes]) -> dict[str, str]:
    """Creates or updates it, and returns a `secretRef`."""
    encoded = {key: base64.b64encode(content).decode() for key, content in data.items()}
    if objects.find("Secret", name):
        objects.patch("Secret", name, {"data": encoded})
    else:
        objects.create(manifest("v1", "Secret", name, None, data=encoded))
    return {"name": name}


def sibling(sync: Sync, suffix: str) -> Sync:
    """Another GitSync of the same repository. It has to be given a default namespace."""
    return Sync(sync.system.cluster, sync.repo, f"{sync.name}-{suffix}")


@contextmanager
def unreachable(repo: Repo) -> Iterator[None]:
    away = repo.path.rename(repo.path.with_name("away"))
    try:
        yield
    finally:
        away.rename(repo.path)


def delete(sync: Sync) -> None:
    sync.delete()
    eventually(lambda: not sync.system.find("GitSync", sync.name))
