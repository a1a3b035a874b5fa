"""Finds the stack files of installed packages, without running any of their code."""

from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

GROUP = "driftmend.stacks"


def advertised() -> list[str]:
    """The modules that entry points name."""
    return sorted({entry.value.partition(":")[0].strip() for entry in entry_points(group=GROUP)})


def locate(module: str) -> Path | None:
    """The module's file, or the package's directory."""
    top, *rest = module.split(".")
    if not all(part.isidentifier() for part in (top, *rest)) or not (spec := find_spec(top)):
        return None
    places = [Path(place) for place in spec.submodule_search_locations or ()]
    if not places:
        return Path(spec.origin) if spec.origin and spec.has_location and not rest else None
    for place in places:
        path = place.joinpath(*rest)
        if not (path / "__init__.py").is_file() and path.with_suffix(".py").is_file():
            return path.with_suffix(".py")
        if path.is_dir():
            return path
    return None
