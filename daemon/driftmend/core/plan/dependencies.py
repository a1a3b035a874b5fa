"""What a stack's child waits for, and what it is kept to meanwhile.

A child is created once those whose outputs it uses are healthy. After that, only `depends_on` and
an unknown value hold a change to it. A held change must not stop the correction of drift, so the
desired state in force is kept in the owner's status, from before it is first applied. Its secret
values are not: after a restart they come from the live child, if nobody else has written them.
"""

import base64
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import orjson

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.managed import our_tree, view
from driftmend.core.objects.paths import Path, dig, dig_as
from driftmend.core.objects.shard import SHARD, pass_down, shard_of
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, canonical
from driftmend.core.render.secrets import is_within, leaves, secret_paths
from driftmend.core.status.remembered import Remembered
from driftmend.core.wording import listing

_MOST_KEPT = 256 << 10
"""Bytes for one owner. etcd takes an object of 1.5 MiB."""
_MOST_UNPACKED = 4 << 20


def wait_of(plan: Plan, step: Step, by_key: Mapping[Key, Step]) -> Problem | None:
    intent = step.intent
    if intent is None or not (intent.depends_on or intent.unknown or intent.awaits):
        return None
    needs = intent.depends_on if step.op is Op.CREATE or intent.unknown else intent.after
    named = {awaited.key for awaited in intent.awaits}
    unready = [key for key in needs if key not in named and not plan.is_ready(by_key.get(key))]
    if not (unready or intent.unknown or intent.awaits):
        return None
    what = listing([str(each) for each in (*unready, *intent.awaits)]) or "an unknown output"
    first = next(iter([*unready, *(awaited.key for awaited in intent.awaits)]), None)
    message = f"{step.key} waits for {what}"
    return Problem(Reason.DEPENDENCY_NOT_READY, message, subject=step.key, related=first)


def in_force(plan: Plan, known: Mapping[Key, Intent]) -> Iterator[Intent]:
    """For each child whose step waits, the desired state that it was last given.

    `known` are those that this process has seen in force.
    """
    applied = Remembered.stored(plan.owner.status).applied
    by_key = {step.key: step for step in plan.steps} if applied or known else {}
    for step in by_key.values():
        if step.op is Op.SAME or not wait_of(plan, step, by_key):
            continue
        if intent := known.get(step.key):
            yield replace(intent, depends_on=(), after=(), may_wait=False)
        elif intent := _restored(applied.get(_slot(step.key), ""), step):
            yield intent


def applied_after(plan: Plan, *, goes_on: bool) -> dict[str, str]:
    """What to remember. If the reconcile `goes_on`, the steps that wait for nothing count too."""
    before = Remembered.stored(plan.owner.status).applied
    applied = dict(before) if plan.problems or plan.partial else {}
    by_key, room = {step.key: step for step in plan.steps}, _MOST_KEPT
    for step in plan.steps:
        if (intent := step.intent) is None:
            continue
        slot = _slot(step.key)
        is_next = goes_on and step.is_due and not step.is_correction
        if step.op is Op.SAME or (is_next and not wait_of(plan, step, by_key)):
            packed = _packed(intent) if intent.may_wait else ""
        else:
            packed = before.get(slot, "")
        applied.pop(slot, None)
        if 0 < len(packed) <= room:
            applied[slot], room = packed, room - len(packed)
    return applied


def _slot(key: Key) -> str:
    return "/".join(key).lstrip("/")


def _packed(intent: Intent) -> str:
    """Without secrets, and without what follows from the owner as it is now."""
    manifest = intent.manifest
    metadata, places = manifest["metadata"], secret_paths(manifest)
    metadata["ownerReferences"] = _references(manifest, controller=False)
    dig_as(dict, metadata, "labels").pop(SHARD, None)
    hidden = [path for path, _ in leaves(manifest) if is_within(path, places)] if places else []
    for path in hidden:
        dig(manifest, *path[:-1])[path[-1]] = None
    return base64.b64encode(zlib.compress(canonical([manifest, hidden]))).decode()


def _references(manifest: Json, *, controller: bool) -> list[Json]:
    listed = dig_as(list, manifest, "metadata", "ownerReferences")
    return [each for each in listed if bool(dig(each, "controller")) is controller]


def _restored(packed: str, step: Step) -> Intent | None:
    """None if it cannot be had whole. The child is then left as it is."""
    assert step.intent is not None
    new, live = step.intent.manifest, step.live.manifest if step.live else None
    ours = view(live, tree) if live and (tree := our_tree(live)) else {}
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(packed), _MOST_UNPACKED)
        old, hidden = orjson.loads(text)
        for path in hidden:
            dig(old, *path[:-1])[path[-1]] = _counterpart(old, ours, path)
        if Key.of(old) != step.key:
            return None
    except (LookupError, TypeError, ValueError, zlib.error):
        return None
    references = old["metadata"].pop("ownerReferences", []) + _references(new, controller=True)
    old["metadata"] |= {"ownerReferences": references} if references else {}
    pass_down(old, shard_of(new))
    return Intent.of(old, step.intent.origin)


def _counterpart(old: Any, ours: Any, path: Path) -> Any:
    """The value that we still hold at this place. Raises if there is any doubt of it."""
    for part in path:
        at = part
        if isinstance(part, int) and (name := dig(old, part, "name")):
            (at,) = (n for n, item in enumerate(ours) if dig(item, "name") == name)
        elif isinstance(part, int) and len(old) != len(ours):
            raise LookupError
        old, ours = old[part], ours[at]
    return ours
