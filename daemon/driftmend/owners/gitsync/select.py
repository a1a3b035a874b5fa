"""Whether a GitSync may move on to its newest commit."""

from collections.abc import Callable, Iterator
from datetime import datetime

from driftmend.core.objects.annotations import FORCE, HOLD, pending_trigger
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.conditions import timestamp
from driftmend.owners.gitsync.history import older_than
from driftmend.owners.gitsync.stored import namespace_flag, prune_guard, source_of, stored_history
from driftmend.owners.gitsync.windows import Windows

Peers = Callable[[Key], Owner | None]
"""Looks up another GitSync."""


def short(revision: str) -> str:
    return revision[:12]


def is_forced(sync: Owner) -> bool:
    return (pending_trigger(sync) or "").startswith(FORCE)


def rolled_back(sync: Owner) -> Problem | None:
    if hold := sync.annotation(HOLD):
        resume = f"driftmend resume gitsync/{sync.key.name}{namespace_flag(sync)}"
        message = f"held at commit {short(hold)} until `{resume}`"
        return Problem(Reason.ROLLED_BACK, message)
    return None


def closed_window(sync: Owner, revision: str, windows: Windows, now: datetime) -> Problem | None:
    if windows.is_open(now) or is_forced(sync):
        return None
    what = f"commit {short(revision)}" if revision else "this change"
    opens = windows.opens_at(now)
    until = f"until the window opens at {timestamp(opens)}" if opens else "as no window ever opens"
    return Problem(Reason.WINDOW_CLOSED, f"{what} waits {until}")


def dependencies(sync: Owner) -> list[Key]:
    return [sync.key._replace(name=entry["name"]) for entry in sync.spec.get("dependsOn") or ()]


def cycle(sync: Owner, peers: Peers) -> Problem | None:
    seen: set[Key] = set()

    def paths(path: list[Key], last: Owner) -> Iterator[list[Key]]:
        for key in dependencies(last):
            if key == sync.key:
                yield [*path, key]
            elif key not in seen and (peer := peers(key)):
                seen.add(key)
                yield from paths([*path, key], peer)

    if found := next(paths([sync.key], sync), None):
        names = " -> ".join(key.name for key in found)
        return Problem(
            Reason.DEPENDENCY_NOT_READY, f"spec.dependsOn has a cycle: {names}", stuck=True
        )
    return None


def unready_dependency(sync: Owner, revision: str, peers: Peers) -> Problem | None:
    for key in dependencies(sync):
        if state := _shortcoming(peers(key), sync, revision):
            message = f"commit {short(revision)} waits for {key}, which {state}"
            return Problem(Reason.DEPENDENCY_NOT_READY, message)
    return None


def _shortcoming(peer: Owner | None, sync: Owner, revision: str) -> str | None:
    if peer is None:
        return "does not exist"
    status = peer.status
    if _awaits_handover(peer, sync):
        return None
    # Ready speaks of the revision last applied in full, which may lag behind the enforced one.
    current = status.get("observedGeneration") == peer.generation
    current &= status.get("revision") == status.get("enforcedRevision")
    if not current or peer.condition("Ready").get("status") != "True":
        return "is not Ready"
    # One commit often changes both, and being Ready on the one before says nothing about it.
    same_branch = all(peer.spec.get(name) == sync.spec.get(name) for name in ("repo", "ref"))
    good = (
        entry["revision"]
        for entry in older_than(stored_history(peer), status.get("revision"))
        if entry.get("ready")
    )
    applied = [status.get("revision"), *good]
    return "has not applied it yet" if same_branch and revision not in applied else None


def _awaits_handover(peer: Owner, sync: Owner) -> bool:
    """All that it lacks moves to it from `sync`, so each would wait for the other."""
    failures = peer.status.get("failures") or ()
    ours = [f for f in failures if f["message"].endswith(f"it belongs to {sync.key}")]
    only_that = all(f in ours or f["reason"] == Reason.PRUNE_HELD for f in failures)
    return bool(ours) and only_that and peer.condition("Progressing").get("status") == "False"


def emptiness(sync: Owner, revision: str, *, missing: bool, has_fallback: bool) -> Problem | None:
    """An empty path is more often a slip than a wish, so the commit before it stays in force."""
    guard = prune_guard(sync, revision)
    if guard.allow_empty:
        return None
    state = "does not exist" if missing else "holds no objects"
    message = f"the path {source_of(sync).path} {state} in commit {short(revision)}"
    if guard.baseline and guard.enabled and has_fallback:
        remedy = f"if that is meant, set spec.prune.allowEmpty or run `{guard.approval}`"
        return Problem(Reason.PRUNE_HELD, f"{message}, so nothing is pruned; {remedy}")
    return Problem(Reason.INVALID_MANIFEST, message) if missing and not guard.baseline else None
