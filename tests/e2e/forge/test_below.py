"""A commit's state takes in the Charts and GitSyncs below, at whatever commit they are."""

import pytest

from tests.support.access import SYSTEM
from tests.support.charts import chart, chart_files, within
from tests.support.controlling import ALWAYS_CLOSED, NEVER, annotate, fetch_now, sibling
from tests.support.manifests import (
    MISSING_IMAGE,
    annotated,
    configmap,
    deployment,
    gitsync,
    manifest,
    module,
    service,
)
from tests.support.shipped import ACCOUNT, IMAGE, may
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

WEB = deployment("web", container={"image": "{{ .Values.image }}"})
CHART = within("app", chart_files(web=WEB, settings=None))


def nest(hosted, suffix, **spec):
    """Another GitSync of the same repository, and its manifest."""
    nested = sibling(hosted.sync, suffix)
    spec = {"path": suffix, "defaultNamespace": hosted.sync.name, "schedule": NEVER} | spec
    return nested, gitsync(nested.name, hosted.url, **spec)


@pytest.fixture
def may_manage_configmaps(here):
    rbac, name = "rbac.authorization.k8s.io/v1", here.namespace
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "User", "name": ACCOUNT}],
    }
    here.create(manifest(rbac, "ClusterRole", name, None, rules=rules))
    here.create(manifest(rbac, "ClusterRoleBinding", name, None, **binding))
    eventually(lambda: may(here.cluster, ACCOUNT, "list", "configmaps"))


def test_green_waits_until_the_gitsyncs_below_have_deployed_the_commit(hosted):
    for_main, named = nest(hosted, "one", ref="main")
    for_head, unnamed = nest(hosted, "two")
    files = {"top/all.yaml": [named, unnamed], "one/a.yaml": service("a")}
    hosted.until(hosted.push(files | {"two/b.yaml": service("b")}, path="top"), "success")
    revision = hosted.push({"one/c.yaml": service("c")})
    hosted.until(revision, "pending", f"Waiting for GitSync {SYSTEM}/{for_main.name}")
    fetch_now(for_head)
    fetch_now(hosted.sync)
    hosted.until_recorded()
    assert hosted.states(revision) == ["pending"]
    fetch_now(for_main)
    hosted.until(revision, "success")


def test_the_status_follows_a_gitsync_two_levels_down(hosted):
    middle, upper = nest(hosted, "middle")
    low, lower = nest(hosted, "low")
    files = {"top/a.yaml": upper, "middle/a.yaml": lower, "low/web.yaml": module("web")}
    hosted.until(hosted.push(files, path="top"), "success")

    def deploy(files, state):
        revision = hosted.commit(files)
        fetch_now(middle)
        fetch_now(hosted.sync)
        hosted.until(revision, "pending", f"Waiting for GitSync {SYSTEM}/{low.name}")
        fetch_now(low)
        hosted.until(revision, state)
        assert set(hosted.states(revision)) == {"pending", state}

    deploy({"low/a.yaml": service("a")}, "success")
    deploy({"low/web.yaml": module("web", image=MISSING_IMAGE)}, "failure")
    deploy({"low/web.yaml": module("web")}, "success")


def test_a_failure_below_is_laid_on_the_commit_that_caused_it(hosted, sync):
    nested, its = nest(hosted, "app")
    good = hosted.push({"top/app.yaml": its, "app/web.yaml": module("web")}, path="top")
    hosted.until(good, "success")

    bad = hosted.commit({"app/web.yaml": module("web", image=MISSING_IMAGE)})
    fetch_now(nested)
    sync.system.until("GitSync", sync.name, "Degraded", "True")
    fetch_now(sync)
    hosted.until(bad, "failure", "cannot pull the image")

    fix = hosted.push({"app/web.yaml": module("web")})
    hosted.until(fix, "pending", f"Waiting for GitSync {SYSTEM}/{nested.name}")
    fetch_now(nested)
    hosted.until(fix, "success")
    assert "failure" not in hosted.states(good) + hosted.states(fix)


def test_a_change_that_a_charts_window_holds_is_not_green(hosted, here):
    def app(**spec):
        spec |= {"path": "app", "targetNamespace": here.namespace}
        return {"top/app.yaml": chart(here.namespace, **spec)}

    def default(image):
        return {"app/values.yaml": {"image": image}}

    hosted.until(hosted.push(CHART | default(IMAGE) | app(), path="top"), "success")
    hosted.until(hosted.push(app(windows=ALWAYS_CLOSED)), "success")
    held = hosted.push(default(MISSING_IMAGE))
    hosted.until(held, "pending", "WindowClosed")
    assert "success" not in hosted.states(held)


@pytest.mark.usefixtures("may_manage_configmaps")
def test_a_commit_to_a_charts_values_is_judged_by_what_they_do(hosted, here):
    def values(image):
        data = {"values.yaml": f"image: {image}"}
        return {"top/values.yaml": configmap(here.namespace, SYSTEM, **data)}

    spec = {"path": "app", "targetNamespace": here.namespace}
    spec["valuesFrom"] = [{"kind": "ConfigMap", "name": here.namespace}]
    files = CHART | values(IMAGE) | {"top/app.yaml": chart(here.namespace, **spec)}
    hosted.until(hosted.push(files, path="top"), "success")
    bad = hosted.push(values(MISSING_IMAGE))
    hosted.until(bad, "failure", "cannot pull the image")
    fix = hosted.push(values(IMAGE))
    hosted.until(fix, "success")
    assert "success" not in hosted.states(bad)
    assert "failure" not in hosted.states(fix)


def test_a_suspension_two_levels_down_holds_the_commit(hosted, here):
    nested, its = nest(hosted, "app")
    first = hosted.push({"top/app.yaml": its, "app/web.yaml": module("web")}, path="top")
    hosted.until(first, "success")
    suspended = annotated(module("web", replicas=2), suspend="incident")
    held = hosted.commit({"app/web.yaml": suspended})
    fetch_now(nested)
    annotate(hosted.sync.system, "GitSync", hosted.sync.name, trigger=held)
    hosted.until(held, "pending", "uspended")
    assert "success" not in hosted.states(held)

    resumed = hosted.push({"app/web.yaml": module("web", replicas=2)})
    fetch_now(nested)
    hosted.until(resumed, "success")
