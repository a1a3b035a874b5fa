"""The daemon's dashboard in a real Chromium."""

import re

import pytest
from playwright.sync_api import Page, expect

from tests.e2e.seeing.world import CLOSED, World, banner
from tests.support import manifests as m
from tests.support.access import Sync
from tests.support.controlling import annotate, fetch_now

SHOP = "/#/gitsync/driftmend-system/shop"


def test_search_and_filters_work_by_keyboard_and_make_a_link(page: Page, world: World):
    world.within("pods").until("Module", "hungry", "Degraded")
    page.goto("/")
    owners = page.get_by_role("table", name="Owners").get_by_role("link")
    expect(owners.first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("WEB")
    expect(owners).to_contain_text(["Module web", "Module web"])
    page.keyboard.type(" shop/")
    expect(owners).to_have_text(["Module web"])
    page.get_by_role("searchbox").fill("oomkilled")
    expect(owners).to_have_text(["Module hungry"])

    page.get_by_label("Namespace").select_option("shop")
    expect(page.get_by_text("No owner matches")).to_be_visible()
    page.get_by_label("Namespace").select_option("pods")
    page.get_by_role("link", name="1 Degraded").press("Enter")
    expect(page).to_have_url(re.compile(r"#/\?q=oomkilled&namespace=pods&state=Degraded$"))
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("oomkilled")
    expect(page.get_by_label("Namespace")).to_have_value("pods")
    owners.press("Enter")
    expect(page.get_by_role("region", name="Why")).to_contain_text("at its limit of 64Mi")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_tree_leads_to_the_pods_and_says_health_in_words(page: Page, width: int, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto("/#/gitsync/driftmend-system/default")
    tree = page.get_by_role("region", name="Tree")
    failing = re.compile(r"Pod\s+api-\S+\s+✕Degraded: ImagePullBackOff")
    expect(tree.locator("li li li li .node")).to_have_text([failing, failing])
    expect(page.get_by_role("region", name="Source")).to_contain_text(re.compile("Next runin "))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    tree.get_by_role("link", name="Module").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Module api")
    expect(page.get_by_role("region", name="Source")).to_contain_text("api.yaml")
    expect(page.get_by_role("region", name="Policy verdicts")).to_contain_text("run-as-non-root")


def test_a_commit_arrives_live_and_its_html_stays_text(page: Page, world: World):
    subject = '<img src=x onerror="document.title=1"><script>alert(1)</script> & <b>bold</b>'
    page.goto(SHOP)
    focused = page.get_by_role("link", name="All owners")
    focused.focus()
    page.evaluate("window.neverReloaded = true")
    revision = world.shop.repo.commit({"apps/queue.yaml": m.memcached("queue")}, subject)
    history = page.get_by_role("table", name="History")
    expect(history.get_by_role("row").nth(1)).to_contain_text(f"{revision[:12]}{subject}")
    expect(page.get_by_role("link", name=re.compile(r"Memcached.*queue Ready"))).to_be_visible()
    expect(page.locator("main img, main script, table[aria-label=History] b")).to_have_count(0)
    expect(focused).to_be_focused()
    assert page.evaluate("window.neverReloaded")


def test_drift_and_held_changes_are_shown_field_by_field(page: Page, world: World):
    page.goto("/#/memcached/observed/watched")
    cells = page.get_by_role("table", name="Held changes").get_by_role("cell")
    expect(cells).to_have_text(
        ["Deployment observed/watched", "spec.replicas", "2", "1", "kubectl-edit"]
    )
    page.goto("/#/module/shop/web")
    world.within("shop").patch("Deployment", "web", {"spec": {"replicas": 3}}, "kubectl-scale")
    cells = page.get_by_role("table", name="Recent drift").get_by_role("cell")
    expect(cells).to_have_text(
        ["Deployment shop/web", "spec.replicas", "3", "2", "kubectl-scale", re.compile("sec")]
    )


def test_it_says_when_an_owner_is_missing_or_the_page_is_out_of_date(page: Page):
    page.goto("/#/module/shop/gone")
    expect(page.get_by_role("alert")).to_contain_text("there is no Module shop/gone")
    page.get_by_role("link", name="All owners").click()
    expect(page.get_by_role("table", name="Owners")).to_be_visible()
    page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError('no network')) }")
    expect(page.locator("header")).to_contain_text("Out of date")
    expect(page.get_by_role("table", name="Owners")).to_be_visible()


