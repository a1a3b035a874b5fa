"""A GitSync with fifty owners, forty of which are to be pruned."""

import re

import pytest
from playwright.sync_api import Page, expect

from tests.e2e.seeing.world import World, banner
from tests.support.access import SYSTEM, Sync
from tests.support.controlling import fetch_now
from tests.support.repo import Repo

NAMES = [f"b{number:02}" for number in range(50)]


@pytest.fixture(scope="module")
def many(world: World, tmp_path_factory: pytest.TempPathFactory) -> Sync:
    sync = Sync(world.cluster, Repo(tmp_path_factory.mktemp("many")), world.cluster.new_namespace())
    sync.repo.commit({f"{name}.yaml": banner(name, 1) for name in NAMES})
    sync.create()
    sync.until()
    return sync


def test_healthy_branches_fold_and_back_returns_to_the_place(page: Page, many: Sync):
    page.goto(f"/#/gitsync/{SYSTEM}/{many.name}")
    fold = page.get_by_role("button", name="50 Ready")
    expect(fold).to_have_attribute("aria-expanded", "false")
    expect(page.get_by_role("table", name="History")).to_be_in_viewport()
    fold.press("Enter")
    expect(fold).to_be_focused()

    link = page.get_by_role("link", name="b40")
    link.focus()
    top = page.evaluate("scrollY")
    assert top > 1000
    link.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Banner b40")
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == top


def test_a_held_prune_is_counted_and_each_owner_knows(page: Page, world: World, many: Sync):
    many.repo.commit({f"{name}.yaml": None for name in NAMES[10:]})
    assert fetch_now(many)["Synced"]["reason"] == "PruneHeld"
    why = page.get_by_role("region", name="Why")
    page.goto(f"/#/gitsync/{SYSTEM}/{many.name}")
    expect(why).to_contain_text("40 objects are to be pruned")
    page.get_by_role("button", name="Show all 40").click()
    expect(page.get_by_role("table", name="Held changes").get_by_text("delete")).to_have_count(40)

    page.goto(f"/#/?namespace={many.name}")
    rows = page.get_by_role("table", name="Owners").get_by_role("row")
    expect(rows.filter(has_text="To be pruned")).to_have_count(40)
    page.get_by_role("link", name="b49").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("To be pruned")
    expect(why).to_contain_text(f"prune Banner {many.name}/b49 and 39 other objects")
    expect(why).to_contain_text(f"driftmend approve {many.name} --revision {many.repo.head[:12]}")
    page.goto(f"/#/banner/{many.name}/b00")
    expect(why).to_have_text(f"Banner {many.name}/b00 is Ready.")

    table = world.driftmend("status", "-n", many.name).stdout
    assert len(re.findall(r"banner/b\d\d .* PendingPrune\n", table)) == 40

    many.repo.commit({f"{name}.yaml": None for name in NAMES[:10]})  # a commit with no objects
    fetch_now(many)
    expect(why).to_contain_text(f"prune Banner {many.name}/b00 and 49 other objects")
