"""NO_PROXY by Go's rules. Nothing here opens a connection."""

import os

import pytest
from yarl import URL

from driftmend.proxies import proxy_from_environment

PROXY = "http://proxy.example:3128"
DIRECT = [
    ("*", "https://api.example"),
    ("a.example, *", "https://192.0.2.1"),
    ("192.0.2.0/24", "https://192.0.2.7:6443"),
    ("192.0.2.9/24", "https://192.0.2.7"),
    ("192.0.2.0/24", "https://[::ffff:192.0.2.7]"),
    ("2001:db8::/32", "https://[2001:db8::1]:6443"),
    ("2001:DB8:0::1", "https://[2001:db8::1]"),
    ("[2001:db8::1]:6443", "https://[2001:db8::1]:6443"),
    ("192.0.2.7:6443", "https://192.0.2.7:6443"),
    ("api.example:443", "https://api.example"),
    ("api.example", "https://API.example:6443"),
    ("example", "https://a.b.example"),
    (".example", "https://api.example"),
    ("*.example", "https://a.b.example"),
    ("*.example:6443", "https://api.example:6443"),
    (" other ,, API.EXAMPLE ", "https://api.example"),
    ("", "https://localhost:6443"),
    ("", "https://127.1.2.3"),
    ("", "https://[::1]"),
]
PROXIED = [
    ("", "https://api.example"),
    ("", "https://127.example"),
    (",", "https://api.example"),
    (":443", "https://api.example"),
    ("192.0.2.0/25", "https://192.0.2.200"),
    ("192.0.2.0/24", "https://api.example"),
    ("192.0.2.0/24", "https://[2001:db8::1]"),
    ("192.0.2.0/99", "https://192.0.2.7"),
    ("2.7", "https://192.0.2.7"),
    ("192.0.2.*", "https://192.0.2.7"),
    ("192.0.2.7:6443", "https://192.0.2.7"),
    ("api.example:6443", "https://api.example"),
    ("pi.example", "https://api.example"),
    (".api.example", "https://api.example"),
    ("*.api.example", "https://api.example"),
    ("*example", "https://api.example"),
    ("https://api.example", "https://api.example"),
]


@pytest.fixture(autouse=True)
def _only_our_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(("no_proxy", "server"), DIRECT + PROXIED)
def test_no_proxy(monkeypatch, no_proxy, server):
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.setenv("no_proxy", no_proxy)
    expected = PROXY if (no_proxy, server) in PROXIED else None
    assert proxy_from_environment(URL(server)) == expected


def test_each_scheme_has_its_variable_and_capitals_win(monkeypatch):
    monkeypatch.setenv("https_proxy", "lower.example")
    monkeypatch.setenv("HTTPS_PROXY", "upper.example:3128")
    assert proxy_from_environment(URL("https://api.example")) == "http://upper.example:3128"
    assert proxy_from_environment(URL("http://api.example")) is None
