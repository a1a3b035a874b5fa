"""A chart repository: an index.yaml, and the archives that it names."""

import asyncio
import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import yaml
from yarl import URL

from driftmend.source import limits
from driftmend.source.charts.credentials import Credentials
from driftmend.source.charts.http import Http, shown
from driftmend.source.errors import SourceError
from driftmend.source.yaml.values import events

_OPENS = (yaml.MappingStartEvent, yaml.SequenceStartEvent)
_CLOSES = (yaml.MappingEndEvent, yaml.SequenceEndEvent)


class Listed(NamedTuple):
    url: str
    digest: str
    """Some repositories give none."""


Charts = dict[str, dict[str, Listed]]
"""By name and version."""


class Index(NamedTuple):
    charts: Charts
    checksum: bytes
    etag: str | None


async def read_index(http: Http, repo: URL, credentials: Credentials, known: Index | None) -> Index:
    """`known` spares the download or the parsing, if nothing has changed since."""
    url, headers = (
        repo / "index.yaml",
        {"If-None-Match": known.etag} if known and known.etag else {},
    )
    reply = await http.get(
        url.with_query(repo.query), limits.INDEX_BYTES, credentials.header, headers
    )
    if known and reply.status == 304:
        return known
    checksum = hashlib.sha256(reply.checked()).digest()
    if known and known.checksum == checksum:
        return known
    try:
        charts = await asyncio.to_thread(_charts, reply.body.decode("utf-8-sig"))
    except (yaml.YAMLError, UnicodeDecodeError):
        charts = None
    if charts is None:
        raise SourceError(f"{shown(url)} is not the index of a chart repository")
    return Index(charts, checksum, reply.headers.get("ETag"))


@dataclass(slots=True)
class _Level:
    is_map: bool
    key: str | None = None


def _charts(text: str) -> Charts | None:
    """From the parser's events: as Python objects, a large index would take hundreds of MiB."""
    charts: Charts = defaultdict(dict)
    levels, entry, is_index = [_Level(False)], dict[str, str](), False
    for event in events(text):
        kind, top = type(event), levels[-1]
        if kind in _OPENS:
            if len(levels) > limits.NESTING:
                return None
            levels.append(_Level(kind is yaml.MappingStartEvent))
        elif kind in _CLOSES:
            levels.pop()
            if len(levels) == 4 and levels[1].key == "entries":
                listed = Listed(entry.get("urls", ""), entry.get("digest", ""))
                charts[levels[2].key or ""].setdefault(entry.get("version", ""), listed)
                entry = {}
            levels[-1].key = None
        elif top.is_map and top.key is None:
            top.key = getattr(event, "value", "")
            is_index |= len(levels) == 2 and top.key == "entries"
        else:
            name = levels[4].key if len(levels) > 4 else None
            if name in ("version", "digest", "urls") and kind is yaml.ScalarEvent:
                entry.setdefault(name, event.value)
            top.key = None
    return dict(charts) if is_index else None
