"""What Pulumi calls our objects. The state and the program must agree on it."""

import re
from urllib.parse import quote

from driftmend.core.objects.identity import Key, Type

PROJECT = "driftmend"
STACK = "live"

_PREFIX = f"urn:pulumi:{STACK}::{PROJECT}::"
ROOT_TYPE = "pulumi:pulumi:Stack"
ROOT = f"{_PREFIX}{ROOT_TYPE}::{PROJECT}-{STACK}"


def name_of(key: Key) -> str:
    """A stack's own name for a child need not be unique among owners, and no cluster stores it."""
    name = quote(f"{key.namespace}/{key.name}" if key.namespace else key.name, safe="/:@")
    return re.sub(r"^:|:(?=:|$)", "%3A", name)  # Two colons end a part of a URN.


def child_type(kind: Type) -> str:
    version = kind.api_version if kind.group_kind.group else f"core/{kind.api_version}"
    return f"kubernetes:{quote(version)}:{quote(kind.kind)}"


def owner_type(owner: Key) -> str:
    return f"driftmend:{quote(owner.group)}:{quote(owner.kind)}"


def urn(parent: str, token: str, name: str) -> str:
    lineage = "" if parent == ROOT else parent.split("::")[2] + "$"
    return f"{_PREFIX}{lineage}{token}::{name}"


def of_child(owner_urn: str, kind: Type, key: Key) -> str:
    return urn(owner_urn, child_type(kind), name_of(key))


def of_owner(parent: str, owner: Key) -> str:
    return urn(parent, owner_type(owner), name_of(owner))
