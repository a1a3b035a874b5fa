"""A GitSync's spec, as types. The spec in its CRD follows from them."""

import hashlib
from typing import Literal

from pydantic import Field

from driftmend.core.objects.owner import Owner
from driftmend.core.render.intent import canonical
from driftmend.owners.shared.spec import DNS_LABEL, Part, Reference, SharedSpec, parsed


class Verify(Part):
    secret_ref: Reference
    """A Secret whose values are SSH or GPG public keys."""


class Webhook(Part):
    secret_ref: Reference
    """A Secret with the key `token`."""


class GitSyncSpec(SharedSpec):
    """Which objects to keep in the cluster, and when to look for new ones."""

    repo: str = Field(min_length=1)
    """The repository's URL, or a path on the daemon's machine."""
    ref: str | None = None
    """A branch, tag or commit. By default, the remote's HEAD."""
    path: str = "."
    """The folder or file to read, from the top of the repository."""
    default_namespace: str = Field(default="default", max_length=63, pattern=DNS_LABEL)
    """The namespace of objects that name none."""
    exclude: list[str] | None = None
    """Files not to read, as .gitignore patterns."""
    secret_ref: Reference | None = None
    """A Secret with username and password, or identity and known_hosts; and maybe ca.crt."""
    verify: Verify | None = None
    """Accept only signed commits."""
    webhook: Webhook | None = None
    """Look for a commit when the Git host calls."""
    deletion_policy: Literal["Orphan", "Delete"] = "Orphan"
    """Whether the children are deleted with this GitSync."""

    @property
    def digest(self) -> str:
        """Of all that decides which objects a commit stands for. Statuses store it."""
        parts = [self.repo, self.path or ".", self.default_namespace, *(self.exclude or ())]
        return hashlib.sha256(canonical(parts)).hexdigest()[:16]


def spec_of(sync: Owner) -> GitSyncSpec:
    return parsed(GitSyncSpec, sync)
