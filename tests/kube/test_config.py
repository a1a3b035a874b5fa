"""Which kubeconfig is used, and when its credentials are read again."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

import pytest
import yaml

from driftmend.kube.access import load_access
from driftmend.kube.config import Target
from driftmend.kube.errors import ClusterError, is_passing
from tests.support.kubeconfigs import (
    V1,
    credential,
    python_plugin,
    user_info,
    written,
)
from tests.support.kubeconfigs import config as config_with
from tests.support.network import edited_kubeconfig, refusing_port
from tests.support.proxy import Proxy, refuse
from tests.support.repo import write_files


async def whoami(kube):
    return (await user_info(kube.client))["username"]


def access_for(target):
    return asyncio.run(load_access(target))


@pytest.fixture
def logging_in(cluster, tmp_path):
    return lambda **user: Target(
        edited_kubeconfig(cluster.kubeconfig, tmp_path / "config", user=user)
    )


def config_of(cluster, name):
    config = yaml.safe_load(cluster.user_kubeconfig(name).read_text())
    context = config["contexts"][0]
    config["current-context"] = context["name"] = name
    config["users"][0]["name"] = context["context"]["user"] = name
    return config


def test_the_first_of_several_files_decides_the_context(cluster, connected, tmp_path, monkeypatch):
    files = {"empty": "", "first": config_of(cluster, "first"), "last": config_of(cluster, "last")}
    write_files(tmp_path, files)
    paths = [tmp_path / name for name in ("absent", *files)]
    before = [path.read_bytes() for path in paths[1:]]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))
    assert connected(whoami, Target()) == "first"
    assert connected(whoami, Target(context="")) == "first"
    assert connected(whoami, Target(context="last")) == "last"
    assert connected(whoami, Target(paths[-1])) == "last"
    with pytest.raises(ClusterError, match=r'no context "lsat".*first, last'):
        connected(whoami, Target(context="lsat"))
    assert [path.read_bytes() for path in paths[1:]] == before


def test_a_key_in_the_kubeconfig_is_not_left_on_disk(cluster, tmp_path, monkeypatch):
    target = Target(cluster.user_kubeconfig("tidy"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert access_for(target).tls is access_for(target).tls
    assert not list(tmp_path.iterdir())


def test_a_pod_uses_its_service_account(cluster, connected, tmp_path, monkeypatch):
    sandbox = cluster.sandbox
    files = {"token": sandbox.token, "ca.crt": sandbox.ca_file.read_text(), "namespace": "shop"}
    write_files(tmp_path, files)
    monkeypatch.setattr("driftmend.kube.config._SERVICE_ACCOUNT", tmp_path)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", sandbox.server.rpartition(":")[2])
    assert connected(whoami, Target()) == "admin"
    assert access_for(Target()).context.namespace == "shop"
    assert access_for(Target()).expires
    write_files(tmp_path, {".kube/config": "# no context\n"})
    monkeypatch.setenv("POD_NAMESPACE", "other")
    assert access_for(Target()).context.namespace == "other"
    with monkeypatch.context() as typo:
        typo.setenv("KUBECONFIG", str(tmp_path / "absent"))
        with pytest.raises(ClusterError, match="no kubeconfig at"):
            access_for(Target())
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    assert access_for(Target()).server.startswith("https://[::1]:")
    (tmp_path / "token").write_text("")
    with pytest.raises(ClusterError, match="service account: its token file is empty"):
        access_for(Target())


def test_no_proxy_is_honoured(cluster, connected, monkeypatch):
    target = Target(cluster.kubeconfig)
    with refusing_port() as port:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert connected(whoami, target) == "admin"


@pytest.mark.parametrize(
    ("user", "expected"), [({}, None), ({"username": "a", "password": "b"}, "Basic YTpi")]
)
def test_a_password_is_sent_as_basic_authentication(logging_in, user, expected):
    assert access_for(logging_in(**user)).authorization == expected


def test_a_password_in_the_server_s_url_is_sent_and_never_shown(cluster, tmp_path):
    server = cluster.sandbox.server.replace("//", "//a:b@")
    access = access_for(
        Target(edited_kubeconfig(cluster.kubeconfig, tmp_path / "c", server=server))
    )
    assert (access.authorization, access.server) == ("Basic YTpi", cluster.sandbox.server)


def test_a_kubeconfig_may_be_a_pipe(cluster, connected):
    reading, writing = os.pipe()
    os.write(writing, cluster.kubeconfig.read_bytes())
    os.close(writing)
    target = Target(Path(f"/dev/fd/{reading}"))
    assert [connected(whoami, target) for _ in range(2)] == ["admin"] * 2
    os.close(reading)


def test_new_credentials_never_lead_to_another_cluster(cluster, tmp_path):
    """As after `kubectl config use-context`, while a daemon runs."""
    config, other = config_of(cluster, "me"), config_of(cluster, "other")
    for section in ("contexts", "users"):
        config[section] += other[section]
    target = written(tmp_path / "config", config)
    first = access_for(target)
    written(tmp_path / "config", config | {"current-context": "other"})
    assert asyncio.run(load_access(target, first)).context.name == "me"
    config["clusters"][0]["cluster"]["server"] += "/elsewhere"
    written(tmp_path / "config", config)
    with pytest.raises(ClusterError, match=f"its server is no longer {first.server};"):
        asyncio.run(load_access(target, first))


@pytest.mark.parametrize("later", ["2200", "0001"], ids=["a later time", "Go's zero time"])
def test_an_exec_plugin_is_asked_again_only_once_its_token_has_expired(
    cluster, connected, logging_in, tmp_path, later
):
    answer, calls = tmp_path / "answer", tmp_path / "calls"

    def expire(year):
        expiry = f"{year}-01-01T00:00:00Z"
        answer.write_text(credential(token=cluster.sandbox.token, expirationTimestamp=expiry))

    async def work(kube):
        expire(later)
        return [await whoami(kube) for _ in range(3)]

    expire(2000)
    code = f"open({str(calls)!r}, 'a').write('x'); print(open({str(answer)!r}).read())"
    assert connected(work, logging_in(exec=python_plugin(code))) == ["admin"] * 3
    assert calls.read_text() == "xx"


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_failed_renewal_keeps_the_old_token_and_is_not_repeated_at_once(
    cluster, connected, logging_in, tmp_path, monkeypatch, is_accepted
):
    monkeypatch.setattr("driftmend.kube.transport._PAUSE_AFTER_FAILED_LOGIN", 3600)
    token, calls = cluster.sandbox.token if is_accepted else "revoked", tmp_path / "calls"
    answer = credential(token=token, expirationTimestamp="2000-01-01T00:00:00Z")
    code = f"f = open({str(calls)!r}, 'a'); f.write('x'); assert f.tell() == 1; print({answer!r})"

    async def work(kube):
        return [(await asyncio.gather(whoami(kube), return_exceptions=True))[0] for _ in range(3)]

    for result in connected(work, logging_in(exec=python_plugin(code))):
        if is_accepted:
            assert result == "admin"
        else:
            assert str(result).endswith("failed with exit code 1")
            assert is_passing(result)
    assert calls.read_text() == "xx"


def test_a_rotated_token_file_is_read_again(cluster, connected, logging_in, tmp_path):
    file = tmp_path / "token"
    file.write_text("revoked")

    async def work(kube):
        with pytest.raises(ClusterError, match="did not accept our credentials"):
            await whoami(kube)
        file.write_text(cluster.sandbox.token + "\n")
        return await whoami(kube)

    assert connected(work, logging_in(tokenFile="token")) == "admin"


@pytest.mark.parametrize("renewed", [True, False])
def test_credentials_are_read_again_once_whichever_attempt_is_refused(
    cluster, connected, tmp_path, renewed
):
    file = tmp_path / "token"
    file.write_text("revoked")

    async def work(kube):
        file.write_text(cluster.sandbox.token if renewed else "revoked too")
        try:
            return await whoami(kube)
        except ClusterError as error:
            return str(error)

    with Proxy(cluster.sandbox) as proxy:
        proxy.on(lambda _: True, refuse(429, retry_after=0), times=2)
        user = {"tokenFile": "token"}
        config = edited_kubeconfig(cluster.kubeconfig, tmp_path / "c", server=proxy.url, user=user)
        answer = connected(work, Target(config))
    assert answer == ("admin" if renewed else f"{proxy.url} did not accept our credentials")
    assert [call.code for call in proxy.calls] == [None, None, 401, 201 if renewed else 401]


@pytest.mark.parametrize("text", ["token: hunter2\n\tb: [", "hunter2", "{}", ""])
def test_a_file_that_is_no_kubeconfig_is_named_and_not_quoted(connected, tmp_path, text):
    write_files(tmp_path, {"config": text})
    with pytest.raises(ClusterError) as refusal:
        connected(whoami, Target(tmp_path / "config"))
    message = str(refusal.value)
    assert str(tmp_path / "config") in message
    assert not any(part in message for part in ("hunter2", "\n", "NoneType", "object")), message


def mutations(value):
    """Each copy in which one part has been replaced with something that does not belong there."""
    yield from (None, 7, True, "", "hunter2\0\n", "[hunter2", ["hunter2"], {"a": "hunter2"})
    if isinstance(value, dict):
        yield from (value | {name: new} for name in value for new in mutations(value[name]))
    elif isinstance(value, list):
        yield from ([new] for new in mutations(value[0]))


@pytest.mark.parametrize(
    "user",
    [
        {"token": "hunter2", "tokenFile": "gone", "as": "a", "as-user-extra": {"a": ["b"]}},
        {"client-certificate-data": "aHVudGVyMg==", "client-key": "config"},
        {"exec": {"apiVersion": V1, "args": ["a"], "env": [{"name": "A", "value": "hunter2"}]}},
        {"auth-provider": {"name": "oidc", "config": {"id-token": "a.e30.c"}}},
    ],
    ids=["token", "certificate", "exec", "oidc"],
)
def test_no_malformed_user_ends_in_a_traceback_or_shows_a_credential(tmp_path, user):
    if "exec" in user:
        user["exec"] |= {"command": "true", "provideClusterInfo": True}
    said = set()
    for changed in mutations(user):
        target = written(tmp_path / "config", config_with({"server": "https://127.0.0.1"}, changed))
        try:
            access_for(target)
        except ClusterError as error:
            said.add(str(error))
    assert len(said) > 5
    assert [text for text in said if "hunter2" in NAMES_A_PROGRAM.sub("", text)] == []


NAMES_A_PROGRAM = re.compile(r'the exec plugin .* was not found|auth-provider ".*"', re.DOTALL)
