"""What must hold after a run. Each check yields what is wrong, without the daemon's code."""

from collections.abc import Iterator

from tests.chaos.model import CLAIM, CONTROLLERS, RESOURCES, WORKLOADS, as_wish, kinds_of
from tests.chaos.observer import PLURALS, Version, Write
from tests.chaos.people import People
from tests.support.access import Objects, conditions
from tests.support.cluster import Object
from tests.support.replica import Level

FOREIGN = "foreign"
"""The names of other people's objects begin so."""
SLACK = Level(megabytes=20, tasks=2, sockets=2, descriptors=2, processes=1)
"""A second worker may stay warm, and a connection may be in use."""


def leftovers(here: Objects, people: People, sync: Object) -> Iterator[str]:
    """What should be gone after the newest good commit. Claims are meant to stay."""
    wanted = {(kind, name) for name, wish in people.model.items() for kind in kinds_of(wish)}
    for kind in sorted(PLURALS.keys() - {CLAIM}):
        for name in here.names(kind):
            if (kind, name) not in wanted and not name.startswith(FOREIGN):
                yield f"{kind} {name} is left over"
    for kind in ("ReplicaSet", "Pod"):
        for each in here.all(kind):
            if not each["metadata"].get("ownerReferences"):
                yield f"{kind} {each['metadata']['name']} is left as an orphan"
    if sync.get("status", {}).get("revision") != list(people.good)[-1]:
        yield f"the GitSync has not applied the commit: {conditions(sync).get('Synced')}"


def shortfalls(here: Objects, people: People) -> Iterator[str]:
    """What the newest good commit names, and is not there as it says."""
    wanted = {(kind, name): w for name, w in people.model.items() for kind in kinds_of(w)}
    live = {(kind, each["metadata"]["name"]): each for kind in PLURALS for each in here.all(kind)}
    for (kind, name), wish in wanted.items():
        if (found := live.get((kind, name))) is None:
            yield f"{kind} {name} is missing"
        elif "deletionTimestamp" in found["metadata"]:
            yield f"{kind} {name} is terminating"
        elif kind == "Service" and wish.kind in RESOURCES:
            if "edited" in found["spec"]["selector"]:
                yield f"{kind} {name} is still edited"
        elif (actual := as_wish(kind, found))[1:] != wish[1:]:
            yield f"{kind} {name} is {actual}, not {wish}"
        elif kind in CONTROLLERS and not _is_rolled_out(found):
            yield f"{kind} {name} is not rolled out"
        elif kind in RESOURCES and not _claims_ready(found):
            yield f"{kind} {name} is not Ready: {conditions(found).get('Ready')}"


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
    def deletable_at(write: Write) -> float:
        """What a replace has orphaned goes by the name of its workload."""
        is_orphan = write.plural in ("pods", "replicasets")
        name = write.name.rpartition("-")[0] if is_orphan else write.name
        return people.deletable_at.get(name, float("inf"))

    for write in writes:
        if write.name.startswith(FOREIGN):
            yield f"a foreign object was touched: {write}"
        elif "delete" in write.verb and write.at < deletable_at(write):
            yield f"what Git still named was deleted: {write}"
    for version in versions:  # also by the garbage collector, on the daemon's behalf
        if not version.gone:
            continue
        if version.uid in people.finalizers.held:
            yield f"{version.kind} {version.name} lost an operator's finalizer"
        wish = people.model.get(version.name)
        current = wish and as_wish(version.kind, version.body).shape == wish.shape
        if current and not {version.uid, *version.owners} & people.deleted_by_hand:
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
    """One item for each claim: None if its workloads had been rolled out before it was made."""
    rolled_out = set()
    for version in versions:
        if version.kind in CONTROLLERS and _is_rolled_out(version.body):
            rolled_out.add((version.name, *as_wish(version.kind, version.body)[1:]))
        elif version.kind in (*RESOURCES, "GitSync") and _claims_ready(version.body):
            if version.kind == "GitSync":
                claimed = people.good[version.body["status"]["revision"]]
            else:
                claimed = {version.name: as_wish(version.kind, version.body)}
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


def _is_rolled_out(workload: Object) -> bool:
    status, wanted = workload.get("status", {}), workload["spec"]["replicas"]
    counts = {status.get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas")}
    current = status.get("observedGeneration") == workload["metadata"]["generation"]
    return current and counts == {wanted}
