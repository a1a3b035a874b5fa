"""A GitSync's spec, as types. The spec in its CRD follows from them."""

import hashlib
from functools import cached_property
from typing import Literal

from pydantic import Field

from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.render.intent import canonical
from driftmend.owners.shared.spec import (
    DNS_LABEL,
    Part,
    Reference,
    SharedSpec,
    Verify,
    parsed_once,
)


class Webhook(Part):
    secret_ref: Reference
    """A Secret with the key `token`."""


class Decryption(Part):
    """The keys for files that are encrypted with SOPS."""

    secret_ref: Reference | None = None
    """A Secret with age keys in entries named *.agekey, or PGP keys in entries named *.asc."""
    ambient: bool | None = None
    """Whether sops may also use the daemon's cloud identity. Only in driftmend-system."""


class Forge(Part):
    """Posts the result of each commit to the Git host, as a commit status."""

    provider: Literal["github", "gitlab", "gitea"]
    """The software that hosts the repository."""
    secret_ref: Reference
    """A Secret with the key `token`, and optionally ca.crt. It is read as the ServiceAccount."""
    api_url: str | None = Field(default=None, max_length=2048, pattern="^https?://[^@?# ]+$")
    """The API's address, without a login or a query. By default, it is on the host of `repo`."""


class VariablesReference(Reference):
    """A ConfigMap or a Secret whose keys are variables. It is read as the ServiceAccount."""

    kind: Literal["ConfigMap", "Secret"]
    """The kind of the object to read."""
    optional: bool | None = None
    """Whether it may be missing."""


class GitSyncSpec(SharedSpec):
    """Which objects to keep in the cluster, and when to fetch new commits."""

    repo: str = Field(min_length=1)
    """The repository's URL, or a path on the daemon's machine."""
    ref: str | None = None
    """A branch, tag or commit. By default, the remote's HEAD."""
    path: str = "."
    """The directory or file to read, relative to the root of the repository."""
    default_namespace: str = Field(default="default", max_length=63, pattern=DNS_LABEL)
    """The namespace for objects that have none."""
    exclude: list[str] | None = None
    """Files not to read, as .gitignore patterns."""
    secret_ref: Reference | None = None
    """A Secret with username and password, or identity and known_hosts; and optionally ca.crt."""
    verify: Verify | None = None
    """Accept only signed commits."""
    webhook: Webhook | None = None
    """Fetch as soon as the Git host sends a webhook."""
    deletion_policy: Literal["Orphan", "Delete"] = "Orphan"
    """Whether the children are deleted with this GitSync."""
    target_namespace: str | None = Field(default=None, max_length=63, pattern=DNS_LABEL)
    """Overrides the namespace of every namespaced object."""
    create_namespace: bool | None = None
    """Whether targetNamespace, or else defaultNamespace, is created. It is never deleted."""
    components: list[str] | None = Field(default=None, max_length=100)
    """Kustomize components, as paths relative to `path`."""
    substitute: dict[str, str] | None = None
    """Variables, for ${NAME} in the built objects. They win over substituteFrom."""
    substitute_from: list[VariablesReference] | None = Field(default=None, max_length=100)
    """ConfigMaps and Secrets with more variables. A later one overrides an earlier one."""
    decryption: Decryption | None = None
    remote_bases: list[str] | None = Field(default=None, max_length=100)
    """The URL prefixes of the remote bases that a kustomization may use."""
    source_ignore: str | None = Field(default=None, max_length=65536)
    """Files to hide from builds, as the lines of a .sourceignore at the repository's root."""
    commit_status: Forge | None = None

    @property
    def overlay(self) -> Json:
        """What it adds to the kustomization of its path."""
        own = {"namespace": self.target_namespace, "components": self.components}
        return {name: value for name, value in own.items() if value} | self.transformations

    @property
    def inherited(self) -> Json:
        """What the GitSyncs and Charts that it translates take over."""
        names = {"repo", "ref", "secret_ref", "verify", "schedule", "timezone"}
        own = self.model_dump(by_alias=True, exclude_none=True, include=names | {"remote_bases"})
        if self.decryption and self.decryption.secret_ref:
            own["decryption"] = {"secretRef": self.decryption.secret_ref.given()}
        return own | ({"ambient": True} if self.decryption and self.decryption.ambient else {})

    @cached_property
    def digest(self) -> str:
        """Of all that decides which objects a commit stands for. Statuses store it."""
        parts: list[object] = [self.repo, self.path or ".", self.default_namespace]
        parts += self.exclude or ()
        if any(more := [self.overlay, self.translate, self.source_ignore]):
            parts.append(more)
        return hashlib.sha256(canonical(parts)).hexdigest()[:16]


def spec_of(sync: Owner) -> GitSyncSpec:
    return parsed_once(GitSyncSpec, sync)
