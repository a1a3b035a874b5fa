"""Runs sops with one set of keys and no other. What it decrypts is kept in memory only."""

import base64
import hashlib
import os
import re
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache

from driftmend.core.wording import listing, printable
from driftmend.programs.fetch import program
from driftmend.source import limits, process
from driftmend.source.errors import Refusal, SourceError
from driftmend.source.memo import Memo
from driftmend.source.sops.formats import Encrypted, Values

_ARMOR = re.compile(
    r"-----BEGIN PGP PRIVATE KEY BLOCK-----(?:\s*[\w-]+: .*)*\s*([\w+/\s]+=?=?(?=\s))", re.ASCII
)
_AGE_KEY = re.compile(r"^\s*(AGE-SECRET-KEY-[-0-9A-Z]+)", re.MULTILINE)
_RECIPIENT = re.compile(r"^\s*(age1\w+|[0-9A-F]{16,40}): FAILED", re.MULTILINE)
_NO_KEY, _WRONG_MAC = 128, (51, 52)
_IN_USE = WeakValueDictionary[object, "Decryptor"]()


class Opened(NamedTuple):
    data: bytes
    values: Values


class Decryptor:
    def __init__(self, sops: Path, age: str, pgp: bytes, ambient: bool) -> None:
        self.memo = Memo()
        """Of the builds that hold what it decrypted."""
        self._sops = sops
        self._age = age
        self._pgp = pgp
        self._ambient = ambient
        self._opened = LRUCache[bytes, Opened](2 * limits.FILE_BYTES, lambda it: len(it.data) + 256)
        self._lock = threading.Lock()

    @classmethod
    async def of(
        cls, identity: object, secret: str, data: Mapping[str, bytes] | None, ambient: bool
    ) -> "Decryptor":
        """Only those of one identity who hold the same keys share one. Raises a SourceError."""
        age, pgp = _keys(secret, data) if data is not None else ("", b"")
        slot = (identity, hashlib.sha256(ascii((age, pgp)).encode()).digest(), ambient)
        return _IN_USE.setdefault(slot, cls(await program("sops"), age, pgp, ambient))

    def open(self, file: Encrypted) -> Opened:
        """Blocks, and raises a Refusal."""
        slot = hashlib.sha256(f"{file.format}:{file.text}".encode()).digest()
        with self._lock:
            if known := self._opened.get(slot):
                return known
        plain = self._run(file.text if self._ambient else file.with_local_keys(), file.format)
        opened = Opened(plain, file.values_in(plain))
        with self._lock:
            self._opened[slot] = opened
        return opened

    def _run(self, text: str, kind: str) -> bytes:
        flags = (f"--input-type={kind}", f"--output-type={kind}")
        try:
            with process.scratch("sops", is_secret=True) as home:
                done = subprocess.run(
                    [self._sops, f"--config={os.devnull}", "--decrypt", *flags, "/dev/stdin"],
                    input=text.encode(),
                    env=self._environment(home),
                    cwd=home,
                    capture_output=True,
                    timeout=limits.SOPS_SECONDS,
                    start_new_session=True,
                )
        except subprocess.TimeoutExpired:
            raise Refusal(f"sops did not finish in {limits.SOPS_SECONDS:g}s") from None
        except OSError as error:
            raise SourceError(f"cannot run sops: {error.strerror}") from error
        if done.returncode:
            raise Refusal(self._cause(done.returncode, done.stderr.decode(errors="replace")))
        return done.stdout

    def _environment(self, home: Path) -> dict[str, str]:
        """Keys add up, so sops gets an empty home. It reads a keyring without gpg or its agent."""
        env = dict(os.environ) if self._ambient else {"HOME": str(home), "PATH": str(home)}
        if self._pgp:
            (home / "secring.gpg").write_bytes(self._pgp)
            env["GNUPGHOME"] = str(home)
        return env | ({"SOPS_AGE_KEY": self._age} if self._age else {})

    def _cause(self, code: int, errors: str) -> str:
        """Its own words may quote the file."""
        if code in _WRONG_MAC:
            return (
                "SOPS: the file was changed without sops, so its MAC is wrong; check what it "
                "holds, then run `sops rotate --ignore-mac --in-place` on it"
            )
        if code != _NO_KEY:
            return f"SOPS: the file is damaged (sops ended with code {code}); try `sops decrypt`"
        if self._ambient:
            return f"SOPS: no key decrypts this file: {printable(' '.join(errors.split()))[:600]}"
        if names := _RECIPIENT.findall(errors):
            return f"SOPS: no key in spec.decryption decrypts it; it is for {listing(names)}"
        return "SOPS: it has no age or PGP key; a cloud KMS key needs spec.decryption.ambient"


def _keys(secret: str, data: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The age identities, and a keyring."""
    age, pgp = [], b""
    for name in sorted(name for name in data if name.endswith((".agekey", ".asc"))):
        text = data[name].decode("utf-8-sig", errors="replace")
        identities, blocks = _AGE_KEY.findall(text), _ARMOR.findall(text)
        try:
            pgp += b"".join(map(base64.b64decode, blocks))
        except ValueError:
            blocks = []
        if not identities and not blocks:
            raise SourceError(printable(f"{secret}: {name} holds no private age or PGP key"))
        age += identities
    if not age and not pgp:
        raise SourceError(f"{secret} has no key whose name ends in .agekey or .asc")
    return "\n".join(age), pgp
