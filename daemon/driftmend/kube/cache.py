"""Owners and children as the cluster holds them, without a request for each."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import structlog

from driftmend.core.objects.identity import GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import OWNER_LABEL, owner_label
from driftmend.kube.client import Client
from driftmend.kube.discovery import Discovery
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, ClusterError, UnreachableError
from driftmend.kube.scope import Scope
from driftmend.kube.store import Listener, Store
from driftmend.kube.transport import Request
from driftmend.kube.watch import Watch

log = structlog.get_logger()


@dataclass(slots=True)
class _Tracked:
    endpoint: Endpoint
    whole: bool
    store: Store
    watch: Watch[Live]
    task: asyncio.Task[None] | None = None


@dataclass(eq=False, repr=False)
class Cache:
    """With `spawn`, watches keep it current. Without, it holds what was listed and written."""

    _client: Client
    _discovery: Discovery
    _spawn: Callable[..., asyncio.Task[None]] | None = None
    scope: Scope = field(default_factory=Scope)
    listeners: list[Listener] = field(default_factory=list)
    _tracked: dict[GroupKind, _Tracked] = field(default_factory=dict)
    _locks: dict[GroupKind, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    _children: dict[Key, dict[Key, Live]] = field(default_factory=dict)
    _departed: dict[Key, dict[Key, Live]] = field(default_factory=dict)

    @property
    def failures(self) -> list[ClusterError]:
        """Why the cache may be out of date, apart from a refusal of one kind of child."""
        return [
            failure
            for kind in self._tracked.values()
            if (failure := kind.watch.failure)
            and (kind.whole or isinstance(failure, UnreachableError))
        ]

    def silent(self, since: float) -> list[Type]:
        """Kinds whose watch has neither heard nor failed since then, on the monotonic clock."""
        watched = (kind for kind in self._tracked.values() if kind.task)
        return [kind.endpoint.type for kind in watched if kind.watch.stirred_at < since]

    async def track(self, wanted: Type, *, whole: bool = False) -> None:
        """Loads the children of this kind, or all its objects. A kind that is gone has none."""
        kind = wanted.group_kind
        if self._covers(kind, whole):
            if failure := self._tracked[kind].watch.lasting_failure:
                raise ApiError(503, {"message": str(failure)})
            return
        async with self._locks[kind]:
            if self._covers(kind, whole):
                return
            endpoint = await self._discovery.any_version(wanted)
            if endpoint is None or (self.scope.namespace and not endpoint.namespaced):
                return
            before = self._tracked.get(kind)
            store = before.store if before else Store(self._changed)
            namespace, selector = self.scope.namespace or "", self.scope.selector(kind, whole=whole)
            watch = Watch(self._client, endpoint, store, Live, namespace, selector)
            if not await watch.relist():
                self._discovery.forget(endpoint.type.api_version)
                raise ClusterError(f"the cluster has just stopped serving {endpoint.type}")
            if before and before.task:
                before.task.cancel()
            tracked = self._tracked[kind] = _Tracked(endpoint, whole, store, watch)
            self._start_watch(tracked)

    async def refresh(self, *, everything: bool = False) -> None:
        """Lists anew every kind that no watch keeps current, or else all, trusting no watch."""
        for tracked in list(self._tracked.values()):
            if tracked.task and not everything:
                continue
            if tracked.task:
                tracked.task.cancel()
            try:
                if await tracked.watch.relist():
                    tracked.watch.failure = None
                else:
                    self._untrack(tracked)
            except ClusterError as error:
                tracked.watch.give_up_on_contents(error)
                if tracked.whole:  # any other kind concerns only the owners that have such children
                    raise
            finally:
                if tracked.task and self._tracked.get(tracked.endpoint.type.group_kind) is tracked:
                    self._start_watch(tracked)

    def is_current(self, kind: GroupKind) -> bool:
        """Its children are loaded, and can be relied on."""
        return kind in self._tracked and not self._tracked[kind].watch.lasting_failure

    async def sample(self, kind: Type) -> Json | None:
        """Any one object that `track` would load with `whole`."""
        endpoint = await self._discovery.endpoint(kind)
        params = {"limit": "1", "labelSelector": self.scope.selector(kind.group_kind, whole=True)}
        path = endpoint.collection(self.scope.namespace or "")
        page = await self._client.send(Request("GET", path, params))
        return next(iter(page.get("items") or ()), None)

    def has_all(self, kind: GroupKind) -> bool:
        return self._covers(kind, whole=True)

    def get(self, key: Key) -> Live | None:
        tracked = self._tracked.get(key.group_kind)
        return tracked.store.objects.get(key) if tracked else None

    def all(self, kind: GroupKind) -> Iterable[Live]:
        tracked = self._tracked.get(kind)
        return list(tracked.store.objects.values()) if tracked else ()

    async def children_of(self, owner: Key, uid: str | None) -> Mapping[Key, Live]:
        strays = await self._strays(owner) if owner in self._departed else {}
        known = self._children.get(owner, {})
        return strays | {key: live for key, live in known.items() if live.is_child_of(owner, uid)}

    async def gather(self, owner: Key, kinds: Iterable[Type]) -> None:
        """Finds the children that an owner has left behind in the shard that it came from."""
        selector = f"{OWNER_LABEL}={owner_label(owner)}"
        for kind in kinds:
            if endpoint := await self._discovery.any_version(kind):
                for item in await self._client.items(
                    endpoint, self.scope.namespace or "", selector
                ):
                    if (live := Live(item)).owner == owner and self.get(live.key) is None:
                        self._departed.setdefault(owner, {})[live.key] = live

    def has_strays(self, owner: Key) -> bool:
        return owner in self._departed

    def lineage(self, key: Key) -> Iterator[Live]:
        """The object, its parent and so on. Each comes once, as two may hold each other."""
        seen, live = set[Key](), self.get(key)
        while live and live.key not in seen:
            seen.add(live.key)
            yield live
            live = self.get(live.parent) if live.parent else None

    def descendants(self, owner: Key) -> set[Key]:
        found: set[Key] = set()
        level = {owner}
        while level := {key for each in level for key in self._children.get(each, ())} - found:
            found |= level
        return found

    def learn(self, manifest: Json) -> Live:
        """Takes in the answer to a request, so that nothing acts on older data."""
        live = Live(manifest)
        tracked = self._tracked.get(live.key.group_kind)
        if tracked is None:
            return live
        if not self.scope.holds(live.key.group_kind, manifest, whole=tracked.whole):
            tracked.store.learn_left(live)
            return live
        tracked.store.learn(live)
        known = tracked.store.objects.get(live.key)
        same = known and (known.resource_version, known.type) == (live.resource_version, live.type)
        return known if known and same else live

    def learn_gone(self, live: Live) -> None:
        if tracked := self._tracked.get(live.key.group_kind):
            tracked.store.learn_gone(live)
        if owner := live.parent:
            _discard(self._departed, owner, live.key)

    def drop_strays(self, owner: Key) -> None:
        self._departed.pop(owner, None)

    def _covers(self, kind: GroupKind, whole: bool) -> bool:
        tracked = self._tracked.get(kind)
        return tracked is not None and (tracked.whole or not whole)

    def _start_watch(self, tracked: _Tracked) -> None:
        if self._spawn and "watch" in tracked.endpoint.verbs:
            tracked.task = self._spawn(self._follow(tracked))

    async def _follow(self, tracked: _Tracked) -> None:
        await tracked.watch.follow()
        self._untrack(tracked)

    def _untrack(self, tracked: _Tracked) -> None:
        self._tracked.pop(tracked.endpoint.type.group_kind, None)
        self._discovery.forget(tracked.endpoint.type.api_version)
        tracked.store.replace([], "")

    def _changed(self, old: Live | None, new: Live | None) -> None:
        if old and (owner := old.parent):
            _discard(self._children, owner, old.key)
            if not old.deleting and (new is None or (new.parent is None and new.uid == old.uid)):
                self._departed.setdefault(owner, {})[old.key] = old
        if new and (owner := new.parent):
            self._children.setdefault(owner, {})[new.key] = new
            _discard(self._departed, owner, new.key)
        for listener in self.listeners:
            try:
                listener(old, new)
            except Exception as error:  # the other listeners and objects are still to be served
                if (live := new or old) and (tracked := self._tracked.get(live.key.group_kind)):
                    tracked.watch.report_crash(error)
                else:  # the kind's first list, or its removal
                    log.exception("a listener crashed", object=repr(live))

    async def _strays(self, owner: Key) -> dict[Key, Live]:
        """A watch reports a removed label as a deletion, so look: the same UID is still ours."""
        strays = {}
        for key, former in list(self._departed[owner].items()):
            endpoint = await self._discovery.any_version(former.type)
            found = await self._client.get(endpoint, key) if endpoint else None
            live = Live(found) if found else None
            if live and live.uid == former.uid and live.parent in (None, owner):
                live.owner = owner
                strays[key] = live
            else:
                _discard(self._departed, owner, key)
        return strays


def _discard(index: dict[Key, dict[Key, Live]], owner: Key, child: Key) -> None:
    children = index.get(owner)
    if children and children.pop(child, None) and not children:
        del index[owner]
