"""The line of a field, found by parsing again when a message needs it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from driftmend.core.objects.paths import Path
from driftmend.source.errors import Refusal
from driftmend.source.yaml import scalars
from driftmend.source.yaml.values import events

_Lines = dict[str | int, tuple[int, "_Lines"]]


@dataclass(frozen=True, slots=True)
class Locator:
    text: str
    first_line: int
    prefix: Path = ()
    """Where the object lies in its document, if that is a List."""

    def __call__(self, path: Path) -> int:
        line, below = 0, _index(self.text)
        for part in (0, *self.prefix, *path):
            if part not in below:
                break
            line, below = below[part]
        return self.first_line + line

    def inside(self, *path: str | int) -> "Locator":
        return Locator(self.text, self.first_line, (*self.prefix, *path))


@dataclass(slots=True)
class _Open:
    lines: _Lines
    is_mapping: bool
    value: _Lines | None = None
    """In a mapping whose key has been read: where that key's fields go."""


@lru_cache(maxsize=2)  # the items of one List ask in a row
def _index(text: str) -> _Lines:
    top: _Lines = {}
    stack = [_Open(top, False)]
    # Some JSON is not YAML. The fields past that point get the line of a parent.
    with suppress(yaml.YAMLError, Refusal):
        for event in events(as_yaml(text)):
            parent = stack[-1]
            if isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
            elif isinstance(event, yaml.NodeEvent):
                below: _Lines = {}
                if parent.value is not None:
                    below, parent.value = parent.value, None
                else:
                    name = _key(event) if parent.is_mapping else len(parent.lines)
                    parent.lines[name] = (event.start_mark.line if event.start_mark else 0, below)
                    parent.value = below if parent.is_mapping else None
                if isinstance(event, yaml.CollectionStartEvent):
                    stack.append(_Open(below, isinstance(event, yaml.MappingStartEvent)))
    return top


def as_yaml(text: str) -> str:
    """Hides the surrogate pairs of JSON, which YAML forbids, and keeps every line in place."""
    return text.replace("\\ud", "\\u0").replace("\\uD", "\\u0")


def _key(event: Any) -> str:
    if not isinstance(event, yaml.ScalarEvent):
        return ""
    return event.value if event.style or event.tag else scalars.key(scalars.plain(event.value))
