"""`spec.dependsOn`: whether the owners that this one waits for are far enough."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.stored import stored_problems
from driftmend.core.wording import short
from driftmend.owners.gitsync.history import ready_up_to
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import stored_history
from driftmend.owners.shared.spec import shared_spec


class Peers(NamedTuple):
    """The other GitSyncs and Charts."""

    get: Callable[[Key], Owner | None]
    are_awaited: bool = True
    """A preview looks only for a cycle at first. It awaits them once it knows what they will do."""


def dependencies(owner: Owner) -> list[Key]:
    key, listed = owner.key, shared_spec(owner).depends_on or ()
    return [each.key(key, each.kind or key.kind)._replace(group=key.group) for each in listed]


def named(revision: str) -> str:
    return f"commit {short(revision)}" if revision else "this change"


def cycle(owner: Owner, peers: Peers) -> Problem | None:
    seen: set[Key] = set()

    def paths(path: list[Key], last: Owner) -> Iterator[list[Key]]:
        for key in dependencies(last):
            if key == owner.key:
                yield [*path, key]
            elif key not in seen and (peer := peers.get(key)):
                seen.add(key)
                yield from paths([*path, key], peer)

    if found := next(paths([owner.key], owner), None):
        message = f"spec.dependsOn has a cycle: {' -> '.join(key.name for key in found)}"
        return Problem(Reason.DEPENDENCY_NOT_READY, message, stuck=True)
    return None


def unready_dependency(owner: Owner, revision: str, peers: Peers) -> Problem | None:
    for key in dependencies(owner) if peers.are_awaited else ():
        if lack := _lack(peers.get(key), owner, revision):
            return waits_for(key, lack, revision)
    return None


def waits_for(dependency: Key, lack: str, revision: str) -> Problem:
    message = f"{named(revision)} waits for {dependency}, which {lack}"
    return Problem(Reason.DEPENDENCY_NOT_READY, message, related=dependency)


def unreadiness(peer: Owner, owner: Owner) -> str | None:
    """What `peer` lacks at the revision that it has, for all that `owner` is concerned."""
    status = peer.status
    # Ready speaks of the revision last applied in full, which may lag behind the enforced one.
    current = status.get("observedGeneration") == peer.generation
    current &= status.get("revision") == status.get("enforcedRevision")
    awaited = "Synced" if peer.spec.get("wait") is False else "Ready"
    is_far_enough = current and peer.condition(awaited).get("status") == "True"
    return None if is_far_enough or _awaits_only_handover(peer, owner) else f"is not {awaited}"


def _lack(peer: Owner | None, owner: Owner, revision: str) -> str | None:
    if peer is None:
        return "does not exist"
    if (lack := unreadiness(peer, owner)) or _awaits_only_handover(peer, owner):
        return lack
    if not peer.key.kind == owner.key.kind == GITSYNC.kind:
        return None
    # One commit often changes both, and being Ready on the one before says nothing about it.
    ours, theirs = spec_of(owner), spec_of(peer)
    if (ours.repo, ours.ref) != (theirs.repo, theirs.ref):
        return None
    applied = ready_up_to(stored_history(peer), peer.status.get("revision"))
    return None if revision in applied else "has not applied it yet"


def _awaits_only_handover(peer: Owner, owner: Owner) -> bool:
    """All that it lacks moves to it from `owner`, so each would wait for the other.

    A list of problems that is cut keeps one of each reason and related object, so it can decide.
    """
    problems = [each for each in stored_problems(peer) if each.reason != Reason.PRUNE_HELD]
    ours = all((p.reason, p.related) == (Reason.OWNED_BY_OTHER, owner.key) for p in problems)
    return bool(problems) and ours and peer.condition("Progressing").get("status") == "False"
