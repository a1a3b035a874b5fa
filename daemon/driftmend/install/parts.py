"""What is installed for the daemon: its name and label, and the objects that deploy/ holds."""

from typing import Any

import yaml

from driftmend.core.objects.identity import Json, Type
from driftmend.programs.bundled import bundled

NAME = "driftmend"
LABEL = "app.kubernetes.io/name"
"""`uninstall` removes only what has it."""


def part(kind: Type, name: str = NAME, namespace: str = "", /, **fields: Any) -> Json:
    metadata = {"name": name, "namespace": namespace, "labels": {LABEL: NAME}}
    if not namespace:
        del metadata["namespace"]
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, **fields}


def daemon(image: str) -> list[Json]:
    """Its Deployment comes last, after what surrounds it."""
    objects = _shipped("daemon.yaml")
    objects[-1]["spec"]["template"]["spec"]["containers"][0]["image"] = image
    return objects


def cron_job() -> Json:
    return _shipped("cronjob/sync.yaml")[0]


def monitoring() -> list[Json]:
    return _shipped("components/monitoring/monitoring.yaml")


def _shipped(file: str) -> list[Json]:
    return list(yaml.safe_load_all((bundled("deploy") / file).read_bytes()))
