"""Warns about a cluster that is older than driftmend supports."""

import re

from driftmend.core.objects.paths import dig_as
from driftmend.kube.client import Client
from driftmend.kube.transport import Request
from driftmend.programs.catalog import OLDEST_KUBERNETES


async def version_warning(client: Client) -> str | None:
    # Not `minor`, to which hosted clusters add signs, as in "28+".
    return too_old(dig_as(str, await client.send(Request("GET", "/version")), "gitVersion"))


def too_old(version: str) -> str | None:
    """The warning for a server that reports this version, if it needs one."""
    found, oldest = _minor(version), _minor(OLDEST_KUBERNETES)
    if not found or found >= oldest:
        return None
    return (
        f"the cluster runs Kubernetes {version}, but driftmend supports {oldest[0]}.{oldest[1]} "
        "and later; some features may fail until you upgrade the cluster"
    )


def _minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
