"""Commits signed by the real git, with ssh-keygen and gpg."""

import base64
import hashlib
import os
import subprocess
import tempfile
from asyncio import run
from contextlib import suppress
from pathlib import Path

import pytest

from driftmend.source import process
from driftmend.source.errors import SourceError
from driftmend.source.git.repository import GitCache
from tests.support.git_servers import sign_with_ssh, ssh_key
from tests.support.repo import Repo
from tests.support.tools import tool

PRIVATE, PUBLIC = ssh_key()
STRANGER = ssh_key()[1]
DIGEST = hashlib.sha256(base64.b64decode(PUBLIC.split()[1])).digest()
FINGERPRINT = "SHA256:" + base64.b64encode(DIGEST).decode().rstrip("=")
LONG_AGO = "--faked-system-time=20200101T000000!"


class Signed:
    """A repository with a commit of each sort, and the GPG keys that go with them."""

    def __init__(self, folder, home):
        self.repo, self.home, self.folder = Repo(folder / "remote"), home, folder
        self.clone = GitCache(folder / "cache").repository(self.repo.url)
        self.commits = {"unsigned": self.repo.commit({}, "gpgsig in a message\n\ngpgsig too")}
        self.commits["ssh"] = sign_with_ssh(self.repo, PRIVATE)
        self.keys, self.fingerprints = {}, {}
        for name, expiry in (("gpg", "never"), ("expired", "1d")):
            self.gpg(LONG_AGO, "--passphrase=", "--quick-gen-key", name, "ed25519", "sign", expiry)
            listing = self.gpg("--with-colons", "--fingerprint", f"={name}").decode()
            self.fingerprints[name] = listing.partition("fpr:")[2].strip(":")[:40]
            self.keys[name] = self.gpg("--armor", "--export", f"={name}")
            self.commits[name] = self._sign(name)
        for name in ("ssh", "gpg"):
            text = self.repo.git("cat-file", "commit", self.commits[name])
            self.commits[f"altered {name}"] = self._store(text + " altered\n")
        revocation = Path(home, "openpgp-revocs.d", f"{self.fingerprints['gpg']}.rev").read_bytes()
        self.gpg("--import", feed=revocation.replace(b":-----BEGIN", b"-----BEGIN"))
        self.keys["revoked"] = self.gpg("--armor", "--export", "=gpg")

    def gpg(self, *args, feed=b""):
        command = [tool("gpg"), "--homedir", self.home, "--batch", *args]
        return subprocess.run(command, input=feed, capture_output=True, check=True).stdout

    def _sign(self, name):
        program = self.folder / "gpg"
        program.write_text(f'#!/bin/sh\nexec gpg --homedir "{self.home}" {LONG_AGO} "$@"\n')
        program.chmod(0o755)
        signing = ("commit", "--allow-empty", "--message=a", f"--gpg-sign=={name}")
        self.repo.git("-c", f"gpg.program={program}", *signing)
        return self.repo.head

    def _store(self, text):
        (self.folder / "object").write_text(text)
        return self.repo.git("hash-object", "-w", "-t", "commit", str(self.folder / "object"))

    def verdict(self, commit, *keys):
        revision = self.commits[commit]
        run(self.clone.ensure(revision))
        verdict = run(self.clone.verify(revision, {f"k{at}": key for at, key in enumerate(keys)}))
        assert verdict is None or verdict.startswith(f"commit {revision[:12]} ")
        return verdict and verdict.split(" ", 2)[2]


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    with tempfile.TemporaryDirectory() as home:  # short, as the agent's socket lies in it
        try:
            yield Signed(tmp_path_factory.mktemp("signed"), home)
        finally:
            subprocess.run([tool("gpgconf"), "--homedir", home, "--kill", "all"], check=True)


@pytest.mark.parametrize(
    "before",
    [
        b"",
        b"# the team\r\n\r\n" + STRANGER,
        b"me@example.com,you@example.com ",
        b'me@example.com namespaces="git",valid-after="20200101" ',
        b'restrict,command="echo a, b" ',
        b"not a key\n",
    ],
    ids=range(6),
)
def test_a_listed_ssh_key_is_accepted_in_each_form(signed, before):
    assert (
        signed.verdict("ssh", signed.keys["gpg"], before + PUBLIC.strip() + b" my laptop") is None
    )


