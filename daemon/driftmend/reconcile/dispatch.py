"""Decides when each owner gets a pass: on an event, on a tick, or after a failure."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import structlog

from driftmend.controller.queue import WorkQueue
from driftmend.core.objects.annotations import pending_trigger
from driftmend.core.objects.identity import GITSYNC, GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.kube.cache import Cache
from driftmend.metrics import PASS_DURATION, PASSES, State
from driftmend.owners.gitsync.poller import Looks
from driftmend.owners.gitsync.select import dependencies
from driftmend.owners.gitsync.stored import FINALIZER
from driftmend.planner.autoscalers import target_of
from driftmend.reconcile.pipeline import Outcome, Pipeline
from driftmend.reconcile.status import SupersededError

log = structlog.get_logger()

_WORKERS = 32
_ROLL_UP = 0.25
"""Seconds between two passes over one GitSync, in which its children's events coalesce."""
_BREAKDOWNS = 5
"""So many passes in a row must end early before the status says so."""
_LONGEST_BACKOFF = 300.0


@dataclass(frozen=True, slots=True)
class _Backoff:
    failures: int
    until: float


class Dispatcher:
    def __init__(
        self,
        cache: Cache,
        pipeline: Pipeline,
        looks: Looks,
        kinds: frozenset[GroupKind],
        *,
        namespace: str | None,
        timers: bool,
    ) -> None:
        """Without `timers`, a failed or unfinished owner waits for the next tick."""
        # Queues of their own, so that slow repositories never hold up custom resources.
        self._syncs = WorkQueue(self._visit, _WORKERS, _ROLL_UP)
        self._resources = WorkQueue(self._visit, _WORKERS)
        self.queues = (self._syncs, self._resources)
        self.failures: dict[Key, list[str]] = {}
        """What is wrong with each owner whose last pass failed."""
        self.unvisited: set[Key] = set()
        """Owners that were there at the start, and whose first pass has not ended."""
        self.watchers: list[State] = []
        self._cache = cache
        self._pipeline = pipeline
        self._looks = looks
        self._kinds = kinds | {GITSYNC.group_kind}
        self._namespace = namespace
        self._timers = timers
        self._backoffs: dict[Key, _Backoff] = {}
        self._dependencies: dict[Key, list[Key]] = {}
        self._settled: dict[Key, tuple[str, ...]] = {}
        self._active = False
        self._known: set[Key] = set()
        self._woken: set[Key] = set()
        """Woken since their last pass began, which therefore cannot settle them."""
        self._retried: set[Key] = set()
        self._breakdowns: Counter[Key] = Counter()
        cache.listeners.append(self._changed)

    def resume(self) -> None:
        self._active = True
        self.unvisited = {live.key for live in self.owners()}
        self.check_all(thoroughly=True)

    def pause(self) -> None:
        """No new pass begins until `resume`."""
        self._active = False

    async def forget_all(self) -> None:
        """Once the passes under way have ended."""
        for queue in self.queues:
            await queue.idle()
        for key in list(self._known):
            await self._forget(key)

    def owners(self) -> Iterator[Live]:
        """Those that this daemon serves."""
        for kind in sorted(self._kinds):
            yield from (live for live in self._cache.all(kind) if self.serves(live.key))

    def check_all(self, *, thoroughly: bool = False) -> None:
        """Unless `thoroughly`, an owner that is as its last pass left it needs no new one."""
        for live in self.owners():
            if thoroughly:
                self._settled.pop(live.key, None)
            self.retry(live.key, bulk=True)

    def retry(self, key: Key, *, bulk: bool = False) -> None:
        """A pass that also tries again whatever has failed."""
        if key in self._known and key not in self._settled:
            self._retried.add(key)
        if backoff := self._backoffs.get(key):
            self._backoffs[key] = _Backoff(backoff.failures, 0)
        if self._active:
            self._queue(key).add(key, bulk=bulk)

    def wake(self, key: Key) -> None:
        """A pass, for a cause that lies neither in the owner nor in its children."""
        self._settled.pop(key, None)
        if key in self._known:
            self._woken.add(key)
        self._add(key)

    def _queue(self, key: Key) -> WorkQueue[Key]:
        return self._syncs if key.group_kind == GITSYNC.group_kind else self._resources

    def serves(self, key: Key) -> bool:
        if key.group_kind not in self._kinds or self._namespace not in (None, key.namespace):
            return False
        live = self._cache.get(key)
        return live is not None and live.shard == self._cache.scope.shard

    def _add(self, key: Key) -> None:
        if self._active and (key in self._known or self.serves(key)):
            self._queue(key).add(key)
        else:
            self._cache.forget(key)

    def _changed(self, old: Live | None, new: Live | None) -> None:
        for live in filter(None, (old, new)):
            self._add(live.key)
            if live.parent:
                self._add(live.parent)
        subject = old or new
        if subject and (old.controls if old else {}) != (new.controls if new else {}):
            for key in self._cache.descendants(subject.key):
                self.wake(key)
        if subject and subject.type.group_kind == GITSYNC.group_kind:
            for key, awaited in self._dependencies.items():
                if subject.key in awaited:
                    self._add(key)
        if (before := target_of(old)) != (after := target_of(new)):
            for target in filter(None, (before, after)):
                if (scaled := self._cache.get(target)) and scaled.parent:
                    self.wake(scaled.parent)

    async def _visit(self, key: Key) -> None:
        if not self._active:
            return
        live, began = self._cache.get(key), time.monotonic()
        self._known.add(key)
        if (
            live is None
            or not self.serves(key)
            or (live.deleting and FINALIZER not in _finalizers(live))
        ):
            await self._forget(key)
            return
        try:
            if key in self._settled:
                children = await self._cache.children_of(key, live.uid)
                if self._settled.get(key) == _versions(live.resource_version, children):
                    return
                self._settled.pop(key, None)
            self._woken.discard(key)
            outcome = await self._pass(owner := Owner.of(live.manifest))
            if outcome and outcome.owner.decorations != owner.decorations:
                self._woken.add(key)  # its stack has not seen these yet
            PASSES.labels(key.kind, "failed" if outcome and outcome.findings.failed else "ok").inc()
            if outcome:
                self._passed(outcome)
            else:
                await self._forget(key)
        except SupersededError:
            self._add(key)
            return
        except DriftmendError as error:
            (log.error if self._active else log.debug)(
                "pass failed", owner=key.ref, cause=str(error)
            )
            await self._broke_off(live, str(error))
        except Exception as error:  # a bug that one object brings out must not stop the others
            log.exception("pass crashed", owner=key.ref)
            await self._broke_off(live, f"internal error: {error!r}")
        PASS_DURATION.labels(key.kind).observe(time.monotonic() - began)
        self.unvisited.discard(key)

    async def _broke_off(self, live: Live, cause: str) -> None:
        key = live.key
        self._breakdowns[key] += 1
        if self._breakdowns[key] >= _BREAKDOWNS and self._active:
            try:
                await self._pipeline.report_breakdown(Owner.of(live.manifest), cause)
            except (DriftmendError, SupersededError) as error:
                log.debug("cannot put that into the status", owner=key.ref, cause=str(error))
        PASSES.labels(key.kind, "error").inc()
        self.failures[key] = [cause]
        self._schedule(key, self._back_off(key))

    async def _pass(self, owner: Owner) -> Outcome | None:
        backoff = self._backoffs.get(owner.key)
        due = backoff and backoff.until <= time.monotonic()
        if due or owner.key in self._retried or pending_trigger(owner):
            self._retried.discard(owner.key)
            self._pipeline.retry(owner.key)
            if owner.is_gitsync and self._pipeline.sources.of(owner).retry(owner):
                self._looks.begin(owner, again=True)
        if not owner.is_gitsync:
            return await self._pipeline.reconcile(owner)
        self._dependencies[owner.key] = dependencies(owner)
        return await self._pipeline.reconcile(owner, self._looks.follow(owner))

    def _passed(self, outcome: Outcome) -> None:
        key, findings, again_at = outcome.owner.key, outcome.findings, outcome.again_at
        self.failures.pop(key, None)
        self._breakdowns.pop(key, None)
        for watcher in self.watchers:
            watcher.note(outcome.owner, outcome.plan)
        for child in outcome.moved:
            self.wake(child)
        if findings.failed:
            self.failures[key] = [str(problem) for problem in findings.problems if problem.is_fault]
        if findings.failed or any(step.problem for step in outcome.plan.steps):
            again_at = min(filter(None, (again_at, self._back_off(key))))
        else:
            self._backoffs.pop(key, None)
        if (
            again_at is None
            and key not in self._woken
            and not outcome.owner.is_gitsync
            and outcome.plan.children is not None
        ):
            self._settled[key] = _versions(outcome.owner.resource_version, outcome.plan.children)
        self._schedule(key, again_at)
        for new_owner in {
            step.new_owner for step in outcome.plan.steps if step.new_owner
        } & self.failures.keys():
            self.retry(new_owner)  # it may have been refused what this pass has let go

    def _back_off(self, key: Key) -> float:
        """The time of the next try. A pass that an event brought about meanwhile is no try."""
        now, last = time.monotonic(), self._backoffs.get(key, _Backoff(0, 0))
        if last.until <= now:
            pause = min(2.0 ** min(last.failures, 20), _LONGEST_BACKOFF)
            last = self._backoffs[key] = _Backoff(last.failures + 1, now + pause)
        return last.until

    def _schedule(self, key: Key, at: float | None) -> None:
        delay = at - time.monotonic() + 0.01 if at and self._timers else None
        self._queue(key).add_later(key, delay)

    async def _forget(self, key: Key) -> None:
        for record in (self.failures, self._backoffs, self._settled, self._dependencies):
            record.pop(key, None)
        self._breakdowns.pop(key, None)
        for keys in (self.unvisited, self._known, self._woken, self._retried):
            keys.discard(key)
        for watcher in self.watchers:
            watcher.forget(key)
        self._schedule(key, None)
        self._looks.forget(key)
        await self._pipeline.forget(key)


def _versions(owner: str, children: Mapping[Key, Live]) -> tuple[str, ...]:
    return (owner, *sorted(live.resource_version for live in children.values()))


def _finalizers(live: Live) -> list[str]:
    return live.manifest["metadata"].get("finalizers") or []
