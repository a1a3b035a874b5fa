"""The other objects without which a Pod does not start."""

from collections.abc import Iterator
from typing import NamedTuple

from driftmend.core.objects.identity import Json

# The token volume of every Pod names it, and no controller publishes it here.
_ROOT_CA = "kube-root-ca.crt"


class Need(NamedTuple):
    kind: str
    """ConfigMap or Secret."""
    name: str
    key: str | None = None
    container: str | None = None
    """Whose environment it is in. None for a volume, which every container waits for."""

    def lack(self, found: Json | None, namespace: str) -> str | None:
        """What is wrong with the object that was found, in a kubelet's words."""
        if found is None:
            return f'{self.kind.lower()} "{self.name}" not found'
        if self.key and self.key not in found.get("data", {}) | found.get("binaryData", {}):
            return f"couldn't find key {self.key} in {self.kind} {namespace}/{self.name}"
        return None


def claims_of(pod: Json) -> Iterator[str]:
    for volume in pod["spec"].get("volumes", []):
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield f"{pod['metadata']['name']}-{volume['name']}"


def config_of(pod: Json) -> Iterator[Need]:
    spec = pod["spec"]
    for volume in spec.get("volumes", []):
        for source in volume.get("projected", {}).get("sources") or [volume]:
            yield from _needs(source, "configMap", "secret")
    for container in (*spec.get("initContainers", []), *spec["containers"]):
        for source in container.get("envFrom", []):
            yield from _needs(source, "configMapRef", "secretRef", container["name"])
        for variable in container.get("env", []):
            source = variable.get("valueFrom", {})
            yield from _needs(source, "configMapKeyRef", "secretKeyRef", container["name"])


def _needs(
    source: Json, config_map: str, secret: str, container: str | None = None
) -> Iterator[Need]:
    for kind, field in (("ConfigMap", config_map), ("Secret", secret)):
        reference = source.get(field, {})
        name = reference.get("name") or reference.get("secretName")
        if name and name != _ROOT_CA and not reference.get("optional"):
            for item in reference.get("items") or [reference]:
                yield Need(kind, name, item.get("key"), container)
