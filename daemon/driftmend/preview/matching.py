"""Which GitSync a change is to be compared with."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import marked_owner
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import listing
from driftmend.owners.gitsync.spec import spec_of
from driftmend.source.errors import Refusal
from driftmend.source.exclude import exclusion
from driftmend.source.git.url import identity, redact, ref_name
from driftmend.source.tree import plain


class SelectionError(DriftmendError):
    """The flags do not single out one GitSync."""


@dataclass(frozen=True, slots=True)
class Place:
    """Where a change is."""

    addresses: tuple[str, ...]
    """All that its repository is known by."""
    path: str
    """From the top of the repository, as `plain` spells it."""

    def is_repository_of(self, sync: Owner) -> bool:
        return self.is_at(spec_of(sync).repo)

    def is_at(self, repo: str) -> bool:
        return identity(repo) in map(identity, self.addresses)


@dataclass(frozen=True, slots=True)
class Match:
    sync: Owner
    """For a first sync, it is made up and has no uid."""
    warnings: tuple[str, ...] = ()


def path_of(sync: Owner) -> str:
    return plain(spec_of(sync).path)


def follows(other: Owner, sync: Owner) -> bool:
    """Whether a commit that `sync` gets also reaches `other`, of the same repository."""
    return reaches(sync, spec_of(other).ref, other.status.get("fetchedRevision"))


def reaches(sync: Owner, ref: str | None, fetched: str | None = None) -> bool:
    refs = {ref_name(ref), ref_name(spec_of(sync).ref)}
    if len(refs) == 1 or "HEAD" not in refs:
        return len(refs) == 1
    # Only the remote knows which branch its HEAD is, but the commits that both saw tell too.
    seen = {fetched, sync.status.get("fetchedRevision")}
    return len(seen) == 1 if None not in seen else bool(refs & {"main", "master"})


def match(place: Place, syncs: Sequence[Owner], namespace: str | None, name: str | None) -> Match:
    home = namespace or SYSTEM_NAMESPACE
    alive = sorted((sync for sync in syncs if not sync.deleting), key=lambda sync: sync.key)
    here = [sync for sync in alive if sync.key.namespace == home]
    if named := next((sync for sync in here if sync.key.name == name), None):
        return _named(place, named)
    if found := _readers(place, here):
        return _named(place, _only(found, home, name))
    if elsewhere := _readers(place, alive):
        raise SelectionError(f"this path is read by {_all(elsewhere)}; select it with -n")
    if home != SYSTEM_NAMESPACE:
        raise SelectionError(
            f"no GitSync in {home} reads this path, and -n only selects owners; "
            "for objects without a namespace, use --default-namespace"
        )
    return _first(place, name, {sync.key for sync in syncs}, alive)


def _only(found: Sequence[Owner], namespace: str, name: str | None) -> Owner:
    if name:
        raise SelectionError(
            f"there is no GitSync {namespace}/{name}; this path is read by {_all(found)}"
        )
    if len(found) > 1:
        raise SelectionError(f"{_all(found)} match; choose one with --name")
    return found[0]


def with_spec(sync: Owner, **fields: object) -> Owner:
    return replace(sync, manifest=sync.manifest | {"spec": sync.spec | fields})


def _readers(place: Place, syncs: Sequence[Owner]) -> list[Owner]:
    """Those with this very path; else the nearest around it; else the topmost inside it."""
    ours = [sync for sync in syncs if place.is_repository_of(sync)]
    if exact := [sync for sync in ours if path_of(sync) == place.path]:
        return exact
    around = _nearest_around(ours, place.path)
    inside = [sync for sync in ours if is_within(path_of(sync), place.path)]
    keys = {sync.key for sync in around + inside}
    tops = [sync for sync in inside if marked_owner(sync.manifest) not in keys - {sync.key}]
    return around + tops or inside


def _nearest_around(syncs: Sequence[Owner], path: str) -> list[Owner]:
    around = [sync for sync in syncs if _reads(sync, path)]
    nearest = max((len(path_of(sync)) for sync in around), default=0)
    return [sync for sync in around if len(path_of(sync)) == nearest]


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def _reads(sync: Owner, path: str) -> bool:
    top = path_of(sync)
    if not is_within(path, top):
        return False
    parts = plain(path.removeprefix(top)).split("/")
    try:
        excluded = exclusion(spec_of(sync).exclude or (), top)
    except Refusal:  # reading its path will report that
        return True
    ways = [posixpath.join(*parts[: depth + 1]) for depth in range(len(parts))]
    hidden = any(part.startswith(".") for part in parts)
    return not hidden and not any(excluded(way) or excluded(f"{way}/") for way in ways)


def _named(place: Place, sync: Owner) -> Match:
    """A part of a GitSync's path never stands for all of it: the rest would look deleted."""
    top, warnings = path_of(sync), []
    if not place.is_repository_of(sync):
        repo = redact(spec_of(sync).repo)
        warnings.append(f"{sync.key} reads {repo}; assuming that this is a copy of that repository")
    if top != place.path and not is_within(top, place.path):
        what = f"all of {top}" if top else "the whole repository"
        warnings.append(f"{sync.key} reads {what}, so that is shown, and not {place.path} alone")
    return Match(sync, tuple(warnings))


def first_sync(name: str, place: Place, spec: Json) -> Owner:
    """One that does not exist yet."""
    metadata: Json = {"name": name, "namespace": SYSTEM_NAMESPACE}
    whole = {"repo": place.addresses[0], "path": place.path} | spec
    about = {"apiVersion": GITSYNC.api_version, "kind": GITSYNC.kind, "metadata": metadata}
    return Owner.of(about | {"spec": whole})


def _first(place: Place, name: str | None, taken: Collection[Key], syncs: Sequence[Owner]) -> Match:
    # Under the name of another GitSync, all of that one's children would look deleted.
    names = (name or "default" if n == 1 else f"{name or 'default'}-{n}" for n in count(1))
    keys = (Key(*GITSYNC.group_kind, SYSTEM_NAMESPACE, each) for each in names)
    key = next(key for key in keys if key not in taken)
    warning = "no GitSync reads this repository and path, so this is a first sync"
    if others := [sync for sync in syncs if place.is_repository_of(sync)] or syncs:
        warning += f"; to compare with {'one of ' * (len(others) > 1)}{_all(others)}, pass --name"
    return Match(first_sync(key.name, place, {}), (warning,))


def _all(syncs: Sequence[Owner]) -> str:
    return listing([f"{sync.key} (path {path_of(sync) or '.'})" for sync in syncs], 8)
