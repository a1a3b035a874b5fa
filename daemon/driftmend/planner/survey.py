"""Finds out what a delete would take along, and who still uses the object.

That may be anybody's, in any shard, so the cache cannot say. It lists with the daemon's own
permissions, once for each kind and namespace however many deletes there are.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace

from driftmend.concurrency import each
from driftmend.core.objects.annotations import SUSPEND
from driftmend.core.objects.health import STATEFUL_SET
from driftmend.core.objects.identity import (
    BUILT_IN_OWNERS,
    CRD,
    NAMESPACE,
    GroupKind,
    Json,
    Key,
    Type,
)
from driftmend.core.objects.needs import NEEDED, may_start_pods, needs_of
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.protection import CLAIM, needs_cleanup
from driftmend.core.plan.cascade import ORPHAN, deletes_its_claims, propagation
from driftmend.core.plan.losses import defined_by
from driftmend.core.plan.plan import Plan, Step
from driftmend.core.plan.reach import Bystander, Reach
from driftmend.core.render.scope import is_built_in
from driftmend.core.wording import listing
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import NAMESPACES, PODS, REPLICA_SETS, Endpoint
from driftmend.kube.errors import ApiError, tolerating
from driftmend.kube.served import served_resources
from driftmend.planner.lineage import Lineage
from driftmend.planner.subject import KnownKind

_CLAIMS = Endpoint(Type("v1", CLAIM.kind), "persistentvolumeclaims")
_REVISIONS = Endpoint(Type("apps/v1", "ControllerRevision"), "controllerrevisions")
_WORKLOADS = ("apps/v1/Deployment", "apps/v1/StatefulSet", "apps/v1/DaemonSet", "batch/v1/Job")
_TEMPLATED = map(Type.parse, (*_WORKLOADS, "batch/v1/CronJob"))
_STARTERS = (PODS, REPLICA_SETS, *(Endpoint(each, f"{each.kind.lower()}s") for each in _TEMPLATED))
_BY_PRODUCTS = frozenset(
    {GroupKind("", "Endpoints"), GroupKind("discovery.k8s.io", "EndpointSlice")}
    | {GroupKind(group, "Event") for group in ("", "events.k8s.io")}
)
_IN_EVERY_NAMESPACE = frozenset({("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")})


class Survey:
    """One reading of the cluster."""

    def __init__(self, cluster: Cluster, kinds: Mapping[GroupKind, KnownKind], plan: Plan) -> None:
        self.refusals: dict[tuple[Type, str], ApiError] = {}
        """By kind and namespace: the lists that failed."""
        self._cluster = cluster
        self._plan = plan
        self._lineage = Lineage(cluster, kinds)
        self._lists: dict[tuple[Type, str], list[Json]] = {}
        self._users: dict[str, dict[Key, list[Json]]] = {}
        self._data: dict[str, dict[Key, list[Json]]] = {}

    async def reach(self, step: Step) -> Reach:
        assert step.live is not None
        kind = step.key.group_kind
        if kind in NEEDED:
            return Reach() if step.intent else await self._use_of(step.key)
        if kind == NAMESPACE.group_kind:
            return await self._namespace(step.key.name)
        if kind == CRD.group_kind:
            return await self._resources(step.live.manifest)
        if (is_built_in(kind) and kind != STATEFUL_SET) or propagation(step) == ORPHAN:
            return Reach()
        reach = await self._data_of(step.key, deletes_its_claims(step.live.manifest))
        cache = self._cluster.cache
        keys = cache.descendants(step.key) if kind in self._plan.owner_kinds else ()
        below = list(filter(None, map(cache.get, keys)))
        # A GitSync deletes its children itself, and so spares those that are suspended.
        collected = () if kind in BUILT_IN_OWNERS else below
        return replace(
            reach,
            cleanup_below=any(needs_cleanup(child.manifest) for child in below),
            suspended_below=tuple(sorted(c.key for c in collected if SUSPEND in c.controls)),
        )

    async def _namespace(self, name: str) -> Reach:
        served = await served_resources(self._cluster.client)
        endpoints = {
            endpoint.type.group_kind: endpoint
            for endpoint, _ in reversed(served.found)
            if endpoint.namespaced and {"list", "delete"} <= endpoint.verbs
            if endpoint.type.group_kind not in _BY_PRODUCTS
        }
        lists = await each(list(endpoints.values()), lambda endpoint: self._list(endpoint, name))
        inside = [
            item for some in lists for item in some if Key.of(item)[1::2] not in _IN_EVERY_NAMESPACE
        ]
        takes = [
            found
            for found in await self._bystanders(inside)
            if found.is_child or found.must_survive or not found.above
        ]
        # A kind that the daemon may not list holds none of its children, but a PVC matters.
        unseen = (self._unseen(e, name, matters=kind == CLAIM) for kind, e in endpoints.items())
        silent = served.unread and f"the API {listing(served.unread)} does not answer"
        return Reach(tuple(takes), unseen=next(filter(None, unseen), silent or ""))

    async def _resources(self, crd: Json) -> Reach:
        group, kind = defined_by(crd)
        spec = crd["spec"]
        version = next((each["name"] for each in spec["versions"] if each["served"]), None)
        if version is None:
            return Reach(unseen="it serves no version")
        endpoint = Endpoint(Type(f"{group}/{version}", kind), spec["names"]["plural"])
        takes = await self._bystanders(await self._list(endpoint, ""))
        return Reach(tuple(takes), unseen=self._unseen(endpoint, "", matters=True))

    async def _data_of(self, key: Key, surely_has_some: bool) -> Reach:
        """The PVCs and Namespaces that the garbage collector would delete with it."""
        namespace = key.namespace
        endpoints = [_CLAIMS] if namespace else [_CLAIMS, NAMESPACES]
        if namespace not in self._data:
            listed = [item for e in endpoints for item in await self._list(e, namespace)]
            index = self._data[namespace] = defaultdict(list)
            for item in filter(_is_collected, listed):
                for owner in await self._lineage.collectors(item):
                    index[owner].append(item)
        unseen = self._unseen(_CLAIMS, namespace, matters=surely_has_some)
        takes = await self._bystanders(self._data[namespace].get(key, ()))
        return Reach(tuple(takes), unseen=unseen)

    async def _use_of(self, key: Key) -> Reach:
        namespace = key.namespace
        if namespace not in self._users:
            self._users[namespace] = await self._users_in(namespace)
        users = await self._bystanders(self._users[namespace].get(key, ()))
        if (PODS.type, namespace) in self.refusals:  # then any rollout beside it may be a user
            plan = self._plan
            nearby = (s for s in plan.steps if s.key.namespace == namespace and s.intent)
            users += [
                Bystander(s.key) for s in nearby if plan.runs_pods(s.key) and not plan.is_ready(s)
            ]
        return Reach(users=tuple(users))

    async def _users_in(self, namespace: str) -> dict[Key, list[Json]]:
        """Of what is to be pruned. All other pods are let go of page by page."""
        unwanted = {step.key for step in self._plan.steps if step.intent is None}
        index = defaultdict(list)
        for endpoint in _STARTERS:
            async for item in self._items(endpoint, namespace):
                if endpoint == REPLICA_SETS:  # they link pods upwards, and may only be listed
                    item["metadata"].pop("managedFields", None)
                    self._lineage.learn([item])
                if may_start_pods(item):
                    for key in unwanted & (needs_of(item) | await self._needs_of_old_pods(item)):
                        index[key].append(_head(item))
        self._lineage.learn(user for users in index.values() for user in users)
        return index

    async def _needs_of_old_pods(self, workload: Json) -> set[Key]:
        """Below its partition, a StatefulSet makes a lost pod again from the old revision."""
        if not dig(workload, "spec", "updateStrategy", "rollingUpdate", "partition"):
            return set()
        name, found = dig_as(str, workload, "status", "currentRevision"), None
        key = Key(*_REVISIONS.type.group_kind, workload["metadata"]["namespace"], name)
        with tolerating(403):  # its pods, while they exist, say the same
            found = await self._cluster.client.get(_REVISIONS, key) if name else None
        return needs_of(workload | {"spec": dig(found, "data", "spec")})

    async def _bystanders(self, manifests: Sequence[Json]) -> list[Bystander]:
        staying = (each for each in manifests if "deletionTimestamp" not in each["metadata"])
        found = [await self._lineage.bystander(manifest) for manifest in staying]
        return sorted(filter(None, found), key=lambda each: (not each.must_survive, each.key))

    async def _list(self, endpoint: Endpoint, namespace: str) -> list[Json]:
        slot = (endpoint.type, namespace)
        if slot not in self._lists:
            self._lists[slot] = [_head(item) async for item in self._items(endpoint, namespace)]
            self._lineage.learn(self._lists[slot])
        return self._lists[slot]

    async def _items(self, endpoint: Endpoint, namespace: str) -> AsyncIterator[Json]:
        try:
            async for page in self._cluster.client.pages(endpoint, namespace):
                for item in page["items"]:
                    yield item
        except ApiError as error:
            if error.code != 404:  # the kind has just gone, and its objects with it
                self.refusals[endpoint.type, namespace] = error

    def _unseen(self, endpoint: Endpoint, namespace: str, *, matters: bool) -> str:
        """`matters` says whether a lack of permission counts. Any other failure does."""
        error = self.refusals.get((endpoint.type, namespace))
        if error is None or (error.code == 403 and not matters):
            return ""
        return f"cannot list {endpoint.plural}: {error}"


def _head(manifest: Json) -> Json:
    return {name: manifest[name] for name in ("apiVersion", "kind", "metadata")}


def _is_collected(manifest: Json) -> bool:
    """A PVC that a pod owns is scratch space."""
    references = dig_as(list, manifest, "metadata", "ownerReferences")
    return any(reference["kind"] != "Pod" for reference in references)
