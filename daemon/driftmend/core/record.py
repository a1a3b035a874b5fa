"""A frozen dataclass for what every reconcile makes many of."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Only mypy keeps it frozen: Python's way costs a call for each field of each instance."""
    return dataclass(slots=True, unsafe_hash="__hash__" not in vars(cls))(cls)
