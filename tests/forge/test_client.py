import asyncio
import socket
import time
from email.utils import formatdate

import aiohttp
import pytest

from driftmend.forge.client import Credentials, post
from driftmend.forge.project import project_of
from driftmend.forge.status import CommitStatus, ForgeError, State
from driftmend.network import retry_after, system_trust
from tests.support.forges import TOKEN, Forge, mock_forge
from tests.support.loopback import HOST


@pytest.fixture
def forge(servers):
    with mock_forge() as running:
        yield running


def send(forge, provider, state=State.SUCCESS, message="fine", path="acme/deploy", **secret):
    project = project_of(provider, f"{forge.url}/{path}.git", None, "main")
    login = Credentials.from_secret("Secret a/b", {"token": f"{TOKEN}\n".encode()} | secret)
    asyncio.run(post(project, login, "driftmend/apps", CommitStatus("abc", state, "", message)))


def refusal(forge, *answer):
    forge.next_answers.append(answer)
    with pytest.raises(ForgeError) as raised:
        send(forge, "github")
    return raised.value


def test_github_takes_every_state(forge):
    for state in State:
        send(forge, "github", state)
    states = [each["state"] for each in forge.statuses]
    assert states == ["pending", "pending", "success", "failure", "error"]
    assert {(each["project"], each["context"]) for each in forge.statuses} == {
        ("acme/deploy", "driftmend/apps")
    }


@pytest.mark.parametrize("before", State)
@pytest.mark.parametrize("after", [State.PENDING, State.RUNNING, State.FAILURE])
def test_gitlab_ends_up_showing_the_last_status_whatever_came_before(forge, before, after):
    send(forge, "gitlab", before, "first", "acme/infra/deploy")
    send(forge, "gitlab", after, "second", "acme/infra/deploy")
    assert forge.statuses[-1] == {
        "project": "acme/infra/deploy",
        "revision": "abc",
        "ref": "main",
        "name": "driftmend/apps",
        "state": after.replace("failure", "failed"),
        "description": "second",
    }


@pytest.mark.parametrize(("provider", "most"), [("github", 140), ("gitlab", 255)])
def test_any_message_becomes_a_description_that_is_taken(forge, provider, most):
    send(forge, provider, message="bug 🐛\n in\x1b é " + "x" * 300 + "é cause")
    text = forge.statuses[0]["description"]
    assert text.startswith("bug \ufffd in\\x1b é xx")
    assert "x...x" in text
    assert (len(text.encode()), text[-8:]) == (most, "xé cause")


def test_a_redirect_is_not_followed(forge):
    with mock_forge() as other:
        there = {"Location": f"{other.url}/api/v3/repos/acme/deploy/statuses/abc"}
        assert "a redirect is not followed" in str(refusal(forge, 307, {}, there))
        assert other.requests == []


def test_an_answer_that_quotes_the_token_is_told_without_it(forge):
    assert str(refusal(forge, 401, {"message": f"{TOKEN} has expired"}, {})) == (
        f"{forge.url}/api/v3 answered 401 for acme/deploy: [secret] has expired; check the token"
    )


def test_a_login_page_is_not_taken_for_a_success(forge):
    assert str(refusal(forge, 200, "<h1>Sign in</h1>", {})).endswith(
        ": that address is not the Git host's API"
    )


@pytest.mark.parametrize(
    ("code", "message", "headers", "wait"),
    [
        (429, "", {"Retry-After": "7"}, 7),
        (403, "secondary rate limit", {"Retry-After": "7"}, 7),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (403, "", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "99999999999"}, 3600),
        (503, "", {"Retry-After": "7"}, 7),
        (403, "Resource not accessible", {"X-RateLimit-Remaining": "9"}, 0),
    ],
)
def test_a_rate_limit_says_how_long_to_wait(forge, code, message, headers, wait):
    assert refusal(forge, code, {"message": message}, headers).wait == wait


def test_retry_after_may_be_a_date_or_nonsense():
    values = [formatdate(time.time() + 86400, usegmt=True), formatdate(0), "soon", "-1", ""]
    assert [retry_after({"Retry-After": value}) for value in values] == [3600, 0, 0, 0, 0]


def test_a_private_ca_is_trusted_only_when_the_secret_holds_it(servers):
    with mock_forge(tls=True) as forge:
        with pytest.raises(ForgeError, match="its certificate is not trusted"):
            send(forge, "github")
        send(forge, "github", **{"ca.crt": forge.ca})
        assert len(forge.requests) == len(forge.statuses) == 1


def test_a_private_ca_in_the_systems_store_is_trusted(servers, tmp_path, monkeypatch, request):
    with mock_forge(tls=True) as forge:
        (tmp_path / "ca.crt").write_bytes(forge.ca)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
        system_trust.cache_clear()
        request.addfinalizer(system_trust.cache_clear)
        send(forge, "github")
        assert len(forge.statuses) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"password": b"s3cret"}, "Secret a/b has no key token, or it is empty"),
        ({"token": b"s3cret\r\nHost: x"}, "Secret a/b: token must be one word of ASCII characters"),
        (
            {"token": b"s3cret", "ca.crt": b"x"},
            "Secret a/b: ca.crt is not a certificate in PEM form",
        ),
    ],
)
def test_a_secret_that_cannot_work_is_named_and_not_quoted(data, cause):
    with pytest.raises(ForgeError) as raised:
        Credentials.from_secret("Secret a/b", data)
    assert str(raised.value) == cause


def test_a_forge_that_hangs_is_left_alone_for_a_moment(monkeypatch):
    monkeypatch.setattr("driftmend.forge.client._TIMEOUT", aiohttp.ClientTimeout(total=0.05))
    with socket.create_server((HOST, 0)) as silent, pytest.raises(ForgeError) as raised:
        send(Forge(f"http://{HOST}:{silent.getsockname()[1]}", b""), "gitea")
    assert str(raised.value).endswith("/api/v1: no answer in time")
    assert raised.value.wait > 0
