"""Objects as YAML or JSON that kubectl reads back unchanged."""

import re
from collections.abc import Sequence
from typing import Any

import orjson
import yaml

from driftmend.core.objects.identity import Json

_TOP = ("apiVersion", "kind", "metadata")
_SURELY_TEXT = re.compile(r"(?![yYnN]$)[A-Za-z/_]|--?[A-Za-z]|\.[a-z]{4}|[0-9]+[KMGTm]i?$")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML would leave `y`, `1e3` and `0o7` bare, which kubectl does not read as text.
        style = None if _SURELY_TEXT.match(text) else '"'
        if not text.replace("\n", "").isprintable():
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(manifests: Sequence[Json]) -> str:
    ordered = [{name: each[name] for name in _TOP} | each for each in manifests]
    return yaml.dump_all(
        ordered, Dumper=_Dumper, sort_keys=False, explicit_start=True, allow_unicode=True, width=100
    )


def as_json(value: Any) -> str:
    text = orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    # JSON escapes only the first 32 control codes, and a terminal obeys these too.
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def as_list(manifests: Sequence[Json]) -> str:
    return as_json({"apiVersion": "v1", "kind": "List", "items": manifests})
