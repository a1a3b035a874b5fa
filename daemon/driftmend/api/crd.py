"""What is its own in the CustomResourceDefinition of a stack's kind."""

from driftmend.api.admission import FREE_FORM, RULES
from driftmend.api.errors import InvalidKind
from driftmend.api.resource import Spec
from driftmend.api.structural import set_default, structural_schema
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path, dotted
from driftmend.core.status.schema import (
    typed,
)

OUTPUTS = {"outputs": typed("object", "What the stack exports.") | {FREE_FORM: True}}


def spec_schema(model: type[Spec], scale: Path | None) -> Json:
    """The schema of `spec`, which may be left out where an empty one is valid."""
    schema = structural_schema(model)
    schema.setdefault("description", "What the resource should be.")
    if scale:
        _prepare_scale(schema, scale, 1)
    _default_to_empty(schema)
    return schema


def _default_to_empty(schema: Json) -> None:
    # The server refuses the whole CRD if a default breaks a CEL rule, and only it can tell.
    if "default" not in schema and RULES not in schema:
        set_default(schema, {})


def _prepare_scale(parent: Json, scale: Path, depth: int) -> None:
    """Sees to it that the replica count is always there: without it, GET /scale answers 500."""
    name, where = scale[depth], dotted(scale[: depth + 1])
    fields = parent.get("properties", {})
    if name not in fields:
        known = ", ".join(fields) or "none"
        raise InvalidKind(f"scale names {where}, which is not a field; the fields are {known}")
    field = fields[name]
    field.pop("nullable", None)
    if depth + 1 < len(scale):
        _prepare_scale(field, scale, depth + 1)
        _default_to_empty(field)
    elif field.get("type") != "integer":
        raise InvalidKind(f"scale names {where}, which is not an integer")
    else:
        # The server holds a replica count to these limits, whatever the schema says.
        field["format"] = "int32"
        if field.get("minimum", -1) < 0:
            field["minimum"] = 0
            field.pop("exclusiveMinimum", None)
    if "default" in field:
        if faults := set_default(field, field["default"]):
            raise InvalidKind(f"scale needs {where}, but {faults[0]}")
    elif name not in parent.get("required", ()):
        raise InvalidKind(f"scale needs {where} to be there; give it a default or require it")
