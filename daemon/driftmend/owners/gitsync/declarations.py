"""Finds one of Flux's resources, such as a HelmRepository, in the directory of another GitSync.

It is never applied, so no server has checked that its GitSync may write it. These rules do.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.translated import FLUX
from driftmend.kube.cache import Cache
from driftmend.owners.shared.lookups import Declaration
from driftmend.reconcile.controls import inherited_by
from driftmend.reconcile.registry import Registry
from driftmend.source.git.url import redact
from driftmend.translate.resource import Resource


@dataclass(frozen=True, slots=True)
class Declarers:
    cache: Cache
    registry: Registry
    declared_by: Callable[[Owner], Awaitable[Mapping[Key, Resource]]]

    async def __call__(self, reader: Key, wanted: Key, likely: Sequence[Key]) -> Declaration:
        asker = self.registry.owner(reader)
        above = inherited_by(asker, self.cache, self.registry.kinds).owners if asker else ()
        others = sorted(live.key for live in self.cache.all(GITSYNC.group_kind))
        trusted = [k for k in others if k != reader and _is_trusted(k, reader, wanted, above)]
        for key in dict.fromkeys([*(each for each in likely if each in trusted), *trusted]):
            other = self.registry.owner(key)
            if other and FLUX in dig_as(list, other.spec, "translate"):
                found = (await self.declared_by(other)).get(wanted)
                if found and _may_see(reader, found):
                    return Declaration(found, [key])
        return Declaration(None, trusted)


def _is_trusted(declarer: Key, reader: Key, wanted: Key, above: Sequence[Key]) -> bool:
    """A tenant speaks only for its own namespace, and only to itself and to the platform."""
    if declarer.namespace in (SYSTEM_NAMESPACE, reader.namespace) or declarer in above:
        return True
    return reader.namespace == SYSTEM_NAMESPACE and declarer.namespace == wanted.namespace


def _may_see(reader: Key, resource: Resource) -> bool:
    url = dig_as(str, resource.spec, "url")
    has_secret = bool(resource.document.secret) or redact(url) != url
    return not has_secret or reader.namespace in (SYSTEM_NAMESPACE, resource.key.namespace)
