import subprocess

import pytest

from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from tests.support.git_servers import ssh_key
from tests.support.tools import tool

PRIVATE, PUBLIC = ssh_key()
SSH = {"identity": PRIVATE, "known_hosts": b"git.example " + PUBLIC}


def test_a_login_can_be_a_key_and_shows_no_secret():
    data = SSH | {"username": b"me", "password": b"hunter2"}
    login = Login.from_secret("shop/git", data)
    assert repr(login) == "Login(name='shop/git')"
    rotated = Login.from_secret("shop/git", data | {"password": b"hunter3"})
    assert len({login, Login.from_secret("shop/git", dict(data)), rotated}) == 2


def test_what_an_editor_adds_is_dropped():
    saved = {key: b"\xef\xbb\xbf" + SSH[key].replace(b"\n", b"\r\n").rstrip() for key in SSH}
    login = Login.from_secret("a/b", saved | {"password": b"hunter2\r\n"})
    assert login == Login("a/b", None, "hunter2", *SSH.values())


def test_the_keys_of_other_uses_may_share_the_secret():
    more = {"identity.pub": PUBLIC, "token": b"hook", "url": b"x", "type": b"git"}
    assert Login.from_secret("a/b", SSH | more) == Login.from_secret("a/b", SSH)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({}, "it needs password, or identity and known_hosts, or ca.crt"),
        ({"username": b"me"}, "it has username but no password"),
        ({"identity": PRIVATE}, "it has identity but no known_hosts"),
        ({"known_hosts": PUBLIC}, "it has known_hosts but no identity"),
        ({"pasword": b"hunter2"}, "'pasword' is not read; name it password"),
        ({"token": b"hunter2"}, "'token' is not read; name it password"),
        ({"identity": PRIVATE, "knownHosts": b"x"}, "name it known_hosts"),
        ({"ssh-privatekey": PRIVATE}, "name it identity"),
        ({"password": b"hunter2", "caFile": b"x"}, "name it ca.crt"),
        ({"password": b"\n"}, "password is empty"),
        ({"password": b"hunter2\nhost=other"}, "password must be one line"),
        ({"password": b"hunter2\xff"}, "password is not UTF-8"),
        ({"ca.crt": b"hunter2"}, "ca.crt is not a certificate"),
        (SSH | {"identity": PUBLIC}, "identity is not a private key"),
        (SSH | {"identity": PRIVATE.replace(PRIVATE.splitlines()[3], b"")}, "damaged private key"),
        (SSH | {"known_hosts": PUBLIC}, "known_hosts has no line"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_secret_is_refused_by_key(data, cause):
    with pytest.raises(SourceError, match=f"^Secret shop/git: .*{cause}") as caught:
        Login.from_secret("shop/git", data)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("form", ["RFC4716", "PEM", "PKCS8"])
def test_a_passphrase_is_named(tmp_path, form):
    options = ["-q", "-t", "ecdsa", "-a", "1", "-m", form, "-N", "hunter2"]
    subprocess.run([tool("ssh-keygen"), *options, "-f", tmp_path / "key"], check=True)
    with pytest.raises(SourceError, match="identity has a passphrase"):
        Login.from_secret("a/b", SSH | {"identity": (tmp_path / "key").read_bytes()})
