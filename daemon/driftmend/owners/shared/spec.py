"""The fields that the specs of GitSync and Chart share, as types."""

from typing import Literal, TypeVar

from pydantic import ConfigDict, Field, ValidationError

from driftmend.api.admission import faults_in, with_defaults
from driftmend.api.resource import Spec
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dotted
from driftmend.core.plan.judge import HealthRules
from driftmend.core.problems import DriftmendError
from driftmend.core.status.status import without_nulls
from driftmend.planner.subject import Faults

DNS_LABEL = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
DNS_NAME = "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"


class Part(Spec):
    # The CRD in the cluster may be newer than this program. Docstrings are its descriptions.
    model_config = ConfigDict(extra="ignore", defer_build=True, use_attribute_docstrings=True)


class Reference(Part):
    name: str = Field(min_length=1, max_length=253)
    """Its name, in this resource's own namespace."""


class Dependency(Reference):
    """A GitSync or a Chart."""

    kind: Literal["GitSync", "Chart"] | None = None
    """By default, this resource's own."""


class Prune(Part):
    enabled: bool = True
    """Whether they are deleted."""
    max_percent: int = Field(default=50, ge=0, le=100)
    """A prune of over five objects is held if it takes a larger share than this."""
    allow_empty: bool = False
    """Whether a source that yields no object deletes every child."""


class Window(Part):
    """A recurring stretch of time."""

    action: Literal["allow", "deny"]
    """Whether new commits or versions are applied in it. Deny wins."""
    schedule: str
    """When it begins, as five-field cron in spec.timezone."""
    duration: str
    """How long it lasts, such as 90m or 64h."""


class HealthRule(Part):
    """How to judge the children of one kind, in CEL over the object."""

    group: str = Field(default="", max_length=253, pattern="^[-.a-z0-9]*$")
    """The kind's API group, without a version. Empty for the core group."""
    kind: str = Field(min_length=1)
    """The kind, such as Bucket."""
    ready: str = Field(min_length=1, max_length=4096)
    """True when a child is healthy, such as status.phase == 'Bound'."""
    failed: str | None = Field(default=None, max_length=4096)
    """True when a child has failed. It wins over `ready`."""


class SharedSpec(Part):
    schedule: str | None = Field(
        default=None,
        description="When to look for a new commit or version: five-field cron, @hourly and the "
        "like, or @every 30s. By default, the daemon's schedule.",
    )
    timezone: str | None = None
    """The schedule's time zone, such as Europe/Berlin. By default, the daemon's."""
    prune: Prune = Prune()
    """What happens to objects that leave the desired state."""
    service_account_name: str | None = Field(default=None, max_length=253, pattern=DNS_NAME)
    """The ServiceAccount to act as. Outside driftmend-system it defaults to `default`."""
    depends_on: list[Dependency] | None = None
    """GitSyncs and Charts that must be Ready before a change is applied."""
    windows: list[Window] | None = Field(default=None, max_length=100)
    """When new commits or versions may be applied."""
    health: list[HealthRule] | None = Field(default=None, max_length=100)
    """Rules for the health of other controllers' kinds, in place of the built-in ones."""
    progress_deadline: str | None = None
    """How long a child may report a failure before this resource is Degraded. By default, 10m."""


SpecT = TypeVar("SpecT", bound=SharedSpec)


def parsed(model: type[SpecT], owner: Owner) -> SpecT:
    try:
        # In a preview no server has put the defaults in place of nulls.
        return model.model_validate(without_nulls(owner.spec))
    except ValidationError as error:  # its own text would quote the values
        first = error.errors()[0]
        raise DriftmendError(f"{dotted(('spec', *first['loc']))}: {first['msg']}") from None


def shared_spec(owner: Owner) -> SharedSpec:
    return parsed(SharedSpec, owner)


def spec_faults(schema: Json, manifest: Json) -> Faults:
    """What is wrong with its spec: first in its kind's own fields, and then in the shared ones."""
    spec = with_defaults(schema, manifest.get("spec") or {})
    faults = list(faults_in(schema, spec, ("spec",))) or list(HealthRules.of(spec).faults)
    own = [name for name in schema["properties"] if name not in _shared_names()]
    places: dict[object, int] = {("spec", n): at for at, n in enumerate(own + _shared_names())}
    return sorted(faults, key=lambda fault: places.get(fault[0][:2], -1))


def _shared_names() -> list[str]:
    return [field.alias or name for name, field in SharedSpec.model_fields.items()]
