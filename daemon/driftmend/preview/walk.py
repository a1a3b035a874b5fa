"""Follows the daemon's own plan down through every level of children. It writes nothing."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from driftmend.concurrency import each
from driftmend.core.cron import ScheduleError
from driftmend.core.objects.annotations import InheritedControls, identity_of
from driftmend.core.objects.identity import GITSYNC, GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import must_survive
from driftmend.core.plan.gate import Gated, Held, Rules, gate
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.preview import Branch, Preview
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.wording import listing
from driftmend.engine import Engine
from driftmend.engine.code import fingerprint
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.kube.transport import Request
from driftmend.owners.gitsync.select import closed_window, cycle, rolled_back
from driftmend.owners.gitsync.stored import deletes_children, prune_guard, source_of, windows_of
from driftmend.planner.adoption import may_inherit
from driftmend.planner.lineage import standing_below, standing_of
from driftmend.planner.planner import Planner
from driftmend.preview.change import Change, locate
from driftmend.preview.dry_run import DryRun
from driftmend.preview.matching import follows, match, path_of, with_spec
from driftmend.source.contents import Contents
from driftmend.source.git.repository import GitCache

Reader = Callable[[Owner], Awaitable[Contents | None]]
"""What a GitSync would find after the change; None if the change is not in its repository."""


async def preview_change(
    change: Change,
    cluster: Cluster,
    engine: Engine,
    git: GitCache,
    namespace: str | None,
    now: datetime,
) -> Preview:
    files, previewer = await locate(change), Previewer(cluster, engine, now)
    found = match(files.place, await previewer.load(), namespace, change.name)
    sync, warnings = found.sync, list(found.warnings)
    if change.default_namespace not in (None, source_of(sync).default_namespace):
        if sync.uid:
            theirs = source_of(sync).default_namespace
            warnings.append(f"{sync.key} has the default namespace {theirs}, unlike this preview")
        sync = with_spec(sync, defaultNamespace=change.default_namespace or "")
    if change.repo or change.ref:
        files = await files.at(change.ref or sync.spec.get("ref"), git)
    elif sync.uid and not files.is_checkout:
        sync = files.standing_for(sync)
    place = replace(files.place, addresses=(*files.place.addresses, sync.spec["repo"]))

    async def read(other: Owner) -> Contents | None:
        if other is sync:
            return await files.read(sync)
        is_whole = files.is_checkout or files.commit
        reached = is_whole and place.is_repository_of(other) and follows(other, sync)
        return await files.read(other) if reached else None

    preview = await previewer.of_change(sync, read, files.revision)
    return replace(preview, warnings=(*warnings, *preview.warnings), source=files.describe(sync))


async def preview_live(
    cluster: Cluster, engine: Engine, namespace: str | None, now: datetime
) -> Preview:
    previewer = Previewer(cluster, engine, now)
    await previewer.load()
    return await previewer.of_live_owners(namespace)


async def _nothing(_: Owner) -> None:
    return None


@dataclass(frozen=True, slots=True)
class _Visited(Cluster):
    """The daemon may act as a GitSync's service account. Somebody who previews often may not."""

    barred: set[str] = field(default_factory=set)

    def acting_as(self, user: str | None) -> Cluster:
        return Cluster.acting_as(self, None if user in self.barred else user)

    async def may_act_as(self, user: str) -> bool:
        try:
            await self.acting_as(user).client.send(Request("GET", "/version"))
        except ApiError as error:
            if error.code != 403:
                raise
            self.barred.add(user)
        return user not in self.barred


