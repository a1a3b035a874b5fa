"""Finds the fields of a StatefulSet's pods that exclude each other and are both set.

A server before 1.34 stores such a StatefulSet, and then refuses each of its Pods. An apply leads
there when Git names one alternative, and a default or another manager has set the other.
"""

from collections.abc import Iterator

from driftmend.core.objects.health.built_in import STATEFUL_SET
from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.paths import dig, dig_as

_POD = ("spec", "template", "spec")
_ACTIONS = ("exec", "grpc", "httpGet", "sleep", "tcpSocket")
_ACTORS = (
    ("livenessProbe",),
    ("readinessProbe",),
    ("startupProbe",),
    ("lifecycle", "postStart"),
    ("lifecycle", "preStop"),
)


def conflicting(manifest: Json) -> list[Json]:
    """The causes with which a server that validates the pod template would refuse it."""
    if Type.of(manifest).group_kind != STATEFUL_SET:
        return []
    causes = []
    for place, alternatives in _choices(dig_as(dict, manifest, *_POD)):
        chosen = sorted(name for name, value in alternatives.items() if value not in (None, ""))
        if len(chosen) > 1:
            message = f"may not specify more than one of {', '.join(chosen)}"
            causes.append({"field": ".".join((*_POD, place)), "message": message})
    return causes


def _choices(pod: Json) -> Iterator[tuple[str, Json]]:
    for index, volume in enumerate(dig_as(list, pod, "volumes")):
        yield f"volumes[{index}]", _without_name(volume)
    for group in ("initContainers", "containers"):
        for index, container in enumerate(dig_as(list, pod, group)):
            for place, alternatives in _container_choices(container):
                yield f"{group}[{index}].{place}", alternatives


def _container_choices(container: Json) -> Iterator[tuple[str, Json]]:
    for path in _ACTORS:
        yield ".".join(path), {name: dig(container, *path, name) for name in _ACTIONS}
    for index, variable in enumerate(dig_as(list, container, "env")):
        yield f"env[{index}]", _without_name(variable)
        yield f"env[{index}].valueFrom", dig_as(dict, variable, "valueFrom")


def _without_name(item: object) -> Json:
    return {name: value for name, value in dig_as(dict, item).items() if name != "name"}
