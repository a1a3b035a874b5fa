"""Which owners a change in the cache concerns."""

from driftmend.controller.controller import Controller, Why
from driftmend.core.diff.changes import essence
from driftmend.core.objects.health import JOB, is_skipped, job_failure
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.kube.cache import Cache
from driftmend.planner.autoscalers import target_of
from driftmend.reconcile.registry import Registry


def route(
    cache: Cache, registry: Registry, controller: Controller, old: Live | None, new: Live | None
) -> None:
    """A listener for the cache."""

    def enqueue(key: Key | None, why: Why = Why.CHANGED) -> None:
        if key and controller.is_active and (key in registry.states or registry.served(key)):
            controller.enqueue(key, why)
        elif key:
            cache.drop_strays(key)

    versions = [live for live in (old, new) if live]
    key, parents = versions[0].key, dict.fromkeys(live.parent for live in versions if live.parent)
    enqueue(key)
    for parent in parents:
        can_wait = parent in registry.states and _only_reports(old, new)
        (controller.enqueue_soon if can_wait else enqueue)(parent)
    controller.changed(key)
    if (old.controls if old else {}) != (new.controls if new else {}):
        for descendant in cache.descendants(key):
            enqueue(descendant, Why.WOKEN)
    # An autoscaler that does not exist yet cannot have been read, so its target's owner is woken.
    for target in {target_of(old)} ^ {target_of(new)}:
        if target and (scaled := cache.get(target)):
            enqueue(scaled.parent, Why.WOKEN)
    if new and key.group_kind == JOB:
        _note_job(registry, new)


def _only_reports(old: Live | None, new: Live | None) -> bool:
    """A rollout changes a status many times, and none of those is drift."""
    if old is None or new is None or old.parent != new.parent:
        return False
    return essence(old.manifest) == essence(new.manifest)


def _note_job(registry: Registry, job: Live) -> None:
    """Its TTL may remove it before its owner's reconcile begins."""
    if job.owner and (owner := registry.served(job.owner)):
        memory, manifest = registry.state_of(owner).memory, job.manifest
        memory.note_ending(job)
        failed_jobs = memory.failed_jobs
        if (failure := job_failure(manifest)) and not is_skipped(manifest):
            failed_jobs[job.key] = failure
        else:
            failed_jobs.pop(job.key, None)
