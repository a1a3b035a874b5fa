"""The name and the label of everything that is installed for the daemon."""

from typing import Any

from driftmend.core.objects.identity import Json, Type

NAME = "driftmend"
LABEL = "app.kubernetes.io/name"
"""`uninstall` removes only what has it."""


def part(kind: Type, name: str = NAME, namespace: str = "", /, **fields: Any) -> Json:
    metadata = {"name": name, "namespace": namespace, "labels": {LABEL: NAME}}
    if not namespace:
        del metadata["namespace"]
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, **fields}
