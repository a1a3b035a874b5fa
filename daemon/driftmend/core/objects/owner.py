"""An object that stands for other objects."""

from driftmend.core.objects.health import condition
from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Key, Type
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.shard import shard_of
from driftmend.core.record import record


@record
class Owner:
    """Of any kind. One that exists only in a preview has no uid."""

    manifest: Json
    key: Key

    @classmethod
    def of(cls, manifest: Json) -> "Owner":
        return cls(manifest, Key.of(manifest))

    @property
    def type(self) -> Type:
        return Type.of(self.manifest)

    @property
    def uid(self) -> str | None:
        uid: str | None = self.manifest["metadata"].get("uid")
        return uid

    @property
    def generation(self) -> int:
        return int(self.manifest["metadata"].get("generation", 0))

    @property
    def resource_version(self) -> str:
        return str(self.manifest["metadata"].get("resourceVersion", ""))

    @property
    def deleting(self) -> bool:
        return "deletionTimestamp" in self.manifest["metadata"]

    @property
    def finalizers(self) -> list[str]:
        return self.manifest["metadata"].get("finalizers") or []

    @property
    def shard(self) -> str:
        return shard_of(self.manifest)

    @property
    def spec(self) -> Json:
        return self.manifest.get("spec") or {}

    @property
    def status(self) -> Json:
        return self.manifest.get("status") or {}

    @property
    def inputs(self) -> tuple[object, ...]:
        """Equal for two versions of an owner if a plan for the one holds for the other."""
        return (self.uid, self.generation, self.deleting, self.shard, self.our_annotations)

    @property
    def our_annotations(self) -> Json:
        annotations = self.manifest["metadata"].get("annotations") or {}
        return {k: v for k, v in annotations.items() if k.startswith("driftmend.dev/")}

    @property
    def decorations(self) -> tuple[object, ...]:
        metadata = self.manifest["metadata"]
        return (metadata.get("labels"), metadata.get("annotations"))

    def annotation(self, name: str) -> str | None:
        return annotation(self.manifest, name)

    def condition(self, name: str) -> Json:
        return condition(self.manifest, name)


def service_account(owner: Owner, name: str | None) -> str | None:
    """The identity of an owner that can make any object. Only in our namespace is it the daemon."""
    if name is None and owner.key.namespace == SYSTEM_NAMESPACE:
        return None
    return f"system:serviceaccount:{owner.key.namespace}:{name or 'default'}"
