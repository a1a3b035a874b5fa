import asyncio
import functools
import hmac
from contextlib import asynccontextmanager

import aiohttp
import pytest
from yarl import URL

from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.problems import DriftmendError
from driftmend.web import bursts, tokens, webhook
from driftmend.web.server import listening

WEB = Key(*GITSYNC.group_kind, "shop", "web")
# The example in GitHub's guide to validating deliveries.
TOKEN, BODY = "It's a Secret to Everybody", b"Hello, World!"
DIGEST = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
GITHUB = {"X-Hub-Signature-256": f"sha256={DIGEST}"}
GITEA = {"X-Gitea-Signature": DIGEST}
GITLAB = {"X-Gitlab-Token": TOKEN}


class Hooks:
    def __init__(self):
        self.secrets = {"web": f"{TOKEN}\n".encode(), "empty": b"\n", "lost": DriftmendError("no")}
        self.asked, self.fired = [], []

    async def secret_of(self, key):
        self.asked.append(key)
        if isinstance(secret := self.secrets.get(key.name), Exception):
            raise secret
        return secret

    @asynccontextmanager
    async def served(self, is_hooked=None):
        app = webhook.webhooks(self.secret_of, self.fired.append, is_hooked)
        async with listening(app, "127.0.0.1", 0, "") as url, aiohttp.ClientSession() as session:
            self.url, self.session = URL(url), session
            yield self

    async def reply(self, headers, name="web", body=BODY):
        url = self.url / "hooks/shop" / name
        async with self.session.post(url, headers=headers, data=body) as response:
            return response.status, await response.text()

    async def post(self, *args, **more):
        return (await self.reply(*args, **more))[0]

    @asynccontextmanager
    async def sending(self, text):
        reader, writer = await asyncio.open_connection(self.url.host, self.url.port)
        writer.write(text)
        try:
            yield reader
        finally:
            writer.close()

    def stalled(self, name="web", length=9):
        head = f"POST /hooks/shop/{name} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n"
        return self.sending(head.encode())


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **more):
        asyncio.run(asyncio.wait_for(test(*args, **more), 60))

    return run


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.005)


@pytest.fixture(autouse=True)
def _quick_refusals(monkeypatch):
    monkeypatch.setattr(webhook, "REFUSAL_SECONDS", 0)


@pytest.mark.parametrize("headers", [GITHUB, GITEA, GITLAB], ids=["github", "gitea", "gitlab"])
@in_loop
async def test_a_push_fires_at_once(headers):
    async with Hooks().served() as hooks:
        assert await hooks.post(headers) == 202
        assert hooks.fired == [WEB]


@in_loop
async def test_every_refusal_looks_the_same_and_fires_nothing():
    unkeyed = {"X-Gitea-Signature": hmac.new(b"", BODY, "sha256").hexdigest()}
    async with Hooks().served() as hooks:
        replies = {
            await hooks.reply({}),
            await hooks.reply(GITHUB, body=BODY + b"\n"),
            await hooks.reply({"X-Hub-Signature-256": DIGEST}),
            await hooks.reply({"X-Gitlab-Token": TOKEN[:-1]}),
            await hooks.reply({"X-Gitlab-Token": "\u00e9"}),
            await hooks.reply({"X-GitHub-Event": "ping"}),
        }
        for name in ("unknown", "empty", "lost", "a?b"):
            for headers in (GITHUB, GITLAB, unkeyed, {"X-Gitlab-Token": ""}):
                replies.add(await hooks.reply(headers, name))
    assert [status for status, _ in replies] == [401]
    assert hooks.fired == []
    assert {key.name for key in hooks.asked} == {"web", "unknown", "empty", "lost"}


@in_loop
async def test_a_ping_fires_nothing():
    async with Hooks().served() as hooks:
        assert await hooks.post(GITHUB | {"X-GitHub-Event": "ping"}) == 200
    assert hooks.fired == []


@in_loop
async def test_a_burst_is_coalesced_and_its_last_push_is_kept(monkeypatch):
    monkeypatch.setattr(bursts, "PAUSE_SECONDS", 3600)
    async with Hooks().served() as hooks:
        assert set(await asyncio.gather(*(hooks.post(GITHUB) for _ in range(30)))) == {202}
        assert hooks.fired == [WEB]
    assert hooks.fired == [WEB, WEB]


