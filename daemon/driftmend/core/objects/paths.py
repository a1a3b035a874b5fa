"""Places inside a manifest."""

import json
from typing import Any

Path = tuple[str | int, ...]
"""Field names and list positions, from the top of a manifest: `("spec", "ports", 0, "name")`."""


def dig(value: Any, *path: str | int) -> Any:
    """The value at `path`, or None where any part of the way is missing."""
    for part in path:
        if isinstance(part, str):
            value = value.get(part) if isinstance(value, dict) else None
        else:
            fits = isinstance(value, list) and isinstance(part, int) and 0 <= part < len(value)
            value = value[part] if fits else None
    return value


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