def test_search_takes_kind_and_name_and_commit_ids(page: Page, world: World):
    world.shop.until()
    page.goto("/")
    owners = page.get_by_role("table", name="Owners").get_by_role("link")
    for text, found in {
        "memcached/carts": ["Memcached carts"],
        "bn/sale": ["Banner sale"],
        f"{world.shop.repo.head[:7]} module": ["Module web"],
        f"gitsyncs/ {world.shop.repo.head}": ["GitSync shop"],
    }.items():
        page.get_by_role("searchbox").fill(text)
        expect(owners).to_have_text(found)


def test_the_focus_stays_on_its_owner_when_rows_change_places(page: Page, world: World):
    here = world.within(world.cluster.new_namespace())
    for name in ("a", "b", "c"):
        here.create(banner(name, 1))
    page.goto(f"/#/?namespace={here.namespace}")
    owners = page.get_by_role("table", name="Owners").get_by_role("link")
    expect(page.get_by_role("link", name="3 Ready")).to_be_visible()
    for focused, broken, order in (("b", "c", "cab"), ("b", "b", "bca")):
        page.get_by_role("link", name=f"Banner {focused}").focus()
        here.patch("example.com/v1/Banner", broken, {"spec": {"columns": 0}})
        expect(owners).to_have_text([f"Banner {name}" for name in order])
        expect(page.locator(":focus")).to_have_text(f"Banner {focused}")


def test_drift_says_what_happened_on_each_page_that_it_concerns(
    page: Page, world: World, sync: Sync
):
    here, drift = world.within(sync.name), page.get_by_role("table", name="Recent drift")
    sync.repo.commit({"a.yaml": m.memcached("cache", size=1), "b.yaml": m.service("door")})
    sync.create()
    sync.until()
    sync.configure(windows=CLOSED)
    sync.repo.commit({"c.yaml": m.configmap("later")})
    assert fetch_now(sync)["Synced"]["reason"] == "WindowClosed"  # drift is corrected all the same

    page.goto(f"/#/memcached/{sync.name}/cache")
    here.kubectl("scale", "deployment/cache", "--replicas=0")
    expect(drift).to_contain_text(f"Deployment {sync.name}/cachespec.replicas01Not recorded")
    here.patch("Memcached", "cache", {"spec": {"size": 2}}, "kubectl-edit")
    scaled = f"Memcached {sync.name}/cachespec.size21kubectl-edit"
    expect(drift).to_contain_text(scaled)
    page.goto(f"/#/gitsync/driftmend-system/{sync.name}")
    here.delete("Service", "door")
    expect(drift).to_contain_text(f"Service {sync.name}/doordeletedNot recorded")
    expect(drift).to_contain_text(scaled)
    text = world.driftmend("status", f"gitsync/{sync.name}").stdout
    assert re.search(r"Recent drift\n.*/door +deleted \(changed by: not recorded\)", text)


def test_a_rollout_a_refusal_and_a_suspension_get_true_words(page: Page, world: World, sync: Sync):
    here, source = world.within(sync.name), page.get_by_role("region", name="Source")
    world.cluster.pause_node(sync.name)
    first = sync.repo.commit({"a.yaml": m.memcached("cache", size=1)}, "Add a cache")
    sync.create()
    page.goto(f"/#/gitsync/driftmend-system/{sync.name}")
    history = page.get_by_role("table", name="History")
    expect(history).to_contain_text("Rolling out")
    world.cluster.resume_node(sync.name)
    expect(history).to_contain_text("✓Ready")

    annotate(here, "Memcached", "cache", suspend="for the night")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Held")
    expect(page.get_by_role("region", name="Why")).to_contain_text("resume memcached/cache")
    expect(page.get_by_role("region", name="Tree")).to_contain_text("Held: ChildHeld")

    refused = sync.repo.commit({"a.yaml": m.memcached("cache", size=99)}, "Grow it")
    assert fetch_now(sync)["Degraded"]["status"] == "True"
    assert sync.status["enforcedRevision"] == refused
    page.goto(f"/#/memcached/{sync.name}/cache")
    expect(source).to_contain_text(f"Commit{first[:12]} Add a cacheNot applied{refused[:12]}")
    page.goto(f"/#/?namespace={sync.name}")
    expect(page.get_by_role("table", name="Owners")).to_contain_text(first[:12])
