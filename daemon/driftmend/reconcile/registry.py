"""The kinds of owner, the owners that this process serves, and the state of each."""

from collections.abc import Iterator
from dataclasses import replace

from driftmend.core.objects.identity import GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.kube.cache import Cache
from driftmend.planner.stack import StackMemo
from driftmend.reconcile.kind import OwnerKind
from driftmend.reconcile.state import OwnerState


class Registry:
    def __init__(self, cache: Cache, namespace: str | None = None) -> None:
        """With a `namespace`, only the owners in it are served."""
        self.kinds: dict[GroupKind, OwnerKind] = {}
        self.states: dict[Key, OwnerState] = {}
        self._cache = cache
        self._namespace = namespace

    def add(self, kind: OwnerKind) -> None:
        self.kinds[kind.type.group_kind] = kind

    def served(self, key: Key) -> Live | None:
        """The owner, if it exists and is ours to reconcile."""
        if key.group_kind not in self.kinds or self._namespace not in (None, key.namespace):
            return None
        live = self._cache.get(key)
        return live if live and live.shard == self._cache.scope.shard else None

    def served_owner(self, key: Key) -> Owner | None:
        return Owner.of(live.manifest) if (live := self.served(key)) else None

    def owners(self) -> Iterator[Live]:
        for kind in sorted(self.kinds):
            yield from (live for live in self._cache.all(kind) if self.served(live.key))

    def owner(self, key: Key) -> Owner | None:
        """Any cached owner, with the status that it would have if its CRD were up to date."""
        if (live := self._cache.get(key)) is None:
            return None
        owner, state = Owner.of(live.manifest), self.states.get(key)
        if state and state.unstored and state.uid == live.uid:
            status = owner.status | state.unstored
            return replace(owner, manifest=owner.manifest | {"status": status})
        return owner

    async def begin(self, live: Live) -> OwnerState:
        """Its state for a reconcile. That of an earlier owner of this name is dropped first."""
        if self.state_of(live) is not self.states[live.key]:
            await self.drop(live.key)
        return self.state_of(live)

    def state_of(self, owner: Live | Owner) -> OwnerState:
        """A slow task may hold an owner that is gone. It gets a state that nobody else sees."""
        state = self.states.get(owner.key)
        if state is None or (state.uid, state.shard) != (owner.uid, owner.shard):
            self.states.setdefault(owner.key, state := OwnerState(owner.uid or "", owner.shard))
        return state

    def memo_of(self, key: Key) -> StackMemo | None:
        return self.states[key].memory.code if key in self.states else None

    async def drop(self, key: Key) -> None:
        self._cache.drop_strays(key)
        if state := self.states.pop(key, None):
            if state.task:
                state.task.cancel()
            if kind := self.kinds.get(key.group_kind):  # a reload may have removed it
                await kind.clean_up(key, state)
