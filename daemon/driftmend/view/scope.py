"""Keeps what a shared owner says about other namespaces out of the view of one namespace.

It works on the manifest, before anything reads it. Lists are filtered by their objects. A message
cannot be filtered, so one that may speak of several children is dropped. So is one about a child of
a `far_reaching` kind, as it repeats what that child says of its own children.
"""

from collections.abc import Container
from dataclasses import replace

from driftmend.control.traits import traits_of
from driftmend.core.objects.identity import BUILT_IN_OWNERS, GroupKind, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.plan.plan import Op
from driftmend.core.status.stored import items_at, stored_deletes, stored_problems, stored_steps
from driftmend.view.cause import driftmend
from driftmend.view.events import Event

_LISTS = ("problems", "pending", "advisories")
_IN_WORDS = ("failures", "fetchError")
_ALL_IS_WELL = ("Ready", "Synced", "Available", "Settled", "Healthy")


def is_within(key: Key, namespace: str) -> bool:
    """Of a child of an owner in that namespace, whose cluster-scoped children are its own too."""
    return key.namespace in (namespace, "")


def is_shared(
    owner: Owner, namespace: str, far_reaching: Container[GroupKind], local: Container[Key] = ()
) -> bool:
    """Whether its status may speak of another namespace, as far as the owner itself tells.

    The children in `local` are known to stay within the namespace.
    """
    if owner.key.namespace != namespace:
        return True
    subjects = filter(None, (problem.subject for problem in stored_problems(owner)))
    if any(key.group_kind in far_reaching and key not in local for key in subjects):
        return True
    if not (setting := traits_of(owner.key.group_kind).children_namespace_field):
        return False
    records = (record for name in _LISTS for record in items_at(dict, owner.status, name))
    places = {dig_as(str, record, "object", "namespace") for record in records}
    places.add(dig_as(str, owner.spec, "targetNamespace") or dig_as(str, owner.spec, setting))
    return bool(places - {namespace, ""})


def confined(
    owner: Owner, namespace: str, far_reaching: Container[GroupKind] = BUILT_IN_OWNERS
) -> Owner:
    places = (namespace, "") if owner.key.namespace == namespace else (namespace,)
    left_out = _left_out(owner.key)

    def is_ours(record: Json) -> bool:
        return bool(record.get("object")) and dig_as(str, record, "object", "namespace") in places

    status = {name: value for name, value in owner.status.items() if name not in _IN_WORDS}
    status |= {name: list(filter(is_ours, items_at(dict, status, name))) for name in _LISTS}
    status["problems"] = [_without_relayed(each, far_reaching) for each in status["problems"]]

    def told(condition: Json) -> str:
        reason = condition.get("reason")
        own = (dig_as(str, p, "message") for p in status["problems"] if p.get("reason") == reason)
        return "; ".join(own) or ("" if reason in _ALL_IS_WELL else left_out)

    conditions = items_at(dict, status, "conditions")
    status["conditions"] = [each | {"message": told(each)} for each in conditions]
    general = (p for p in items_at(dict, owner.status, "problems") if not dig(p, "object"))
    status["problems"] += [
        {name: each.get(name) for name in ("reason", "related", "remedy")} | {"message": left_out}
        for each in general
    ]
    # An approval releases the whole prune, so its size stays known.
    deletes = stored_deletes(owner)
    listed = sum(step.operation == Op.DELETE for step in stored_steps(status, "pending"))
    status["omittedDeletes"] = {"count": deletes.count - listed, "digests": list(deletes.digests)}
    return Owner.of(owner.manifest | {"status": status})


def _without_relayed(problem: Json, far_reaching: Container[GroupKind]) -> Json:
    key = Key(*(dig_as(str, problem, "object", part) for part in Key._fields))
    if key.group_kind not in far_reaching:
        return problem
    return problem | {"message": f"{key}: {_left_out(key)}"}


def _left_out(owner: Key) -> str:
    return f"the details may concern other namespaces; see {driftmend('why', owner)}"


def confined_event(event: Event, namespace: str) -> Event:
    steps = [step for step in event.steps if step.subject and is_within(step.subject, namespace)]
    return replace(event, message="", steps=steps, omitted_steps=0)
