"""The fields that the specs of GitSync and Chart share, as types."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, TypeVar, cast

import orjson
from pydantic import ConfigDict, Field, ValidationError

from driftmend.api.admission import faults_in, with_defaults
from driftmend.api.resource import Spec
from driftmend.core.diff.ignore import IGNORE, ignored
from driftmend.core.objects.identity import SECRET, SYSTEM_NAMESPACE, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import Path, dig_as, dotted
from driftmend.core.objects.selectors import is_target
from driftmend.core.plan.judge import HealthRules
from driftmend.core.problems import DriftmendError
from driftmend.core.render.normalize import FieldError
from driftmend.core.render.secrets import leaves
from driftmend.core.status.status import without_nulls
from driftmend.owners.shared.docstrings import field_docstrings
from driftmend.planner.subject import Faults

_SMALL_SPEC = 16384
DNS_LABEL = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
DNS_NAME = "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"
_WITH_REFERENCES = (
    *("secretRef", "verify", "webhook", "decryption", "inherited", "commitStatus"),
    *("dependsOn", "substituteFrom", "valuesFrom"),
)


class Part(Spec):
    # The CRD in the cluster may be newer than this program.
    model_config = ConfigDict(extra="ignore", defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """The fields' docstrings are their descriptions in the CRD."""
        super().__pydantic_init_subclass__(**options)
        for name, text in field_docstrings(cls).items():
            field = cls.model_fields[name]
            field.description = field.description or text

    def given(self) -> Json:
        """As it is written."""
        return self.model_dump(by_alias=True, exclude_none=True)


class Reference(Part):
    name: str = Field(min_length=1, max_length=253)
    """Its name."""
    namespace: str | None = Field(default=None, max_length=63, pattern=DNS_LABEL)
    """By default, this resource's namespace. Only owners in driftmend-system may name another."""

    def key(self, owner: Key, kind: str = SECRET.kind) -> Key:
        """A tenant's never leads out of its namespace. `reference_faults` says so."""
        namespace = self.namespace if owner.namespace == SYSTEM_NAMESPACE else None
        return Key("", kind, namespace or owner.namespace, self.name)


class Dependency(Reference):
    """A GitSync or a Chart."""

    kind: Literal["GitSync", "Chart"] | None = None
    """By default, the kind of this resource."""


class Verify(Part):
    secret_ref: Reference
    """A Secret whose values are SSH or GPG public keys."""


class Prune(Part):
    enabled: bool = True
    """Whether objects that leave the desired state are deleted."""
    max_percent: int = Field(default=50, ge=0, le=100)
    """A prune of over five objects is held if it deletes over this percentage of children."""
    allow_empty: bool = False
    """Whether a source that yields no object deletes every child."""


class Window(Part):
    """A sync window: a recurring period in which changes are allowed or denied."""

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


class Target(Part):
    """Selects objects, as the target of a patch in a kustomization does."""

    group: str | None = None
    """Their API group."""
    version: str | None = None
    """Their API version."""
    kind: str | None = None
    """Their kind."""
    name: str | None = None
    """A regular expression for their names."""
    namespace: str | None = None
    """Their namespace, as it is written."""
    label_selector: str | None = None
    """A selector of their labels."""
    annotation_selector: str | None = None
    """A selector of their annotations."""


class Patch(Part):
    """A change to the objects, made by kustomize."""

    patch: str = Field(min_length=1)
    """A strategic merge patch or a JSON patch, as text."""
    target: Target | None = None


class Transformers(Part):
    """More fields of a kustomization, with the meaning that they have there."""

    name_prefix: str | None = None
    """A prefix for each name."""
    name_suffix: str | None = None
    """A suffix for each name."""
    images: list[dict[str, str]] | None = None
    """Overrides the names, tags or digests of images."""
    replicas: list[dict[str, Any]] | None = None
    """Overrides the replica counts of workloads."""
    labels: list[dict[str, Any]] | None = None
    """Labels to add, and where."""
    common_annotations: dict[str, str] | None = None
    """Annotations to add, to pod templates too."""
    build_metadata: list[str] | None = None
    """The buildMetadata options of kustomize, such as originAnnotations."""


class Metadata(Part):
    labels: dict[str, str] | None = None
    """Labels to add."""
    annotations: dict[str, str] | None = None
    """Annotations to add."""


class IgnoreRule(Part):
    """Fields that are set when an object is created, and then left alone."""

    paths: list[str] = Field(min_length=1)
    """As in the annotation driftmend.dev/ignore, such as spec.replicas."""
    target: Target | None = None


