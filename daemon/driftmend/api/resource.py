"""What a stack's function receives."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

NO_UID = "00000000-0000-0000-0000-000000000000"


def _camel_case(name: str) -> str:
    # pydantic's own generator turns k8s_name into k8SName, and keeps the underscore of from_.
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


def _holds_output(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_output, value.values() if isinstance(value, dict) else value))
    pulumi = sys.modules.get("pulumi")  # no process without it has an Output
    return pulumi is not None and isinstance(value, pulumi.Output)


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass as _Model
else:
    _Model = type(BaseModel)


class _AcceptsOutputs(_Model):
    """A status is built from Outputs. Their values are checked once they are known."""

    def __call__(cls, /, *args: Any, **values: Any) -> Any:
        if args or not _holds_output(values):
            return super().__call__(*args, **values)
        model: Any = cls
        known = {n for name, its in model.model_fields.items() for n in (name, its.alias)}
        if unknown := sorted(values.keys() - known):
            raise TypeError(f"{cls.__name__} has no field {unknown[0]}")
        return model.model_construct(**values)


class Spec(BaseModel, metaclass=_AcceptsOutputs):
    """The base of a spec, a status and the objects in them: snake_case here, camelCase in YAML."""

    model_config = ConfigDict(
        alias_generator=_camel_case, validate_by_name=True, extra="forbid", frozen=True
    )


SpecT_co = TypeVar("SpecT_co", bound=Spec, covariant=True)


@dataclass(frozen=True)
class Resource(Generic[SpecT_co]):
    """One resource of a kind. Its spec is valid, and has its defaults filled in."""

    name: str
    namespace: str
    """Empty if the kind is cluster-scoped."""
    spec: SpecT_co
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    uid: str = field(default=NO_UID, compare=False)
    """All zeros for one that does not exist yet, as in a preview."""
