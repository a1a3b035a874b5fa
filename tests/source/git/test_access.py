"""Private repositories and tenants, against real servers."""

import base64
import gc
import os
import tempfile
import weakref
from asyncio import gather, run

import pytest

from driftmend.source import process
from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from driftmend.source.git.repository import GitCache
from tests.support.git_servers import https_server, ssh_key, ssh_server
from tests.support.repo import Repo
from tests.support.shapes import config_map, names


@pytest.fixture(scope="module")
def repo(servers, tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("served") / "remote")
    repo.commit({"a.yaml": config_map("a")})
    return repo


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "home/.gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "home"


@pytest.fixture
def cache(tmp_path):
    return GitCache(tmp_path / "cache")


@pytest.fixture
def https(repo):
    with https_server(repo) as server:
        yield server


@pytest.fixture(scope="module")
def ssh(repo):
    with ssh_server(repo) as server:
        yield server


@pytest.fixture
def fetch(cache):
    def fetch(url, data=None, tenant=None):
        login = Login.from_secret("shop/git", data) if data else None
        return run(cache.repository(url, login, tenant).fetch(None))

    return fetch


@pytest.fixture
def failure(fetch):
    def failure(*args, **more):
        with pytest.raises(SourceError) as caught:
            fetch(*args, **more)
        assert "hunter" not in str(caught.value)
        assert "/proc/" not in str(caught.value)
        return str(caught.value).split(": ", 1)[1]

    return failure


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("kind", ["https", "ssh"])
def test_a_login_works_and_leaves_no_secret_behind(
    request, repo, fetch, tmp_path, monkeypatch, kind, in_memory
):
    server, trace, real = request.getfixturevalue(kind), tmp_path / "trace", process.run
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    if not in_memory:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    # git's trace has the command line of every program that it starts in turn.
    monkeypatch.setattr(
        process, "run", lambda c, env, **more: real(c, env=env | {"GIT_TRACE2": str(trace)}, **more)
    )
    assert fetch(server.url, server.secret, tenant="shop") == repo.head
    assert ("remote-https" if kind == "https" else "StrictHostKeyChecking") in trace.read_text()
    assert not list((tmp_path / "tmp").iterdir())
    secret = b"hunter2" if kind == "https" else server.secret["identity"].splitlines()[3]
    for path in tmp_path.rglob("*"):
        assert path.is_dir() or secret not in path.read_bytes()


def test_a_user_name_is_sent_with_its_password(repo, https, fetch, failure):
    https.username, https.password = "me", "hunter2 $(x) 'é\\n%s:@"
    assert fetch(https.url, https.secret) == repo.head
    assert "Authentication failed" in failure(https.url, https.secret | {"username": b"you"})


def test_a_server_is_trusted_only_with_its_own_ca(repo, https, failure):
    with https_server(repo) as other:
        for data in ({"password": b"hunter2"}, other.secret):
            assert "certificate" in failure(https.url, data)
    assert https.requests == []


@pytest.mark.parametrize("in_url", [False, True])
def test_a_password_does_not_follow_a_redirect_to_another_host(repo, failure, in_url):
    with https_server(repo, tls=False) as first, https_server(repo, None, tls=False) as second:
        first.redirects["/remote"] = second.url
        url = first.url.replace("//", "//me:hunter2@") if in_url else first.url
        cause = failure(url, None if in_url else first.secret)
    assert cause.startswith(f"it redirects to {second.url.removesuffix('/remote')}, which gets no")
    assert second.requests == []


def test_a_redirect_on_the_same_host_is_followed(repo, https, fetch, failure):
    https.redirects |= {"/old": "/remote", "/loop": "/loop"}
    assert fetch(https.url.replace("/remote", "/old"), https.secret) == repo.head
    assert failure(https.url.replace("/remote", "/loop"), https.secret) == "it redirects too often"


def test_only_the_given_host_key_and_identity_count(ssh, failure):
    host, key = ssh.secret["known_hosts"].split(b" ", 1)
    private, public = ssh_key()
    assert failure(ssh.url, ssh.secret | {"known_hosts": host + b" " + public}) == (
        "the host's key differs from the one in known_hosts of the Secret shop/git"
    )
    assert failure(ssh.url, ssh.secret | {"known_hosts": b"git.example " + key}) == (
        "the host's key is not in known_hosts of the Secret shop/git"
    )
    assert "Permission denied" in failure(ssh.url, ssh.secret | {"identity": private})


def test_a_secret_for_the_other_protocol_is_named(https, ssh, failure):
    assert "holds an SSH key" in failure(https.url, ssh.secret)
    assert "SSH needs identity and known_hosts" in failure(ssh.url, https.secret)


def test_the_cache_outlives_a_rotation_and_the_secret_itself(repo, https, fetch, tmp_path):
    revision = fetch(https.url, https.secret)
    https.down, https.password = True, "hunter3"
    restarted = GitCache(tmp_path / "cache")
    for login in (Login.from_secret("shop/git", https.secret), Login("shop/git")):
        clone = restarted.repository(https.url, login)
        assert names(run(clone.read(revision, ""))) == ["a"]
    with pytest.raises(SourceError, match="until the Secret shop/git can be read"):
        run(clone.fetch(None))


