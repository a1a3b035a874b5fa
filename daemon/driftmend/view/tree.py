"""An owner with its children, down to the pods."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from driftmend.concurrency import each
from driftmend.control.traits import traits_of
from driftmend.controller.clock import Clock
from driftmend.core.objects.annotations import DEEPEST, SUSPEND
from driftmend.core.objects.health import DEPLOYMENT, JOB, WORKLOADS, is_skipped
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import OWNER_LABEL, annotation, marked_owner, owner_label
from driftmend.core.objects.paths import dig_as
from driftmend.core.objects.pods import controller_uid, is_left_behind, rollouts, selector_text
from driftmend.core.plan.judge import HealthRules, Judge
from driftmend.core.problems import Reason
from driftmend.core.render.quoted import quotable, quotable_of_pod
from driftmend.core.render.secrets import HIDDEN, scrub
from driftmend.core.status.stored import stored_deletes
from driftmend.kube.endpoint import PODS, REPLICA_SETS, Endpoint
from driftmend.kube.errors import ApiError
from driftmend.reconcile.judge import judge_of
from driftmend.view.events import Event, events_about
from driftmend.view.owner_index import OwnerIndex
from driftmend.view.pods import pod_state
from driftmend.view.reader import Reader
from driftmend.view.rows import PENDING_PRUNE, URGENCY, Row, State, row_of
from driftmend.view.scope import confined, confined_event, is_shared, is_within

_MOST_SHOWN = 50
_MOST_OPENED = 12
"""Children of one owner whose own children are read. The most urgent come first."""
_MOST_PODS = 10
_BUDGET = 60
"""Objects opened in one whole tree, so that no shape of it can flood the API server."""


@dataclass(slots=True)
class Node:
    key: Key
    state: State
    reason: str = ""
    message: str = ""
    count: int | None = None
    desired: int | None = None
    is_owner: bool = False
    children: list["Node"] = field(default_factory=list)
    omitted: int = 0
    """Children that are left out. None of them is more urgent than those shown."""
    manifest: Json | None = None
    """For finding causes. It may hold secrets, and is never shown."""
    events: list[Event] = field(default_factory=list)
    is_old: bool = False
    """A pod of an earlier rollout."""
    is_left_behind: bool = False
    """A pod of an earlier rollout that its StatefulSet will not replace until it is ready."""
    is_skipped: bool = False
    """It holds nothing up, by its annotation."""
    is_suspended: bool = False
    """A child that is no owner."""
    to_be_pruned: bool = False
    is_outside: bool = False
    """An ancestor beyond the only namespace that is shown. Its state is not told."""
    reaches_beyond: bool | None = None
    """Whether anything below an owner is beyond that namespace. None until it is opened."""
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    """Its own, and those of all above it."""

    def learn_secrets(self, inherited: frozenset[str]) -> None:
        self.secrets = inherited | quotable(self.manifest) if self.manifest else inherited
        self.message = self.scrubbed(self.message)

    def scrubbed(self, text: str) -> str:
        """For a message about it, or a value from its manifest."""
        return HIDDEN if text in self.secrets else scrub(text, self.secrets)

    def mark_as_pruned(self) -> None:
        self.to_be_pruned = True
        if self.state is State.READY:
            self.state, self.reason = State.HELD, PENDING_PRUNE

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def node_of(row: Row, manifest: Json | None = None) -> Node:
    reason = "" if row.state is State.READY else row.reason
    return Node(
        row.key, row.state, reason, row.message, row.count, row.desired, True, manifest=manifest
    )


class Trees:
    """With an `index`, children that are owners are taken from it rather than listed."""

    def __init__(self, reader: Reader, index: OwnerIndex | None = None) -> None:
        self._reader = reader
        self._index = index
        self._far_reaching = reader.definitions.far_reaching
        self._opened: set[Key] = set()

    def node(self, manifest: Json, judge: Judge | None = None) -> Node:
        """`judge` is its owner's."""
        key = Key.of(manifest)
        if definition := self._reader.definitions.owners.get(key.group_kind):
            return node_of(row_of(manifest, definition.replicas_path), manifest)
        health, node = (judge or Judge()).health_of(Live(manifest)), Node(key, State.READY)
        if key.group_kind == PODS.type.group_kind:
            pod = Node(key, *pod_state(manifest), manifest=manifest)
            # As a child, it may be awaited for more or for less than a pod usually is.
            if judge is None or health.ready == (pod.state is State.READY):
                return pod
        node.is_skipped = is_skipped(manifest)
        if health.failure:
            node = Node(key, State.DEGRADED, health.failure.reason, health.failure.message)
        elif not health.ready:
            reason = health.trouble.reason if health.trouble else ""
            node = Node(key, State.PROGRESSING, reason, health.waiting or "it is not available")
        if judge and annotation(manifest, SUSPEND) is not None:
            node.is_suspended = True
            if node.state is State.READY:
                node.state, node.reason = State.HELD, Reason.SUSPENDED.value
        if key.group_kind in WORKLOADS - {JOB}:
            status = manifest.get("status") or {}
            node.count = status.get("readyReplicas", status.get("numberReady", 0))
            node.desired = manifest["spec"].get("replicas", status.get("desiredNumberScheduled"))
        if key.group_kind in WORKLOADS or not health.ready:
            node.manifest = manifest
        return node

    async def expand(self, node: Node, depth: int = 0) -> None:
        """Reads what lies below the node."""
        if node.key in self._opened or depth > DEEPEST + 1:  # a GitSync may manage itself
            return
        self._opened.add(node.key)
        hidden_beyond = None
        if node.is_owner:
            owner = Owner.of(node.manifest) if node.manifest else await self._reader.owner(node.key)
            if owner is None:
                return
            node.manifest = owner.manifest
            node.secrets |= quotable(owner.manifest)
            children, only = await self._children_of(owner), self._reader.only
            shown = [child for child in children if not only or is_within(child.key, only)]
            await self._open(node, shown, depth)
            if only:
                node.reaches_beyond = self._reaches_beyond(only, owner, children)
                if node.reaches_beyond:
                    node.manifest = confined(owner, only, self._far_reaching).manifest
                    hidden_beyond = only
                node.message = node.scrubbed(row_of(node.manifest).message)
        elif node.manifest and node.key.group_kind in WORKLOADS:
            await self._expand_workload(node, node.manifest)
        if node.manifest and (depth == 0 or (not node.is_owner and node.state is not State.READY)):
            node.events = await self._events(node, node.manifest)
        if hidden_beyond:
            node.events = [confined_event(event, hidden_beyond) for event in node.events]

    def _reaches_beyond(self, namespace: str, owner: Owner, children: list[Node]) -> bool:
        """By itself or through an owner below it. One that is not opened may."""
        local = {child.key for child in children if child.reaches_beyond is False}
        return is_shared(owner, namespace, self._far_reaching, local) or any(
            child.reaches_beyond
            or not is_within(child.key, namespace)
            or (child.key.group_kind in self._far_reaching and child.key not in local)
            for child in children
        )

    async def _events(self, node: Node, manifest: Json) -> list[Event]:
        events = await events_about(self._reader, manifest)
        return [replace(event, message=node.scrubbed(event.message)) for event in events]

    async def _children_of(self, owner: Owner) -> list[Node]:
        found = await each(self._reader.child_types(owner), lambda t: self._children(owner, t))
        children = [child for some in found for child in some if child.key != owner.key]
        deletes = stored_deletes(owner)
        for child in children:
            if child.key in deletes:
                child.mark_as_pruned()
        return children

    async def _open(self, node: Node, children: list[Node], depth: int) -> None:
        only = self._reader.only
        for child in children:  # until it is opened, it is not known how far it reaches
            if only and child.key.group_kind in self._far_reaching:
                child.message = ""
        children.sort(key=_order)
        node.children, node.omitted = children[:_MOST_SHOWN], len(children[_MOST_SHOWN:])
        for child in node.children:
            child.learn_secrets(node.secrets)
        closed = [child for child in node.children if child.is_owner or child.manifest]
        await each(
            closed[:_MOST_OPENED], lambda child: self._expand_within_budget(child, depth + 1)
        )
        node.children.sort(key=_order)

    async def _expand_within_budget(self, node: Node, depth: int) -> None:
        if len(self._opened) < _BUDGET * (1 if node.state is State.READY else 2):
            await self.expand(node, depth)

    async def _children(self, owner: Owner, kind: Type) -> list[Node]:
        if self._index and self._index.covers(kind.group_kind):
            rows = (row for row in self._index.rows if row.parent == owner.key)
            return [node_of(row) for row in rows if row.key.group_kind == kind.group_kind]
        try:
            endpoint = await self._reader.cluster.discovery.any_version(kind)
        except ApiError as error:
            self._reader.notes.add(f"children of the kind {kind.kind} are left out: {error}")
            return []
        found = await self._labelled(owner, endpoint) if endpoint else None
        items = [item for item in found or () if _is_child(item, owner)]
        has_rules = traits_of(owner.key.group_kind).has_health_rules
        rules, lives = HealthRules.of(owner.spec if has_rules else {}), list(map(Live, items))
        judge = await judge_of(self._reader.cluster, rules, owner.status, lives, Clock(), {})
        return [self.node(item, judge) for item in items]

    async def _labelled(self, owner: Owner, endpoint: Endpoint) -> list[Json] | None:
        """What bears the owner's label, wherever its children may be."""
        read = partial(
            self._reader.items, endpoint, labels=f"{OWNER_LABEL}={owner_label(owner.key)}"
        )
        setting = traits_of(owner.key.group_kind).children_namespace_field
        if not endpoint.namespaced:
            return await read("")
        if setting and (everywhere := await read("")) is not None:
            return everywhere
        # A tenant may not list every namespace.
        usual = dig_as(str, owner.spec, setting) if setting else ""
        return await read(usual or owner.key.namespace)

    async def _expand_workload(self, node: Node, workload: Json) -> None:
        namespace, labels = node.key.namespace, selector_text(workload)
        pods = await self._reader.items(PODS, namespace, labels=labels) or []
        is_current: dict[str | None, bool] | None = {workload["metadata"]["uid"]: True}
        if pods and node.key.group_kind == DEPLOYMENT:
            replica_sets = await self._reader.items(REPLICA_SETS, namespace, labels=labels)
            is_current = None if replica_sets is None else rollouts(workload, replica_sets)
        for pod in pods:
            if is_current is None or controller_uid(pod) in is_current:
                node.children.append(child := self.node(pod))
                child.learn_secrets(node.secrets | quotable_of_pod(pod, workload))
                child.is_old = is_current is not None and not is_current[controller_uid(pod)]
                child.is_left_behind = is_left_behind(pod, workload)
        node.children.sort(key=_order)
        node.children, node.omitted = node.children[:_MOST_PODS], len(node.children[_MOST_PODS:])
        worst = next(iter(node.children), None)
        if worst and worst.manifest and worst.state is not State.READY:
            worst.events = await self._events(worst, worst.manifest)
            if worst.state is State.DEGRADED and node.state is State.PROGRESSING:
                node.state, node.reason, node.message = worst.state, worst.reason, ""


def _order(node: Node) -> tuple[object, ...]:
    has_more = node.is_owner or node.key.group_kind in WORKLOADS
    return (
        node.is_old,
        URGENCY[State.READY if node.reason == PENDING_PRUNE else node.state],
        not node.to_be_pruned,
        node.is_left_behind,
        not has_more,
        node.key[2:],
        node.key.kind,
    )


def _is_child(manifest: Json, owner: Owner) -> bool:
    """Controllers copy our label to what they make, so the label alone does not say."""
    marked = marked_owner(manifest)
    return marked == owner.key if marked else controller_uid(manifest) == owner.uid
