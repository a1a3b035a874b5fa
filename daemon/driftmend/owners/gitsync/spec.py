"""A GitSync's spec, as types. The spec in its CRD follows from them."""

import hashlib
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from driftmend.api.resource import Spec
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dotted
from driftmend.core.problems import DriftmendError
from driftmend.core.render.intent import canonical
from driftmend.core.status.status import without_nulls

_DNS_LABEL = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
_DNS_NAME = "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"


class _Part(Spec):
    # The CRD in the cluster may be newer than this program. Docstrings are its descriptions.
    model_config = ConfigDict(extra="ignore", defer_build=True, use_attribute_docstrings=True)


class Reference(_Part):
    name: str = Field(min_length=1, max_length=253)
    """Its name, in the GitSync's own namespace."""


class Dependency(Reference):
    """A GitSync."""


class Verify(_Part):
    secret_ref: Reference
    """A Secret whose values are SSH or GPG public keys."""


class Webhook(_Part):
    secret_ref: Reference
    """A Secret with the key `token`."""


class Prune(_Part):
    enabled: bool = True
    """Whether they are deleted."""
    max_percent: int = Field(default=50, ge=0, le=100)
    """A prune of over five objects is held if it takes a larger share than this."""
    allow_empty: bool = False
    """Whether an empty or missing path deletes every child."""


class Window(_Part):
    """A recurring stretch of time."""

    action: Literal["allow", "deny"]
    """Whether commits are applied in it. Deny wins."""
    schedule: str
    """When it begins, as five-field cron in spec.timezone."""
    duration: str
    """How long it lasts, such as 90m or 64h."""


class HealthRule(_Part):
    """How to judge the children of one kind, in CEL over the object."""

    group: str = Field(default="", max_length=253, pattern="^[-.a-z0-9]*$")
    """The kind's API group, without a version. Empty for the core group."""
    kind: str = Field(min_length=1)
    """The kind, such as Bucket."""
    ready: str = Field(min_length=1, max_length=4096)
    """True when a child is healthy, such as status.phase == 'Bound'."""
    failed: str | None = Field(default=None, max_length=4096)
    """True when a child has failed. It wins over `ready`."""


class GitSyncSpec(_Part):
    """Which objects to keep in the cluster, and when to look for new ones."""

    repo: str = Field(min_length=1)
    """The repository's URL, or a path on the daemon's machine."""
    ref: str | None = None
    """A branch, tag or commit. By default, the remote's HEAD."""
    path: str = "."
    """The folder or file to read, from the top of the repository."""
    default_namespace: str = Field(default="default", max_length=63, pattern=_DNS_LABEL)
    """The namespace of objects that name none."""
    schedule: str | None = Field(
        default=None,
        description="When to look for a new commit: five-field cron, @hourly and the like, or "
        "@every 30s. By default, the daemon's schedule.",
    )
    timezone: str | None = None
    """The schedule's time zone, such as Europe/Berlin. By default, the daemon's."""
    prune: Prune = Prune()
    """What happens to objects that leave Git."""
    exclude: list[str] | None = None
    """Files not to read, as .gitignore patterns."""
    secret_ref: Reference | None = None
    """A Secret with username and password, or identity and known_hosts; and maybe ca.crt."""
    verify: Verify | None = None
    """Accept only signed commits."""
    webhook: Webhook | None = None
    """Look for a commit when the Git host calls."""
    service_account_name: str | None = Field(default=None, max_length=253, pattern=_DNS_NAME)
    """The ServiceAccount to act as. Outside driftmend-system it defaults to `default`."""
    depends_on: list[Dependency] | None = None
    """GitSyncs that must be Ready before a commit is applied."""
    windows: list[Window] | None = Field(default=None, max_length=100)
    """When new commits may be applied."""
    health: list[HealthRule] | None = Field(default=None, max_length=100)
    """Rules for the health of other controllers' kinds, in place of the built-in ones."""
    progress_deadline: str | None = None
    """How long a child may report a failure before this GitSync is Degraded. By default, 10m."""
    deletion_policy: Literal["Orphan", "Delete"] = "Orphan"
    """Whether the children are deleted with this GitSync."""

    @property
    def digest(self) -> str:
        """Of all that decides which objects a commit stands for. Statuses store it."""
        parts = [self.repo, self.path or ".", self.default_namespace, *(self.exclude or ())]
        return hashlib.sha256(canonical(parts)).hexdigest()[:16]


def spec_of(sync: Owner) -> GitSyncSpec:
    try:
        # In a preview no server has put the defaults in place of nulls.
        return GitSyncSpec.model_validate(without_nulls(sync.spec))
    except ValidationError as error:  # its own text would quote the values
        first = error.errors()[0]
        raise DriftmendError(f"{dotted(('spec', *first['loc']))}: {first['msg']}") from None
