"""The resources that every contender reconciles, and the writes that this takes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import cycle

import orjson

from driftmend.concurrency import each
from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.shard import SHARD
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.status.stack import resource_fields
from driftmend.core.status.status import desired_status, findings_of
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import Endpoint
from driftmend.planner.stack import StackRenderer

MEMCACHED = Type("cache.example.com/v1alpha1", "Memcached")
MEMCACHEDS = Endpoint(MEMCACHED, "memcacheds")
DEPLOYMENTS = Endpoint(Type("apps/v1", "Deployment"), "deployments")
SERVICES = Endpoint(Type("v1", "Service"), "services")
NAMESPACE = "bench"

Write = tuple[str, str, str]
"""A PATCH: its path, content type and body."""


def name_of(number: int) -> str:
    return f"cache-{number}"


def size_of(number: int) -> int:
    return 1 + number % 3


def memcached(name: str, size: int) -> Json:
    return {
        "apiVersion": MEMCACHED.api_version,
        "kind": MEMCACHED.kind,
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"size": size},
    }


async def populate(cluster: Cluster, count: int, shards: Sequence[str] = ()) -> list[Json]:
    resources = [memcached(name_of(number), size_of(number)) for number in range(count)]
    for resource, shard in zip(resources, cycle(shards)):
        resource["metadata"]["labels"] = {SHARD: shard}
    return await each(resources, partial(cluster.client.create, MEMCACHEDS, manager="bench"))


async def writes_for(cluster: Cluster, engine: Engine, resource: Json) -> list[Write]:
    """The very children and status that driftmend writes for this resource."""
    owner = Owner.of(resource)
    render = await StackRenderer(engine, cluster.discovery).render(owner, {})
    writes, steps = [], []
    for intent in render.intents:
        path = (await cluster.discovery.endpoint(intent.type)).item(intent.key)
        apply = f"{path}?fieldManager=driftmend&force=true&fieldValidation=Strict"
        writes.append((apply, "application/apply-patch+yaml", intent.body.decode()))
        steps.append(Step(Op.SAME, intent.key, intent, Live(intent.manifest)))
    plan = Plan(owner, tuple(steps), children={s.key: s.live for s in steps if s.live})
    findings = findings_of(plan, Gated((), (), ()), InheritedControls(), {})
    fields = resource_fields(plan, engine.kinds[MEMCACHED.group_kind], {})
    status = desired_status(owner, findings, fields, datetime.now(UTC), None)
    path = (await cluster.discovery.endpoint(MEMCACHED)).item(owner.key, "status")
    body = orjson.dumps({"status": status}).decode()
    return [*writes, (f"{path}?fieldManager=driftmend", "application/merge-patch+json", body)]