def test_a_clone_serves_only_its_own_login_and_tenant(https, cache, fetch):
    revision = fetch(https.url, https.secret, tenant="shop")
    mine, other = Login("shop/git"), Login("shop/other")
    assert run(cache.repository(https.url, mine, "shop").has(revision))
    for who in ((mine, "blog"), (mine, None), (other, "shop"), (None, "shop"), (None, None)):
        assert not run(cache.repository(https.url, *who).has(revision))


def test_those_with_one_login_share_one_fetch(repo, https, cache, fetch):
    async def many():
        logins = [Login.from_secret("shop/git", https.secret) for _ in range(5)]
        return await gather(*(cache.repository(https.url, each).fetch(None) for each in logins))

    fetch(https.url, https.secret)
    https.requests.clear()
    assert run(many()) == [repo.head] * 5
    assert sum(path.endswith("/git-upload-pack") for path, _ in https.requests) == 1


def test_a_repository_that_nobody_holds_is_forgotten(repo, cache):
    clone = cache.repository(repo.url)
    run(clone.fetch(None))
    assert cache.repository(repo.url) is clone
    watched = weakref.ref(clone)
    del clone
    gc.collect()
    assert watched() is None


def test_a_tenant_cannot_use_the_daemons_disk(repo, cache, fetch, failure):
    revision = fetch(repo.url)
    for url in (repo.url, str(repo.path), "remote", "git://127.0.0.1:0/a"):
        assert "needs an https, http or ssh address" in failure(url, tenant="shop")
    with pytest.raises(SourceError, match="needs an https"):
        run(cache.repository(repo.url, tenant="shop").read(revision, ""))


@pytest.mark.parametrize("way", ["netrc", "helper", "environment", "rewrite"])
def test_a_tenant_is_not_the_daemon(repo, fetch, failure, home, monkeypatch, way):
    helper = "!f() { echo username=me; echo password=hunter2; }; f"
    with https_server(repo, tls=False) as server:
        if way == "netrc":
            (home / ".netrc").write_text("machine 127.0.0.1 login me password hunter2\n")
        elif way == "helper":
            (home / ".gitconfig").write_text(f'[credential]\nhelper = "{helper}"\n')
        elif way == "rewrite":
            (home / ".gitconfig").write_text(f'[url "{repo.url}"]\ninsteadOf = {server.url}\n')
        else:
            monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'credential.helper={helper}'")
        assert "it needs credentials" in failure(server.url, tenant="shop")
        assert {login for _, login in server.requests} == {None}
        assert fetch(server.url) == repo.head


def test_a_tenant_does_not_get_the_daemons_ssh(repo, ssh, fetch, failure, home, monkeypatch):
    for name, data in ssh.secret.items():
        (home / name).touch(mode=0o600)
        (home / name).write_bytes(data)
    options = f"-i {home}/identity -oUserKnownHostsFile={home}/known_hosts -oIdentitiesOnly=yes"
    monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh -F /dev/null -oIdentityAgent=none {options}")
    assert fetch(ssh.url) == repo.head
    assert "SSH needs spec.secretRef" in failure(ssh.url, tenant="shop")
    wrong = ssh.secret | {"identity": ssh_key()[0]}
    assert "Permission denied" in failure(ssh.url, wrong, tenant="shop")


@pytest.mark.parametrize("ref", [None, "main", "a" * 40])
@pytest.mark.parametrize(("down", "cause"), [(False, "Authentication failed"), (True, "503")])
def test_a_hosts_explanation_follows_gits_own_cause(cache, https, ref, down, cause):
    login = Login.from_secret("shop/git", https.secret)
    https.password, https.down = "rotated", down
    https.explanation = "=====\n\x1b[31mThe token has expired.\x1b[0m\n\nMake a new\x07 one.\n"
    with pytest.raises(SourceError, match=cause) as caught:
        run(cache.repository(https.url, login).fetch(ref))
    assert str(caught.value).endswith(r" (remote: The token has expired. Make a new\x07 one.)")


def test_an_explanation_is_brief_and_repeats_no_credential(fetch, https):
    user, password = "a-token-as-the-user-name", "hunter2/$x"
    basic = base64.b64encode(f"{user}:{password}".encode()).decode()
    forms = [user, f"x{password}x", "hunter2%2F%24x", basic, "Bearer t0ken.of.a.helper"]
    https.explanation = " ".join([*forms, "https://me:pw@a.example/help?token=pw", "long " * 900])
    with pytest.raises(SourceError) as caught:
        fetch(https.url, https.secret | {"username": user.encode(), "password": password.encode()})
    assert "(remote: *** x***x *** *** Bearer *** https://a.example/help long" in str(caught.value)
    assert len(str(caught.value)) < 700


@pytest.mark.parametrize("mark", ["remote: ", ""])
def test_an_explanation_over_ssh_is_shown_whole(repo, fetch, mark):
    lines = ["", "=====", "ERROR: This project needs single sign-on.", "", "Authorize the key."]
    with (
        ssh_server(repo, "".join(f"{mark}{line}\n" for line in lines)) as server,
        pytest.raises(SourceError) as caught,
    ):
        fetch(server.url, server.secret)
    assert str(caught.value).endswith(
        "ERROR: This project needs single sign-on. Authorize the key." + ")" * bool(mark)
    )
