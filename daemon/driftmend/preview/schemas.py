"""What CRDs say of their resources, for when no server has those CRDs to go by.

Only what is certain counts as a fault: a webhook may yet fill in a required field.
"""

from collections.abc import Iterable
from typing import Any

from driftmend.api.admission import FREE_FORM, INT_OR_STRING, faults_in, with_defaults
from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.identity import CHART, Json, Type
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.problems import Problem
from driftmend.core.render.intent import Intent
from driftmend.core.render.volatile import GENERATED
from driftmend.owners.chart.crd import chart_faults
from driftmend.owners.gitsync.crd import gitsync_faults
from driftmend.planner.subject import Faults
from driftmend.preview.levels import is_sealed

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_KEYWORDS: dict[str, type | tuple[type, ...]] = {
    "default": object,
    "enum": list,
    "minimum": (int, float),
    "maximum": (int, float),
    FREE_FORM: bool,
    INT_OR_STRING: bool,
}


class Schemas:
    def __init__(self, crds: Iterable[Json] = ()) -> None:
        self._written: dict[Type, Json] = {}
        self._sound: dict[Type, Json] = {}
        for crd in crds:
            self.add(crd)

    def add(self, crd: Json) -> None:
        group, kind = dig_as(str, crd, "spec", "group"), dig_as(str, crd, "spec", "names", "kind")
        for version in dig_as(list, crd, "spec", "versions"):
            if schema := dig_as(dict, version, "schema", "openAPIV3Schema", "properties", "spec"):
                self._written[Type(f"{group}/{dig_as(str, version, 'name')}", kind)] = schema

    def __contains__(self, kind: Type) -> bool:
        return kind in self._written

    def with_defaults(self, manifest: Json) -> Json:
        schema = self._of_spec(Type.of(manifest))
        return (
            manifest | {"spec": with_defaults(schema, manifest.get("spec"))} if schema else manifest
        )

    def problem_of(self, intent: Intent) -> Problem | None:
        schema = self._of_spec(intent.type)
        if schema is None or has_placeholders(intent):
            return None
        spec = with_defaults(schema, intent.manifest.get("spec"))
        faults = list(faults_in(schema, spec, ("spec",)))
        return invalid(intent, faults) if faults else None

    def _of_spec(self, kind: Type) -> Json | None:
        if kind in self._written and kind not in self._sound:
            self._sound[kind] = _sound(self._written[kind])
        return self._sound.get(kind)


def has_placeholders(intent: Intent) -> bool:
    """For a variable, an encrypted or a generated value. It may yet become a number, say."""
    return b"${" in intent.body or GENERATED.encode() in intent.body or is_sealed(intent.body)


def faults_of(owner: Json) -> Faults:
    """Of a GitSync or a Chart."""
    return (chart_faults if Type.of(owner).group_kind == CHART.group_kind else gitsync_faults)(
        owner
    )


def _sound(written: Any) -> Json:
    """The keywords that are checked here, from a schema that no server has accepted yet."""
    if not isinstance(written, dict) or written.get("x-kubernetes-embedded-resource"):
        return {FREE_FORM: True, "nullable": True}
    schema = {k: v for k, v in written.items() if isinstance(v, _KEYWORDS.get(k, ()))}
    schema["nullable"] = bool(written.get("nullable")) or "default" not in written
    if written.get("type") in _TYPES:
        schema["type"] = written["type"]
    schema["properties"] = {k: _sound(v) for k, v in dig_as(dict, written, "properties").items()}
    return schema | {
        k: _sound(written[k]) for k in ("items", "additionalProperties") if dig(written, k)
    }
