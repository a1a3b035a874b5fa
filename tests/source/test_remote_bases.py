"""Remote bases and files, from real servers."""

import asyncio

import pytest

from driftmend.source import limits
from driftmend.source.errors import Refusal
from driftmend.source.git.login import Login
from driftmend.source.git.repository import GitCache
from driftmend.source.remote.address import Address
from driftmend.source.remote.remotes import Remotes
from tests.support import manifests as m
from tests.support.chart_servers import chart_repository
from tests.support.git_servers import https_server
from tests.support.other_tools import COMPONENT
from tests.support.repo import Repo, as_bytes
from tests.support.shapes import names, problems

BASE = {
    "base/kustomization.yaml": {
        "resources": ["../common.yaml"],
        "configMapGenerator": [{"name": "made", "literals": ["a=1"]}],
    },
    "common.yaml": m.configmap("shared"),
    "part/kustomization.yaml": COMPONENT | {"namePrefix": "p-"},
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "https://a.example/g/sub/r//x/y?ref=v1&timeout=9",
            ("https://a.example/g/sub/r", "x/y", "v1"),
        ),
        (
            "https://a.example/g/sub/r.git/x?version=v1",
            ("https://a.example/g/sub/r.git", "x", "v1"),
        ),
        ("https://a.example/o/r/x/y", ("https://a.example/o/r", "x/y", None)),
        ("git::https://a.example/o/p/_git/r/x", ("https://a.example/o/p/_git/r", "x", None)),
        ("github.com/o/r/x?ref=main", ("https://github.com/o/r", "x", "main")),
        ("git@a.example:o/r.git//x", ("git@a.example:o/r.git", "x", None)),
        ("ssh://git@a.example:22/o/r", ("ssh://git@a.example:22/o/r", "", None)),
        ("https://a.example/o/r/v1/all.yaml", ("https://a.example/o/r/v1/all.yaml", None, None)),
    ],
)
def test_an_address_is_split_as_kustomize_does(text, expected):
    assert Address.parse(text, True) == expected


@pytest.mark.parametrize(
    ("text", "is_allowed"),
    [
        ("https://a.example/platform/r//x", True),
        ("https://a.example/platform.git//x", True),
        ("https://a.example/platform-2/r//x", False),
        ("https://a.example.net/platform/r//x", False),
        ("https://a.example@b.example/platform/r//x", False),
        ("http://a.example/platform/r//x", False),
    ],
)
def test_a_prefix_ends_between_two_parts(text, is_allowed):
    assert Address.parse(text, True).is_below(["", "https://a.example/platform"]) is is_allowed


@pytest.mark.parametrize("way", ["..", "%2e%2e", "%2E./x"])
def test_no_address_climbs_out_of_its_prefix(way):
    with pytest.raises(Refusal):
        Address.parse(f"https://a.example/platform/{way}/other/r//x", True)


@pytest.fixture
def base(tmp_path):
    remote = Repo(tmp_path / "platform")
    remote.commit(BASE)
    return remote


@pytest.fixture
def served(base, servers):
    with https_server(base, None, tls=False) as server:
        yield server


@pytest.fixture
def using(read, served, tmp_path):
    def built(fields, allowed=(served.url,), offline=False, **more):
        remotes = Remotes(GitCache(tmp_path / "bases" / "git", offline=offline), **more)
        return read({"kustomization.yaml": fields}, fetcher=remotes, remote_bases=allowed)

    return built


def test_a_base_a_component_and_a_file_are_built_like_local_ones(using, served, base):
    base.git("tag", "v1")
    base.commit({"common.yaml": m.configmap("later")})
    with chart_repository() as web:
        web.files["/v1/all.yaml"] = as_bytes(m.configmap("downloaded"))
        fields = {
            "resources": [f"{served.url}//base?ref=v1", f"{web.url}/v1/all.yaml"],
            "components": [f"{served.url}//part?ref=v1"],
            "configMapGenerator": [{"name": "made", "behavior": "merge", "literals": ["b=2"]}],
        }
        contents = using(fields, (served.url, web.url))
    found = {d.manifest["metadata"]["name"][:6]: d.manifest["data"] for d in contents.documents}
    assert (sorted(found), found["p-made"]) == (
        ["p-down", "p-made", "p-shar"],
        {"a": "1", "b": "2"},
    )
    served.down = True
    assert (
        using(fields, (served.url, web.url))
        == using(fields, (served.url, web.url), True)
        == contents
    )


