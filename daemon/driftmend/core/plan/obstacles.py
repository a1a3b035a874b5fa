"""Old children that keep a new one from being applied, while it keeps them from being pruned."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from driftmend.core.objects.identity import SERVICE, GroupKind, Json, Key
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.plan.plan import Step
from driftmend.core.problems import Reason

_ADMISSION = "admissionregistration.k8s.io"
# The server names who has refused a request in words alone.
_REFUSER = re.compile(
    r"""webhook "([^"]+)"|(?:AdmissionPolicy|binding) '([^']+)'|quota: ([^\s,:]+)"""
)
_BY_LIMIT_RANGE = re.compile(r"usage per \w+ is")
_MAY_BE_A_RIVAL = re.compile(r"denied the request|exceeded quota")
"""A webhook may want a host name to be unique, and a quota may have room for only one."""


def obstacles(failed: Sequence[Step], deletes: Sequence[Step]) -> dict[Key, list[Key]]:
    """For each failed step, the deletes that may let it succeed, the likeliest first."""
    refused = [s for s in failed if s.problem and s.problem.reason is Reason.APPLY_FAILED]
    if not refused:
        return {}
    holders: dict[Hashable, list[Key]] = defaultdict(list)
    for step in deletes:
        for token in _holds(step):
            holders[token].append(step.key)
    found = {}
    for step in refused:
        if first := next((holders[token] for token in _lacks(step) if token in holders), None):
            found[step.key] = first
    return found


def _holds(old: Step) -> Iterator[Hashable]:
    assert old.live is not None
    key, manifest = old.key, old.live.manifest
    yield key.group_kind, key.namespace
    if key.group_kind == SERVICE.group_kind:
        yield from _allocations(manifest)
    elif key.group == _ADMISSION or key.group_kind == GroupKind("", "ResourceQuota"):
        hooks = [dig(hook, "name") for hook in dig_as(list, manifest, "webhooks")]
        yield from ((key.namespace, name) for name in hooks or [key.name])


def _lacks(new: Step) -> Iterator[Hashable]:
    assert new.problem is not None
    key, message = new.key, new.problem.message
    if new.intent and key.group_kind == SERVICE.group_kind and "already allocated" in message:
        yield from _allocations(new.intent.manifest)
    for name in (name for names in _REFUSER.findall(message) for name in names if name):
        yield from (("", name), (key.namespace, name))
    if _BY_LIMIT_RANGE.search(message):
        yield GroupKind("", "LimitRange"), key.namespace
    if new.intent and new.live is None and _MAY_BE_A_RIVAL.search(message):
        yield key.group_kind, key.namespace


def _allocations(service: Json) -> list[str]:
    """What only one Service in a cluster can have."""
    ports = [dig(port, "nodePort") for port in dig_as(list, service, "spec", "ports")]
    others = [dig(service, "spec", name) for name in ("healthCheckNodePort", "clusterIP")]
    taken = (*ports, *others, *dig_as(list, service, "spec", "clusterIPs"))
    return [str(each) for each in taken if each and each != "None"]
