"""The verbs of the Kubernetes API. `async with connect(target) as client:` opens one."""

import dataclasses
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import orjson

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.managed import MANAGER
from driftmend.kube.access import load_access
from driftmend.kube.config import Target
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import tolerating
from driftmend.kube.transport import Guard, Request, Transport

_PAGE_SIZE = 500


@dataclasses.dataclass(frozen=True, slots=True)
class Client:
    transport: Transport
    user: str | None = None
    """Every request acts with this user's permissions."""
    guard: Guard | None = None
    """Every write must pass it."""

    async def send(self, request: Request) -> Json:
        guard = self.guard if request.writes else None
        if self.user or guard:
            request = dataclasses.replace(request, user=self.user, guard=guard)
        return await self.transport.ask(request)

    async def get(self, endpoint: Endpoint, key: Key) -> Json | None:
        return await self.find(endpoint.item(key))

    async def find(self, path: str) -> Json | None:
        """None if nothing is there."""
        with tolerating(404):
            return await self.send(Request("GET", path))
        return None

    async def pages(
        self,
        endpoint: Endpoint,
        namespace: str = "",
        selector: str = "",
        fields: str = "",
        only_metadata: bool = False,
    ) -> AsyncIterator[Json]:
        """The pages of one list. A 410 means that it expired halfway and must start again."""
        params = {"limit": str(_PAGE_SIZE), "labelSelector": selector, "fieldSelector": fields}
        while True:
            path = endpoint.collection(namespace)
            page = await self.send(Request("GET", path, params, only_metadata=only_metadata))
            page["items"] = page.get("items") or []
            for item in page["items"]:  # the items of built-in kinds come without their type
                item["apiVersion"], item["kind"] = endpoint.type
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            params = {**params, "continue": token}

    async def items(
        self, endpoint: Endpoint, namespace: str = "", selector: str = "", fields: str = ""
    ) -> list[Json]:
        pages = self.pages(endpoint, namespace, selector, fields)
        return [item async for page in pages for item in page["items"]]

    async def create(
        self, endpoint: Endpoint, manifest: Json, *, manager: str = MANAGER, dry_run: bool = False
    ) -> Json:
        params = {"fieldManager": manager} | ({"dryRun": "All"} if dry_run else {})
        path = endpoint.collection(manifest["metadata"].get("namespace", ""))
        return await self.send(Request("POST", path, params, orjson.dumps(manifest)))

    async def replace(self, endpoint: Endpoint, manifest: Json) -> Json:
        path = endpoint.item(Key.of(manifest))
        return await self.send(
            Request("PUT", path, {"fieldManager": MANAGER}, orjson.dumps(manifest))
        )

    async def apply(
        self, endpoint: Endpoint, manifest: Json, *, manager: str = MANAGER, dry_run: bool = False
    ) -> Json:
        params = {"fieldManager": manager, "fieldValidation": "Strict", "force": "true"}
        if dry_run:
            params["dryRun"] = "All"
        path = endpoint.item(Key.of(manifest))
        return await self.send(
            Request("PATCH", path, params, _yaml_safe(manifest), "application/apply-patch+yaml")
        )

    async def patch(
        self,
        endpoint: Endpoint,
        key: Key,
        patch: Json | list[Json],
        *,
        subresource: str = "",
        manager: str = MANAGER,
        dry_run: bool = False,
    ) -> Json:
        """A merge patch, or a JSON patch when given a list of operations."""
        style = "json-patch" if isinstance(patch, list) else "merge-patch"
        path, body = endpoint.item(key, subresource), orjson.dumps(patch)
        params = {"fieldManager": manager} | ({"dryRun": "All"} if dry_run else {})
        return await self.send(Request("PATCH", path, params, body, f"application/{style}+json"))

    async def delete(
        self,
        endpoint: Endpoint,
        key: Key,
        *,
        uid: str,
        resource_version: str | None = None,
        propagation: str = "Background",
        dry_run: bool = False,
    ) -> Json:
        """Deletes that very object and no successor; with a version, only if it is unchanged."""
        options = {
            "preconditions": {"uid": uid, "resourceVersion": resource_version},
            "propagationPolicy": propagation,
            "dryRun": ["All"] if dry_run else None,
        }
        # With a body the server ignores the query. It is there for whoever reads the audit log.
        params = {"dryRun": "All"} if dry_run else {}
        return await self.send(Request("DELETE", endpoint.item(key), params, orjson.dumps(options)))


_NOT_PLAIN_IN_YAML = {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF)
}


def _yaml_safe(manifest: Any) -> bytes:
    # The server reads an apply as YAML, which refuses or folds a few characters that JSON allows.
    body = orjson.dumps(manifest)
    if body.isascii() and b"\x7f" not in body:
        return body
    return body.decode().translate(_NOT_PLAIN_IN_YAML).encode()


@asynccontextmanager
async def connect(target: Target) -> AsyncIterator[Client]:
    transport = Transport(target, await load_access(target))
    try:
        yield Client(transport)
    finally:
        await transport.close()