@in_loop
async def test_a_push_in_the_pause_fires_after_it(monkeypatch):
    monkeypatch.setattr(bursts, "PAUSE_SECONDS", 0.01)
    fired, other = [], WEB._replace(name="other")
    burst = bursts.Bursts(fired.append)
    for key in (WEB, WEB, WEB, other):
        burst.push(key)
    assert fired == [WEB, other]
    await until(lambda: fired == [WEB, other, WEB])


@in_loop
async def test_a_rotated_token_replaces_the_old_one(monkeypatch):
    monkeypatch.setattr(tokens, "FRESH_SECONDS", 0)
    async with Hooks().served() as hooks:
        assert await hooks.post(GITLAB) == 202
        hooks.secrets["web"] = b"new"
        assert await hooks.post(GITLAB) == 401
        assert await hooks.post({"X-Gitlab-Token": "new"}) == 202


@in_loop
async def test_wrong_signatures_share_one_lookup(monkeypatch):
    monkeypatch.setattr(tokens, "FRESH_SECONDS", 3600)
    async with Hooks().served() as hooks:
        await asyncio.gather(*(hooks.post({}) for _ in range(30)))
        assert await hooks.post(GITHUB) == 202
    assert hooks.asked == [WEB]


@pytest.mark.parametrize("is_hooked", [None, WEB.__eq__], ids=["seen before", "first request"])
@in_loop
async def test_a_flood_is_bounded_and_starves_nobody(monkeypatch, is_hooked):
    for name, value in (("GUESSES_AT_ONCE", 5), ("GUESSES_PER_SECOND", 0), ("FRESH_SECONDS", 0)):
        monkeypatch.setattr(tokens, name, value)
    async with Hooks().served(is_hooked) as hooks:
        if not is_hooked:
            assert await hooks.post(GITHUB) == 202
            hooks.asked.clear()
        statuses = [await hooks.post(GITHUB, f"guess-{number}") for number in range(30)]
        assert statuses == [401] * 5 + [429] * 25
        assert len(hooks.asked) == (0 if is_hooked else 5)
        assert await hooks.reply({}) == await hooks.reply({}, "unknown")
        assert await hooks.post(GITHUB) == 202


@in_loop
async def test_a_large_body_is_refused_whether_or_not_it_says_so(monkeypatch):
    async def chunks():
        for _ in range(3):
            yield BODY

    async with Hooks().served() as hooks:
        async with hooks.stalled(length=webhook.BODY_BYTES + 1) as reader:
            assert b" 413 " in await reader.readline()
        monkeypatch.setattr(webhook, "BODY_BYTES", 2 * len(BODY))
        assert await hooks.post(GITLAB, body=chunks()) == 413
    assert hooks.fired == []


@in_loop
async def test_a_slow_request_is_ended(monkeypatch):
    monkeypatch.setattr(webhook, "READ_SECONDS", 0.2)
    async with Hooks().served() as hooks, hooks.stalled() as reader:
        assert b" 408 " in await reader.readline()


@pytest.mark.parametrize("text", [b"", b"POST /hooks/shop/web HTTP/1.1\r\nHost"])
@in_loop
async def test_a_connection_that_never_finishes_its_headers_is_closed(monkeypatch, text):
    monkeypatch.setattr(webhook, "READ_SECONDS", 0.05)
    async with Hooks().served() as hooks, hooks.sending(text) as reader:
        assert await asyncio.wait_for(reader.read(), 5) == b""


@in_loop
async def test_slow_requests_make_room_for_a_push(monkeypatch):
    monkeypatch.setattr(webhook, "MOST_REQUESTS", 1)
    monkeypatch.setattr(webhook, "READ_SECONDS", 3600)
    async with Hooks().served() as hooks, hooks.stalled("slow") as reader:
        await until(lambda: hooks.asked)
        assert await hooks.post(GITHUB) == 202
        assert b" 408 " in await reader.readline()
