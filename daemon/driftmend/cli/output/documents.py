"""Objects as YAML or JSON that kubectl reads back unchanged."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import orjson
import yaml

from driftmend.core.objects.identity import Json

_TOP = ("apiVersion", "kind", "metadata")
_SURELY_TEXT = re.compile(r"(?![yYnN]$)[A-Za-z/_]|--?[A-Za-z]|\.[a-z]{4}|[0-9]+[KMGTm]i?$")
_WORDS = {
    spelling
    for word in ("yes", "no", "true", "false", "on", "off", "null")
    for spelling in (word, word.title(), word.upper())
}
_MAP = yaml.MappingStartEvent(None, None, True, flow_style=False), yaml.MappingEndEvent()
_LIST = yaml.SequenceStartEvent(None, None, True, flow_style=False), yaml.SequenceEndEvent()


def as_yaml(manifests: Sequence[Json]) -> str:
    """libyaml writes it from events, as PyYAML's own steps before those take many times as long."""
    events = _events(manifests)
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True, width=100)
    return text


def _events(manifests: Sequence[Json]) -> Iterator[yaml.Event]:
    text_event, events = lru_cache(4096)(_text_event), list[yaml.Event]()

    def add(value: Any) -> None:
        if isinstance(value, str):
            events.append(text_event(value))
        elif isinstance(value, dict):
            events.append(_MAP[0])
            for name, item in value.items():
                events.append(text_event(name))
                add(item)
            events.append(_MAP[1])
        elif isinstance(value, list | tuple):
            events.append(_LIST[0])
            for item in value:
                add(item)
            events.append(_LIST[1])
        else:
            spelt = yaml.representer.SafeRepresenter().represent_data(value).value
            events.append(yaml.ScalarEvent(None, None, (True, False), spelt))

    yield yaml.StreamStartEvent()
    for manifest in manifests:
        events[:] = [yaml.DocumentStartEvent(explicit=True)]
        add({name: manifest[name] for name in _TOP} | manifest)
        yield from events
        yield yaml.DocumentEndEvent()
    yield yaml.StreamEndEvent()


def _text_event(text: str) -> yaml.ScalarEvent:
    # PyYAML would leave `y`, `1e3` and `0o7` bare, which kubectl does not read as text.
    style = None if _SURELY_TEXT.match(text) else '"'
    if not text.replace("\n", "").isprintable():
        style = '"'
    elif "\n" in text:
        style = "|"
    return yaml.ScalarEvent(None, None, (text not in _WORDS, True), text, style=style)


def as_json(value: Any) -> str:
    text = orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    # JSON escapes only the first 32 control codes, and a terminal obeys these too.
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def as_list(manifests: Sequence[Json]) -> str:
    return as_json({"apiVersion": "v1", "kind": "List", "items": manifests})
