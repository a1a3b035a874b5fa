"""A secret that a kubelet quotes reaches no status, Event or page."""

import json

from tests.e2e.seeing.world import World
from tests.support import manifests as m
from tests.support.access import SYSTEM, Sync
from tests.support.controlling import store_secret
from tests.support.waiting import eventually

IMAGE = "planted/web:missing"


def test_a_secret_image_that_cannot_be_pulled_is_not_named(world: World, sync: Sync):
    variables = store_secret(sync.system, f"{sync.name}-vars", {"IMAGE": IMAGE.encode()})
    plain = m.deployment("plain", container={"image": "${IMAGE}"})
    sync.repo.commit({"plain.yaml": plain, "hid.yaml": m.module("hid", image="${IMAGE}")})
    sync.create(substituteFrom=[variables | {"kind": "Secret"}])
    eventually(lambda: str(sync.live.get("status", {}).get("problems")).count("cannot pull") == 2)
    here = world.within(sync.name)
    for pod in (each["metadata"] for each in here.all("Pod")):
        event = {
            "involvedObject": {"kind": "Pod"} | {k: pod[k] for k in ("name", "namespace", "uid")},
            "type": "Warning",
            "reason": "Failed",
            "message": f'Failed to pull image "{IMAGE}": access denied for planted/web',
        }
        here.create(m.manifest("v1", "Event", f"{pod['name']}.1", None, **event))

    pages = [world.report("gitsync", SYSTEM, sync.name), world.report("module", sync.name, "hid")]
    for page in pages:
        assert "cannot pull the image [secret]: not found" in page["why"]["sentence"]
        assert "access denied for [secret]" in str(page["events"])
    eventually(lambda: "cannot pull [secret]" in str(sync.system.events(sync.name)))
    statuses = [sync.status, here.get("Module", "hid")["status"]]
    events = [sync.system.events(sync.name), here.events("hid")]
    _, overview = world.daemon.get("/api/owners")
    assert "planted" not in json.dumps([pages, statuses, events, overview])
