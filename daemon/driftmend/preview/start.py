"""Where a preview starts: at the GitSync that reads a change, or at every live resource."""

from collections.abc import Callable
from dataclasses import replace

from driftmend.concurrency import each
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import ADOPT
from driftmend.core.plan.preview import Preview
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import Cluster
from driftmend.owners.gitsync.spec import spec_of
from driftmend.preview.change import Change, locate
from driftmend.preview.gitsync import daemon_of
from driftmend.preview.matching import match, with_spec
from driftmend.preview.walk import Walk
from driftmend.source.git.repository import GitCache


async def preview_change(
    change: Change,
    cluster: Cluster,
    engine: Engine,
    git: GitCache,
    namespace: str | None,
    *,
    renders_all: bool = False,
) -> Preview:
    files, walk = await locate(change), Walk(cluster, engine, git, renders_all=renders_all)
    await walk.load()
    found = match(files.place, walk.gitsyncs.live(), namespace, change.name)
    sync, theirs = found.sync, spec_of(found.sync).default_namespace
    walk.warnings[:0] = found.warnings
    if change.default_namespace not in (None, theirs):
        if sync.uid:
            walk.warn(f"{sync.key} has the default namespace {theirs}, unlike this preview")
        sync = with_spec(sync, defaultNamespace=change.default_namespace or "default")
    sync = _as_flags_say(sync, change, walk.warn)
    if change.repo or change.ref:
        files = await files.at(change.ref or spec_of(sync).ref, git)
    elif sync.uid and not files.is_checkout:
        sync = files.standing_for(sync)
    else:
        files = await files.as_committed()
    walk.gitsyncs.show(files, sync)
    root = await walk.root(sync)
    preview = await walk.preview([root], [sync] if daemon_of(sync) else walk.gitsyncs.live())
    return replace(preview, source=files.describe(sync))


def _as_flags_say(sync: Owner, change: Change, warn: Callable[[str], None]) -> Owner:
    for name, values in change.fields.items():
        if sync.uid and set(values) != set(sync.spec.get(name) or ()):
            warn(f"{sync.key} has another spec.{name} than this preview")
    sync = with_spec(sync, **change.fields)
    if "translate" in change.fields and not sync.uid:  # the question is what a switch would change
        sync.manifest["metadata"]["annotations"] = {ADOPT: "true"}
    return sync


async def preview_live(
    cluster: Cluster, engine: Engine, git: GitCache, namespace: str | None
) -> Preview:
    """What the loaded stacks would do to every custom resource, wherever it came from."""
    walk, cache, stacks = Walk(cluster, engine, git), cluster.cache, engine.kinds
    await walk.load()
    tops = [
        Owner.of(live.manifest)
        for kind in sorted(stacks)
        for live in sorted(cache.all(kind), key=lambda live: live.key)
        if namespace in (None, live.key.namespace) and not live.deleting
        if not (live.parent and live.parent.group_kind in stacks and cache.get(live.parent))
    ]
    return await walk.preview(await each(tops, walk.root), walk.gitsyncs.live())
