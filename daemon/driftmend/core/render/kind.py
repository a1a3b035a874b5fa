"""A kind of owner that a stack defines, as the daemon sees it: data, without the code."""

from dataclasses import dataclass

from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.paths import Path
from driftmend.core.problems import Origin


@dataclass(frozen=True, slots=True)
class Kind:
    type: Type
    children: tuple[Type, ...]
    scale: Path | None
    """The replica count, from the top of the resource: `("spec", "size")`."""
    crd: Json
    origin: Origin
    reads: tuple[Type, ...] = ()
    binds: tuple[str, ...] = ()

    @property
    def namespaced(self) -> bool:
        return bool(self.crd["spec"]["scope"] == "Namespaced")

    @property
    def api_versions(self) -> list[str]:
        """All that are served. The first is the one that is stored."""
        spec = self.crd["spec"]
        return [f"{spec['group']}/{version['name']}" for version in spec["versions"]]
