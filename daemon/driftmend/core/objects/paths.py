"""Places inside a manifest."""

import json
from datetime import datetime
from typing import Any, TypeVar

T = TypeVar("T")

Path = tuple[str | int, ...]
"""Field names and list positions, from the top of a manifest: `("spec", "ports", 0, "name")`."""


def dig(value: Any, *path: str | int) -> Any:
    """The value at `path`, or None where any part of the way is missing."""
    for part in path:
        if isinstance(value, dict):
            value = value.get(part)
        elif isinstance(value, list) and isinstance(part, int) and 0 <= part < len(value):
            value = value[part]
        else:
            return None
    return value


def dig_as(kind: type[T], value: Any, *path: str | int) -> T:
    """The value at `path` if it is a `kind`, or else an empty one: `0`, `""`, `[]` or `{}`."""
    found = dig(value, *path)
    return found if isinstance(found, kind) else kind()


def dig_time(value: Any, *path: str | int) -> datetime | None:
    """The timestamp at `path`. The server takes years, such as 0000, that Python does not."""
    try:
        moment = datetime.fromisoformat(dig_as(str, value, *path))
    except ValueError:
        return None
    return moment if moment.tzinfo else None


def overlaps(path: Path, others: list[Path]) -> bool:
    """Whether `path` lies within one of the others, or one of them within it."""
    return any(path[: len(other)] == other[: len(path)] for other in others)


def dotted(path: Path) -> str:
    """`spec.ports[0].name`. A key that holds a dot is quoted: `data["app.conf"]`."""
    text = ""
    for part in path:
        if isinstance(part, int):
            text += f"[{part}]"
        elif not part or any(sign in part for sign in '.[],"'):
            text += f"[{json.dumps(part, ensure_ascii=False)}]"
        else:
            text += f".{part}" if text else part
    return text
