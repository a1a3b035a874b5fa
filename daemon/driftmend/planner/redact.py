"""Hides values in a resource's own diff that only its stack knows to be secret."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from driftmend.core.diff.changes import Change
from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import GroupKind, Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Step
from driftmend.core.render.kind import Kind
from driftmend.core.render.secrets import (
    may_reveal,
    record_secret_paths,
    secret_values,
    without_text,
)
from driftmend.engine.engine import Engine
from driftmend.planner.stack import StackMemo, StackRenderer, may_have_more_secrets


class Children(Protocol):
    async def children_of(self, owner: Key, uid: str | None) -> Mapping[Key, Live]: ...


async def redacted(
    step: Step,
    engine: Engine,
    cache: Children,
    memo: StackMemo | None = None,
    renderer: StackRenderer | None = None,
) -> Step:
    """A change that alters a secret below it shows no text: a hashed password is one too.

    Nor does one to or from a spec whose secrets are not known, as when it cannot be rendered.
    `memo` is that of the resource that the step changes.
    """
    if not (step.changes and step.live and step.update and step.key.group_kind in engine.kinds):
        return step
    secrets = _Secrets(renderer or StackRenderer(engine), engine.kinds, cache)
    before = await secrets.below(step.live.manifest, DEEPEST, memo)
    after = await secrets.below(step.update.after, DEEPEST, memo)
    if before is not None and before == after:
        # No secret changes, yet one may be moved, or be part of an item that is shown whole.
        moved = (_hidden(c) if before and _may_hold(c, before) else c for c in step.changes)
        return replace(step, changes=tuple(moved))
    return replace(step, changes=tuple(map(_hidden, step.changes)))


def _may_hold(change: Change, secrets: frozenset[str]) -> bool:
    return may_reveal(change.old, secrets) or may_reveal(change.new, secrets)


def _hidden(change: Change) -> Change:
    if not change.path.startswith("spec"):
        return change
    return Change(change.path, without_text(change.old), without_text(change.new))


@dataclass(frozen=True, slots=True)
class _Secrets:
    renderer: StackRenderer
    kinds: Mapping[GroupKind, Kind]
    cache: Children

    async def below(
        self, manifest: Json, depth: int, memo: StackMemo | None = None
    ) -> frozenset[str] | None:
        owner = Owner.of(manifest)
        children = await self.cache.children_of(owner.key, owner.uid)
        # The resource may be reconciled meanwhile, so only the render itself is shared.
        own = replace(memo, beside=dict(memo.beside)) if memo else StackMemo()
        render = await self.renderer.made(owner, children, own)
        if memo:
            memo.rendered = own.rendered
        if may_have_more_secrets(render, self.kinds[owner.key.group_kind]):
            return None
        found: set[str] = set()
        for intent in render.intents:
            child = intent.manifest
            record_secret_paths(child, intent.secret)
            found |= secret_values(child)
            if intent.key.group_kind in self.kinds and depth and not intent.unknown:
                if (below := await self.below(child, depth - 1)) is None:
                    return None
                found |= below
        return None if render.problems else frozenset(found)
