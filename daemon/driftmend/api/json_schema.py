"""Asks pydantic for a spec's JSON Schema, with the details that a CRD needs."""

import re
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticSerializationError, core_schema

from driftmend.core.objects.identity import Json

REFUSAL = "x-driftmend-refusal"
"""Holds why a node cannot be in a CRD. pydantic does not know the field's path at that point."""

_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)


def json_schema(model: type[BaseModel]) -> Json:
    return model.model_json_schema(by_alias=True, schema_generator=_Generator)


class _Generator(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {REFUSAL: "its type has no form in JSON"}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        pattern = schema.get("pattern")
        if isinstance(pattern, re.Pattern) and pattern.flags != re.compile(pattern.pattern).flags:
            return {REFUSAL: "its pattern is compiled with flags; write them inside it, as (?i)"}
        return super().str_schema(schema)

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        node = self.generate_inner(schema["schema"])
        if schema.get("default_factory_takes_data"):
            return node
        factory: Any = schema.get("default_factory")
        default = factory() if factory else schema.get("default")
        if factory and factory() != default:
            return {REFUSAL: "its default differs each time, so each render would too"}
        try:
            value = _ANYTHING.dump_python(default, mode="json", by_alias=True, exclude_unset=True)
        except PydanticSerializationError:
            return {REFUSAL: "its default has no form in JSON"}
        if _holds_secret(_ANYTHING.dump_python(default, exclude_unset=True)):
            return node  # or the CRD would make a row of asterisks the default
        if isinstance(default, set | frozenset):
            value.sort(key=str)
        return {**node, "default": value}


def _holds_secret(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return any(_holds_secret(item) for item in value)
    return hasattr(value, "get_secret_value")
