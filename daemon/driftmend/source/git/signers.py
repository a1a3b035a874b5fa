"""The public keys whose commits are accepted, as a Secret lists them."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass

from driftmend.core.wording import printable
from driftmend.source.errors import SourceError

_GPG = re.compile(
    r"-----BEGIN PGP PUBLIC KEY BLOCK-----(?:(?!-----).)*-----END PGP PUBLIC KEY BLOCK-----", re.S
)
_WORD = re.compile(r'(?:[^\s"]|"[^"]*")+')
_OPTION = re.compile(r'(?:[^,"]|"[^"]*")+')
_KEY_TYPE = re.compile(r"(ssh|ecdsa|sk)-[a-z0-9@.-]+")
_LIMITS = ("cert-authority", "namespaces", "valid-after", "valid-before")
_ANYONE = "*"


@dataclass(frozen=True, slots=True)
class Signers:
    ssh: str
    """In the form of ssh-keygen's allowed_signers."""
    gpg: str
    """Armoured public key blocks."""
    skipped: tuple[str, ...]
    """The places of what is no key."""


def parse_signers(keys: Mapping[str, bytes]) -> Signers:
    ssh, gpg, skipped = [], [], []
    for name, value in sorted(keys.items()):
        lines = value.decode("utf-8-sig", errors="replace").splitlines()
        text = "\n".join(line.strip() for line in lines)
        if re.search("-----BEGIN [A-Z ]*PRIVATE KEY", text):
            raise SourceError(printable(f"the signer {name!r} is a private key; list public keys"))
        gpg += _GPG.findall(text)
        rest = _GPG.sub(lambda block: "\n" * block[0].count("\n"), text)
        for number, line in enumerate(rest.split("\n"), 1):
            if line and not line.startswith("#"):
                if signer := _ssh_signer(line):
                    ssh.append(signer)
                else:
                    skipped.append(printable(f"{name}:{number}"))
    if not ssh and not gpg:
        raise no_usable_key(f"; {skipped[0]} is neither" if skipped else "")
    return Signers("\n".join([*ssh, ""]), "\n".join([*gpg, ""]), tuple(skipped))


def no_usable_key(detail: str = "") -> SourceError:
    cause = "spec.verify lists no usable key: it needs an SSH or an armoured GPG public key"
    return SourceError(cause + detail)


def _ssh_signer(line: str) -> str | None:
    """Keeps the options that limit a key, and drops those that are about logging in."""
    words = _WORD.findall(line)
    at = next((at for at in range(len(words[:4]) - 1) if _is_key(*words[at : at + 2])), None)
    if at is None or line.startswith("@"):  # as in `@revoked`
        return None
    options, names = [], _ANYONE
    for option in (option for word in words[:at] for option in _OPTION.findall(word)):
        name, equals, value = option.partition("=")
        name = name.lower().replace("expiry-time", "valid-before")
        if name in _LIMITS:
            options.append(name + equals + value)
        elif name == "principals":
            names = value
    if at == 2 and "cert-authority" in options:
        names = words[0]
    return " ".join(filter(None, (names, ",".join(options), *words[at : at + 2])))


def _is_key(kind: str, encoded: str) -> bool:
    try:
        blob = base64.b64decode(encoded, validate=True)
    except ValueError:
        return False
    fields = wire_fields(blob)
    return len(fields) > 1 and bool(_KEY_TYPE.fullmatch(kind)) and fields[0] == kind.encode()


def wire_fields(blob: bytes) -> list[bytes]:
    """The length-prefixed strings that SSH keys are made of. None at all if one is cut short."""
    fields, at = [], 0
    while at < len(blob):
        start = at + 4
        at = start + int.from_bytes(blob[at:start])
        fields.append(blob[start:at])
    return fields if at == len(blob) else []
