"""What a new schema would do to one stored resource."""

from contextlib import suppress
from typing import Any

from driftmend.api.admission import FREE_FORM, RULES, faults_in, with_defaults
from driftmend.core.objects.identity import Json
from driftmend.core.objects.limits import decode
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import Path, dig, dotted
from driftmend.core.render.secrets import LAST_APPLIED, secret_values


def conflicts(resource: Json, old: Json, new: Json) -> list[str]:
    """A sentence for each value that the new schema of the spec would drop, or newly refuse."""
    if resource.get("spec") is None and "default" not in new:
        return ["spec is missing; it is required"] if new.get("required") else []
    stored, dropped = resource.get("spec"), list[Path]()
    kept = with_defaults(new, _pruned(stored, new, ("spec",), dropped))
    found = [
        f"{dotted(path)} has a value, which would be dropped"
        for path in dropped
        if not _is_default(resource, old, path) or _is_stated(resource, path)
    ]
    # A resource that was at fault before must not block every later change.
    before = set(faults_in(old, with_defaults(old, stored), ("spec",)))
    secrets = secret_values(resource)
    for path, sentence in faults_in(new, kept, ("spec",)):
        if (path, sentence) in before:
            continue
        value = dig(resource, *path)
        is_password = _schema_at(old, path).get("format") == "password"
        if isinstance(value, str) and (is_password or any(each in value for each in secrets)):
            sentence = f"{dotted(path)} would not be valid"
        # The server stores a default like any value, so a new default does not replace it.
        found.append(sentence + " (the old default)" * _is_default(resource, old, path))
    return found


def rules_in(schema: Json, where: str = "spec") -> set[tuple[str, str]]:
    """Each CEL rule, with its place."""
    found = {(where, rule["rule"]) for rule in schema.get(RULES, ())}
    for name, field in schema.get("properties", {}).items():
        found |= rules_in(field, f"{where}.{name}")
    for each in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(each, dict):
            found |= rules_in(each, f"{where}[*]")
    return found


def _pruned(value: Any, schema: Json, path: Path, dropped: list[Path]) -> Any:
    """The value as the server would read it back. Notes in `dropped` what it leaves out."""
    if isinstance(value, list) and "items" in schema:
        return [_pruned(each, schema["items"], (*path, n), dropped) for n, each in enumerate(value)]
    if not isinstance(value, dict) or schema.get("type") != "object":
        return value
    kept = {}
    for name, item in value.items():
        field = _below(schema, name)
        if field is None:
            if schema.get(FREE_FORM):
                kept[name] = item
            elif item is not None:
                dropped.append((*path, name))
        elif item is not None or field.get("nullable"):
            kept[name] = _pruned(item, field, (*path, name), dropped)
    return kept


def _below(schema: Json, part: str | int) -> Json | None:
    if isinstance(part, int):
        return schema.get("items")
    field = schema.get("properties", {}).get(part, schema.get("additionalProperties"))
    return field if isinstance(field, dict) else None


def _schema_at(spec: Json, path: Path) -> Json:
    for part in path[1:]:
        spec = _below(spec, part) or {}
    return spec


def _is_default(resource: Json, old: Json, path: Path) -> bool:
    """Nobody can remove such a value, since the server would put it back."""
    schema = _schema_at(old, path)
    return "default" in schema and dig(resource, *path) == with_defaults(schema, schema["default"])


def _is_stated(resource: Json, path: Path) -> bool:
    """Whether an applied manifest spells the field out. A plain create owns the defaults too."""
    with suppress(ValueError):
        if dig(decode((annotation(resource, LAST_APPLIED) or "{}").encode()), *path) is not None:
            return True
    fields = [f"f:{part}" for part in path]
    return any(
        entry.get("operation") == "Apply" and dig(entry, "fieldsV1", *fields) is not None
        for entry in resource["metadata"].get("managedFields") or ()
    )
