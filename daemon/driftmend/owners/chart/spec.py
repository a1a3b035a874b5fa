"""A Chart's spec, as types. The spec in its CRD follows from them."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import Path, dig_as, dotted
from driftmend.core.render.intent import canonical
from driftmend.owners.shared.spec import (
    DNS_LABEL,
    Part,
    Reference,
    SharedSpec,
    Verify,
    parsed,
    shared_faults,
)
from driftmend.planner.subject import Faults
from driftmend.source.charts.helm import LONGEST_RELEASE, RELEASE_NAME
from driftmend.source.charts.registry import DIGEST
from driftmend.source.charts.store import NAME, Wanted
from driftmend.source.charts.values import steps_of
from driftmend.source.charts.versions import Range
from driftmend.source.errors import Refusal


class ValuesReference(Reference):
    """A key of a ConfigMap or a Secret. It is read as the Chart's ServiceAccount."""

    kind: Literal["ConfigMap", "Secret"]
    """The kind of the object to read."""
    name: str = Field(min_length=1, max_length=253, pattern="^[-.a-z0-9]+$")
    """Its name."""
    values_key: str = "values.yaml"
    """The key to read."""
    target_path: str | None = Field(default=None, max_length=1024)
    """The one value that the key sets, such as auth.password. Without it, the key holds YAML."""
    over_values: bool | None = None
    """Whether it wins over spec.values."""
    optional: bool = False
    """Whether the object or its key may be missing."""


class Keys(Part):
    """The SOPS keys for the directories of translated Argo CD Applications."""

    secret_ref: Reference
    """A Secret with keys for SOPS."""


class Inherited(Part):
    """Set by driftmend: settings for the GitSyncs and Charts that this Chart translates."""

    repo: str | None = None
    """The repository that this Chart comes from."""
    ref: str | None = None
    """Its branch, tag or commit."""
    secret_ref: Reference | None = None
    """A Secret with the credentials for that repository."""
    verify: Verify | None = None
    """The keys that its commits must be signed with."""
    schedule: str | None = None
    """When it is fetched."""
    timezone: str | None = None
    """The schedule's time zone."""
    remote_bases: list[str] | None = None
    """The URL prefixes of the remote bases that are allowed."""
    decryption: Keys | None = None
    ambient: bool | None = None
    """Whether sops may use the daemon's cloud identity."""


class ChartSpec(SharedSpec):
    """Which chart to keep in the cluster, and with which values."""

    repo: str | None = Field(default=None, min_length=1)
    """With `chart`: a chart repository, or oci://HOST/PATH. With `path`: a Git repository."""
    chart: str | None = Field(default=None, max_length=253, pattern=NAME)
    """The chart's name in `repo`."""
    version: str | None = Field(default=None, max_length=256)
    """A version, a range such as 4.x, or in a registry a digest. By default, the newest."""
    path: str | None = Field(default=None, min_length=1)
    """The chart's directory in `repo` or, without `repo`, in its GitSync's repository."""
    ref: str | None = None
    """With `repo` and `path`: a branch, tag or commit. By default, the remote's HEAD."""
    secret_ref: Reference | None = None
    """A Secret with the credentials for `repo`, or a .dockerconfigjson; and optionally ca.crt."""
    release_name: str | None = Field(default=None, max_length=LONGEST_RELEASE, pattern=RELEASE_NAME)
    """By default, the Chart's name."""
    target_namespace: str | None = Field(default=None, max_length=63, pattern=DNS_LABEL)
    """The release's namespace. By default, the Chart's own."""
    create_namespace: bool = False
    """Whether that namespace is created if it is missing. It is never deleted."""
    values_files: list[str] | None = Field(default=None, max_length=100)
    """Values files in the chart. A path that begins with / is in the Git repository instead."""
    values_from: list[ValuesReference] | None = Field(default=None, max_length=100)
    """Values from ConfigMaps and Secrets, merged over valuesFiles in order."""
    values: dict[str, Any] | None = None
    """Inline values, merged over valuesFrom."""
    crds: Literal["Apply", "Create", "Skip"] = "Apply"
    """Whether the chart's crds directory is kept applied, only created, or left out."""
    deletion_policy: Literal["Orphan", "Delete"] = "Delete"
    """Whether the children are deleted with this Chart."""
    files_digest: str | None = None
    """Set by its GitSync: the digest of the files in Git that this Chart names."""
    inherited: Inherited | None = None

    @property
    def wanted(self) -> Wanted | None:
        """None for a directory in Git."""
        return Wanted(self.repo or "", self.chart, self.version or "") if self.chart else None

    @property
    def source(self) -> str:
        """A digest of all that says which chart is meant."""
        in_git = [self.path, self.ref, self.values_files if self.repo else self.files_digest]
        parts = [self.repo, *([self.chart, self.version] if self.chart else in_git)]
        return hashlib.sha256(canonical(parts)).hexdigest()[:16]


def spec_of(chart: Owner) -> ChartSpec:
    return parsed(ChartSpec, chart)


def release_of(chart: Owner) -> tuple[str, str]:
    """Its name and its namespace. The spec need not be valid."""
    name, namespace = (dig_as(str, chart.spec, n) for n in ("releaseName", "targetNamespace"))
    return name or chart.key.name, namespace or chart.key.namespace


def values_of(chart: Owner) -> Json:
    """With their nulls, which remove a default of the chart."""
    return chart.spec.get("values") or {}


def faults_of(chart: Owner) -> Faults:
    """What its schema cannot say."""
    faults = (((("spec", *path)), fault) for path, fault in _faults(chart))
    return [(path, f"{dotted(path)} {fault}") for path, fault in faults] + shared_faults(chart)


def _faults(chart: Owner) -> Iterator[tuple[Path, str]]:
    spec, (name, _) = spec_of(chart), release_of(chart)
    yield from _source_faults(spec)
    if len(name) > LONGEST_RELEASE or not re.fullmatch(RELEASE_NAME, name):
        rule = f"{LONGEST_RELEASE} lower-case letters, digits, dots and dashes"
        yield ("releaseName",), f"is needed, as Helm allows a name of at most {rule}"
    for at, reference in enumerate(spec.values_from or ()):
        try:
            steps_of(reference.target_path or "")
        except Refusal as refusal:
            yield ("valuesFrom", at, "targetPath"), f"is wrong: {refusal}"


def _source_faults(spec: ChartSpec) -> Iterator[tuple[Path, str]]:
    if bool(spec.chart) == bool(spec.path):
        yield (), "needs either repo and chart, or path"
    elif spec.chart and not (spec.repo or "").startswith(("https://", "http://", "oci://")):
        yield ("repo",), "must begin with https://, http:// or oci:// when spec.chart is set"
    elif spec.path and spec.version:
        yield ("version",), "can only be used with spec.chart; for a directory in Git, use spec.ref"
    elif spec.ref and not (spec.path and spec.repo):
        yield ("ref",), "can only be used with both spec.repo and spec.path"
    elif spec.version and not DIGEST.fullmatch(spec.version):
        try:
            Range(spec.version)
        except Refusal as refusal:
            yield ("version",), f"is wrong: {refusal}"
