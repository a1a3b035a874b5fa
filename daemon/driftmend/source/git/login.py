"""The credentials for a repository, as a Secret holds them."""

import base64
import difflib
import re
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from driftmend.core.wording import printable
from driftmend.source.errors import SourceError
from driftmend.source.git.signers import wire_fields

_KEYS = ("username", "password", "identity", "known_hosts", "ca.crt")
# What Flux, Argo CD and kubectl's own Secret types call them.
_OTHER_NAMES = {
    "user": "username",
    "token": "password",
    "bearertoken": "password",
    "ssh-privatekey": "identity",
    "sshprivatekey": "identity",
    "cafile": "ca.crt",
    "ca.pem": "ca.crt",
}
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN ([A-Z ]*)PRIVATE KEY-----\n((?:(?!-----).)+)-----END ", re.DOTALL
)
_OPENSSH = b"openssh-key-v1\0"
_UNLOCKED = _OPENSSH + b"\0\0\0\x04none" * 2 + b"\0\0\0\0" + b"\0\0\0\x01"
"""No cipher, no key derivation, no options for it, and one key."""


@dataclass(frozen=True, slots=True)
class Login:
    """With a name alone it stands for a Secret that cannot be read: only the cache can be used."""

    name: str
    """The Secret's namespace/name."""
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    identity: bytes | None = field(default=None, repr=False)
    known_hosts: bytes | None = field(default=None, repr=False)
    ca: bytes | None = field(default=None, repr=False)

    @property
    def is_empty(self) -> bool:
        return self == Login(self.name)

    @classmethod
    def from_secret(cls, name: str, data: Mapping[str, bytes]) -> "Login":
        try:
            _check_keys(data)
            return cls(
                name,
                username=_line(data, "username"),
                password=_line(data, "password"),
                identity=_file(data, "identity", _check_identity),
                known_hosts=_file(data, "known_hosts", _check_known_hosts),
                ca=_file(data, "ca.crt", _check_ca),
            )
        except SourceError as error:
            raise SourceError(printable(f"Secret {name}: {error}")) from None


def _check_keys(data: Mapping[str, bytes]) -> None:
    absent = [key for key in _KEYS if key not in data]
    for key in sorted(data.keys() - {*_KEYS, "identity.pub"}):
        meant = _OTHER_NAMES.get(key.lower(), key.lower())
        # A Secret may hold other keys too, such as a webhook's token beside an SSH key.
        if key == "token" and "identity" in data:
            continue
        if close := difflib.get_close_matches(meant, absent, n=1, cutoff=0.8):
            raise SourceError(f"the key {key!r} is not read; name it {close[0]}")
    pairs = (("username", "password"), ("identity", "known_hosts"), ("known_hosts", "identity"))
    for key, needed in pairs:
        if key in data and needed not in data:
            raise SourceError(f"it has {key} but no {needed}")
    if len(absent) == len(_KEYS):
        raise SourceError("it needs password, or identity and known_hosts, or ca.crt")
    for key in _KEYS:
        if key in data and key != "username" and not data[key].strip():
            raise SourceError(f"{key} is empty")


def _line(data: Mapping[str, bytes], key: str) -> str | None:
    """A value that came from a file usually ends in a newline that nobody meant."""
    try:
        text = data.get(key, b"").decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise SourceError(f"{key} is not UTF-8 text") from None
    if not text.isprintable():
        raise SourceError(f"{key} must be one line, without control characters")
    return text or None


def _file(data: Mapping[str, bytes], key: str, check: Callable[[bytes], None]) -> bytes | None:
    """ssh rejects a key with CRLF or without a final newline, and says only `invalid format`."""
    if key not in data:
        return None
    lines = data[key].removeprefix(b"\xef\xbb\xbf").strip().splitlines()
    text = b"".join(line.strip() + b"\n" for line in lines)
    check(text)
    return text


def _check_identity(text: bytes) -> None:
    match = _PRIVATE_KEY.search(text)
    if match is None:
        raise SourceError("identity is not a private key in OpenSSH or PEM form")
    locked = b"ENCRYPTED" in match[1] or b"Proc-Type: 4,ENCRYPTED" in match[2]
    if match[1] == b"OPENSSH ":
        try:
            blob = base64.b64decode(match[2])
        except ValueError:
            blob = b""
        locked = blob.startswith(_OPENSSH) and not blob.startswith(_UNLOCKED)
        if not locked and len(wire_fields(blob.removeprefix(_UNLOCKED))) != 2:
            raise SourceError("identity is a damaged private key")
    if locked:
        raise SourceError("identity has a passphrase; remove it with ssh-keygen -p -N '' -f FILE")


def _check_known_hosts(text: bytes) -> None:
    if not re.search(rb"^(@\S+\s+)?[^#\s]+[ \t]+\S+[ \t]+AAAA", text, re.MULTILINE):
        raise SourceError("known_hosts has no line of the form HOST TYPE KEY; see ssh-keyscan")


def _check_ca(text: bytes) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(cadata=text.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise SourceError("ca.crt is not a certificate in PEM form") from None
