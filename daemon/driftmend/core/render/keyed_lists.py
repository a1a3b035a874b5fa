"""Lists whose items the server tells apart by a key, such as `env` by `name`.

It refuses to apply one with a key twice. `kubectl apply` takes some, and then loses either item
on a later edit. The built-in lists are named here, so that the check needs no cluster.
"""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from driftmend.core.objects.identity import CRD, GroupKind, Json, Type
from driftmend.core.objects.paths import Path, dig, dig_as, dotted
from driftmend.core.render.intent import canonical


class Keyed(NamedTuple):
    keys: Mapping[str, Any]
    """Each key with its default. Without any, the list is a set of plain values."""
    inside: "Shape | None" = None


Shape = Mapping[str, "Keyed | Shape"]
"""The keyed lists of a map, by field. `*` stands for every field."""


def _by(key: str, inside: Shape | None = None) -> Keyed:
    return Keyed({key: None}, inside)


_SET, _NAMED = Keyed({}), _by("name")
_CONTAINERS = _by(
    "name",
    {
        "env": _NAMED,
        "ports": Keyed({"containerPort": None, "protocol": "TCP"}),
        "resources": {"claims": _NAMED},
        "volumeDevices": _by("devicePath"),
        "volumeMounts": _by("mountPath"),
    },
)
_WEBHOOKS: Shape = {"webhooks": _by("name", {"matchConditions": _NAMED})}
_ADMISSION = "admissionregistration.k8s.io"

METADATA: Shape = {"metadata": {"finalizers": _SET, "ownerReferences": _by("uid")}}
POD: Shape = {
    **METADATA,
    "spec": {
        **dict.fromkeys(("containers", "initContainers", "ephemeralContainers"), _CONTAINERS),
        **dict.fromkeys(("imagePullSecrets", "resourceClaims", "schedulingGates"), _NAMED),
        "hostAliases": _by("ip"),
        "resources": {"claims": _NAMED},
        "topologySpreadConstraints": Keyed({"topologyKey": None, "whenUnsatisfiable": None}),
        "volumes": _by("name", {"ephemeral": {"volumeClaimTemplate": METADATA}}),
    },
}
BUILT_IN: Mapping[GroupKind, Shape] = {
    GroupKind("", "Node"): {"spec": {"podCIDRs": _SET}},
    GroupKind("", "Service"): {"spec": {"ports": Keyed({"port": None, "protocol": "TCP"})}},
    GroupKind("", "ServiceAccount"): {"secrets": _NAMED},
    GroupKind(_ADMISSION, "MutatingWebhookConfiguration"): _WEBHOOKS,
    GroupKind(_ADMISSION, "ValidatingWebhookConfiguration"): _WEBHOOKS,
    GroupKind(_ADMISSION, "ValidatingAdmissionPolicy"): {
        "spec": {"matchConditions": _NAMED, "variables": _NAMED}
    },
    GroupKind(_ADMISSION, "ValidatingAdmissionPolicyBinding"): {
        "spec": {"validationActions": _SET}
    },
    GroupKind("storage.k8s.io", "CSIDriver"): {"spec": {"volumeLifecycleModes": _SET}},
    GroupKind("storage.k8s.io", "CSINode"): {"spec": {"drivers": _NAMED}},
}


def declared_shapes(manifests: Iterable[Json], wanted: Container[Type]) -> dict[Type, Shape]:
    """Of those wanted types that a CRD among the manifests defines."""
    shapes = {}
    for spec in (manifest.get("spec") for manifest in manifests if Type.of(manifest) == CRD):
        for version in dig_as(list, spec, "versions"):
            api_version = f"{dig(spec, 'group')}/{dig(version, 'name')}"
            if (kind := Type(api_version, dig_as(str, spec, "names", "kind"))) in wanted:
                shapes[kind] = _shape_of(dig(version, "schema", "openAPIV3Schema"))
    return shapes


def _shape_of(schema: Any) -> Shape:
    """From the OpenAPI schema of a CRD's version. Nothing is checked inside an atomic value."""
    if dig(schema, "x-kubernetes-map-type") == "atomic":
        return {}
    fields = {"*": dig(schema, "additionalProperties")} | dig_as(dict, schema, "properties")
    shapes = {name: _keyed(field) or _shape_of(field) for name, field in fields.items() if field}
    return {name: shape for name, shape in shapes.items() if shape}


def _keyed(schema: Any) -> Keyed | None:
    style, items = dig(schema, "x-kubernetes-list-type"), dig(schema, "items")
    if style != "map":
        return _SET if style == "set" else None
    names = map(str, dig_as(list, schema, "x-kubernetes-list-map-keys"))
    return Keyed({n: dig(items, "properties", n, "default") for n in names}, _shape_of(items))


def repeats(value: Any, shape: Keyed | Shape, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each item with the key of an earlier one. The key is not quoted, as it may be secret."""
    if isinstance(shape, Keyed):
        yield from _repeated_items(value if isinstance(value, list) else [], shape, path)
    elif isinstance(value, dict):
        for name in value if "*" in shape else shape:
            if name in value:
                yield from repeats(value[name], shape.get(name) or shape["*"], (*path, name))


def _repeated_items(items: list[Any], keyed: Keyed, path: Path) -> Iterator[tuple[Path, str]]:
    first: dict[bytes, int] = {}
    for index, item in enumerate(items):
        key = _key(item, keyed.keys) if keyed.keys else [item]
        if None not in key and (earlier := first.setdefault(canonical(key), index)) != index:
            same, other = " and ".join(keyed.keys) or "value", dotted((*path[-1:], earlier))
            yield (*path, index), f"has the same {same} as {other}; keep one of the two"
        if keyed.inside:
            yield from repeats(item, keyed.inside, (*path, index))


def _key(item: Any, keys: Mapping[str, Any]) -> list[Any]:
    return [default if dig(item, name) is None else item[name] for name, default in keys.items()]
