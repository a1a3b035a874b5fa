"""A kubeconfig means what it means to kubectl."""

import base64
import json
import os
import subprocess
import sys
import tempfile

import pytest
import yaml

from driftmend.kube.config import Target, context_namespace, load_access
from driftmend.kube.errors import ClusterError
from driftmend.kube.transport import Request
from tests.support.network import edited_kubeconfig, kubeconfig_for, refusing_port
from tests.support.proxy import Proxy, refuse
from tests.support.repo import write_files


async def whoami(kube):
    body = b'{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}'
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    return (await kube.client.send(Request("POST", path, body=body)))["status"]["userInfo"][
        "username"
    ]


@pytest.fixture
def logging_in(cluster, tmp_path):
    return lambda **user: Target(
        edited_kubeconfig(cluster.kubeconfig, tmp_path / "config", user=user)
    )


def plugin(code):
    version = "client.authentication.k8s.io/v1"
    return {"apiVersion": version, "command": sys.executable, "args": ["-c", code]}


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
    assert connected(whoami, Target(context="last")) == "last"
    assert connected(whoami, Target(paths[-1])) == "last"
    with pytest.raises(ClusterError, match=r'no context "lsat".*first, last'):
        connected(whoami, Target(context="lsat"))
    assert [path.read_bytes() for path in paths[1:]] == before


@pytest.mark.parametrize("rest", [{}, {"clusters": None, "contexts": None, "users": None}])
def test_a_file_may_hold_only_the_current_context(cluster, connected, tmp_path, monkeypatch, rest):
    """`kubectl config use-context` writes such a file when the first in KUBECONFIG is new."""
    choice = {"apiVersion": "v1", "kind": "Config", "current-context": "me"} | rest
    write_files(tmp_path, {"choice": choice, "main": config_of(cluster, "me")})
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'choice'}{os.pathsep}{tmp_path / 'main'}")
    assert connected(whoami, Target()) == "me"


def test_certificates_may_be_files_beside_the_kubeconfig(cluster, connected, tmp_path):
    config = config_of(cluster, "me")
    for fields in (config["clusters"][0]["cluster"], config["users"][0]["user"]):
        for name in [name for name in fields if name.endswith("-data")]:
            (tmp_path / name).write_bytes(base64.b64decode(fields.pop(name)))
            fields[name.removesuffix("-data")] = name
    write_files(tmp_path, {"config": config})
    assert connected(whoami, Target(tmp_path / "config")) == "me"


def test_a_key_in_the_kubeconfig_is_not_left_on_disk(cluster, tmp_path, monkeypatch):
    target = Target(cluster.user_kubeconfig("tidy"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert load_access(target).tls is load_access(target).tls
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
    assert context_namespace(Target()) == "shop"
    assert load_access(Target()).expires
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    assert load_access(Target()).server.startswith("https://[::1]:")
    (tmp_path / "token").write_text("")
    with pytest.raises(ClusterError, match="service account: its token file is empty"):
        load_access(Target())


def test_no_proxy_is_honoured(cluster, connected, monkeypatch):
    target = Target(cluster.kubeconfig)
    with refusing_port() as port:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert connected(whoami, target) == "admin"


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({}, None),
        ({"username": "a", "password": "b"}, "Basic YTpi"),
        ({"token": "t", "username": "a", "password": "b"}, "Bearer t"),
        ({"token": "t", "exec": plugin("raise SystemExit(1)")}, "Bearer t"),
        ({"token": "t", "auth-provider": {"name": "other"}}, "Bearer t"),
        (
            {"token": "t", "auth-provider": {"name": "oidc", "config": {"id-token": "a.e30.c"}}},
            "Bearer a.e30.c",
        ),
    ],
)
def test_the_ways_to_log_in_have_an_order(logging_in, user, expected):
    assert load_access(logging_in(**user)).authorization == expected


def test_an_exec_plugin_may_answer_with_a_certificate(cluster, connected, logging_in):
    user = config_of(cluster, "me")["users"][0]["user"]
    status = {
        "clientCertificateData": base64.b64decode(user["client-certificate-data"]).decode(),
        "clientKeyData": base64.b64decode(user["client-key-data"]).decode(),
    }
    reply = {"apiVersion": plugin("")["apiVersion"], "kind": "ExecCredential", "status": status}
    assert connected(whoami, logging_in(exec=plugin(f"print({json.dumps(reply)!r})"))) == "me"


def test_only_a_plugin_needs_the_official_client(cluster):
    script = (
        "import pathlib, sys; from driftmend.kube.config import Target, load_access\n"
        "load_access(Target(pathlib.Path(sys.argv[1]))); print('kubernetes' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, cluster.kubeconfig]) == b"False\n"


def test_a_context_without_a_server_is_refused(tmp_path):
    with pytest.raises(ClusterError, match='context "a" names no cluster that has a server'):
        load_access(Target(kubeconfig_for({}, tmp_path / "config"), "a"))


def test_a_server_may_end_in_a_slash(cluster, connected, tmp_path):
    server = cluster.sandbox.server + "/"
    config = edited_kubeconfig(cluster.kubeconfig, tmp_path / "config", server=server)
    assert connected(whoami, Target(config)) == "admin"


def test_a_user_who_acts_as_another_gets_no_more_than_that_ones_rights(
    cluster, connected, logging_in
):
    target = logging_in(**{"token": cluster.sandbox.token, "as": "viewer"})
    assert connected(whoami, target) == "viewer"


def test_an_exec_plugin_is_asked_again_only_once_its_token_has_expired(
    cluster, connected, logging_in, tmp_path
):
    answer, calls = tmp_path / "answer", tmp_path / "calls"

    def expire(year):
        status = {"token": cluster.sandbox.token, "expirationTimestamp": f"{year}-01-01T00:00:00Z"}
        reply = {"apiVersion": plugin("")["apiVersion"], "kind": "ExecCredential", "status": status}
        answer.write_text(json.dumps(reply))

    async def work(kube):
        expire(2200)
        return [await whoami(kube) for _ in range(3)]

    expire(2000)
    code = f"open({str(calls)!r}, 'a').write('x'); print(open({str(answer)!r}).read())"
    assert connected(work, logging_in(exec=plugin(code))) == ["admin"] * 3
    assert calls.read_text() == "xx"


@pytest.mark.parametrize(
    ("login", "cause"),
    [
        (plugin("raise SystemExit('please log in\\nagain')"), "please log in again"),
        (plugin("print('not JSON')"), "plugin"),
        (plugin("") | {"command": "no-such-plugin"}, "no-such-plugin"),
    ],
    ids=["fails", "babbles", "absent"],
)
def test_a_failing_exec_plugin_is_an_error_with_its_cause(connected, logging_in, login, cause):
    with pytest.raises(ClusterError, match=cause):
        connected(whoami, logging_in(exec=login))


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


def test_a_server_with_an_unknown_certificate_is_refused(cluster, connected, tmp_path):
    config = config_of(cluster, "me")
    config["clusters"][0]["cluster"] = {"server": cluster.sandbox.server}
    write_files(tmp_path, {"config": config})
    with pytest.raises(ClusterError, match="certificate is not trusted"):
        connected(whoami, Target(tmp_path / "config"))
