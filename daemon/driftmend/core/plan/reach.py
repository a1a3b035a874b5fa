"""What a delete would do to other objects, whoever owns them."""

from dataclasses import dataclass

from driftmend.core.objects.identity import Key


@dataclass(frozen=True, slots=True)
class Bystander:
    key: Key
    above: tuple[Key, ...] = ()
    """What controls or owns it, and so on upwards."""
    manager: str = ""
    """The owner of ours, or the other tool, whose child it is."""
    is_child: bool = False
    """Of an owner of ours, in any shard."""
    must_survive: bool = False
    asks_to_stay: bool = False
    """By an annotation, and not only by its kind."""

    @property
    def lineage(self) -> tuple[Key, ...]:
        return (self.key, *self.above)


@dataclass(frozen=True, slots=True)
class Reach:
    takes: tuple[Bystander, ...] = ()
    """What Kubernetes would delete with it. Pods and the like go without saying."""
    users: tuple[Bystander, ...] = ()
    """Pods and workloads that may still start with it."""
    unseen: str = ""
    """Why `takes` may not be all."""
    cleanup_below: bool = False
    """It is an owner whose children have finalizers, so it must outlast them."""
    suspended_below: tuple[Key, ...] = ()
    """Children of its own that are suspended, and would go with it."""
