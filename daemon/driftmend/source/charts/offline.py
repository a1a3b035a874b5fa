"""What a chart is told about a cluster when there is none: a new one of the sandbox's version."""

from driftmend.core.objects.built_in import BUILT_IN_TYPES
from driftmend.programs.catalog import KUBERNETES

KUBE_VERSION = f"v{KUBERNETES}"

API_VERSIONS = frozenset(
    name for version, kind in BUILT_IN_TYPES for name in (version, f"{version}/{kind}")
)
