"""Tells an object that moves from one GitSync to another from one that has left Git.

Whichever of the two sees the commit first, the object is never deleted. Before a GitSync prunes, it
asks what the others' newest commits name. And it takes over another's child only once the commit
that the other enforces has let it go. The daemon answers from Git, and a preview from the change.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from driftmend.core.objects.identity import BUILT_IN_OWNERS, GITSYNC, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import ADOPT
from driftmend.core.objects.protection import must_survive
from driftmend.core.plan.plan import Plan
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.approval import is_approved, prune_guard
from driftmend.reconcile.kind import Desired, Handover
from driftmend.source.git.url import is_same_repository

PEER_TIMEOUT = 15
"""Seconds for another GitSync's remote."""
UNANSWERED = Problem(Reason.DEPENDENCY_NOT_READY, "pruning waits for the other GitSyncs' remotes")


class Names(NamedTuple):
    """The objects that a GitSync names."""

    keys: Collection[Key] = ()
    unreadable: str | None = None
    """What it cannot read whole, in words, so that it may name more."""
    unfetched: bool = False


class Repositories(Protocol):
    async def gitsync(self, cache: Cache, key: Key) -> Owner | None:
        live = cache.get(key)
        return Owner.of(live.manifest) if live else None

    async def gitsyncs(self, cache: Cache) -> list[Owner]: ...

    async def newest_names(
        self, sync: Owner, revision: str | None, others: Sequence[Owner], leaving: frozenset[Key]
    ) -> list[Names] | None:
        """For each of the `others`, as `sync` is about to prune. None until they have answered."""

    async def enforced_files(self, holder: Owner) -> Render | None: ...


def named_in(files: Render) -> set[Key]:
    """A resource that is refused is still wanted, as whichever kind it was before."""
    refused = (each.subject for each in files.refusals if each.subject)
    owners = {Key(*kind, *key[2:]) for key in refused for kind in BUILT_IN_OWNERS}
    return owners | {intent.key for intent in files.intents}


async def hand_over(
    plan: Plan, desired: Desired, cache: Cache, repositories: Repositories
) -> Handover:
    sync, released = plan.owner, await released_to(plan, cache, repositories)
    leaving = _leaving(plan) if desired.prune.enabled else None
    if not leaving:
        return Handover(released)
    everyone = await repositories.gitsyncs(cache)
    others = [each for each in everyone if may_inherit(each.key, sync.key) and not each.deleting]
    revision = desired.revision or sync.status.get("fetchedRevision")
    answers = await repositories.newest_names(sync, revision, others, leaving) if others else []
    if answers is None:
        return Handover(released, undecided=UNANSWERED)
    named = list(zip(others, answers, strict=True))
    new_owners = {key: o.key for o, names in named for key in leaving.intersection(names.keys)}
    if len(new_owners) == len(leaving) or is_approved(sync, revision):
        return Handover(released, new_owners)
    undecided = _undecided(sync, revision, named)
    return Handover(released, {} if undecided else new_owners, undecided)


def may_inherit(new_owner: Key, holder: Key) -> bool:
    """Else a tenant could keep another's object, a revoked RoleBinding say, from being pruned."""
    return new_owner != holder and new_owner.namespace in (holder.namespace, SYSTEM_NAMESPACE)


def _leaving(plan: Plan) -> frozenset[Key]:
    deleted = (step.live for step in plan.steps if step.is_prune and step.live)
    return frozenset(live.key for live in deleted if not must_survive(live.manifest))


def _undecided(
    sync: Owner, revision: str | None, named: list[tuple[Owner, Names]]
) -> Problem | None:
    for other, names in named:
        # A deletion must finish while Git is down.
        what = names.unreadable or ("its branch" if names.unfetched and not sync.deleting else None)
        if what and is_same_repository(spec_of(other).repo, spec_of(sync).repo):
            message = f"{other.key} cannot read {what}, so what left this path may have moved there"
            remedy = f"fix that, or run `{prune_guard(sync, revision).approval}`"
            return Problem(Reason.PRUNE_HELD, message, related=other.key, remedy=remedy)
    return None


async def released_to(plan: Plan, cache: Cache, repositories: Repositories) -> dict[Key, Key]:
    wanted_from: dict[Key, set[Key]] = {}
    for step in plan.steps:
        if step.holder and step.holder.group_kind == GITSYNC.group_kind:
            wanted_from.setdefault(step.holder, set()).add(step.key)
    released: dict[Key, Key] = {}
    for key, wanted in wanted_from.items():
        if _overrules(plan.owner, key):
            released |= dict.fromkeys(wanted, key)
        elif may_inherit(plan.owner.key, key) and (
            holder := await repositories.gitsync(cache, key)
        ):
            released |= dict.fromkeys(await let_go(holder, wanted, repositories), key)
    return released


def _overrules(sync: Owner, holder: Key) -> bool:
    """Else a tenant could hold up the platform by naming its objects first."""
    is_platform = sync.key.namespace == SYSTEM_NAMESPACE
    return is_platform and holder.namespace != SYSTEM_NAMESPACE and sync.annotation(ADOPT) == "true"


async def let_go(holder: Owner, wanted: set[Key], repositories: Repositories) -> set[Key]:
    if holder.deleting:
        return wanted
    files = await repositories.enforced_files(holder)
    if files is None or files.problems:
        return set()
    return wanted - named_in(files)
