"""A change is compared with the right GitSync, or with none."""

import pytest

from driftmend.core.objects.owner import Owner
from driftmend.preview.matching import Place, SelectionError, follows, identity, match
from tests.support.manifests import gitsync

REPO = "https://git.example/acme/deploy.git"


def sync(name: str, namespace: str = "driftmend-system", repo: str = REPO, **spec: object) -> Owner:
    manifest = gitsync(name, repo, **spec)
    manifest["metadata"] |= {"uid": name, "namespace": namespace}
    return Owner.of(manifest)


def chosen(path: str, *syncs: Owner, namespace: str | None = None, name: str | None = None) -> str:
    found = match(Place(("/checkout", REPO), path), syncs, namespace, name).sync
    return found.key.name if found.uid else f"first sync as {found.key.name}"


@pytest.mark.parametrize(
    "spelling",
    [
        "https://git.example/acme/deploy",
        "https://user:token@Git.Example/acme/deploy.git/",
        "ssh://git@git.example:2222/acme/deploy.git",
        "git@git.example:acme/deploy.git",
        "git.example:/acme/deploy",
    ],
)
def test_every_spelling_of_a_repository_is_that_repository(spelling: str) -> None:
    assert identity(spelling) == identity(REPO)
    assert identity(spelling.replace("deploy", "deploy2")) != identity(REPO)
    assert identity(spelling.replace("xample", "lsewhere")) != identity(REPO)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("clusters/prod", "prod"),
        ("clusters/prod/web.yaml", "prod"),
        ("clusters/prod/team/a", "team"),
        ("clusters/prod/drafts/a", "first sync as default-2"),
        ("clusters/production", "first sync as default-2"),
        ("infra", "infra"),
    ],
)
def test_the_nearest_gitsync_that_reads_the_path_is_chosen(path: str, expected: str) -> None:
    syncs = [
        sync("prod", path="./clusters/prod/", exclude=["team/", "drafts/"]),
        sync("team", path="clusters/prod/team"),
        sync("infra", path="infra/base"),
        sync("default", repo="https://git.example/acme/other.git"),
    ]
    assert chosen(path, *syncs) == expected


def test_several_need_a_name_and_a_misspelt_one_is_no_first_sync() -> None:
    syncs = sync("a", path="a"), sync("b", path="b")
    with pytest.raises(SelectionError, match=r"/a \(path a\) and .*/b \(path b\).*--name"):
        chosen("", *syncs)
    assert chosen("", *syncs, name="b") == "b"
    with pytest.raises(SelectionError, match="there is no GitSync driftmend-system/c"):
        chosen("a", *syncs, name="c")


def test_a_tenants_gitsync_is_selected_by_its_namespace() -> None:
    assert chosen("", sync("theirs", "shop"), namespace="shop") == "theirs"
    with pytest.raises(SelectionError, match="select it with -n"):
        chosen("", sync("theirs", "shop"))
    with pytest.raises(SelectionError, match="use --default-namespace"):
        chosen("", namespace="shop")


def test_a_change_does_not_reach_a_gitsync_of_another_branch() -> None:
    assert follows(sync("a", ref="main"), sync("b", ref="refs/heads/main"))
    assert follows(sync("a"), sync("b", ref="main"))
    assert not follows(sync("a", ref="staging"), sync("b", ref="main"))
    assert not follows(sync("a", ref="v1.2"), sync("b"))
