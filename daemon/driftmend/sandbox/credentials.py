"""The sandbox's own certificate authority, keys and kubeconfigs."""

import base64
import os
from pathlib import Path

import yaml
from trustme import CA, Blob, LeafCert

CONTEXT = "driftmend-sandbox"
ADMINS = "system:masters"

_EVERYBODY = "system:authenticated"


def user_certificate(authority: CA, name: str, *, admin: bool) -> LeafCert:
    # Kubernetes reads the user from the common name, and the group from the organization. The
    # host name is there only because Go refuses an empty list of them.
    group = ADMINS if admin else _EVERYBODY
    return authority.issue_cert("user.invalid", common_name=name, organization_name=group)


def kubeconfig(server: str, authority: CA, user: str, login: LeafCert | str) -> bytes:
    """A kubeconfig that needs no other file. `login` is a client certificate or a token."""
    if isinstance(login, str):
        proof = {"token": login}
    else:
        proof = {
            "client-certificate-data": _b64(login.cert_chain_pems[0]),
            "client-key-data": _b64(login.private_key_pem),
        }
    cluster = {"server": server, "certificate-authority-data": _b64(authority.cert_pem)}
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


def _b64(pem: Blob) -> str:
    return base64.b64encode(pem.bytes()).decode()
