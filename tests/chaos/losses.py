"""Whether a claim was lost or a workload taken down, from every version that etcd stored.

The versions are replayed in order, so a loss that lasted for one revision is found too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tests.chaos.model import CLAIM, CONTROLLERS, config_of
from tests.chaos.observer import Version
from tests.chaos.people import People
from tests.support.access import conditions

_NAME_IN_GIT = re.compile(r"[a-z]+-\d+")
"""As part of the name of a pod or a claim."""


def lost_claims(versions: list[Version], people: People) -> Iterator[str]:
    """A claim may go only with its StatefulSet, after a commit that drops that was approved."""
    met = set()
    for claim in versions:
        if claim.kind == CLAIM and claim.is_deleted and claim.uid not in met:
            met.add(claim.uid)
            if not (claim.name.startswith("data-") and _is_approved(claim, people)):
                yield f"{claim.name} was deleted at {claim.number}"


def outages(versions: list[Version], people: People) -> Iterator[str]:
    """Each time that a delete of ours took the last ready pod of what Git wants under any name."""
    latest: dict[str, Version] = {}
    born: dict[str, int] = {}
    ready: dict[str, set[str]] = defaultdict(set)
    fallen: dict[str, dict[str, int]] = defaultdict(dict)
    """For each workload whose pods somebody else took, when the last of those was born."""
    for version in versions:
        latest[version.uid] = version
        if version.kind != "Pod" or not (app := people.first_name.get(_name_in_git(version))):
            continue
        pod, chain = version, _with_owners(version, latest)
        born.setdefault(pod.uid, pod.number)
        if conditions(pod.body).get("Ready", {}).get("status") == "True" and not pod.is_deleted:
            ready[app].add(pod.uid)
            fallen[app].pop(chain[-1].uid, None)
        elif pod.uid in ready[app]:
            ready[app].remove(pod.uid)
            if not (cause := _our_doing(chain, people)):
                fallen[app][chain[-1].uid] = born[pod.uid]
                continue
            wanted = pod.number <= people.unwanted_from.get(app, pod.number)
            # No check before a delete can rule out that a successor which was up falls meanwhile.
            raced = any(
                at > born[pod.uid] for root, at in fallen[app].items() if root != chain[-1].uid
            )
            if wanted and not (ready[app] or raced or _is_approved(pod, people)):
                yield f"{pod.name} was the last ready pod, and went at {pod.number}: {cause}"


def lost_config(versions: list[Version], people: People) -> Iterator[str]:
    """Such a pod is down from its next restart on, which the simulated node never makes."""
    latest: dict[str, Version] = {}
    for version in versions:
        before, latest[version.uid] = latest.get(version.uid), version
        if version.kind != "ConfigMap" or not version.is_deleted or (before and before.is_deleted):
            continue
        if version.uid in people.deleted_by_hand or _is_approved(version, people):
            continue
        for pod in [each for each in latest.values() if each.kind == "Pod" and not each.is_deleted]:
            doomed = any(each.gone for each in _with_owners(pod, latest))
            if config_of(pod.body["spec"]) == version.name and not doomed:
                yield f"{version.name} was deleted at {version.number}, under {pod.name}"


def _our_doing(chain: list[Version], people: People) -> str | None:
    """Why this pod went, unless by a delete by hand, or in a rollout of its own workload."""
    if any(each.uid in people.deleted_by_hand for each in chain):
        return None
    for owner in reversed(chain[1:]):
        if owner.gone or "foregroundDeletion" in owner.body["metadata"].get("finalizers", ()):
            return f"{owner.kind} {owner.name} was deleted at {owner.number}"
        if owner.kind in CONTROLLERS and not owner.body["spec"]["replicas"]:
            return f"{owner.kind} {owner.name} was scaled to zero"
    if chain[-1].kind in ("Pod", "ReplicaSet") and not chain[-1].owners:
        return f"{chain[-1].kind} {chain[-1].name} was an orphan"
    return None


def _with_owners(version: Version, latest: dict[str, Version]) -> list[Version]:
    chain = [version]
    for each in chain:
        chain += [latest[uid] for uid in each.owners if uid in latest]
    return chain


def _is_approved(version: Version, people: People) -> bool:
    return version.number > people.approved_from.get(_name_in_git(version), version.number)


def _name_in_git(version: Version) -> str:
    found = _NAME_IN_GIT.search(version.name)
    return found[0] if found else ""
