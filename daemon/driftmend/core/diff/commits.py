"""What differs between the objects of two commits, as data for a status. It asks no cluster."""

from collections.abc import Callable, Container

from driftmend.core.diff.changes import object_changes
from driftmend.core.objects.identity import GroupKind, Json, Key
from driftmend.core.objects.protection import must_survive
from driftmend.core.render.intent import Intent, Render
from driftmend.core.wording import brief, clip

_MOST_STEPS = 20
_MOST_CHANGES = 5
_LONGEST_NAME = 256


def differing(before: Render, after: Render) -> list[Key]:
    """Which file an object is in, and where in it, makes no difference."""
    old, new = ({(i.key, i.body) for i in side.intents} for side in (before, after))
    return sorted({key for key, _ in old ^ new})


def difference(
    before: Render, after: Render, *, prunes: bool, stacks: Container[GroupKind]
) -> Json:
    """`stacks` are the kinds whose values are left out: only a render tells which are secret."""
    return _steps(
        before, after, prunes, lambda old, new: _changes(old, new, new.key.group_kind not in stacks)
    )


def operations(before: Render, after: Render, *, prunes: bool) -> Json:
    """As `difference`, with no field and no value."""
    return _steps(before, after, prunes, lambda old, new: {})


def _steps(
    before: Render, after: Render, prunes: bool, details: Callable[[Intent, Intent], Json]
) -> Json:
    old, new = ({intent.key: intent for intent in side.intents} for side in (before, after))

    def step(key: Key) -> Json:
        if key not in old:
            return {"operation": "create"}
        if key in new:
            return {"operation": "update"} | details(old[key], new[key])
        return {"operation": "delete" if prunes and not must_survive(old[key].manifest) else "keep"}

    keys = differing(before, after)
    steps = [_reference(key) | step(key) for key in keys[:_MOST_STEPS]]
    return _filled({"steps": steps, "omitted": len(keys) - len(steps)})


def _changes(old: Intent, new: Intent, with_values: bool) -> Json:
    found = object_changes(old.manifest, new.manifest)
    changes = [
        {"path": clip(each.path, _LONGEST_NAME)}
        | ({"from": brief(each.old), "to": brief(each.new)} if with_values else {})
        for each in found[:_MOST_CHANGES]
    ]
    omitted = len(found) - len(changes)
    return _filled({"changes": changes, "omittedChanges": omitted})


def _reference(key: Key) -> Json:
    return {"object": _filled({name: clip(v, _LONGEST_NAME) for name, v in key._asdict().items()})}


def _filled(record: Json) -> Json:
    return {name: value for name, value in record.items() if value}
