"""Client-side `kubectl apply` is the oracle: where it succeeds we do, with the same result."""

import json
import os
import random

import pytest

from tests.support import edits
from tests.support.access import Objects
from tests.support.manifests import namespace_named
from tests.support.settling import writes

FIRST, SEEDS = (int(os.environ.get(name, 1)) for name in ("EDITS_SEED", "EDITS_SEEDS"))
COPIES, ROUNDS = 3, 8
KEYED = ("parts", "hosts")
DRY_RUN = {"dryRun": "All"}
ALLOCATED = ("clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort")


@pytest.mark.parametrize("seed", range(FIRST, FIRST + SEEDS))
def test_what_kubectl_applies_is_applied_and_then_left_alone(daemon, sync, here, seed):
    rng, group = random.Random(seed), f"{here.namespace}.example.com"
    oracle = Objects(here.cluster, f"{here.namespace}-kubectl")
    for body in (namespace_named(oracle.namespace), *edits.definitions(group)):
        here.create(body)
    here.kubectl("wait", "--for=condition=Established", "crd", "--all")
    bodies, choices = {}, {}
    for subject in edits.subjects(group):
        for name in "abc"[:COPIES]:
            slot = (f"{subject.base['apiVersion']}/{subject.base['kind']}", name)
            bodies[slot] = subject.base | {"metadata": {"name": name}}
            choices[slot] = subject.choices
    assert applied_by_kubectl(oracle, bodies) == set(bodies)
    sync.push({"all.yaml": list(bodies.values())})

    accepted = 0
    for _ in range(ROUNDS):
        tried = {slot: edits.edited(rng, body, choices[slot]) for slot, body in bodies.items()}
        before = dict(bodies)
        tried = {
            slot: body
            for slot, body in tried.items()
            if "Typed" not in slot[0] or not drops_an_empty_keyed_list(before[slot], body)
        }
        bodies |= {slot: tried[slot] for slot in applied_by_kubectl(oracle, tried)}
        accepted += sum(bodies[slot] != before[slot] for slot in bodies)
        sync.push({"all.yaml": list(bodies.values())})
        for slot in bodies:
            edit = f"{json.dumps(before[slot])}\nbecame\n{json.dumps(bodies[slot])}"
            assert content(here.get(*slot)) == content(oracle.get(*slot)), edit
        with here.cluster.audit() as log:
            daemon.scheduled_runs(2)
        assert [w for w in writes(log) if w.resource not in ("gitsyncs", "events")] == []
    assert accepted > len(bodies) * ROUNDS / 2


def drops_an_empty_keyed_list(old, new):
    """The one known limit: no field manager holds such a list, so it stays."""
    new = new if isinstance(new, dict) else {}
    return any(
        drops_an_empty_keyed_list(value, new.get(name))
        if isinstance(value, dict)
        else name in KEYED and value == [] and new.get(name) is None
        for name, value in old.items()
    )


def applied_by_kubectl(oracle, bodies):
    """Of those that are valid as new objects. kubectl applies some others, but only once."""
    empty = Objects(oracle.cluster, "default")
    bodies = {
        slot: body
        for slot, body in bodies.items()
        if empty.cluster.request("POST", empty.path(slot[0]), body, params=DRY_RUN)[0] == 201
    }
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(bodies.values())})
    flags = ("--filename=-", "--output=name", "--validate=false")
    done = oracle.kubectl("apply", *flags, input=listed, check=False)
    names = {(line.split("/")[0].split(".")[0], line.split("/")[1]) for line in done.split()}
    return {slot for slot in bodies if (slot[0].rpartition("/")[2].lower(), slot[1]) in names}


def content(live):
    """Without either tool's marks, and without what the server picks for each object anew."""
    marks = ("driftmend.dev/", "kubectl.kubernetes.io/", "deployment.kubernetes.io/")
    metadata = {
        part: {k: v for k, v in live["metadata"].get(part, {}).items() if not k.startswith(marks)}
        for part in ("labels", "annotations")
    }
    return comparable({k: v for k, v in live.items() if k != "status"} | {"metadata": metadata})


def comparable(value):
    """To kubectl a null means "remove", so it cannot set one."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {k: k in ALLOCATED or comparable(v) for k, v in value.items() if v is not None}
