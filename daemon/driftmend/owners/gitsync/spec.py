"""A GitSync's spec, as types. The spec in its CRD follows from them."""

import hashlib
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from driftmend.api.resource import Spec
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dotted
from driftmend.core.problems import DriftmendError
from driftmend.core.render.intent import canonical


class _Part(Spec):
    # The CRD in the cluster may be newer than this program.
    model_config = ConfigDict(extra="ignore", defer_build=True)


class Reference(_Part):
    name: str = Field(
        min_length=1, max_length=253, description="Its name, in the GitSync's own namespace."
    )


class Dependency(Reference):
    """A GitSync."""


class Verify(_Part):
    secret_ref: Reference = Field(description="A Secret whose values are SSH or GPG public keys.")


class Webhook(_Part):
    secret_ref: Reference = Field(description="A Secret with the key `token`.")


class Prune(_Part):
    enabled: bool = Field(default=True, description="Whether they are deleted.")
    max_percent: int = Field(
        default=50,
        ge=0,
        le=100,
        description="A prune of over five objects is held if it takes a larger share than this.",
    )
    allow_empty: bool = Field(
        default=False, description="Whether an empty or missing path deletes every child."
    )


class Window(_Part):
    """A recurring stretch of time."""

    action: Literal["allow", "deny"] = Field(
        description="Whether commits are applied in it. Deny wins."
    )
    schedule: str = Field(description="When it begins, as five-field cron in spec.timezone.")
    duration: str = Field(description="How long it lasts, such as 90m or 64h.")


class GitSyncSpec(_Part):
    """Which objects to keep in the cluster, and when to look for new ones."""

    repo: str = Field(
        min_length=1, description="The repository's URL, or a path on the daemon's machine."
    )
    ref: str | None = Field(
        default=None, description="A branch, tag or commit. By default, the remote's HEAD."
    )
    path: str = Field(
        default=".", description="The folder or file to read, from the top of the repository."
    )
    default_namespace: str = Field(
        default="default",
        max_length=63,
        pattern="^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
        description="The namespace of objects that name none.",
    )
    schedule: str | None = Field(
        default=None,
        description="When to look for a new commit: five-field cron, @hourly and the like, or "
        "@every 30s. By default, the daemon's schedule.",
    )
    timezone: str | None = Field(
        default=None,
        description="The schedule's time zone, such as Europe/Berlin. By default, the daemon's.",
    )
    prune: Prune = Field(default=Prune(), description="What happens to objects that leave Git.")
    exclude: list[str] | None = Field(
        default=None, description="Files not to read, as .gitignore patterns."
    )
    secret_ref: Reference | None = Field(
        default=None,
        description="A Secret with username and password, or identity and known_hosts; and maybe "
        "ca.crt.",
    )
    verify: Verify | None = Field(default=None, description="Accept only signed commits.")
    webhook: Webhook | None = Field(
        default=None, description="Look for a commit when the Git host calls."
    )
    service_account_name: str | None = Field(
        default=None,
        max_length=253,
        pattern="^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$",
        description="The ServiceAccount to act as. Outside driftmend-system it defaults to "
        "`default`.",
    )
    depends_on: list[Dependency] | None = Field(
        default=None, description="GitSyncs that must be Ready before a commit is applied."
    )
    windows: list[Window] | None = Field(
        default=None, max_length=100, description="When new commits may be applied."
    )
    deletion_policy: Literal["Orphan", "Delete"] = Field(
        default="Orphan", description="Whether the children are deleted with this GitSync."
    )

    @property
    def digest(self) -> str:
        """Of all that decides which objects a commit stands for. Statuses store it."""
        parts = [self.repo, self.path or ".", self.default_namespace, *(self.exclude or ())]
        return hashlib.sha256(canonical(parts)).hexdigest()[:16]


def spec_of(sync: Owner) -> GitSyncSpec:
    try:
        return GitSyncSpec.model_validate(sync.spec)
    except ValidationError as error:  # its own text would quote the values
        first = error.errors()[0]
        raise DriftmendError(f"{dotted(('spec', *first['loc']))}: {first['msg']}") from None
