"""Puts off the parts that `import pulumi` loads, and that a render has no use for."""

import sys
from importlib import import_module
from types import ModuleType

POSTPONED = ("automation", "dynamic")
_TRACING = "pulumi.runtime._instrumentation"
"""Loads OpenTelemetry's SDK, though `launch` turns tracing off."""


def import_pulumi() -> None:
    """Call it before anything else imports Pulumi. A stack that uses one of them still gets it."""
    for name in POSTPONED:
        sys.modules[f"pulumi.{name}"] = ModuleType(name)
    sys.modules[_TRACING] = ModuleType(_TRACING)
    names = vars(import_module("pulumi"))
    for name in POSTPONED:
        del sys.modules[f"pulumi.{name}"], names[name]
    del sys.modules[_TRACING]
    names["__getattr__"] = _import_now


def _import_now(name: str) -> ModuleType:
    if name not in POSTPONED:
        raise AttributeError(f"module 'pulumi' has no attribute {name!r}")
    return import_module(f"pulumi.{name}")
