"""What must hold after a run. Each check yields what is wrong, without the daemon's code."""

import base64
from collections.abc import Iterator

from tests.chaos.observer import PLURALS, Version, Write
from tests.chaos.people import RESOURCES, WORKLOADS, People, Wish, kinds_of
from tests.support.access import Objects, conditions
from tests.support.cluster import Object
from tests.support.replica import Level

FOREIGN = "foreign"
"""The names of other people's objects begin so."""
SLACK = Level(megabytes=20, tasks=2, sockets=2, descriptors=2, processes=1)
"""A second worker may stay warm, and a connection may be in use."""


def differences(here: Objects, people: People, sync: Object) -> Iterator[str]:
    """Between the cluster and the newest good commit."""
    wanted = {(kind, name): w for name, w in people.model.items() for kind in kinds_of(w)}
    live = {(kind, each["metadata"]["name"]): each for kind in PLURALS for each in here.all(kind)}
    for kind, name in live.keys() - wanted.keys():
        if not name.startswith(FOREIGN):
            yield f"{kind} {name} is left over"
    for (kind, name), wish in wanted.items():
        if (found := live.get((kind, name))) is None:
            yield f"{kind} {name} is missing"
        elif kind == "Service" and wish.kind in RESOURCES:
            if "edited" in found["spec"]["selector"]:
                yield f"{kind} {name} is still edited"
        elif (actual := _as_wish(kind, found))[1:] != wish[1:]:
            yield f"{kind} {name} is {actual}, not {wish}"
        elif kind == "Deployment" and not _is_rolled_out(found):
            yield f"{kind} {name} is not rolled out"
        elif kind in RESOURCES and not _claims_ready(found):
            yield f"{kind} {name} is not Ready: {conditions(found).get('Ready')}"
    if sync.get("status", {}).get("revision") != list(people.good)[-1]:
        yield f"the GitSync has not applied the commit: {conditions(sync).get('Synced')}"


def steps_back(versions: list[Version], people: People) -> Iterator[str]:
    order, newest = list(people.good), 0
    for version in versions:
        if revision := version.body.get("status", {}).get("enforcedRevision"):
            if revision not in order:
                yield f"the broken commit {revision} was enforced"
            elif order.index(revision) < newest:
                yield f"commit {order.index(revision)} was enforced after commit {newest}"
            else:
                newest = order.index(revision)


def harm(versions: list[Version], writes: list[Write], people: People) -> Iterator[str]:
    for write in writes:
        if write.name.startswith(FOREIGN):
            yield f"a foreign object was touched: {write}"
        elif "delete" in write.verb and write.at < people.dropped_at.get(write.name, float("inf")):
            yield f"what Git still named was deleted: {write}"
    for version in versions:  # also by the garbage collector, on the daemon's behalf
        metadata = version.body["metadata"]
        uids = {each["uid"] for each in (metadata, *metadata.get("ownerReferences", ()))}
        if version.gone and version.name in people.model and not uids & people.deleted_by_hand:
            yield f"{version.kind} {version.name} vanished at {version.number}"


def untracked(versions: list[Version]) -> Iterator[str]:
    """A daemon that starts afresh finds only the children of the kinds in the GitSync's status."""
    recorded, met = set(), set()
    for version in versions:
        metadata = version.body["metadata"]
        if version.kind == "GitSync":
            kinds = version.body.get("status", {}).get("kinds", ())
            recorded = {kind.rpartition("/")[2] for kind in kinds}
        elif metadata["uid"] not in met and version.name.startswith(f"{version.kind.lower()}-"):
            met.add(metadata["uid"])
            if version.kind not in recorded:
                yield f"{version.kind} {version.name} was made before its kind was recorded"


def ready_claims(versions: list[Version], people: People) -> Iterator[str | None]:
    """One item for each claim: None if its Deployments had been rolled out before it was made."""
    rolled_out = set()
    for version in versions:
        if version.kind == "Deployment" and _is_rolled_out(version.body):
            rolled_out.add((version.name, *_as_wish("Deployment", version.body)[1:]))
        elif version.kind != "Deployment" and _claims_ready(version.body):
            if version.kind == "GitSync":
                claimed = people.good[version.body["status"]["revision"]]
            else:
                claimed = {version.name: _as_wish(version.kind, version.body)}
            workloads = {(name, *w[1:]) for name, w in claimed.items() if w.kind in WORKLOADS}
            early = sorted(workloads - rolled_out)
            who = f"{version.kind} {version.name}"
            yield f"{who} was Ready at {version.number}, before {early}" if early else None


def leaks(before: Level, after: Level) -> Iterator[str]:
    for name, old, new, slack in zip(Level._fields, before, after, SLACK, strict=True):
        if new > old + slack:
            yield f"{name} went from {old} to {new}"


def _claims_ready(owner: Object) -> bool:
    ready = conditions(owner).get("Ready", {})
    current = ready.get("observedGeneration") == owner["metadata"].get("generation")
    return ready.get("status") == "True" and current


def _is_rolled_out(deployment: Object) -> bool:
    status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
    counts = {status.get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas")}
    current = status.get("observedGeneration") == deployment["metadata"]["generation"]
    return current and counts == {wanted}


def _as_wish(kind: str, live: Object) -> Wish:
    spec = live.get("spec", {})
    match kind:
        case "ConfigMap":
            return Wish(kind, " ".join(live["data"].values()), 0)
        case "Secret":
            return Wish(kind, base64.b64decode(live["data"]["key"]).decode(), 0)
        case "Service":
            return Wish(kind, " ".join(spec["selector"].values()), 0)
        case "Deployment":
            return Wish(kind, spec["template"]["spec"]["containers"][0]["image"], spec["replicas"])
        case "Memcached":
            return Wish(kind, spec["image"], spec["size"])
    return Wish(kind, spec["image"], spec["workerSettings"]["replicas"])
