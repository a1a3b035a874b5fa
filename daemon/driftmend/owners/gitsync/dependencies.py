"""`spec.dependsOn`: whether the GitSyncs that this one waits for are far enough."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.stored import stored_problems
from driftmend.core.wording import short
from driftmend.owners.gitsync.history import ready_up_to
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import stored_history


class Peers(NamedTuple):
    """The other GitSyncs."""

    get: Callable[[Key], Owner | None]
    is_changed_too: Callable[[Key], bool] = lambda _: False
    """In a preview: the change may reach this one too, so its state today says nothing."""


def dependencies(sync: Owner) -> list[Key]:
    return [sync.key._replace(name=each.name) for each in spec_of(sync).depends_on or ()]


def cycle(sync: Owner, peers: Peers) -> Problem | None:
    seen: set[Key] = set()

    def paths(path: list[Key], last: Owner) -> Iterator[list[Key]]:
        for key in dependencies(last):
            if key == sync.key:
                yield [*path, key]
            elif key not in seen and (peer := peers.get(key)):
                seen.add(key)
                yield from paths([*path, key], peer)

    if found := next(paths([sync.key], sync), None):
        message = f"spec.dependsOn has a cycle: {' -> '.join(key.name for key in found)}"
        return Problem(Reason.DEPENDENCY_NOT_READY, message, stuck=True)
    return None


def unready_dependency(sync: Owner, revision: str, peers: Peers) -> Problem | None:
    for key in dependencies(sync):
        if not peers.is_changed_too(key) and (lack := _lack(peers.get(key), sync, revision)):
            what = f"commit {short(revision)}" if revision else "this change"
            message = f"{what} waits for {key}, which {lack}"
            return Problem(Reason.DEPENDENCY_NOT_READY, message, related=key)
    return None


def _lack(peer: Owner | None, sync: Owner, revision: str) -> str | None:
    if peer is None:
        return "does not exist"
    if _awaits_only_handover(peer, sync):
        return None
    status = peer.status
    # Ready speaks of the revision last applied in full, which may lag behind the enforced one.
    current = status.get("observedGeneration") == peer.generation
    current &= status.get("revision") == status.get("enforcedRevision")
    if not current or peer.condition("Ready").get("status") != "True":
        return "is not Ready"
    # One commit often changes both, and being Ready on the one before says nothing about it.
    ours, theirs = spec_of(sync), spec_of(peer)
    if (ours.repo, ours.ref) != (theirs.repo, theirs.ref):
        return None
    applied = ready_up_to(stored_history(peer), status.get("revision"))
    return None if revision in applied else "has not applied it yet"


def _awaits_only_handover(peer: Owner, sync: Owner) -> bool:
    """All that it lacks moves to it from `sync`, so each would wait for the other.

    A list of problems that is cut keeps one of each reason and related object, so it can decide.
    """
    problems = [each for each in stored_problems(peer) if each.reason != Reason.PRUNE_HELD]
    ours = all((p.reason, p.related) == (Reason.OWNED_BY_OTHER, sync.key) for p in problems)
    return bool(problems) and ours and peer.condition("Progressing").get("status") == "False"
