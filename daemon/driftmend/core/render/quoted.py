"""Keeps an object's secret values out of what controllers and kubelets say about it."""

import re
from dataclasses import replace

from driftmend.core.objects.health import Failure, Health
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path, dig
from driftmend.core.render.secrets import leaves, recorded_secret_paths, scrub, secret_values

_TEMPLATE = ("spec", "template")
_IMAGE = re.compile(r"(?:([^/]*[.:][^/]*)/)?([^:@]*)(?::([^@]*))?(?:@(.*))?", re.DOTALL)
"""Its registry, repository, tag and digest."""


def quotable(*manifests: Json) -> frozenset[str]:
    """Their secret values, and the parts of a secret image, which a registry quotes one by one."""
    found = secret_values(*manifests)
    for manifest in manifests:
        for path in recorded_secret_paths(manifest):
            found |= _at(manifest, path)
    return found


def quotable_of_pod(pod: Json, workload: Json) -> frozenset[str]:
    """What it has where the template is secret. An older pod has the values of its own time."""
    paths = (path[2:] for path in recorded_secret_paths(workload) if path[:2] == _TEMPLATE)
    return frozenset[str]().union(*(_at(pod, path) for path in paths))


def scrubbed_failure(failure: Failure | None, values: frozenset[str]) -> Failure | None:
    return failure and replace(failure, message=scrub(failure.message, values))


def scrubbed_health(health: Health, values: frozenset[str]) -> Health:
    return replace(
        health,
        waiting=health.waiting and scrub(health.waiting, values),
        failure=scrubbed_failure(health.failure, values),
        trouble=scrubbed_failure(health.trouble, values),
    )


def _at(manifest: Json, path: Path) -> frozenset[str]:
    found = set()
    for place, leaf in leaves(dig(manifest, *path), path):
        found.add(str(leaf))
        if place[-1:] == ("image",) and (image := _IMAGE.fullmatch(str(leaf))):
            found.update(image.groups(""))
    return frozenset(found - {""})
