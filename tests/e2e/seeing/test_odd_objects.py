"""Nothing that a cluster can hold crashes `status`, `why` or the dashboard, or hides the rest."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import pytest
from playwright.sync_api import Browser, expect

from driftmend.core.objects.identity import Key
from driftmend.core.objects.ownership import owner_label
from driftmend.core.status.records import CHANGES
from tests.support import manifests as m
from tests.support.access import OWNER_LABEL, Objects
from tests.support.cluster import fresh_cluster
from tests.support.dashboard import dashboard, fetch
from tests.support.nesting import deep_json, nested
from tests.support.product import Driftmend
from tests.support.waiting import eventually

API = "odd.example/v1"
YEAR_ZERO = "0000-01-01T00:00:00Z"
SEEN = {"type": "Ready", "observedGeneration": 1}
STATUSES: dict[str, Any] = {
    "text": "fine",
    "not-a-list": {"conditions": {"Ready": True}, "outputs": [1], "problems": "x", "omitted": 3},
    "not-maps": {"conditions": [1, "x", [], {}], "pending": [1, {"object": 1, "changes": [{}]}]},
    "bare": {"conditions": [SEEN, {"type": "Synced", "status": "False"}]},
    "maps": {
        "conditions": [
            SEEN | {"status": {"a": 1}, "reason": [1], "message": {}, "lastTransitionTime": 5},
            {"type": "Synced", "status": "False", "reason": {"a": 1}, "message": [2]},
        ],
        "replicas": {"a": 1},
        "revision": [1],
    },
    "times": {"conditions": [SEEN | {"lastTransitionTime": t} for t in (YEAR_ZERO, "soon")]},
    "deep-300": {"outputs": nested(300), "conditions": [SEEN | {"more": nested(300)}]},
    "deep-5000": {"outputs": nested(5000), "conditions": [SEEN | {"status": nested(5000)}]},
}


class Odd(NamedTuple):
    driftmend: Driftmend
    address: str


def as_child(body: dict[str, Any], owner: dict[str, Any], label: str) -> dict[str, Any]:
    reference = {name: owner[name] for name in ("apiVersion", "kind")} | {"controller": True}
    reference |= {name: owner["metadata"][name] for name in ("name", "uid")}
    body["metadata"] |= {"labels": {OWNER_LABEL: label}, "ownerReferences": [reference]}
    return body


def fill(here: Objects) -> None:
    """Each status is on an owner, and on a child of one GitSync, as are odd pods and Events."""
    gadgets = m.crd("odd.example", "Gadget")
    gadgets["spec"]["names"]["categories"] = ["driftmend"]  # which makes them owners
    here.create(gadgets)
    here.create(m.crd("odd.example", "Widget"))
    spec = {"repo": "https://git.example/deploy.git"}
    parent = here.create(m.manifest("driftmend.dev/v1alpha1", "GitSync", "parent", None, spec=spec))
    label = owner_label(Key.of(parent))
    kinds = [f"{API}/Widget", f"{API}/Gadget", "v1/ConfigMap", "v1/Pod", "", "a/b/c/D", "v9/Gone"]
    ready = {"status": "False", "reason": "A", "message": "", "lastTransitionTime": YEAR_ZERO}
    status = {"kinds": kinds, "conditions": [SEEN | ready]}
    here.patch("GitSync", "parent/status", {"status": status})
    for kind in ("Gadget", "Widget"):
        eventually(
            lambda kind=kind: here.cluster.request("GET", f"/apis/{API}/{kind.lower()}s")[0] == 200
        )
        for name, status in STATUSES.items():
            here.create(as_child(m.manifest(API, kind, name, None, status=status), parent, label))
    here.create(as_child(m.configmap("sound"), parent, label))
    here.create(m.memcached("sound"))

    for reason in ("CrashLoopBackOff", "ImagePullBackOff"):  # though no container says so
        spec = {"containers": [{"name": "app", "image": "web:1"}]}
        pod = m.manifest("v1", "Pod", reason.lower(), None, spec=spec)
        here.create(as_child(pod, parent, label))
        status = {"phase": "Failed", "reason": reason}
        here.patch("Pod", f"{reason.lower()}/status", {"status": status})

    about = {"kind": "GitSync"} | {k: parent["metadata"][k] for k in ("name", "namespace", "uid")}
    events = {
        "bare": {},
        "early": {"lastTimestamp": YEAR_ZERO, "reason": "\x1b[31m"},
        "older": {"reason": "DriftMended", "message": "ConfigMap default/sound is missing"},
        "garbled": {"reason": "DriftMended"},
    }
    for name, fields in events.items():
        event = m.manifest("v1", "Event", name, None, involvedObject=about, **fields)
        if name == "garbled":
            event["metadata"]["annotations"] = {CHANGES: '{"steps": [{"changes": [{"path": {}}]}]}'}
        here.create(event)


@pytest.fixture(scope="module")
def odd(servers: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Odd]:
    with fresh_cluster(controllers=False) as cluster:
        driftmend = Driftmend(cluster.kubeconfig, tmp_path_factory.mktemp("odd"))
        driftmend("install")
        here = Objects(cluster, "default")
        here.create(m.manifest("v1", "ServiceAccount", "default", None))
        with deep_json():
            fill(here)
        with dashboard(driftmend) as address:
            yield Odd(driftmend, address)


def test_every_owner_is_listed(odd: Odd):
    everyone = {*STATUSES, "parent", "sound"}
    rows = odd.driftmend("status").stdout.splitlines()[1:]
    assert {row.split()[1].partition("/")[2] for row in rows} == everyone
    status, text, _ = fetch(f"{odd.address}/api/owners")
    assert status == 200
    assert {owner["name"] for owner in json.loads(text)["owners"]} == everyone


@pytest.mark.parametrize("name", STATUSES)
def test_an_owner_with_any_status_is_shown(odd: Odd, name: str):
    assert odd.driftmend("status", f"gadget/{name}").stdout.startswith(f"Gadget default/{name} is")
    assert fetch(f"{odd.address}/api/owner?kind=gadget&namespace=default&name={name}")[0] == 200


def test_odd_children_and_events_hide_no_others(odd: Odd):
    named = ("gitsync/parent", "-n", "default")
    assert "Cause:" in odd.driftmend("why", *named).stdout
    assert (
        "DriftMended  ConfigMap default/sound is missing" in odd.driftmend("status", *named).stdout
    )
    printed = odd.driftmend("status", *named, "-o", "json").stdout
    served = fetch(f"{odd.address}/api/owner?kind=gitsync&namespace=default&name=parent")[1]
    for report in map(json.loads, (printed, served)):
        children = {(child["kind"], child["name"]): child for child in report["tree"]["children"]}
        assert len(children) == 2 * len(STATUSES) + 3
        assert children["ConfigMap", "sound"]["state"] == "Ready"
        for name in ("maps", "deep-300", "deep-5000"):
            assert children["Widget", name]["reason"] == "Unreadable"
        assert len(report["events"]) == 4


def test_a_browser_draws_each_of_them(odd: Odd, browser: Browser):
    with browser.new_context(base_url=odd.address) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        for kind, name in [("gitsync", "parent"), *(("gadget", name) for name in STATUSES)]:
            page.goto(f"/#/{kind}/default/{name}")
            expect(page.get_by_role("heading", level=1)).to_contain_text(name)
    assert faults == []