@pytest.mark.parametrize(
    ("listed", "verdict"),
    [
        (STRANGER, "is signed by the SSH key {}, which is not listed"),
        (STRANGER + b"# " + PUBLIC, "is signed by the SSH key {}, which is not listed"),
        (STRANGER + b"@revoked * " + PUBLIC, "is signed by the SSH key {}, which is not listed"),
        (b'me namespaces="file" ' + PUBLIC, "is signed by the SSH key {}, which is not listed"),
        (b"* cert-authority " + PUBLIC, "is signed by the SSH key {}, which is not listed"),
        (b'me valid-before="20200101" ' + PUBLIC, "is signed by the expired SSH key {}"),
        (b'expiry-time="20200101" ' + PUBLIC, "is signed by the expired SSH key {}"),
        (
            b'me valid-after="20990101" ' + PUBLIC,
            "is signed by the SSH key {}, which is not yet valid",
        ),
    ],
    ids=range(8),
)
def test_any_other_ssh_key_is_named(signed, listed, verdict):
    assert signed.verdict("ssh", listed) == verdict.format(FINGERPRINT)


def test_a_listed_gpg_key_is_accepted(signed):
    both = signed.keys["expired"] + signed.keys["gpg"]
    assert signed.verdict("gpg", PUBLIC, both.replace(b"\n", b"\r\n").rstrip()) is None


def test_any_other_gpg_key_is_named_whatever_the_users_keyring_holds(signed, monkeypatch):
    monkeypatch.setenv("GNUPGHOME", signed.home)
    keys, good, old = signed.keys, signed.fingerprints["gpg"], signed.fingerprints["expired"]
    unlisted = f"is signed by the GPG key {good}, which is not listed"
    assert signed.verdict("gpg", keys["expired"]) == signed.verdict("gpg", PUBLIC) == unlisted
    assert signed.verdict("expired", keys["expired"]) == f"is signed by the expired GPG key {old}"
    revoked = f"is signed by the revoked GPG key {good}"
    assert signed.verdict("gpg", keys["gpg"], keys["revoked"]) == revoked


def test_unsigned_and_altered_commits_are_refused(signed):
    keys = PUBLIC, signed.keys["gpg"]
    assert signed.verdict("unsigned", *keys) == "is not signed"
    assert signed.verdict("altered ssh", *keys) == "has a bad signature"
    assert signed.verdict("altered gpg", *keys) == "has a bad signature"


def test_a_sha256_repository_is_verified_too(tmp_path):
    subprocess.run(["git", "init", "-q", "--object-format=sha256", tmp_path / "r"], check=True)
    repo = Repo(tmp_path / "r")
    repo.commit({})
    revision = sign_with_ssh(repo, PRIVATE)
    clone = GitCache(tmp_path / "cache").repository(repo.url)
    assert len(run(clone.fetch(None))) == 64
    assert run(clone.verify(revision, {"me": PUBLIC})) is None


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ([], "no usable key"),
        ([b"\n# nobody\nhunter2"], "no usable key.*k0:3"),
        ([PUBLIC[:-9]], "no usable key"),
        (
            [b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----"],
            "gpg cannot",
        ),
        ([PUBLIC, PRIVATE], "'k1' is a private key"),
    ],
    ids=range(5),
)
def test_keys_that_cannot_be_used_are_an_error(signed, keys, cause):
    with pytest.raises(SourceError, match=cause):
        signed.verdict("gpg", *keys)


def command_lines():
    if not os.path.exists("/proc/self"):
        yield from subprocess.check_output(["ps", "-Aww", "-o", "args"], text=True).splitlines()
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):  # it has just ended
            yield file.read_text(errors="replace")


def test_a_verdict_is_remembered_and_nothing_is_left_behind(signed, tmp_path, monkeypatch):
    revision, keys = signed.commits["gpg"], {"once": signed.keys["gpg"]}
    run(signed.clone.ensure(revision))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run(signed.clone.verify(revision, keys)) is None
    assert os.listdir(tmp_path) == []
    agents = [line for line in command_lines() if "gpg-agent" in line]
    assert any(signed.home in line for line in agents)  # the signer's, so one would be seen
    assert not any(str(tmp_path) in line for line in agents)
    monkeypatch.delattr(process, "run")
    assert run(signed.clone.verify(revision, keys)) is None
