"""Where the daemon listens. These tests bind loopback only."""

import asyncio
import re
import socket

import aiohttp
import click
import pytest
from aiohttp import web

from driftmend.cli.options import Address
from driftmend.core.problems import DriftmendError
from driftmend.web import server
from driftmend.web.server import listening, socket_of_every_family


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (":8080", ("", 8080)),
        ("0.0.0.0:8080", ("0.0.0.0", 8080)),
        ("[::]:8080", ("::", 8080)),
        ("[::1]:0", ("::1", 0)),
        ("::1:8080", ("::1", 8080)),
        ("[fe80::1%eth0]:8080", ("fe80::1%eth0", 8080)),
        ("localhost:8080", ("localhost", 8080)),
    ],
)
def test_an_address_has_a_host_of_either_family_or_none(text, address):
    assert Address()(text) == address


@pytest.mark.parametrize(
    "text", ["", ":", "8080", "::1", "[::1]", "::8080", "[]:8080", ":65536", "http://localhost:80"]
)
def test_a_malformed_address_is_refused_with_examples(text):
    with pytest.raises(click.BadParameter, match=re.escape("[::1]:8080, or :8080 for every")):
        Address()(text)


@pytest.fixture
def loopback_for_wildcard(monkeypatch):
    """Makes the real socket bind the given loopback address in the place of the wildcard."""

    def narrow(loopback):
        class Narrowed(socket.socket):
            def bind(self, address):
                assert address[0] == ""
                super().bind((loopback, address[1]))

        def narrowed():
            return Narrowed(fileno=socket_of_every_family().detach())

        monkeypatch.setattr(server, "socket_of_every_family", narrowed)

    return narrow


def request(host, through=None, port=0):
    """Serves on `host`. Returns the URL that was announced, and the client as the server saw it."""

    async def peer(request):
        return web.Response(text=request.remote)

    async def scenario():
        (app := web.Application()).router.add_get("/", peer)
        async with listening(app, host, port, "--listen") as url, aiohttp.ClientSession() as client:
            target = f"http://{through}:{url.rpartition(':')[2]}" if through else url
            async with client.get(target) as answer:
                return url, await answer.text()

    return asyncio.run(scenario())


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_host_of_either_family_is_served_at_the_announced_url(host):
    assert request(host)[1] == host


@pytest.mark.parametrize(
    ("loopback", "through"), [("::ffff:127.0.0.1", "127.0.0.1"), ("::1", "[::1]")]
)
def test_without_a_host_one_socket_takes_both_families(loopback_for_wildcard, loopback, through):
    loopback_for_wildcard(loopback)
    assert request("", through)[1] == loopback


def test_without_ipv6_in_the_kernel_it_serves_ipv4(loopback_for_wildcard, monkeypatch):
    monkeypatch.setattr(socket, "has_ipv6", False)
    loopback_for_wildcard("127.0.0.1")
    url, peer = request("")
    assert (url.rpartition(":")[0], peer) == ("http://127.0.0.1", "127.0.0.1")


def test_a_restart_gets_its_port_while_old_connections_linger():
    with socket_of_every_family() as first:
        first.bind(("::1", 0))
        first.listen()
        address = first.getsockname()[:2]
        with socket.create_connection(address), first.accept()[0]:
            first.close()
            with socket_of_every_family() as second:
                second.bind(address)
                assert second.getsockname()[:2] == address


@pytest.mark.parametrize(("host", "written"), [("::1", "[::1]"), ("", "")])
def test_a_port_in_use_is_named_as_the_flag_takes_it(loopback_for_wildcard, host, written):
    loopback_for_wildcard("::1")
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(DriftmendError, match=re.escape(f" {written}:{port}: address already")):
            request(host, port=port)
