"""A fix that is committed but held is not asked for again, and its diff is shown."""

import json
import re
import shlex
from functools import partial

import pytest
from playwright.sync_api import Page, expect

from tests.e2e.seeing.world import CLOSED, World, encoded
from tests.support import manifests as m
from tests.support.access import SYSTEM, Sync
from tests.support.chart_servers import chart_repository
from tests.support.charts import Installed, chart, chart_files, within
from tests.support.controlling import annotate, fetch_now
from tests.support.repo import Repo
from tests.support.waiting import eventually

ADVICE = "Correct the image's name or tag"
RELEASES = {
    "window": "driftmend trigger --force gitsync/{}",
    "gitsync": "driftmend resume gitsync/{}",
    "module": "driftmend resume module/pay -n {}",
    "deployment": "driftmend resume deployment/pay -n {}",
    "rollback": "driftmend resume gitsync/{}",
    "dependency": "driftmend why gitsync/locked",
    "observe": f"kubectl annotate gitsync/{{}} -n {SYSTEM} driftmend.dev/mode-",
}


def pay(image: str, replicas: int = 1) -> dict[str, m.Object]:
    return {"pay.yaml": m.module("pay", image=image, replicas=replicas)}


@pytest.fixture(scope="module")
def failing(world: World, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Sync]:
    """A GitSync for each way to hold a fix. They are made together, to fail in the same seconds."""
    syncs = {}
    for hold in RELEASES:
        repo = Repo(tmp_path_factory.mktemp(hold))
        repo.commit(pay(m.MISSING_IMAGE))
        syncs[hold] = Sync(world.cluster, repo, world.cluster.new_namespace())
        syncs[hold].create()
    return syncs


def impose(hold: str, world: World, sync: Sync) -> None:
    match hold:
        case "window":
            sync.configure(windows=CLOSED)
        case "dependency":
            sync.configure(dependsOn=[{"name": "locked"}])
        case "module" | "deployment":
            annotate(here := world.within(sync.name), hold.title(), "pay", suspend="night")
            here.until("Module", "pay", "Synced", "False", "Suspended")
        case "gitsync":
            annotate(sync.system, "GitSync", sync.name, suspend="night")
        case "rollback":
            annotate(sync.system, "GitSync", sync.name, hold=sync.repo.head)
        case "observe":
            annotate(sync.system, "GitSync", sync.name, mode="observe")


@pytest.mark.parametrize("hold", RELEASES)
def test_the_modules_page_says_that_the_fix_waits_and_how_to_release_it(
    page: Page, world: World, failing: dict[str, Sync], hold: str
):
    sync, why = failing[hold], page.get_by_role("region", name="Why")
    sync.until("Degraded", "True", "ImagePullBackOff")
    impose(hold, world, sync)
    sync.repo.commit(pay(m.MISSING_IMAGE, replicas=2))
    fetch_now(sync)
    report = partial(world.report, "gitsync", SYSTEM, sync.name)
    unrelated = eventually(lambda: (found := report())["held"] and found["why"])
    assert ADVICE in unrelated["next"]
    assert "newer commit" not in unrelated["sentence"]

    fix = sync.repo.commit(pay(m.IMAGE))
    fetch_now(sync)
    page.goto(f"/#/module/{sync.name}/pay")
    expect(why).to_contain_text(f"A newer commit, {fix[:12]}, waits")
    expect(why).not_to_contain_text(ADVICE)
    command = RELEASES[hold].format(sync.name)
    expect(why.locator("code")).to_have_text([command])
    diff = page.get_by_role("region", name="Held changes")
    expect(diff.locator("del")).to_have_text([json.dumps(m.MISSING_IMAGE)])
    expect(diff.locator("ins")).to_have_text([json.dumps(m.IMAGE)])
    eventually(lambda: command in report()["why"]["next"])

    if hold in ("window", "observe"):  # the others are tested with the commands themselves
        program, *arguments = shlex.split(command)
        (world.cluster.kubectl if program == "kubectl" else world.driftmend)(*arguments)
        world.within(sync.name).until("Module", "pay")


def test_a_charts_page_shows_the_fix_that_waits_in_its_values_from(world: World, sync: Sync):
    def values(image: str) -> dict[str, m.Object]:
        given = {"values.yaml": f"picture: {image}"}
        return {"top/values.yaml": m.configmap(sync.name, SYSTEM, **given)}

    web = json.dumps(m.deployment("web", container={"image": "{{ .Values.picture }}"}))
    source = {"repo": sync.repo.url, "path": "chart", "targetNamespace": sync.name}
    release = chart(sync.name, **source, valuesFrom=[{"kind": "ConfigMap", "name": sync.name}])
    files = within("chart", chart_files(web=web)) | {"top/chart.yaml": release}
    sync.repo.commit(files | values(m.MISSING_IMAGE))
    sync.create(path="top")
    sync.until("Degraded", "True", "ImagePullBackOff")
    sync.configure(windows=CLOSED)
    fix = sync.repo.commit(values(m.IMAGE))
    fetch_now(sync)
    page = eventually(lambda: (found := world.report("chart", SYSTEM, sync.name))["held"] and found)
    assert f"A newer commit, {fix[:12]}, waits" in page["why"]["sentence"]
    assert [change["subject"] for change in page["held"]] == [f"ConfigMap {SYSTEM}/{sync.name}"]


def test_a_held_chart_version_shows_its_diff_without_secrets_and_writes_nothing(
    page: Page, world: World
):
    def version(number: str, image: str, password: str) -> dict[str, object]:
        workload = m.deployment("shop", container={"image": image})
        return chart_files(number, shop=workload, login=m.secret("login", password=password))

    here, passwords = world.within(world.cluster.new_namespace()), ("first-pw-123", "second-pw-45")
    with chart_repository() as served:
        served.publish(version("1.0.0", m.MISSING_IMAGE, passwords[0]))
        (app := Installed(here)).create(repo=served.url, chart="app", version="1.x")
        app.until("Degraded")
        app.configure(windows=CLOSED)
        served.publish(version("1.0.1", m.IMAGE, passwords[1]))
        assert app.fetch_now()["Synced"]["reason"] == "WindowClosed"

        page.goto(f"/#/chart/{SYSTEM}/{app.name}")
        why = page.get_by_role("region", name="Why")
        expect(why).to_contain_text("A newer version of the chart waits")
        expect(why.locator("code")).to_have_text([f"driftmend trigger --force chart/{app.name}"])
        rows = page.get_by_role("table", name="Held changes").get_by_role("row")
        expect(rows.filter(has_text="data.version")).to_contain_text('"1.0.0""1.0.1"')
        expect(rows.filter(has_text="data.password")).to_contain_text('"[secret]""[secret]"')

        text = world.driftmend("status", f"chart/{app.name}").stdout
        assert re.search(r"Held by\n +WindowClosed +Chart \S+ is outside its sync windows", text)
        assert 'data.version: "1.0.0" => "1.0.1"' in text
        seen = text + page.content() + json.dumps([app.live, app.beside.events(app.name)])
        assert not [each for each in passwords if each in seen or encoded(each) in seen]

        before = app.status
        app.fetch_now()
        assert app.status | {"lastHandledTrigger": ""} == before | {"lastHandledTrigger": ""}
