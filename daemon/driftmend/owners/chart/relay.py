"""Answers helm's questions about the cluster, on loopback and for one render.

helm holds no credential. A `lookup` is passed on as a read by the Chart's own identity, and
nothing else is passed on at all. The address holds a token, as Go sends no header without TLS.
"""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import orjson
from aiohttp import web

from driftmend.core.objects.identity import Json, Key
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.owners.chart.capabilities import Capabilities

Lookup = Callable[[Endpoint, Key], Awaitable[Json | None]]
"""A key without a name asks for a list."""


@dataclass(slots=True)
class Relay:
    capabilities: Capabilities
    lookup: Lookup
    address: str = ""
    outage: ClusterError | None = None
    """Set if the cluster did not answer, which says nothing against the chart."""
    _token: str = field(default_factory=lambda: secrets.token_hex(16))

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.address = f"http://127.0.0.1:{runner.addresses[0][1]}/{self._token}"
            yield self.address
        finally:
            await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        token, *parts = request.rel_url.parts[1:] or ("",)
        if request.method != "GET" or not secrets.compare_digest(
            token.encode(), self._token.encode()
        ):
            return _refusal(403, "only reads are relayed")
        if parts in (["api"], ["apis"]):
            return self._discovery(request.headers.get("Accept", ""), is_core=parts == ["api"])
        try:
            found = await self._answer(parts)
        except ApiError as error:
            return _refusal(error.code, str(error))
        except ClusterError as error:
            self.outage = error
            return _refusal(400, str(error))
        return _refusal(404, "not found") if found is None else _reply(200, found)

    async def _answer(self, parts: list[str]) -> Json | None:
        match parts:
            case ["version"]:
                return self.capabilities.version
            case ["api", version, *rest]:
                return await self._within(version, rest)
            case ["apis", group, version, *rest]:
                return await self._within(f"{group}/{version}", rest)
        return None

    def _discovery(self, accepted: str, *, is_core: bool) -> web.Response:
        """In the aggregated form, which spares helm a request for each group."""
        version = "v2" if "v=v2;" in accepted else "v2beta1"
        groups: dict[str, dict[str, list[Json]]] = {}
        for each in self.capabilities.endpoints:
            group, _, its_version = each.type.api_version.rpartition("/")
            if is_core == (not group):
                groups.setdefault(group, {}).setdefault(its_version, []).append(
                    {
                        "resource": each.plural,
                        "responseKind": {"kind": each.type.kind},
                        "scope": "Namespaced" if each.namespaced else "Cluster",
                    }
                )
        items = [
            {
                "metadata": {"name": name},
                "versions": [{"version": v, "resources": listed} for v, listed in its.items()],
            }
            for name, its in groups.items()
        ]
        kind = f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
        return web.Response(body=orjson.dumps({"items": items}), headers={"Content-Type": kind})

    async def _within(self, api_version: str, parts: list[str]) -> Json | None:
        served = [e for e in self.capabilities.endpoints if e.type.api_version == api_version]
        if served and not parts:
            resources = [
                {
                    "name": e.plural,
                    "kind": e.type.kind,
                    "namespaced": e.namespaced,
                    "verbs": ["get"],
                }
                for e in served
            ]
            return {"kind": "APIResourceList", "groupVersion": api_version, "resources": resources}
        namespace = ""
        if len(parts) > 2 and parts[0] == "namespaces":
            _, namespace, *parts = parts
        endpoint = next((each for each in served if parts[:1] == [each.plural]), None)
        if endpoint is None or len(parts) > 2 or {namespace, *parts} & {".", ".."}:
            return None
        return await self.lookup(
            endpoint, Key(*endpoint.type.group_kind, namespace, "".join(parts[1:]))
        )


def _refusal(code: int, message: str) -> web.Response:
    reason = {403: "Forbidden", 404: "NotFound"}.get(code, "")
    status = {"status": "Failure", "code": code, "reason": reason, "message": message}
    return _reply(code, {"kind": "Status", "apiVersion": "v1"} | status)


def _reply(code: int, body: Json) -> web.Response:
    return web.Response(status=code, body=orjson.dumps(body), content_type="application/json")
