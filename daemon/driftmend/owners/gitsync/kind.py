"""A GitSync in the daemon: its desired state is the commit that it enforces.

The poller fetches and wakes the GitSync. `desired` then chooses a commit and reads it. The choice
is stored before anything is applied, so a restart goes on from there and is no reason to deploy.
What may be slow runs beside the queue: see `shared/meanwhile.py` and `census.py`.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import structlog

from driftmend.core.objects.annotations import HOLD, TRIGGER, pending_trigger
from driftmend.core.objects.identity import BUILT_IN_OWNERS, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.plan import Plan
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.translated import TRANSLATED_FROM
from driftmend.kube.cache import Cache
from driftmend.kube.cluster import Cluster
from driftmend.owners.gitsync import status
from driftmend.owners.gitsync.base import GitSyncBase
from driftmend.owners.gitsync.census import REST, Censuses, Question
from driftmend.owners.gitsync.commits import Services
from driftmend.owners.gitsync.declarations import Declarers
from driftmend.owners.gitsync.handover import UNANSWERED, Names
from driftmend.owners.gitsync.reading import references_of
from driftmend.owners.gitsync.rollback import Recorder
from driftmend.owners.gitsync.select import Choice, Commit, choose
from driftmend.owners.gitsync.source import GitSource
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import Fetch, enforced_revision, stored_history
from driftmend.owners.gitsync.unserved import unserved
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.children import was_ready_at
from driftmend.owners.shared.dependencies import Peers, dependencies
from driftmend.owners.shared.meanwhile import Meanwhile
from driftmend.owners.shared.poller import Poller
from driftmend.owners.shared.references import References
from driftmend.owners.shared.windows import wake_at
from driftmend.planner.render import Renderer
from driftmend.reconcile.kind import Context, Desired, Handover, Outcome, Waiting
from driftmend.reconcile.state import OwnerState
from driftmend.source.git.repository import GitCache
from driftmend.source.git.url import is_same_repository
from driftmend.translate.resource import Resource

log = structlog.get_logger()


@dataclass(slots=True)
class SyncState:
    """A GitSync's own part of its `OwnerState`."""

    source: GitSource
    meanwhile: Meanwhile
    question: Question | None = None
    """To the other GitSyncs, while it has something to prune."""
    concluded_at: str | None = None
    """The newest commit when a reconcile last ended with that question."""
    passed_on: str | None = None
    """The newest commit that the owners below it know of."""
    unserved: tuple[str, str | None] = ("", None)
    """A commit, and the warning that no controller acts on some of its objects."""


