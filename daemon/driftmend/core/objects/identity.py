"""What makes two manifests the same object: group, kind, namespace and name."""

import hashlib
import sys
from functools import lru_cache
from typing import Any, NamedTuple

Json = dict[str, Any]

SYSTEM_NAMESPACE = "driftmend-system"


class GroupKind(NamedTuple):
    group: str
    kind: str


_group_kind = lru_cache(1024)(GroupKind)


class Type(NamedTuple):
    """A kind at one API version."""

    api_version: str
    kind: str

    @classmethod
    def of(cls, manifest: Json) -> "Type":
        return cls(manifest["apiVersion"], manifest["kind"])

    @classmethod
    def parse(cls, text: str) -> "Type":
        """Reads `v1/ConfigMap` or `apps/v1/Deployment`."""
        api_version, _, kind = text.rpartition("/")
        return cls(api_version, kind)

    @property
    def group_kind(self) -> GroupKind:
        return _group_kind(self.api_version.rpartition("/")[0], self.kind)

    def __str__(self) -> str:
        return f"{self.api_version}/{self.kind}"


class Key(NamedTuple):
    """One object. The namespace of a cluster-scoped object is empty."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Json) -> "Key":
        metadata = manifest["metadata"]
        group = manifest["apiVersion"].rpartition("/")[0]
        return cls(group, manifest["kind"], metadata.get("namespace") or "", metadata["name"])

    @property
    def group_kind(self) -> GroupKind:
        return _group_kind(self.group, self.kind)

    def interned(self) -> "Key":
        """For one that is kept: what many keys have in common is then stored once."""
        return Key._make(map(sys.intern, self))

    @property
    def ref(self) -> str:
        """The form for scripts and logs: `Deployment/shop/carts`."""
        return "/".join(part for part in self[1:] if part)

    @property
    def digest(self) -> str:
        """The form for a status that must name very many."""
        return hashlib.sha256("/".join(self).encode()).hexdigest()[:10]

    def __str__(self) -> str:
        """The form for sentences: `Deployment shop/carts`."""
        return self.ref.replace("/", " ", 1)


GITSYNC = Type("driftmend.dev/v1alpha1", "GitSync")
CHART = Type("driftmend.dev/v1alpha1", "Chart")
BUILT_IN_OWNERS = frozenset({GITSYNC.group_kind, CHART.group_kind})
"""The kinds of owner that can make any object, anywhere."""
CONFIG_MAP = Type("v1", "ConfigMap")
CRD = Type("apiextensions.k8s.io/v1", "CustomResourceDefinition")
NAMESPACE = Type("v1", "Namespace")
SECRET = Type("v1", "Secret")
SERVICE = Type("v1", "Service")
