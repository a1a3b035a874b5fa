"""The sandbox's own certificate authority, keys and kubeconfigs."""

import base64
import ipaddress
import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CONTEXT = "driftmend-sandbox"
ADMINS = "system:masters"


@dataclass(frozen=True, slots=True)
class KeyPair:
    certificate: bytes
    key: bytes


class Authority:
    """Signs the server's certificate and those of its users. Its key never reaches the disk."""

    def __init__(self) -> None:
        self._key = _new_key()
        self._name = _subject(CONTEXT)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=True,
            crl_sign=False,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        self.certificate = self._sign(
            self._name, self._key, x509.BasicConstraints(ca=True, path_length=0), usage
        )

    def server(self) -> KeyPair:
        names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
        return self._issue(
            _subject("kube-apiserver"),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
            x509.SubjectAlternativeName(names),
        )

    def user(self, name: str, *, admin: bool) -> KeyPair:
        subject = _subject(name, ADMINS) if admin else _subject(name)
        return self._issue(subject, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))

    def _issue(self, subject: x509.Name, *extensions: x509.ExtensionType) -> KeyPair:
        key = _new_key()
        return KeyPair(self._sign(subject, key, *extensions), _pem(key))

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> bytes:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=365),
        )
        # Python 3.13 refuses a chain without key identifiers.
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def signing_key() -> bytes:
    """A key for service-account tokens."""
    return _pem(_new_key())


def kubeconfig(server: str, authority: Authority, user: str, login: KeyPair | str) -> bytes:
    """A kubeconfig that needs no other file. `login` is a client certificate or a token."""
    if isinstance(login, str):
        proof = {"token": login}
    else:
        proof = {
            "client-certificate-data": _b64(login.certificate),
            "client-key-data": _b64(login.key),
        }
    cluster = {"server": server, "certificate-authority-data": _b64(authority.certificate)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": CONTEXT,
        "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": user}}],
        "clusters": [{"name": CONTEXT, "cluster": cluster}],
        "users": [{"name": user, "user": proof}],
    }
    return yaml.safe_dump(config, sort_keys=False).encode()


def write_secret(path: Path, content: bytes) -> Path:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    return path


def _subject(name: str, *groups: str) -> x509.Name:
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )


def _b64(data: bytes) -> str:
    return base64.b64encode(data).decode()
