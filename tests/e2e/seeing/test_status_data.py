"""Problems and pending changes reach the readers as data, so no wording can mislead them."""

import re

from playwright.sync_api import Browser, expect

from tests.e2e.seeing.world import CLOSED, World, banner
from tests.support import manifests as m
from tests.support.access import SYSTEM, Sync
from tests.support.waiting import eventually


def hold_a_prune(sync: Sync, count: int) -> list[str]:
    names = [f"c{number:02}" for number in range(count)]
    sync.push({f"{name}.yaml": m.configmap(name) for name in (*names, "stays")})
    sync.push_failing({f"{name}.yaml": None for name in names}, "PruneHeld")
    return names


def test_a_held_prune_of_eight_objects_lists_all_eight(world: World, sync: Sync):
    names = hold_a_prune(sync, 8)
    report = world.report("gitsync", SYSTEM, sync.name)
    assert [(each["op"], each["subject"]) for each in report["held"]] == [
        ("delete", f"ConfigMap {sync.name}/{name}") for name in names
    ]
    assert report["omitted"]["held"] == 0


def test_what_did_not_fit_is_counted(world: World, sync: Sync, browser: Browser):
    hold_a_prune(sync, 57)
    text = world.driftmend("status", f"gitsync/{sync.name}").stdout
    assert re.search(r"Held changes\n( +delete +ConfigMap \S+\n){50} +and 7 more\n", text)
    with browser.new_context(base_url=world.daemon.address) as context:
        page = context.new_page()
        page.goto(f"/#/gitsync/{SYSTEM}/{sync.name}")
        expect(page.get_by_role("region", name="Held changes")).to_contain_text("and 7 more")


def test_an_owner_says_that_its_change_may_be_among_those_not_listed(world: World, sync: Sync):
    def files(value: str) -> dict[str, m.Object]:
        return {f"{number}.yaml": m.configmap(f"c{number}", key=value) for number in range(52)}

    sync.push(files("old") | {"z.yaml": banner("z", 1)})
    sync.configure(windows=CLOSED)
    sync.until()
    sync.push_failing(files("new") | {"z.yaml": banner("z", 2)}, "WindowClosed")
    report = world.report("banner", sync.name, "z")
    assert report["held"] == []
    assert "holds 3 more changes than its status lists" in report["notes"][0]
    sync.configure(schedule="@hourly")


def test_values_and_reasons_that_look_like_our_sentences_are_read_as_they_are(
    world: World, sync: Sync
):
    desired, live = ["--a, not b"], ["--c is d, not e, and f"]
    sync.push({"web.yaml": m.deployment("tool", container={"args": desired})})
    reason = "outage (db): Service a/b is missing; see (the log): now"
    world.driftmend("suspend", f"gitsync/{sync.name}", "--reason", reason)
    sync.until("Synced", "False", "Suspended")
    here = world.within(sync.name)
    spec = here.get("Deployment", "tool")["spec"]
    container = spec["template"]["spec"]["containers"][0]
    container["args"] = live
    here.patch("Deployment", "tool", {"spec": spec}, "kubectl-edit")

    expected = {
        "subject": f"Deployment {sync.name}/tool",
        "op": "update",
        "path": f"spec.template.spec.containers[name={container['name']}].args",
        "live": '["--c is d, not e, and f"]',
        "intent": '["--a, not b"]',
        "managers": "kubectl-edit",
    }
    assert eventually(lambda: world.report("gitsync", SYSTEM, sync.name)["held"]) == [expected]
    why = world.report("gitsync", SYSTEM, sync.name)["why"]
    assert reason in why["sentence"]
    assert f"`driftmend resume gitsync/{sync.name}`" in why["next"]


def test_a_failing_child_is_a_problem_of_its_owner(world: World):
    pods = world.within("pods")
    pods.until("Module", "hungry", "Degraded")
    (problem,) = pods.get("Module", "hungry")["status"]["problems"]
    assert problem["reason"] == "OOMKilled"
    assert problem["object"] == {
        "group": "apps",
        "kind": "Deployment",
        "namespace": "pods",
        "name": "hungry",
    }
