"""Notices CRDs that are older than this program. The daemon serves them all the same."""

from collections.abc import Iterable, Iterator

import structlog

from driftmend.core.objects.identity import GroupKind, Json
from driftmend.core.objects.paths import Path, dig, dotted
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.kube.installed import stored_crd
from driftmend.reconcile.kind import OwnerKind
from driftmend.reconcile.registry import Registry
from driftmend.reconcile.status import StatusWriter

log = structlog.get_logger()


class CrdCheck:
    def __init__(self, cluster: Cluster, registry: Registry, status: StatusWriter) -> None:
        self._cluster = cluster
        self._registry = registry
        self._unstorable = status.unstorable
        self._told: dict[GroupKind, list[Path]] = {}

    async def check(self, kinds: Iterable[OwnerKind]) -> None:
        """Says what `install` would add, and keeps the status writer from sending it."""
        for kind in kinds:
            name, ours = kind.type.group_kind, kind.crd()
            try:
                stored = await stored_crd(self._cluster, ours)
            except ApiError as error:  # the status writer then finds out by trying
                log.debug("cannot read a CRD", kind=name.kind, cause=str(error))
                continue
            if stored is None:
                continue
            missing = sorted(_missing(_schema(ours, ours), _schema(stored, ours), ()), key=str)
            self._unstorable[name] = {str(p[1]) for p in missing if p[:-1] == ("status",)}
            if missing and missing != self._told.get(name):
                fields, hint = ", ".join(map(dotted, missing)), "`driftmend install` adds these"
                log.warning("the CRD is out of date", kind=name.kind, missing=fields, hint=hint)
            self._told[name] = missing

    async def were_updated(self) -> bool:
        """Checks those again that lack a status field. True if any has gained one."""
        before = {name: set(fields) for name, fields in self._unstorable.items() if fields}
        await self.check([kind for name, kind in self._registry.kinds.items() if name in before])
        return any(fields - self._unstorable[name] for name, fields in before.items())


def _schema(crd: Json, ours: Json) -> Json:
    """At the version that we use."""
    name = ours["spec"]["versions"][0]["name"]
    version = next((each for each in crd["spec"]["versions"] if each["name"] == name), None)
    return dig(version, "schema", "openAPIV3Schema") or {}


def _missing(ours: Json, stored: Json, path: Path) -> Iterator[Path]:
    if "items" in ours:
        yield from _missing(ours["items"], stored.get("items") or {}, path)
    for name, field in ours.get("properties", {}).items():
        if (theirs := dig(stored, "properties", name)) is not None:
            yield from _missing(field, theirs, (*path, name))
        elif not stored.get("x-kubernetes-preserve-unknown-fields"):
            yield (*path, name)
