"""A kubeconfig means what it means to kubectl."""

import json
import os
import sys

import pytest
import yaml

from driftmend.kube.config import Target
from driftmend.kube.errors import ClusterError
from driftmend.kube.transport import Request
from tests.support.network import edited_kubeconfig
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
