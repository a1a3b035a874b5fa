"""A kind that a Pulumi stack defines, such as Memcached. Its program renders the children."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Self

import structlog

from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Plan
from driftmend.core.render.generated import store_of
from driftmend.core.render.intent import Render
from driftmend.core.render.kind import Kind
from driftmend.core.status.remembered import REMEMBERED, Remembered
from driftmend.core.status.stack import fields_before_apply, resource_fields
from driftmend.core.status.verdict import CodeDigests, Reads
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.kube.installed import ever_declared, stored_crd
from driftmend.planner.stack import Lookup, StackRenderer, too_deep
from driftmend.planner.subject import Faults
from driftmend.reconcile.kind import Context, Desired, OnDelete, Outcome, OwnerKind
from driftmend.reconcile.state import Stood

log = structlog.get_logger()

_RENDERED_FOR_EACH_PLAN = Desired()


class StackKind(OwnerKind):
    atomic = True

    def __init__(
        self,
        stack: Kind,
        engine: Engine,
        lookup: Lookup,
        unstorable: Callable[[], Collection[str]] = frozenset,
    ) -> None:
        """`unstorable` gives the status fields that its CRD lacks."""
        self.type = stack.type
        self._stack = stack
        self._engine = engine
        self._lookup = lookup
        self._unstorable = unstorable
        self._child_kinds: Sequence[Type] = stack.children

    def crd(self) -> Json:
        return self._stack.crd

    def identity(self, owner: Owner) -> None:
        """The daemon's own: a stack is code that an administrator has installed."""

    def child_kinds(self, owner: Owner) -> Sequence[Type]:
        return self._child_kinds

    async def desired(self, context: Context) -> Desired:
        return _RENDERED_FOR_EACH_PLAN  # a program may read the outputs of its live children

    async def render(self, context: Context, children: Mapping[Key, Live]) -> Render:
        depth = sum(key.group_kind in self._engine.kinds for key in context.inherited.owners)
        renderer = StackRenderer(self._engine, context.target.discovery, self._lookup)
        owner, memo = context.subject().owner, context.state.memory.code
        can = REMEMBERED not in self._unstorable()
        return too_deep(depth) or await renderer.render(owner, children, memo, can_remember=can)

    def recallable(self) -> Self:
        return self

    @property
    def code(self) -> CodeDigests | None:
        return None if self._unstorable() else self._engine.code

    def reads(self, context: Context, children: Mapping[Key, Live]) -> Reads | None:
        memo = context.state.memory.code
        seen = {**memo.beside, **children}
        if (keys := memo.read_beyond_spec(seen)) is None:
            return None
        # A Job that its TTL has removed is seen as the owner's status has it.
        real = {k: live for k, live in seen.items() if k in children or self._type_read(k)}
        return {key: real.get(key) for key in keys | (real.keys() - children.keys())}

    async def look_up(self, context: Context, key: Key) -> Live | None:
        kind, beside = self._type_read(key), context.state.memory.code.beside
        found = await self._lookup(kind, key, beside.pop(key, None), True) if kind else None
        beside.update({key: found} if found else {})
        return found

    async def render_as_it_stood(self, context: Context, stood: Stood) -> Render:
        async def as_it_stood(kind: Type, key: Key, known: Live | None, watch: bool) -> Live | None:
            return stood.reads.get(key)

        renderer = StackRenderer(self._engine, context.target.discovery, as_it_stood)
        owner, memo = Owner.of(stood.owner.manifest), context.state.memory.code
        memo.store = memo.store or stood.children.get(store_of(owner.key))  # even if it fails
        return await renderer.render(owner, stood.children, memo)

    def _type_read(self, key: Key) -> Type | None:
        return next((each for each in self._stack.reads if each.group_kind == key.group_kind), None)

    def before_apply(self, desired: Desired, plan: Plan) -> Json:
        return fields_before_apply(plan)

    def status(self, context: Context, outcome: Outcome) -> Json:
        memo = context.state.memory.code
        fields = resource_fields(outcome.plan, self._stack, memo.ended_jobs)
        stored = Remembered.stored(outcome.plan.owner.status).jobs
        memo.ended_jobs = {k: v for k, v in memo.ended_jobs.items() if k not in stored}
        return fields

    def on_delete(self, owner: Owner) -> OnDelete:
        return OnDelete.COLLECT

    async def validate(self, manifests: Sequence[Json]) -> list[Faults]:
        return await self._engine.validate(manifests)

    async def load(self, cluster: Cluster) -> None:
        try:
            self._child_kinds = ever_declared(self._stack, await stored_crd(cluster, self.crd()))
        except ApiError as error:
            if error.code != 403:
                raise
            log.warning(
                "cannot track children of kinds that a stack no longer declares", cause=str(error)
            )
