"""Says which of Pulumi's resources and options driftmend does not support, and why."""

import copy
from collections.abc import Mapping
from functools import cache
from typing import Any

from pulumi import Alias, ResourceOptions

from driftmend.core.objects.identity import CHART
from driftmend.engine.worker.generators import unsupported_generator

SUPPORTED_OPTIONS = frozenset(
    {
        "additional_secret_outputs",
        "delete_before_replace",  # Two objects cannot share a name, so every replace does.
        "depends_on",
        "ignore_changes",
        "parent",
        "protect",
        "replace_on_changes",
        "retain_on_delete",
        "transformations",
        # The SDK sets these two itself, to choose a plugin.
        "plugin_download_url",
        "version",
    }
)
RANDOM = "random:index/"
CONFIG_GROUPS = ("kubernetes:yaml/v2:ConfigFile", "kubernetes:yaml/v2:ConfigGroup")
_INSTEAD = {
    "pulumi:providers:": "an explicit provider is not supported; "
    "children live in their owner's cluster",
    "kubernetes:helm.sh/": f'Pulumi\'s Helm resources are not supported; add "{CHART}" to children '
    f'and write driftmend.CustomResource(name, "{CHART.api_version}", "Chart", '
    'spec={"repo": ..., "chart": ..., "version": ..., "values": {...}})',
    "kubernetes:yaml:": "it is not supported; use the class of that name in yaml.v2",
    "kubernetes:kustomize": "kustomize is not supported in a stack; use yaml.v2.ConfigGroup",
}


def unsupported_resource(
    cls: type, token: str, props: Mapping[str, Any], *, custom: bool, remote: bool
) -> str | None:
    if cause := next((text for start, text in _INSTEAD.items() if token.startswith(start)), None):
        return cause
    if remote and token not in CONFIG_GROUPS:
        return "a component that runs in a plugin is not supported"
    if not custom:
        return None
    if token.startswith(RANDOM):
        return unsupported_generator(token)
    if not token.startswith("kubernetes:"):
        return "only resources of the kubernetes and random providers are supported"
    kind = props.get("kind")
    if _is_named(cls, "Patch") or (isinstance(kind, str) and token.endswith(f":{kind}Patch")):
        return "a Patch resource is not supported; a stack owns all fields of its children"
    if _is_named(cls, "List") or (token.endswith("List") and "items" in props):
        return "a List resource is not supported; create each item as a resource of its own"
    if kind is None or (props.get("api_version") or props.get("apiVersion")) is None:
        return "it has no apiVersion or no kind"
    return None


def unsupported_read(token: str, options: ResourceOptions) -> str | None:
    if token == "pulumi:pulumi:StackReference":
        return "a StackReference is not supported; read the other resource with .get()"
    if not token.startswith("kubernetes:") or token.startswith(tuple(_INSTEAD)):
        return "only Kubernetes objects can be read with .get()"
    options = copy.copy(options)
    options.id = None
    return unsupported_option(token, options, custom=True)


def unsupported_option(token: str, options: ResourceOptions, *, custom: bool) -> str | None:
    # Going by what is allowed also refuses the options that a later SDK adds.
    for name, value in vars(options).items():
        if value is None or name in SUPPORTED_OPTIONS:
            continue
        if name == "aliases" and all(map(_is_other_version, value)):
            continue
        if name == "hooks" and not any(vars(value).values()):
            continue
        if value is not False and not (isinstance(value, list | dict) and not value):
            return f"the resource option {name} is not supported"
    return _misplaced_paths(token, options, custom)


def _misplaced_paths(token: str, options: ResourceOptions, custom: bool) -> str | None:
    for name in ("ignore_changes", "replace_on_changes"):
        if getattr(options, name) and token.startswith(RANDOM):
            return f"{name} is not supported here; a value changes with its inputs and keepers"
        if getattr(options, name) and not custom:
            return f"{name} has no effect on a component; set it on each child"
        if isinstance(getattr(options, name), str):
            return f"{name} must be a list of paths"
    return None


def _is_other_version(alias: object) -> bool:
    """The SDK adds such aliases itself. They need no work: the version is no part of identity."""
    return isinstance(alias, Alias) and all(
        part is ... for name, part in vars(alias).items() if name != "type_"
    )


@cache
def _is_named(cls: type, suffix: str) -> bool:
    """Goes by the SDK's class, since a custom kind may well be called AllowList."""
    return any(
        base.__module__.startswith("pulumi_kubernetes.") and base.__name__.endswith(suffix)
        for base in cls.__mro__
    )
