"""Where the API server keeps the objects of one type."""

from dataclasses import dataclass
from urllib.parse import quote

from driftmend.core.objects.identity import Key, Type


def root_of(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"


@dataclass(frozen=True, slots=True)
class Endpoint:
    type: Type
    plural: str
    namespaced: bool = True
    verbs: frozenset[str] = frozenset()
    subresources: frozenset[str] = frozenset()

    def collection(self, namespace: str = "") -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{root_of(self.type.api_version)}{scope}/{self.plural}"

    def item(self, key: Key, subresource: str = "") -> str:
        path = f"{self.collection(key.namespace)}/{quote(key.name, safe='')}"
        return f"{path}/{subresource}" if subresource else path


PODS = Endpoint(Type("v1", "Pod"), "pods")
EVENTS = Endpoint(Type("v1", "Event"), "events")
REPLICA_SETS = Endpoint(Type("apps/v1", "ReplicaSet"), "replicasets")
NAMESPACES = Endpoint(Type("v1", "Namespace"), "namespaces", namespaced=False)
