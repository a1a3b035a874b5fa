"""Checks a commit's signature with ssh-keygen or gpg, in a home that holds only the listed keys."""

import os
import re
import tempfile
from pathlib import Path

from driftmend.source import process
from driftmend.source.errors import SourceError
from driftmend.source.git.signers import Signers, no_usable_key

_SECONDS = 60.0
_HEADER = re.compile(rb"^(gpgsig(?:-sha256)?) (.*\n(?: .*\n)*)", re.MULTILINE)
_BAD = "has a bad signature"
# Nothing here needs a private key or the network, so no agent or dirmngr may start.
_GPG = ("gpg", "--batch", "--no-options", "--no-autostart", "--status-fd=1", "--trust-model=always")
_GPG_FAULTS = {
    "BADSIG": _BAD,
    "REVKEYSIG": "is signed by the revoked GPG key {}",
    "EXPKEYSIG": "is signed by the expired GPG key {}",
    "EXPSIG": "has an expired signature by the GPG key {}",
    "NO_PUBKEY": "is signed by the GPG key {}, which is not listed",
}


async def fault_of(revision: str, commit: bytes, signers: Signers) -> str | None:
    """What is wrong with the signature of this commit object, if anything."""
    head, gap, message = commit.partition(b"\n\n")
    head += gap[:1]
    wanted = b"gpgsig" if len(revision) == 40 else b"gpgsig-sha256"
    found = [text.replace(b"\n ", b"\n") for name, text in _HEADER.findall(head) if name == wanted]
    payload = _HEADER.sub(b"", head) + gap[1:] + message
    if len(found) != 1:
        fault: str | None = _BAD if found else "is not signed"
    else:
        try:
            with tempfile.TemporaryDirectory(prefix="driftmend-verify-") as home:
                fault = await _check(Path(home), found[0], payload, signers)
        except OSError as error:
            raise SourceError(f"cannot check a signature: {error.strerror}") from error
    return fault and f"commit {revision[:12]} {fault}"


async def _check(home: Path, signature: bytes, payload: bytes, signers: Signers) -> str | None:
    (home / "signature").write_bytes(signature)
    if signature.startswith(b"-----BEGIN SSH SIGNATURE-----"):
        (home / "signers").write_text(signers.ssh)
        return await _ssh(home, payload)
    if signature.startswith(b"-----BEGIN PGP "):
        return await _gpg(home, payload, signers)
    return "has a signature that is neither SSH nor GPG"


async def _ssh(home: Path, payload: bytes) -> str | None:
    async def keygen(action: str, *args: str) -> process.Finished:
        command = ("ssh-keygen", "-Y", action, "-n", "git", "-s", "signature", *args)
        return await _run(home, command, payload)

    sound = await keygen("check-novalidate")
    key = re.search(r"SHA256:[A-Za-z0-9+/]+", sound.output.decode(errors="replace"))
    if sound.code or key is None:
        return _BAD
    found = await keygen("find-principals", "-f", "signers")
    errors = found.errors
    for name in found.output.decode(errors="replace").replace(",", "\n").splitlines()[:20]:
        verified = await keygen("verify", "-f", "signers", "-I", name)
        if not verified.code:
            return None
        errors += verified.errors
    if "expired" in errors:
        return f"is signed by the expired SSH key {key[0]}"
    if "not yet valid" in errors:
        return f"is signed by the SSH key {key[0]}, which is not yet valid"
    return f"is signed by the SSH key {key[0]}, which is not listed"


async def _gpg(home: Path, payload: bytes, signers: Signers) -> str | None:
    if signers.gpg:
        imported = await _run(home, (*_GPG, "--import"), signers.gpg.encode())
        if b"[GNUPG:] IMPORT_OK " not in imported.output and not signers.ssh:
            raise no_usable_key("; gpg cannot read the one given")
    done = await _run(home, (*_GPG, "--verify", "signature", "-"), payload)
    lines = [line.split()[1:] for line in done.output.decode(errors="replace").split("\n")]
    status = {words[0]: words[1:] for words in lines if words}
    if sum(words[:1] == ["NEWSIG"] for words in lines) != 1:
        return _BAD
    for word, fault in _GPG_FAULTS.items():
        if word in status:
            # An old signature names only the key's id, and not its fingerprint.
            names = (*status.get("VALIDSIG", [])[:1], *status.get("ERRSIG", [])[6:7], *status[word])
            return fault.format(next((n for n in names if re.fullmatch("[0-9A-F]+", n)), "?"))
    return None if not done.code and {"GOODSIG", "VALIDSIG"} <= status.keys() else _BAD


async def _run(home: Path, command: tuple[str, ...], feed: bytes) -> process.Finished:
    env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    env |= {"HOME": str(home), "GNUPGHOME": str(home), "LC_ALL": "C", "TZ": "UTC"}
    failed = f"cannot check a signature: {command[0]}"
    try:
        done = await process.run(command, env=env, cwd=home, timeout=_SECONDS, feed=feed)
    except TimeoutError:
        raise SourceError(f"{failed} timed out after {_SECONDS:g}s") from None
    except process.TooMuchOutput:
        raise SourceError(f"{failed} printed too much") from None
    except FileNotFoundError:
        raise SourceError(f"{failed} is not on PATH; install it") from None
    # Neither says anything about the commit, so neither may be cached as its fault.
    if done.code < 0:
        raise SourceError(f"{failed} was ended by signal {-done.code}")
    if "No user exists for uid" in done.errors:
        raise SourceError(f"{failed} needs an entry in /etc/passwd for the daemon's user")
    return done
