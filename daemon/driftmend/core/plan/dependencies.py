"""What a stack's child waits for, and what it is kept to meanwhile.

A child is created once those whose outputs it uses are healthy. After that, only `depends_on` and
an unknown value hold a change to it. A held change must not stop the correction of drift, so the
desired state in force is kept in the owner's status, from before it is first applied.
"""

import base64
import zlib
from collections.abc import Iterator, Mapping

import orjson

from driftmend.core.diff.ignore import carry
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.shard import SHARD, pass_down, shard_of
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, canonical
from driftmend.core.render.secrets import HIDDEN, secret_paths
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


def in_force(plan: Plan) -> Iterator[Intent]:
    """For each child whose step waits, the desired state that it was last given."""
    applied = Remembered.stored(plan.owner.status).applied
    by_key = {step.key: step for step in plan.steps} if applied else {}
    for step in by_key.values():
        packed = applied.get(_slot(step.key))
        is_waiting = packed and step.op is not Op.SAME and wait_of(plan, step, by_key)
        if packed and is_waiting and (intent := _restored(packed, step)):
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
    return base64.b64encode(zlib.compress(canonical(_bare(intent.manifest)))).decode()


def _bare(manifest: Json) -> Json:
    """Without secrets, and without what follows from the owner as it is now."""
    for path in secret_paths(manifest):
        if dig(manifest, *path) is not None:
            dig(manifest, *path[:-1])[path[-1]] = HIDDEN
    metadata = manifest["metadata"]
    metadata["ownerReferences"] = _references(manifest, controller=False)
    dig_as(dict, metadata, "labels").pop(SHARD, None)
    return manifest


def _references(manifest: Json, *, controller: bool) -> list[Json]:
    listed = dig_as(list, manifest, "metadata", "ownerReferences")
    return [each for each in listed if bool(dig(each, "controller")) is controller]


def _restored(packed: str, step: Step) -> Intent | None:
    """None if it cannot be had whole. The child is then left as it is."""
    assert step.intent is not None
    new, live = step.intent.manifest, step.live.manifest if step.live else {}
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(packed), _MOST_UNPACKED)
        old = orjson.loads(text)
        if Key.of(old) != step.key:
            return None
    except (KeyError, TypeError, ValueError, zlib.error):
        return None
    # Its secret values are not stored. The live ones are the old ones, unless they were edited.
    is_only_drift = bool(step.editors) and old == _bare(step.intent.manifest)
    for path in secret_paths(old):
        if dig(old, *path) == HIDDEN and not _fill(
            old, path, [new] if is_only_drift else [live, new]
        ):
            return None
    references = old["metadata"].pop("ownerReferences", []) + _references(new, controller=True)
    old["metadata"] |= {"ownerReferences": references} if references else {}
    pass_down(old, shard_of(new))
    return Intent.of(old, step.intent.origin)


def _fill(manifest: Json, path: tuple[str | int, ...], sources: list[Json]) -> bool:
    for source in sources:
        carry(manifest, source, path)
        value = dig(manifest, *path)
        if value not in (None, HIDDEN) and not (isinstance(value, dict) and None in value.values()):
            return True
    return False