def test_an_address_that_is_not_allowed_gets_no_request(using, served):
    (problem,) = problems(using({"resources": [f"{served.url}//base"]}, [f"{served.url}-other"]))
    assert problem.startswith("kustomization.yaml:2: ")
    assert "spec.remoteBases" in problem
    assert served.requests == []


def test_offline_a_base_that_is_not_cached_is_left_out_with_a_warning(using, served, repo):
    repo.commit({"own.yaml": m.configmap("own")})
    contents = using({"resources": [f"{served.url}//base", "own.yaml"]}, offline=True)
    assert (names(contents), served.requests) == (["own"], [])
    assert "not in the cache, so it is left unexpanded" in contents.warnings[0]


@pytest.mark.parametrize("way", ["../../own.yaml", "link.yaml", "file:///elsewhere//x"])
def test_a_base_reaches_neither_our_files_nor_another_address(using, served, base, repo, way):
    repo.commit({"own.yaml": m.configmap("own")})
    (base.path / "base" / "link.yaml").symlink_to("../../own.yaml")
    base.commit({"base/kustomization.yaml": {"resources": [way]}})
    (problem,) = problems(using({"resources": [f"{served.url}//base"]}))
    assert problem.startswith(f"{served.url}//base/kustomization.yaml:2: ")
    assert "leaves the repository" in problem or "spec.remoteBases" in problem


@pytest.mark.parametrize("is_same_host", [True, False])
def test_a_login_goes_only_to_the_host_that_it_is_for(using, served, is_same_host):
    async def log_in():
        return Login("a/b", "me", "hunter2")

    served.password = "hunter2"
    home = f"{served.url}-own" if is_same_host else "http://127.0.0.1:1/own"
    contents = using({"resources": [f"{served.url}//base"]}, home=home, log_in=log_in)
    assert bool(contents.documents) is is_same_host
    assert any(login for _, login in served.requests) is is_same_host


def test_a_branch_moves_only_with_a_refresh(served, base, tmp_path):
    async def tips():
        remotes = Remotes(GitCache(tmp_path / "git"))
        first = (await remotes.files(served.url, "main")).revision
        assert not await remotes.refresh()
        base.commit({})
        assert (await remotes.files(served.url, "main")).revision == first
        assert await remotes.refresh()
        assert (await remotes.files(served.url, "main")).revision == base.head

    asyncio.run(tips())


def test_too_many_remotes_are_refused(using, served, base, monkeypatch):
    monkeypatch.setattr(limits, "REMOTES", 1)
    fields = {"resources": [f"{served.url}//base?ref=main"], "components": [f"{served.url}//part"]}
    assert "than the limit of 1" in problems(using(fields))[0]


def test_a_tenant_has_git_bases_but_cannot_have_the_daemon_download_a_file(using, served):
    assert using({"resources": [f"{served.url}//base"]}, tenant="team").documents
    before = len(served.requests)
    fields = {"configMapGenerator": [{"name": "a", "files": [f"{served.url}/HEAD"]}]}
    assert "only Git repositories" in problems(using(fields, tenant="team"))[0]
    assert len(served.requests) == before


def test_the_hosts_explanation_reaches_the_kustomization(servers, read, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with https_server(Repo(tmp_path / "platform"), None, tls=False) as server:
        server.down, server.explanation = True, "Back at noon."
        files = {"kustomization.yaml": {"resources": [f"{server.url}//base"]}}
        fetcher = Remotes(GitCache(tmp_path / "bases"))
        (problem,) = problems(read(files, fetcher=fetcher, remote_bases=[server.url]))
    assert problem.startswith("kustomization.yaml:2: ")
    assert problem.endswith("503 (remote: Back at noon.)")
