"""The few fields that an apply gets wrong unless they are put in order first."""

import base64
import functools
from collections.abc import Callable

from driftmend.core.objects.health import DAEMON_SET, DEPLOYMENT, JOB, STATEFUL_SET
from driftmend.core.objects.identity import SECRET, GroupKind, Json, Type
from driftmend.core.objects.paths import Path, dig, dotted
from driftmend.core.render.keyed_lists import BUILT_IN, METADATA, POD, Shape, repeats
from driftmend.core.render.spelling import advice_on, unknown_secret_fields

_TEMPLATE = ("spec", "template")

POD_TEMPLATES: dict[GroupKind, Path] = {
    GroupKind("", "Pod"): (),
    GroupKind("", "PodTemplate"): ("template",),
    GroupKind("", "ReplicationController"): _TEMPLATE,
    GroupKind("apps", "ReplicaSet"): _TEMPLATE,
    GroupKind("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
    DAEMON_SET: _TEMPLATE,
    DEPLOYMENT: _TEMPLATE,
    JOB: _TEMPLATE,
    STATEFUL_SET: _TEMPLATE,
}


class FieldError(ValueError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"{dotted(path)} {fault}")
        self.path = path


def normalize(manifest: Json) -> None:
    if rule := _RULES.get(Type.of(manifest).group_kind):
        rule(manifest)
    refuse_repeats(manifest, _keyed_lists(Type.of(manifest).group_kind))


def refuse_repeats(manifest: Json, shape: Shape) -> None:
    for path, fault in repeats(manifest, shape):
        raise FieldError(path, fault)


@functools.lru_cache(maxsize=256)
def _keyed_lists(kind: GroupKind) -> Shape:
    if kind not in POD_TEMPLATES:
        return {**METADATA, **BUILT_IN.get(kind, {})}
    shape = POD
    for name in reversed(POD_TEMPLATES[kind]):
        shape = {str(name): shape}
    return {**METADATA, **shape}


def _normalize_secret(secret: Json) -> None:
    for field in unknown_secret_fields(secret):
        if field != ("sops",):  # it is left on a Secret that is not to be decrypted
            raise FieldError(field, f"is not a field of a Secret; {advice_on(field)}")
    _fold_string_data(secret)


def _fold_string_data(secret: Json) -> None:
    # The server moves stringData into data, where nobody owns it, so a dropped key would stay.
    for section in ("data", "stringData"):
        values = secret.get(section) or {}
        if not isinstance(values, dict):
            raise FieldError((section,), "must be a map")
        for name, value in values.items():
            if not isinstance(value, str | None):  # the server's complaint would quote the value
                raise FieldError((section, name), "must be a string; put it in quotes")
    if plain := secret.pop("stringData", None):
        encoded = {k: base64.b64encode((v or "").encode()).decode() for k, v in plain.items()}
        secret["data"] = (secret.get("data") or {}) | encoded


def _name_service_account_twice(manifest: Json) -> None:
    # The server fills in the deprecated twin, which would bring a dropped name back.
    pod = dig(manifest, *POD_TEMPLATES[Type.of(manifest).group_kind], "spec")
    if name := dig(pod, "serviceAccountName") or dig(pod, "serviceAccount"):
        pod["serviceAccountName"] = pod["serviceAccount"] = name


def _leave_aggregated_rules(role: Json) -> None:
    # They belong to the aggregation controller; `rules: []` would empty them on each apply.
    if role.get("aggregationRule"):
        role.pop("rules", None)


_RULES: dict[GroupKind, Callable[[Json], None]] = {
    SECRET.group_kind: _normalize_secret,
    GroupKind("rbac.authorization.k8s.io", "ClusterRole"): _leave_aggregated_rules,
    **dict.fromkeys(POD_TEMPLATES, _name_service_account_twice),
}
