"""Finds out by dry runs how an object can be brought to its manifest.

Nearly always that is a server-side apply. Else it is a patch, which removes as little of what
others hold as the server needs to accept the object.
"""

from dataclasses import dataclass

from driftmend.core.diff.alternatives import conflicting
from driftmend.core.diff.compare import Comparison
from driftmend.core.diff.immutable import lacks_room
from driftmend.core.diff.rejection import cause_text, path_of
from driftmend.core.diff.rewrite import Extra, Rewrite, empties_a_field, other_versions, rewrite
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.managed import PATCHER, Field
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, UnknownKindError
from driftmend.kube.writes import apply_manifest


@dataclass(frozen=True, slots=True)
class Trial:
    after: Json
    """The object as it would be."""
    patch: tuple[Json, ...] | None = None
    """To be sent before the apply, which cannot get there alone."""
    clashes: frozenset[Field] = frozenset()
    """What the patch takes from others."""


async def try_update(cluster: Cluster, live: Live, found: Comparison) -> Trial:
    """Raises the server's refusal if there is no way."""
    if found.matches and not found.is_held_at_another_version() and not empties_a_field(found):
        return Trial(found.after(live.manifest))
    endpoint = await cluster.discovery.endpoint(live.type)
    manifest = found.sent | {"metadata": found.sent["metadata"] | {"uid": live.uid}}
    gone: set[str] = set()
    try:
        answer = await apply_manifest(cluster.client, endpoint, manifest, dry_run=True)
        if not empties_a_field(found):
            return Trial(_validated(found.after(answer), found.sent))
    except ApiError as error:
        if error.is_version_mismatch:
            gone = other_versions(found.live)
        elif error.code == 500 and not error.is_malformed_apply:
            gone = await _gone_versions(cluster, live, found)
        # The dry run of an apply still has what a takeover would remove.
        may_pass = error.code in (400, 403) and found.takeover.removes
        if error.lacks_permission or not (
            error.code == 422 or may_pass or gone or error.is_outdated_object
        ):
            raise
    return await _Patches(cluster, endpoint, live, found.sent, rewrite(found, gone)).least()


def _validated(after: Json, sent: Json) -> Json:
    """Refuses as a newer server would. A fault of the manifest itself is left to the server."""
    if (causes := conflicting(after)) and not conflicting(sent):
        key, faults = Key.of(after), "; ".join(map(cause_text, causes))
        message = f'{key.kind} "{key.name}" is invalid: {faults}'
        raise ApiError(422, {"message": message, "details": {"causes": causes}})
    return after


async def _gone_versions(cluster: Cluster, live: Live, found: Comparison) -> set[str]:
    gone = set()
    for version in other_versions(found.live):
        cluster.discovery.forget(version)
        try:
            await cluster.discovery.endpoint(Type(version, live.key.kind))
        except UnknownKindError:
            gone.add(version)
    return gone


@dataclass(frozen=True, slots=True)
class _Patches:
    cluster: Cluster
    endpoint: Endpoint
    live: Live
    sent: Json
    rewrite: Rewrite

    async def least(self) -> Trial:
        refusal = await self._without([])
        if isinstance(refusal, Trial):
            return refusal
        # What others have stored is not thrown out to make room.
        if lacks_room(refusal.causes):
            raise refusal
        places = [path_of(cause.get("field", ""), self.rewrite.merged) for cause in refusal.causes]
        for suspects in self.rewrite.suspects(places):
            result = await self._without(suspects)
            if isinstance(result, Trial):
                return await self._narrowed(suspects, result)
            if set(map(cause_text, result.causes)) & set(map(cause_text, refusal.causes)):
                break  # the fault is in the manifest
        raise refusal

    async def _narrowed(self, removed: list[Extra], trial: Trial) -> Trial:
        """Puts back all that the server accepts, trying half at a time."""
        untried = [removed]
        while untried:
            part = untried.pop()
            rest = sorted(set(removed) - set(part))
            result = await self._without(rest) if rest else None
            if isinstance(result, Trial):
                removed, trial = rest, result
            elif half := len(part) // 2:
                untried += [part[:half], part[half:]]
        return trial

    async def _without(self, extras: list[Extra]) -> Trial | ApiError:
        """Only the server's own validation is tried again. A policy's denial is final."""
        patch, client = self.rewrite.patch(extras), self.cluster.client
        try:
            after = await client.patch(
                self.endpoint, self.live.key, list(patch), manager=PATCHER, dry_run=True
            )
            _validated(after, self.sent)
        except ApiError as error:
            if error.is_invalid or (extras and error.is_denial):
                return error
            raise
        return Trial(after, patch, frozenset(extra.field for extra in extras))
