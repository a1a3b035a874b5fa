"""A kind of another controller, whose part the test plays."""

from typing import Any

from tests.support.access import Objects
from tests.support.cluster import Object
from tests.support.manifests import crd, manifest
from tests.support.waiting import eventually

GROUP = "operated.example.com"
BUCKET = f"{GROUP}/v1/Bucket"


def bucket_crd() -> Object:
    definition = crd(GROUP, "Bucket")
    definition["spec"]["versions"][0]["subresources"] = {"status": {}}
    return definition


def bucket(name: str, annotations: dict[str, str] | None = None, **spec: Any) -> Object:
    body = manifest(f"{GROUP}/v1", "Bucket", name, None, spec=spec)
    body["metadata"] |= {"annotations": annotations} if annotations else {}
    return body


def stated(name: str, status: str, reason: str = "", message: str = "", **more: Any) -> Object:
    return {"type": name, "status": status, "reason": reason, "message": message} | more


def report(here: Objects, name: str, *conditions: Object, **status: Any) -> None:
    """Writes a Bucket's status, as its controller would."""
    here.patch(BUCKET, f"{name}/status", {"status": status | {"conditions": list(conditions)}})


def until_message(sync: Any, text: str, name: str = "Ready") -> Object:
    """The GitSync's condition, once its message holds the text."""

    def told() -> Object:
        found = {each["type"]: each for each in sync.status.get("conditions", ())}.get(name, {})
        assert text in found.get("message", ""), found
        return found

    return eventually(told)


def with_status(*conditions: Object, of: str = f"{GROUP}/Bucket", **status: Any) -> Object:
    """An object at generation 2, for tests without a cluster."""
    group, kind = of.split("/")
    body = manifest(f"{group}/v1", kind, "logs", "shop", spec={})
    body["metadata"]["generation"] = 2
    return body | {"status": status | ({"conditions": list(conditions)} if conditions else {})}
