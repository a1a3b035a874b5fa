"""The CRDs and the namespace that driftmend needs."""

import asyncio
from collections.abc import Iterable, Sequence

from driftmend.core.diff.changes import essence
from driftmend.core.objects.identity import CRD, NAMESPACE, SYSTEM_NAMESPACE, Json, Key, Type
from driftmend.core.plan.plan import Op
from driftmend.core.problems import DriftmendError
from driftmend.core.render.kind import Kind
from driftmend.install.compatibility import check_changes
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.kube.installed import BINDS, CHILDREN, READS, ever_declared, require_installed
from driftmend.owners.chart.crd import chart_crd
from driftmend.owners.gitsync.crd import gitsync_crd

MANAGER = "driftmend-install"
"""Not the daemon's own, so that a GitSync can manage these objects too."""

_SERVED_WITHIN = 30


def crds(kinds: Iterable[Kind]) -> list[Json]:
    every = [gitsync_crd(), chart_crd(), *(_annotated(kind, None) for kind in kinds)]
    return sorted(every, key=lambda crd: Key.of(crd).name)


def system_namespace() -> Json:
    levels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    return {
        "apiVersion": NAMESPACE.api_version,
        "kind": NAMESPACE.kind,
        "metadata": {"name": SYSTEM_NAMESPACE, "labels": levels},
    }


def base_manifests(kinds: Iterable[Kind]) -> list[Json]:
    return [system_namespace(), *crds(kinds)]


async def checked_manifests(
    cluster: Cluster, kinds: Sequence[Kind]
) -> tuple[list[Json], list[str]]:
    """The base manifests for this cluster, and warnings. Raises if any CRD must not be applied."""
    endpoint = await cluster.discovery.endpoint(CRD)
    by_key: dict[Key, Kind] = {}
    for kind in kinds:
        if (twin := by_key.setdefault(Key.of(kind.crd), kind)) is not kind:
            raise DriftmendError(
                f"{kind.origin}: {kind.type.kind} has the same plural as {twin.type.kind} at "
                f"{twin.origin}; give one of them another with plural= in @stack"
            )
    manifests = {Key.of(each): each for each in base_manifests(kinds)}
    for key, kind in by_key.items():
        manifests[key] = _annotated(kind, await cluster.client.get(endpoint, key))
    definitions = [each for each in manifests.values() if Type.of(each) == CRD]
    warnings = await check_changes(cluster, definitions)
    for key, kind in by_key.items():
        try:  # Only the server can judge a CEL rule, and it must do so before the first write.
            await cluster.client.apply(endpoint, manifests[key], manager=MANAGER, dry_run=True)
        except ApiError as error:
            if error.code not in (400, 422):
                raise
            raise DriftmendError(f"{kind.origin}: nothing was installed: {error}") from error
    return list(manifests.values()), warnings


def _annotated(kind: Kind, stored: Json | None) -> Json:
    lists = {CHILDREN: ever_declared(kind, stored), READS: kind.reads, BINDS: kind.binds}
    texts = {name: ",".join(sorted(map(str, its))) for name, its in lists.items()}
    annotations = {name: text for name, text in texts.items() if text or name == CHILDREN}
    return kind.crd | {"metadata": kind.crd["metadata"] | {"annotations": annotations}}


async def put(cluster: Cluster, manifest: Json) -> Op:
    """Applies the object, unless that would change nothing."""
    client, endpoint = cluster.client, await cluster.discovery.endpoint(Type.of(manifest))
    before = await client.get(endpoint, Key.of(manifest))
    if before:
        after = await client.apply(endpoint, manifest, manager=MANAGER, dry_run=True)
        if essence(after) == essence(before):
            return Op.SAME
    await client.apply(endpoint, manifest, manager=MANAGER)
    return Op.UPDATE if before else Op.CREATE


async def until_served(cluster: Cluster, kinds: list[Type]) -> None:
    for tries_left in reversed(range(_SERVED_WITHIN * 5)):
        for kind in kinds:
            cluster.discovery.forget(kind.api_version)
        try:
            await require_installed(cluster.discovery, kinds)
        except ClusterError as error:
            if not tries_left:
                message = "the CRDs are applied, but not served; `kubectl describe crd` says why"
                raise ClusterError(message) from error
            await asyncio.sleep(0.2)
        else:
            return
