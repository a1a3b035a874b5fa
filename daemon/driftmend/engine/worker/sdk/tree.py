"""The resources of the render that is under way, as the SDK arranges them."""

import asyncio
from collections.abc import Coroutine
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pulumi import Resource, ResourceOptions
from pulumi.runtime import settings

from driftmend.core.objects.paths import Path
from driftmend.core.problems import DriftmendError, Origin
from driftmend.engine.worker.child import Subject
from driftmend.engine.worker.monitor import Answer, Monitor
from driftmend.engine.worker.sdk.secrecy import raised_on_secret

URN: Path = ("@urn",)


@dataclass(slots=True, eq=False)
class Node:
    monitor: Monitor
    urn: str
    lineage: str
    origin: Origin
    retain: bool = False
    parent: "Node | None" = None
    subject: Subject | None = None
    """None for a component."""
    needs: set[Subject] = field(default_factory=set)
    after: set[Subject] = field(default_factory=set)
    """Those of them that `depends_on` names."""
    members: list["Node"] = field(default_factory=list)
    """The objects of a ConfigFile or a ConfigGroup."""
    registered: asyncio.Future[None] | None = None

    async def read(self, path: Path, flat: bool, optional: bool) -> Answer:
        if self.registered:
            await self.registered
        if path == URN or self.subject is None:
            return Answer(self.urn)
        return self.monitor.read(self.subject, path, flat=flat, optional=optional)


@dataclass(slots=True)
class Program:
    monitor: Monitor
    by_urn: dict[str, Node] = field(default_factory=dict)
    by_resource: dict[int, tuple[Node, Resource]] = field(default_factory=dict)

    def add(self, res: Resource, ty: str, name: str, opts: ResourceOptions) -> Node:
        parent = self.node_of(opts.parent) if opts.parent else None
        lineage = f"{parent.lineage}${ty}" if parent and parent.lineage else ty
        retain = opts.retain_on_delete
        if retain is None:
            retain = parent is not None and parent.retain
        origin = vars(res).get("_origin") or self.monitor.here()
        node = Node(self.monitor, urn_of(lineage, name), lineage, origin, retain, parent)
        if (first := self.by_urn.setdefault(node.urn, node)) is not node:
            self.monitor.refuse(
                f"{ty} {name!r} is declared twice, here and at {first.origin}", origin
            )
        self.by_resource[id(res)] = node, res
        return node

    def node_of(self, res: Resource) -> Node:
        return self.by_resource[id(res)][0]

    def start(self, work: Coroutine[Any, Any, None], origin: Origin) -> asyncio.Future[None]:
        """Starts work that the SDK must wait for. Its failure is blamed on `origin`."""

        async def blamed() -> None:
            try:
                await work
            except MemoryError:
                raise
            except Exception as error:
                self.monitor.fail(error, origin, withhold=raised_on_secret(error))
                raise

        task = asyncio.ensure_future(blamed())
        settings._get_rpc_manager().rpcs.append(task)
        return task


CURRENT: ContextVar[Program] = ContextVar("program")


def current() -> Program:
    program = CURRENT.get(None)
    if program is None:
        raise DriftmendError("a resource can be created only inside the function under @stack")
    return program


def urn_of(lineage: str, name: str) -> str:
    return f"urn:pulumi:{settings.get_stack()}::{settings.get_project()}::{lineage}::{name}"
