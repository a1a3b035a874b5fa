"""What is said when the way to the cluster is broken."""

import asyncio

import pytest

from driftmend.kube.client import connect
from driftmend.kube.config import Target
from driftmend.kube.errors import ClusterError
from driftmend.kube.transport import Request
from tests.support import product
from tests.support.network import curt_port, kubeconfig_for, refusing_port


def cause(folder, cluster):
    target = Target(kubeconfig_for(cluster, folder / "config"), context="a")

    async def ask():
        async with connect(target) as client:
            await client.send(Request("GET", "/version"))

    with pytest.raises(ClusterError) as raised:
        asyncio.run(ask())
    return str(raised.value).removeprefix(f"cannot reach the cluster at {cluster['server']}: ")


def cause_behind(folder, proxy):
    with refusing_port() as port:
        return cause(folder, {"server": f"https://127.0.0.1:{port}", "proxy-url": proxy})


def test_a_server_that_hangs_up_during_the_handshake(tmp_path):
    with curt_port() as port:
        assert (
            cause(tmp_path, {"server": f"https://127.0.0.1:{port}"}) == "the connection was closed"
        )


@pytest.mark.parametrize("scheme", ["http://", ""])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n", "the proxy answered 407"),
        (b"SSH-2.0-other\r\n\r\n", "the answer is not valid HTTP"),
    ],
)
def test_a_proxy_that_fails_is_named_without_its_password(tmp_path, scheme, answer, expected):
    with curt_port(answer) as port:
        assert cause_behind(tmp_path, f"{scheme}user:planted@127.0.0.1:{port}") == expected


@pytest.mark.parametrize(
    "proxy", ["ftp://user:planted@127.0.0.1:{}", "http://user:planted@127.0.0.1:{}x", "http://"]
)
def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(tmp_path, proxy):
    with refusing_port() as port:
        assert cause_behind(tmp_path, proxy.format(port)) == (
            "cannot use proxy-url in the kubeconfig: "
            "it must be an http://, https:// or socks5:// URL"
        )


def page(body, status="200 OK", content_type="text/html"):
    head = f"HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nConnection: close\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


SIGN_IN = "<!doctype html>\n<title>Sign in</title>\n"


@pytest.mark.parametrize(
    "answer",
    [
        page(SIGN_IN),
        page(""),
        page("[]", content_type="application/json"),
        page('{"login": "/sso"}', content_type="application/json"),
        page(SIGN_IN, "302 Found"),
    ],
    ids=["a page", "nothing", "a list", "other JSON", "a redirect"],
)
def test_an_answer_that_is_not_the_api_server_s_is_called_so(tmp_path, answer):
    with curt_port(answer) as port:
        said = cause(tmp_path, {"server": f"http://127.0.0.1:{port}"})
    assert said.endswith("is a proxy or a sign-in page in front of it?")


def test_a_sign_in_page_is_no_watch_event(tmp_path):
    async def watch(file):
        async with connect(Target(file, "a")) as client:
            await anext(client.transport.lines(Request("GET", "/api/v1/pods"), 60))

    with curt_port(page(SIGN_IN)) as port, pytest.raises(ClusterError, match="sign-in page"):
        asyncio.run(watch(kubeconfig_for({"server": f"http://127.0.0.1:{port}"}, tmp_path / "c")))


def test_a_server_without_tls_is_told_why_it_got_no_credentials(tmp_path):
    with curt_port(page("", "401 Unauthorized")) as port:
        said = cause(tmp_path, {"server": f"http://127.0.0.1:{port}"})
    assert said.endswith("wants credentials, which are sent only to an https:// server")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["status", "run --listen 127.0.0.1:0"])
def test_a_sign_in_page_ends_a_command_with_one_line(tmp_path, command):
    with curt_port(page(SIGN_IN)) as port:
        file = kubeconfig_for({"server": f"http://127.0.0.1:{port}"}, tmp_path / "config")
        result = product.run(*command.split(), "--kubeconfig", file, "--context", "a", code=1)
    assert ["sign-in page" in error for error in result.errors] == [True]