class GitSyncKind(GitSyncBase):
    def __init__(
        self,
        cluster: Cluster,
        git: GitCache,
        renderer: Renderer,
        poller: Poller,
        references: References,
        program: Mapping[str, str],
        *,
        is_daemon: bool,
    ) -> None:
        """`program` is what this process puts into `status.reconciledBy`.

        A single sync has no drift to watch for, so its reconciles wait for whatever they need.
        """
        self._registry = registry = poller.registry
        self._peers = Peers(registry.owner)
        self.declarations = Declarers(cluster.cache, registry, self._declared_by)
        services = Services(cluster, renderer, references, self.declarations)
        self._new_source = partial(GitSource, services, git)
        self._references = references
        self._poller = poller
        self._censuses = Censuses(
            cluster.cache,
            poller,
            lambda sync: self._state_of(sync).source,
            REST if is_daemon else 0,
        )
        self._is_daemon = is_daemon
        self.program = program

    async def desired(self, context: Context) -> Desired:
        return await self._state_of(context.owner).meanwhile.desired(context)

    async def _read(self, context: Context) -> Desired:
        sync = context.owner
        source = self._state_of(sync).source
        unscheduled = self._poller.schedule(sync)
        self._references.want(sync.key, self.identity(sync), *references_of(sync))
        source.commits.observes = context.inherited.observed is not None
        # Only a new GitSync, an edit or a trigger waits for a fetch.
        fetch = source.last_fetch(sync) or await source.fetch(sync)
        self._pass_on(context, fetch)
        candidate = await self._candidate(sync, fetch)
        timezone = self._reconciled_by(sync).get("timezone", "UTC")
        choice = choose(sync, candidate, self._peers, timezone, context.clock.now())

        problems = tuple(filter(None, (fetch.error, *choice.problems)))
        desired = Desired(
            prune=prune_guard(sync, None),
            waiting=await self._waiting(sync, fetch, candidate, choice),
            problems=(unscheduled, *problems) if unscheduled else problems,
            fields=status.fetched(sync, fetch),
            requeue_at=wake_at(context.clock, choice.opens_at),
        )
        commit = await source.commit(sync, choice.revision) if choice.revision else None
        desired = replace(desired, reads=source.commits.reads.union(dependencies(sync)))
        if commit is None or commit.files.problems:
            # Nothing is known to be right, so no child is touched.
            causes = (*problems, choice.wait, *(commit.files.problems if commit else ()))
            return replace(desired, render=Render(problems=tuple(filter(None, causes))))
        desired = _enforcing(context, desired, commit, by_force=choice.overrides_window)
        warnings = [*desired.warnings, *await self._unserved(context, commit)]
        fields = desired.fields | await self._history(context, commit)
        return replace(desired, fields=fields, warnings=warnings)

    async def enforced(self, context: Context) -> Render:
        return await self.enforced_files(context.owner) or Render()

    async def handover(self, context: Context, desired: Desired, plan: Plan) -> Handover:
        sync, state = context.owner, self._state_of(context.owner)
        fetched = desired.fields.get("fetchedRevision")
        if (
            state.question
            and state.question.is_concluded
            and fetched not in (None, state.concluded_at)
        ):
            state.question = None  # a newer commit may have given the object to a peer
        handover = await super().handover(context, desired, plan)
        if handover.undecided is UNANSWERED and (question := state.question):
            # The status must not stand still for good, but whoever waits on it needs the verdict.
            is_awaited = sync.deleting or pending_trigger(sync) is not None
            context.is_unfinished |= is_awaited or not question.is_overdue
        return handover

    async def conclude(self, context: Context, outcome: Outcome) -> Sequence[Problem]:
        state = self._state_of(context.owner)
        if not outcome.desired.waiting and not any(step.is_prune for step in outcome.plan.steps):
            state.question = None
        elif state.question:
            state.question.is_concluded = state.question.was_used
            state.concluded_at = outcome.desired.fields.get("fetchedRevision")
        return ()

    def status(self, context: Context, outcome: Outcome) -> Json:
        fields = self.before_apply(outcome.desired, outcome.plan)
        fields |= status.after_applying(context, outcome, fields, self._references)
        self._references.concluded(context.owner.key)
        hold = None if context.inherited.read_only else context.owner.annotation(HOLD)
        return fields | {
            "lastHandledHold": hold,
            "reconciledBy": self._reconciled_by(context.owner),
        }

    async def fetch(self, owner: Owner, *, is_retry: bool = False) -> None:
        self._references.expire(owner.key)
        await self._state_of(owner).source.fetch(owner, is_retry=is_retry)

    def retry(self, owner: Owner) -> None:
        state = self._state_of(owner)
        if state.question and state.question.is_concluded:
            state.question = None
        self._references.expire(owner.key)
        if state.source.retry(owner) and not owner.deleting:
            self._poller.begin(owner, is_retry=True)

    async def clean_up(self, key: Key, state: OwnerState) -> None:
        self._poller.unschedule(key)
        self._references.want(key, None, ())
        if state.private:
            state.private.meanwhile.cancel()
            await state.private.source.unpin(key)

    async def gitsyncs(self, cache: Cache) -> list[Owner]:
        return self._censuses.gitsyncs()

    async def newest_names(
        self, sync: Owner, revision: str | None, others: Sequence[Owner], leaving: frozenset[Key]
    ) -> list[Names] | None:
        state = self._state_of(sync)
        occasion = revision, sync.generation, sync.annotation(TRIGGER)
        question = state.question
        if not (question and question.holds_for(occasion, leaving, others)):
            census = self._censuses.ask(sync.key)
            question = state.question = Question.after(question, occasion, leaving, census)
        if not self._is_daemon:
            await question.census.done.wait()
        if error := question.census.error:
            state.question = None
            raise error
        return question.answer(others)

    async def enforced_files(self, holder: Owner) -> Render | None:
        source, revision = self._state_of(holder).source, enforced_revision(holder)
        return (await source.commit(holder, revision)).files if revision else None

    async def applied_files(self, sync: Owner) -> AsyncIterator[Render]:
        """The objects of the commit in force, and then of those that a child may still be at."""
        source, earlier = self._state_of(sync).source, sync.status.get("revision")
        if files := await self.enforced_files(sync):
            yield files
        if newest := sync.status.get("fetchedRevision"):  # what only observes enforces none
            yield (await source.verified(sync, newest)).files
        history = (entry["revision"] for entry in stored_history(sync))
        for revision in dict.fromkeys(filter(None, (earlier, *history))):
            if files := await source.earlier(sync, revision):
                yield files

    def _state_of(self, sync: Owner) -> SyncState:
        state = self._registry.state_of(sync)
        if state.private is None:
            # No more than a GitSync rests between two reconciles, which waiting saves.
            patience = self.lane.spacing if self._is_daemon else None
            meanwhile = Meanwhile(self._poller, self._read, _terms, patience)
            state.private = SyncState(self._new_source(), meanwhile)
        private: SyncState = state.private
        return private

    def _pass_on(self, context: Context, fetch: Fetch) -> None:
        """As from a source of Flux, all that was translated hears of a new commit at once."""
        sync, state = context.owner, self._state_of(context.owner)
        is_news, state.passed_on = state.passed_on not in (None, fetch.revision), fetch.revision
        if not is_news or not sync.spec.get("translate") or sync.annotation(TRANSLATED_FROM):
            return
        below = (
            self._registry.served_owner(key) for key in context.cluster.cache.descendants(sync.key)
        )
        for owner in (it for it in below if it and it.annotation(TRANSLATED_FROM)):
            if is_same_repository(dig_as(str, owner.spec, "repo"), spec_of(sync).repo):
                self._poller.request(owner.key)

    async def _declared_by(self, sync: Owner) -> Mapping[Key, Resource]:
        return await self._state_of(sync).source.declared(sync)

    async def _unserved(self, context: Context, commit: Commit) -> list[tuple[str, str]]:
        """It is checked for each commit, and told once."""
        state, before = self._state_of(context.owner), self._state_of(context.owner).unserved
        if before[0] != commit.revision:
            state.unserved = commit.revision, await unserved(context.cluster.client, commit.files)
        if (message := state.unserved[1]) in (None, before[1]):
            return []
        log.warning(str(message), owner=context.owner.key.ref)
        return [("NoController", str(message))]

    async def _candidate(self, sync: Owner, fetch: Fetch) -> Commit | None:
        source, enforced = self._state_of(sync).source, enforced_revision(sync)
        wanted = sync.annotation(HOLD) or fetch.revision or enforced
        in_use = [revision for revision in (fetch.revision, enforced, wanted) if revision]
        await source.keep(sync, in_use, [entry["revision"] for entry in stored_history(sync)])
        return await source.verified(sync, wanted) if wanted else None

    async def _waiting(
        self, sync: Owner, fetch: Fetch, candidate: Commit | None, choice: Choice
    ) -> Waiting | None:
        """Also the newest commit behind a rollback, or one that is held for having no objects."""
        if candidate and choice.wait:
            return Waiting(candidate.files, choice.wait)
        holds = [p for p in choice.problems if p.reason in (Reason.ROLLED_BACK, Reason.PRUNE_HELD)]
        if not holds or not fetch.revision or fetch.revision == choice.revision:
            return None
        files = (await self._state_of(sync).source.verified(sync, fetch.revision)).files
        return None if files.problems else Waiting(files, holds[-1])

    async def _history(self, context: Context, commit: Commit) -> Json:
        if context.inherited.read_only:
            return {}
        sync = context.owner
        read = partial(self._state_of(sync).source.earlier, sync)
        stacks = self._registry.kinds.keys() - BUILT_IN_OWNERS
        # With an older CRD, it would be worked out again by every reconcile.
        known = (sync.status | (context.state.unstored or {})).get("nextRollback")
        return await Recorder(sync, read, stacks).fields(commit, known, context.clock.now())

    def _reconciled_by(self, sync: Owner) -> Json:
        """A single sync has no schedule of its own, and goes by the one that the daemon left."""
        stored = sync.status.get("reconciledBy") or {}
        left = {name: stored[name] for name in ("schedule", "timezone") if name in stored}
        return left | dict(self.program)


def _enforcing(context: Context, desired: Desired, commit: Commit, *, by_force: bool) -> Desired:
    sync, revision = context.owner, commit.revision
    desired = replace(
        desired,
        render=commit.files,
        revision=revision,
        prune=prune_guard(sync, revision),
        was_ready=was_ready_at(sync, revision),
    )
    if context.inherited.read_only:  # what is only compared has not begun to be applied
        return desired
    forced = ("WindowOverridden", f"commit {revision} was applied by force, outside its windows")
    fields = desired.fields | status.enforcing(sync, revision)
    return replace(desired, fields=fields, warnings=[forced] if by_force else [])


def _terms(context: Context) -> object:
    """All that is asked of a GitSync, but for what only has it fetch another commit."""
    sync = context.owner
    source, ours = spec_of(sync).digest, sync.our_annotations
    return source, sync.spec | {"ref": None}, ours | {TRIGGER: None}, context.inherited
