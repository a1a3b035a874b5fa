"""Marks what a chart generates anew with each render, so that it is not taken for a change.

Two renders of the same inputs show where that is. Only the words that differ are marked, so a real
change in the same file, or on the same line, still shows.
"""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import Any

from driftmend.core.objects.identity import CONFIG_MAP, SECRET, Json, Key, Type
from driftmend.core.objects.paths import dig, dig_as, dotted
from driftmend.core.render.intent import Document
from driftmend.core.render.secrets import from_base64, leaves

GENERATED = "[generated]"

_ENCODED = {SECRET: "data", CONFIG_MAP: "binaryData"}
_PEM = re.compile(r"-----BEGIN [A-Z ]+-----[\s\w+/=]+-----END [A-Z ]+-----")
_WORDS = re.compile(
    r"\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z| ?[-+][\d:]+)?"  # a time, of which only the seconds differ
    r"|[A-Za-z0-9+]+={0,2}(?![A-Za-z0-9+])|[A-Za-z0-9+]+|.",
    re.DOTALL,
)


def marked(one: Sequence[Document], other: Sequence[Document]) -> list[Document]:
    """Objects are paired by their place in their template, as a name may be generated too."""
    twins: defaultdict[object, list[Json]] = defaultdict(list)
    for document in reversed(other):
        twins[document.origin, document.manifest["kind"]].append(document.manifest)
    made, namesakes = [], Counter[Key]()
    for each in one:
        its = twins[each.origin, each.manifest["kind"]]
        manifest = _object(each.manifest, its.pop()) if its else each.manifest
        if GENERATED in (key := Key.of(manifest)).name:
            namesakes[key] += 1
            name = key.name + (f"-{namesakes[key]}" if namesakes[key] > 1 else "")
            manifest["metadata"]["name"] = name
        made.append(replace(each, manifest=manifest))
    return made


def generated_paths(manifest: Json) -> list[str]:
    encoded = _ENCODED.get(Type.of(manifest))
    return [
        dotted(path)
        for path, leaf in leaves(manifest)
        if GENERATED in (from_base64(str(leaf)) if path[0] == encoded else str(leaf))
    ]


def _object(one: Json, other: Json) -> Json:
    if one == other:
        return one
    result: Json = _value(one, other)
    section = _ENCODED.get(Type.of(one), "")
    for name, value in dig_as(dict, one, section).items():
        if (twin := dig(other, section, name)) not in (None, value):
            text = _text(from_base64(str(value)), from_base64(str(twin)))
            result[section][name] = base64.b64encode(text.encode()).decode()
    return result


def _value(one: Any, other: Any) -> Any:
    if one == other:
        return one
    if isinstance(one, dict) and isinstance(other, dict):
        shared = {name: _value(item, other[name]) for name, item in one.items() if name in other}
        return shared | ({GENERATED: GENERATED} if one.keys() != other.keys() else {})
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(map(_value, one, other))
    return _text(one, other) if isinstance(one, str) and isinstance(other, str) else GENERATED


def _text(one: str, other: str) -> str:
    # Two certificates have lines in common, by chance or by the second in which they were made.
    differing = set(_PEM.findall(one)) ^ set(_PEM.findall(other))
    ours, theirs = (
        _PEM.sub(lambda pem: GENERATED if pem[0] in differing else pem[0], text).split("\n")
        for text in (one, other)
    )
    is_binary = "\N{REPLACEMENT CHARACTER}" in one + other
    if is_binary or len(ours) != len(theirs):
        return GENERATED
    return "\n".join(map(_line, ours, theirs))


def _line(one: str, other: str) -> str:
    if one == other:
        return one
    ours, theirs = _WORDS.findall(one), _WORDS.findall(other)
    start = _shared(ours, theirs)
    end = _shared(ours[start:][::-1], theirs[start:][::-1])
    return "".join([*ours[:start], GENERATED, *ours[len(ours) - end :]])


def _shared(one: list[str], other: list[str]) -> int:
    """How many words both begin with."""
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))