class Previewer:
    """Call `load`, and then one of `of_change` and `of_live_owners`."""

    def __init__(self, cluster: Cluster, engine: Engine, now: datetime) -> None:
        self._cluster = _Visited(cluster.client, cluster.discovery, cluster.cache)
        self._engine = engine
        self._read: Reader = _nothing
        self._now = now
        self._planner = Planner(self._cluster, engine, self, previewing=True)
        self._timezone = "UTC"
        self._uninstalled: set[GroupKind] = set()
        self._revision: str | None = None
        self._contents: dict[tuple[Key, str], tuple[Contents, Render] | None] = {}
        self._warnings: list[str] = []
        self._seen: set[Key] = set()

    async def load(self) -> list[Owner]:
        """Reads the owners in the cluster, and returns the GitSyncs among them."""
        await self._planner.load()
        for kind in (GITSYNC, *(kind.type for kind in self._engine.kinds.values())):
            if await self._cluster.discovery.any_version(kind) is None:
                self._uninstalled.add(kind.group_kind)
            await self._cluster.cache.track(kind, whole=True)
        if names := sorted(kind.kind for kind in self._uninstalled):
            self._warnings.append(
                f"the cluster has no CRD for {listing(names)}; run `driftmend install` first"
            )
        self._dry_run = DryRun(self._cluster, self._planner.steps, self._uninstalled)
        syncs = self._gitsyncs()
        zones = (_daemon_of(sync).get("timezone") for sync in syncs)
        self._timezone = next(filter(None, zones), "UTC")
        return syncs

    async def of_change(self, sync: Owner, read: Reader, revision: str | None = None) -> Preview:
        """What a sync of what `read` finds would do. For a first sync, `sync` has no uid."""
        self._read, self._revision = read, revision
        inherited = standing_of(sync, self._cluster.cache, self._engine.kinds)
        root = await self._branch(sync, inherited, None)
        if any(step.key == sync.key and step.changes for step in root.plan.steps):
            self._warnings.append(
                f"{sync.key} changes itself; what its new settings would do is not shown"
            )
        return self._preview([root], [sync] if _daemon_of(sync) else self._gitsyncs())

    async def of_live_owners(self, namespace: str | None = None) -> Preview:
        """What the loaded stacks would do to every custom resource, wherever it came from."""
        cache, kinds = self._cluster.cache, self._engine.kinds
        tops = [
            Owner.of(live.manifest)
            for kind in sorted(kinds)
            for live in sorted(cache.all(kind), key=lambda live: live.key)
            if namespace in (None, live.key.namespace) and not live.deleting
            if not (live.parent and live.parent.group_kind in kinds and cache.get(live.parent))
        ]
        roots = await each(
            tops, lambda top: self._branch(top, standing_of(top, cache, kinds), None)
        )
        return self._preview(roots, self._gitsyncs())

    async def claimants(self, sync: Owner, keys: Collection[Key]) -> Mapping[Key, Key]:
        found: dict[Key, Key] = {}
        for other in self._gitsyncs():
            if may_inherit(other.key, sync.key) and (files := await self._files_of(other)):
                found |= {i.key: other.key for i in files.intents if i.key in keys}
        return found

    async def has_let_go(self, holder: Owner, key: Key) -> bool:
        files = await self._files_of(holder)
        return bool(
            files
            and files.intents
            and not files.problems
            and all(i.key != key for i in files.intents)
        )

    def _gitsyncs(self) -> list[Owner]:
        return [Owner.of(live.manifest) for live in self._cluster.cache.all(GITSYNC.group_kind)]

    def _preview(self, roots: list[Branch], syncs: list[Owner]) -> Preview:
        ours = fingerprint(self._engine)
        for theirs in filter(None, map(_daemon_of, syncs)):
            if differing := [name for name in ours if theirs.get(name) != ours[name]]:
                self._warnings.append(
                    f"this command and the daemon differ in their {listing(differing)}, "
                    "so the daemon may do something else than is shown here"
                )
        if unchecked := sorted(map(str, self._dry_run.unchecked)):
            self._warnings.append(
                f"the server cannot check {listing(unchecked)} before the rest is applied"
            )
        local = self._planner.steps.had_to_estimate
        if local:
            self._warnings.append(
                "dry runs are not allowed for this user, so objects were compared locally, "
                "without the server's defaults, validation and webhooks"
            )
        return Preview(tuple(roots), local, tuple(dict.fromkeys(self._warnings)))

    async def _render(self, sync: Owner, contents: Contents) -> Render:
        namespace = source_of(sync).default_namespace
        return await self._planner.renderer.from_files(sync.key, contents, namespace, sync.shard)

    async def _files_of(self, sync: Owner) -> Render | None:
        found = await self._found_by(sync)
        return found[1] if found else None

    async def _found_by(self, sync: Owner) -> tuple[Contents, Render] | None:
        """A nested GitSync is asked about both as it is and as the change would leave it."""
        if not sync.spec.get("repo"):
            return None
        slot = (sync.key, f"{source_of(sync).digest} {sync.spec.get('ref')}")
        if slot not in self._contents:
            contents = await self._read(sync)
            found = (contents, await self._render(sync, contents)) if contents else None
            self._contents[slot] = found
        return self._contents[slot]

    async def _intended_by(self, sync: Owner) -> Render:
        found = await self._found_by(sync)
        assert found is not None
        contents, files = found
        self._warnings += contents.warnings
        if (user := identity_of(sync)) and not await self._cluster.may_act_as(user):
            self._warnings.append(
                f"this user may not act as {user}, so the rights of {sync.key} are not checked"
            )
        if files.intents or files.problems:
            return files
        path, guard = path_of(sync) or ".", prune_guard(sync, self._revision)
        if contents.missing and not guard.baseline and not guard.allow_empty:
            message = f"the path {path} does not exist"
            return Render(problems=(Problem(Reason.INVALID_MANIFEST, message),))
        self._warnings.append(f"the path {path} holds no objects")
        return files

    async def _branch(
        self, owner: Owner, inherited: InheritedControls, waits: Problem | None
    ) -> Branch:
        """`waits` is why the change to this owner itself is held, and with it all that follows."""
        self._seen.add(owner.key)
        files, rules = None, Rules(inherited=inherited, atomic=True)
        if owner.is_gitsync:
            files = await self._intended_by(owner)
            rules = Rules(prune_guard(owner, self._revision), inherited)
            waits = waits or self._waiting(owner, self._revision)
        plan = await self._dry_run.verified(await self._planner.plan(owner, inherited, files))
        gated = gate(plan, rules)
        if waits:
            gated = Gated((), (*gated.held, *(Held(s, waits) for s in gated.allowed)), gated.kept)
        held = {entry.step.key: entry.why for entry in gated.held}
        kept = {step.key for step in gated.kept}
        owners = [
            step
            for step in plan.steps
            if self._is_owner(step.key) and step.key not in kept and step.key not in self._seen
        ]
        below = await each(owners, lambda step: self._below(step, inherited, held.get(step.key)))
        return Branch(plan, gated, {s.key: b for s, b in zip(owners, below, strict=True) if b})

    def _waiting(self, sync: Owner, revision: str | None) -> Problem | None:
        if revision and revision == sync.status.get("enforcedRevision"):
            return None
        try:
            windows = windows_of(sync, _daemon_of(sync).get("timezone") or self._timezone)
        except ScheduleError as error:
            return Problem(Reason.INVALID_MANIFEST, str(error))
        peers = {peer.key: peer for peer in self._gitsyncs()}
        closed = closed_window(sync, revision or "", windows, self._now)
        return rolled_back(sync) or cycle(sync, peers.get) or closed

    def _is_owner(self, key: Key) -> bool:
        return key.group_kind in self._engine.kinds or key.group_kind == GITSYNC.group_kind

    async def _below(
        self, step: Step, above: InheritedControls, held: Problem | None
    ) -> Branch | None:
        if step.live and step.op is Op.DELETE:
            return await self._doomed(step.live, held)
        if step.problem or (step.intent and step.intent.unknown):
            manifest, held = step.live.manifest if step.live else None, None  # it stays as it is
        elif step.update:
            manifest = step.update.after
        else:
            subject = step.live if step.op is Op.SAME else step.intent
            manifest = subject.manifest if subject else None
        if manifest is None:
            return None
        owner = Owner.of(manifest)
        if owner.is_gitsync and await self._files_of(owner) is None:
            if step.op is not Op.SAME:
                self._warnings.append(
                    f"{owner.key} reads another source; its children are not shown"
                )
            return None
        branch = await self._branch(owner, standing_below(above, owner), held)
        if held and held.is_fault and step.live and not owner.is_gitsync:
            return await self._with_mending(branch, Owner.of(step.live.manifest), above)
        return _remade(branch) if step.op is Op.REPLACE and not owner.is_gitsync else branch

    async def _with_mending(self, held: Branch, live: Owner, above: InheritedControls) -> Branch:
        """While a change to an owner is held, its children are still mended to what it is now."""
        inherited = standing_below(above, live)
        plan = await self._planner.plan(live, inherited)
        mends = {
            step.key: step for step in gate(plan, Rules(inherited=inherited, atomic=True)).allowed
        }
        steps = {step.key: step for step in held.plan.steps} | mends
        waiting = tuple(entry for entry in held.gated.held if entry.step.key not in mends)
        gated = Gated(tuple(mends.values()), waiting, held.gated.kept)
        return Branch(replace(held.plan, steps=tuple(steps.values())), gated, held.below)

    async def _doomed(self, live: Live, held: Problem | None) -> Branch | None:
        """The children that go with a deleted owner."""
        owner = Owner.of(live.manifest)
        self._seen.add(owner.key)
        if owner.is_gitsync and not deletes_children(owner):
            return None
        children = await self._planner.children_of(owner)
        steps = [Step(Op.DELETE, key, live=child) for key, child in sorted(children.items())]
        going = [step for step in steps if step.live and not must_survive(step.live.manifest)]
        below = {}
        for step in going:
            if step.live and self._is_owner(step.key) and step.key not in self._seen:
                below[step.key] = await self._doomed(step.live, held)
        gated = Gated(
            () if held else tuple(going),
            tuple(Held(step, held) for step in going) if held else (),
            tuple(step for step in steps if step not in going),
        )
        plan = Plan(owner, tuple(steps), children=children, owner_kinds=self._engine.kinds)
        return Branch(plan, gated, {key: branch for key, branch in below.items() if branch})


def _daemon_of(sync: Owner) -> Mapping[str, str]:
    return sync.status.get("reconciledBy") or {}


def _remade(branch: Branch) -> Branch:
    """The collector takes a replaced owner's children, and the new owner makes them again."""

    def remade(step: Step) -> Step:
        goes = step.intent and step.live and step.live.controller
        return replace(step, op=Op.REPLACE) if goes else step

    return replace(branch, plan=replace(branch.plan, steps=tuple(map(remade, branch.plan.steps))))
