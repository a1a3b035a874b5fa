"""Hides values in a resource's own diff that only its stack knows to be secret."""

from dataclasses import replace

from driftmend.core.diff.changes import Change
from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import Json, Key
from driftmend.core.plan.plan import Step
from driftmend.core.render.secrets import (
    may_reveal,
    record_secret_paths,
    secret_values,
    without_text,
)
from driftmend.engine.engine import Engine, Memo
from driftmend.kube.cache import Cache
from driftmend.planner.render import as_stacks_see_it


async def redacted(step: Step, engine: Engine, cache: Cache, memo: Memo | None = None) -> Step:
    """A change that alters a secret below it shows no text: a hashed password is one too.

    Nor does one to or from a spec that cannot be rendered, as its secrets are not known.
    `memo` is that of the resource that the step changes.
    """
    if not (step.changes and step.live and step.update and step.key.group_kind in engine.kinds):
        return step
    before = await _secrets(step.live.manifest, engine, cache, DEEPEST, memo)
    after = await _secrets(step.update.after, engine, cache, DEEPEST, memo)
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


async def _secrets(
    owner: Json, engine: Engine, cache: Cache, depth: int, memo: Memo | None = None
) -> frozenset[str] | None:
    children = await cache.children_of(Key.of(owner), owner["metadata"].get("uid"))
    render = await engine.render(as_stacks_see_it(owner), children, memo)
    found: set[str] = set()
    for intent in render.intents:
        manifest = intent.manifest
        record_secret_paths(manifest, intent.secret)
        found |= secret_values(manifest)
        if intent.key.group_kind in engine.kinds and depth and not intent.unknown:
            if (below := await _secrets(manifest, engine, cache, depth - 1)) is None:
                return None
            found |= below
    return None if render.problems else frozenset(found)
