"""One child is suspended, and everything else goes on."""

import pytest

from tests.support.access import conditions
from tests.support.controlling import (
    annotate,
    annotations_of,
    fetch_now,
    reconcile_once,
    sibling,
    value,
)
from tests.support.manifests import IMAGE, MISSING_IMAGE, configmap, deployment, module
from tests.support.settling import assert_silent
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

SUSPEND = "driftmend.dev/suspend"
FIXED = "registry.example/web:hotfix"


def web(image):
    return {"main/web.yaml": deployment("web", container={"image": image})}


def image(here):
    return here.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"]


def settings(text):
    return {"main/settings.yaml": configmap("settings", key=text)}


def test_a_hand_fix_stays_and_freezes_nothing_else(daemon, driftmend, sync, repo, here):
    old = {"main/old.yaml": configmap("old"), "apps/a.yaml": configmap("app", key="one")}
    good = sync.push(web(IMAGE) | settings("one") | old, path="main")
    sync.until()
    apps = sibling(sync, "apps")
    waits = {"dependsOn": [{"name": sync.name}], "schedule": "@every 200ms"}
    apps.create(path="apps", defaultNamespace=here.namespace, **waits)
    sync.push(web(MISSING_IMAGE))

    resume = f"driftmend resume deployment/web -n {here.namespace}"
    said = driftmend("suspend", "deploy/web", "-n", here.namespace, "--reason", "outage").stdout
    assert resume in said
    assert "outage" in sync.until("Synced", "False", "Suspended")["message"]
    sync.until("Degraded", "True")
    assert resume in driftmend("why", f"gitsync/{sync.name}").stdout

    here.kubectl("rollout", "undo", "deployment/web")
    repo.commit(settings("two") | {"main/old.yaml": None, "apps/a.yaml": configmap("app", key="2")})
    eventually(lambda: value(here, "app") == "2")
    assert (image(here), value(here), here.find("ConfigMap", "old")) == (IMAGE, "two", None)
    assert conditions(sync.live)["Synced"]["reason"] == "Suspended"
    assert [entry["revision"] for entry in sync.status["history"] if entry["ready"]] == [good]
    shown = driftmend("status", f"gitsync/{sync.name}").stdout
    assert resume in shown
    assert ["Deployment", f"{here.namespace}/web", "Held", "1/1", "Suspended"] in [
        line.split()[1:] for line in shown.splitlines()
    ]
    assert_silent(daemon, sync)

    repo.commit(web(FIXED))
    assert resume in driftmend("resume", f"gitsync/{sync.name}").stderr
    driftmend(*resume.split()[1:])
    sync.until("Synced")
    assert image(here) == FIXED
    assert not [each for each in here.all("ReplicaSet") if SUSPEND in annotations_of(each)]


def test_a_modules_suspended_deployment_outlasts_its_commits(sync, repo, here):
    good = sync.push({"web.yaml": module("web")} | settings("one"))
    sync.until()
    annotate(here, "Deployment", "web", suspend="")
    here.until("Module", "web", "Synced", "False", "Suspended")
    sync.push({"web.yaml": module("web", image=MISSING_IMAGE)})
    assert reconcile_once(here, "Module", "web")["Ready"]["status"] == "True"
    sync.until()
    assert image(here) == IMAGE
    assert [entry["revision"] for entry in sync.status["history"] if entry["ready"]] == [good]

    repo.commit({"web.yaml": None})
    assert f"Deployment {here.namespace}/web" in fetch_now(sync)["Synced"]["message"]
    assert here.find("Module", "web")