class SharedSpec(Part):
    schedule: str | None = Field(
        default=None,
        description="When to fetch a new commit or version: five-field cron, @hourly and the "
        "like, or @every 30s. By default, the daemon's schedule.",
    )
    timezone: str | None = None
    """The schedule's time zone, such as Europe/Berlin. By default, the daemon's."""
    prune: Prune = Prune()
    """What happens to objects that leave the desired state."""
    service_account_name: str | None = Field(default=None, max_length=253, pattern=DNS_NAME)
    """The ServiceAccount to impersonate. Outside driftmend-system it defaults to `default`."""
    depends_on: list[Dependency] | None = None
    """GitSyncs and Charts that must be Ready before a change is applied."""
    windows: list[Window] | None = Field(default=None, max_length=100)
    """When new commits or versions may be applied."""
    health: list[HealthRule] | None = Field(default=None, max_length=100)
    """Rules for the health of other controllers' kinds, in place of the built-in ones."""
    progress_deadline: str | None = None
    """How long a child may report a failure before this resource is Degraded. By default, 10m."""
    wait: bool | None = None
    """If false, its dependents wait only until it is applied, not until it is Ready."""
    patches: list[Patch] | None = Field(default=None, max_length=100)
    """Patches that kustomize applies to its objects."""
    kustomize: Transformers | None = None
    common_metadata: Metadata | None = None
    """Labels and annotations for each of its objects, but not for pod templates or selectors."""
    namespace_metadata: Metadata | None = None
    """Labels and annotations for the namespace that createNamespace creates."""
    force: bool | None = None
    """Whether an object is deleted and recreated when an immutable field changes."""
    ignore: list[IgnoreRule] | None = Field(default=None, max_length=100)
    """Fields of its objects in which drift is not corrected."""
    translate: list[Literal["flux", "argocd"]] | None = None
    """The tools whose resources become GitSyncs and Charts, and are not applied themselves."""

    @property
    def transformations(self) -> Json:
        """As the fields of a kustomization."""
        patches = {"patches": [each.given() for each in self.patches]} if self.patches else {}
        return patches | (self.kustomize.given() if self.kustomize else {})


SpecT = TypeVar("SpecT", bound=SharedSpec)


def parsed(model: type[SpecT], owner: Owner) -> SpecT:
    return _validated(model, owner.spec)


def _validated(model: type[SpecT], spec: Json) -> SpecT:
    try:
        # In a preview no server has put the defaults in place of nulls.
        return model.model_validate(without_nulls(spec))
    except ValidationError as error:  # its own text would quote the values
        first = error.errors()[0]
        raise DriftmendError(f"{dotted(('spec', *first['loc']))}: {first['msg']}") from None


def parsed_once(model: type[SpecT], owner: Owner) -> SpecT:
    """A reconcile asks dozens of times. The result is shared, so nothing in it may be changed."""
    text = orjson.dumps(owner.spec)
    return parsed(model, owner) if len(text) > _SMALL_SPEC else cast(SpecT, _recent(model, text))


@lru_cache(64)
def _recent(model: type[SharedSpec], text: bytes) -> SharedSpec:
    return _validated(model, orjson.loads(text))


def shared_spec(owner: Owner) -> SharedSpec:
    return parsed_once(SharedSpec, owner)


def spec_faults(schema: Json, manifest: Json) -> Faults:
    """What is wrong with its spec: first in its kind's own fields, and then in the shared ones."""
    spec = with_defaults(schema, manifest.get("spec") or {})
    faults = list(faults_in(schema, spec, ("spec",)))
    faults = faults or [*HealthRules.of(spec).faults, *shared_faults(Owner.of(manifest))]
    own = [name for name in schema["properties"] if name not in _shared_names()]
    places: dict[object, int] = {("spec", n): at for at, n in enumerate(own + _shared_names())}
    return sorted(faults, key=lambda fault: places.get(fault[0][:2], -1))


def shared_faults(owner: Owner) -> Faults:
    """What no schema can say, of a spec that is valid by its schema."""
    faults = [*_reference_faults(owner), *_ignore_faults(owner)]
    return [(path, f"{dotted(path)} {fault}") for path, fault in faults]


def _reference_faults(owner: Owner) -> Iterator[tuple[Path, str]]:
    if owner.key.namespace == SYSTEM_NAMESPACE:
        return
    fault = f"is only for a {owner.key.kind} in {SYSTEM_NAMESPACE}"
    named = {name: owner.spec.get(name) for name in _WITH_REFERENCES}
    for path, value in leaves(named, ("spec",)):
        is_foreign = path[-1] == "namespace" and value != owner.key.namespace
        if is_foreign or (path[-1] == "ambient" and value):
            yield path, fault


def _ignore_faults(owner: Owner) -> Iterator[tuple[Path, str]]:
    for number, rule in enumerate(dig_as(list, owner.spec, "ignore")):
        annotations = {IGNORE: ",".join(rule["paths"])}
        try:
            ignored({"metadata": {"annotations": annotations}})
        except FieldError as error:
            yield ("spec", "ignore", number, "paths"), str(error).partition(" ")[2]
        try:
            is_target(dig_as(dict, rule, "target"), owner.manifest, "")
        except ValueError as error:
            yield ("spec", "ignore", number, "target"), f"is wrong: {error}"


def _shared_names() -> list[str]:
    return [field.alias or name for name, field in SharedSpec.model_fields.items()]
