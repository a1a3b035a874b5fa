"""A GitOps reconciliation daemon with Pulumi-style state diffing.

The names in `__all__` are for writing a kind. Everything else in this package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from driftmend.api.conditions import condition
    from driftmend.api.custom_resource import CustomResource
    from driftmend.api.definition import stack
    from driftmend.api.resource import Resource, Spec
    from driftmend.testing.rendering import render

__all__ = ["CustomResource", "Resource", "Spec", "condition", "render", "stack"]

# Only workers and users' tests need these, and importing pydantic would slow every command.
_HOMES = {
    "CustomResource": "driftmend.api.custom_resource",
    "Resource": "driftmend.api.resource",
    "Spec": "driftmend.api.resource",
    "condition": "driftmend.api.conditions",
    "render": "driftmend.testing.rendering",
    "stack": "driftmend.api.definition",
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
