"""The CRD of Chart: the schema of its typed spec, its status and its columns."""

from functools import cache

from driftmend.api.structural import structural_schema
from driftmend.core.objects.identity import CHART, Json
from driftmend.core.objects.owner import Owner
from driftmend.core.status.schema import column, custom_resource_definition, record, text
from driftmend.owners.chart.spec import ChartSpec, faults_of
from driftmend.owners.shared.children import CHILDREN_STATUS
from driftmend.owners.shared.spec import spec_faults
from driftmend.planner.subject import Faults

_STATUS = CHILDREN_STATUS | {
    "chart": record(
        "The chart whose render is enforced.",
        name=text("Its name."),
        version=text("Its version."),
        appVersion=text("The version of what it installs."),
        digest=text("The digest of its OCI manifest, its archive, or its files in Git."),
    ),
    "enforcedRevision": text("A digest of the render that is enforced."),
    "revision": text("A digest of the render last applied in full."),
    "reconciledBy": record(
        "The daemon that wrote this status.",
        timezone=text("The daemon's time zone, which is the default of spec.timezone."),
    ),
    "occasion": text("Decides which Helm hooks run: install, upgrade or adoption."),
}

_COLUMNS = (
    column("Chart", "string", ".status.chart.name"),
    column("Version", "string", ".status.chart.version"),
    column("Children", "integer", ".status.counts.children"),
)


@cache
def _spec_schema() -> Json:
    return structural_schema(ChartSpec)


def chart_crd() -> Json:
    description = "Keeps the objects that a Helm chart renders applied to the cluster."
    return custom_resource_definition(
        CHART, "charts", description, _spec_schema(), _STATUS, _COLUMNS
    )


def chart_faults(manifest: Json) -> Faults:
    return spec_faults(_spec_schema(), manifest) or faults_of(Owner.of(manifest))
