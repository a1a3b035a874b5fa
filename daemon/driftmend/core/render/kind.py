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
