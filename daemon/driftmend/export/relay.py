"""Stands between one owner's stack and the real engine. The SDK itself is left as it is.

The stacks of all owners share one Pulumi stack here. So each resource is placed under its owner,
named after its object, and finished as the daemon finishes an intent.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import pulumi
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime import settings
from pulumi.runtime.proto.resource_pb2 import RegisterResourceRequest, RegisterResourceResponse

from driftmend.core.objects.health import health_of
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import reference_to
from driftmend.core.problems import Origin
from driftmend.core.render.intent import Intent
from driftmend.core.render.secrets import secret_values
from driftmend.engine.worker.child import Child, overlaps
from driftmend.export import urns, wire
from driftmend.export.snapshot import Record
from driftmend.planner.render import finished

Register = Callable[[str, Intent, Sequence[str]], tuple[str, Record]]
"""Takes the owner's URN, a child and the URNs that it needs. Gives its URN and its record."""

_IDENTITY = [("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")]


class Relay:
    def __init__(self, owner: Owner, urn: str, register: Register) -> None:
        self._owner = owner
        self._urn = urn
        self._register = register
        self._monitor = settings.get_monitor()
        self._lock = threading.Lock()
        self._absent: set[str] = set()
        """The URNs of what the engine is not told about."""
        self._retained: set[str] = set()

    def attach(self) -> None:
        """Takes the resources that are made from now on in the current context."""
        settings.SETTINGS.monitor = self
        settings.SETTINGS.project = self._owner.key.kind.lower()
        settings.SETTINGS.stack = f"{self._owner.key.namespace}.{self._owner.key.name}"

    def __getattr__(self, call: str) -> Any:
        return getattr(self._monitor, call)

    def RegisterResourceOutputs(self, request: object) -> Empty:
        return Empty()

    def RegisterResource(self, request: RegisterResourceRequest) -> RegisterResourceResponse:
        retain = request.retainOnDelete
        if not request.HasField("retainOnDelete"):
            retain = request.parent in self._retained
        response = self._child(request, retain) if request.custom else None
        if response is None:
            # A stack's own components leave no trace in a cluster, so the state has none.
            with self._lock:
                urn = urns.urn(self._urn, request.type, str(len(self._absent)))
                self._absent.add(urn)
            response = RegisterResourceResponse(urn=urn)
        if retain:
            self._retained.add(response.urn)
        return response

    def _child(
        self, request: RegisterResourceRequest, retain: bool
    ) -> RegisterResourceResponse | None:
        """None while the child's name is unknown."""
        owner, values = self._owner, wire.unpack(request.object)
        if not request.type.startswith("kubernetes:"):
            raise pulumi.RunError(f"{request.type}: only the kubernetes provider is supported")
        if any(overlaps(path, values.unknown) for path in _IDENTITY):
            return None
        metadata = values.data.setdefault("metadata", {})
        metadata["name"] = metadata.get("name") or request.name
        metadata["namespace"] = metadata.get("namespace") or owner.key.namespace
        key = Key.of(values.data)
        child = Child(
            origin=Origin(request.sourcePosition.uri),
            keep=request.protect or retain,
            ignore=list(request.ignoreChanges),
            replace_on=list(request.replaceOnChanges),
            secret_outputs=list(request.additionalSecretOutputs),
            values=values,
        )
        reference = reference_to(owner.manifest) if owner.uid else None
        intent = finished(
            child.intent(), owner.key, reference, secret_values(owner.manifest), owner.shard
        )
        needs = [urn for urn in request.dependencies if urn not in self._absent]
        urn, record = self._register(self._urn, intent, needs)
        outputs = _overlaid(_served(record, intent.type), wire.marked(request.object))
        outputs = _overlaid(outputs, {"metadata": {"name": key.name, "namespace": key.namespace}})
        for name in outputs.keys() & set(request.additionalSecretOutputs):
            outputs[name] = wire.secret(outputs[name])
        return RegisterResourceResponse(
            urn=urn, id=f"{key.namespace}/{key.name}", object=wire.pack(outputs)
        )


def drop_exports() -> None:
    """Exports belong to each owner's status. Here they would overwrite one another."""
    vars(settings.get_root_resource())["output"] = lambda name, value: None


def _served(record: Record, kind: Type) -> Json:
    """What the server adds to a child. As in the daemon, the status only of a healthy one."""
    if record.live is None:
        unknown = dict.fromkeys(("uid", "resourceVersion", "creationTimestamp"), wire.UNKNOWN)
        addresses = dict.fromkeys(("clusterIP", "clusterIPs"), wire.UNKNOWN)
        return {"metadata": unknown} | ({"spec": addresses} if kind == ("v1", "Service") else {})
    healthy = health_of(record.live).ready
    return {name: value for name, value in record.live.items() if healthy or name != "status"}


def _overlaid(live: Any, given: Any) -> Any:
    if wire.is_secret(live) or wire.is_secret(given):
        return given
    if isinstance(live, dict) and isinstance(given, dict):
        return live | {name: _overlaid(live.get(name), value) for name, value in given.items()}
    if isinstance(live, list) and isinstance(given, list):
        return [_overlaid(live[n] if n < len(live) else None, v) for n, v in enumerate(given)]
    return given
