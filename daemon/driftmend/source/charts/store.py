"""Charts from repositories and registries, kept in a cache directory by their digests.

A version that has been fetched once needs no network again. Only a range is asked about anew.
"""

import asyncio
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache
from yarl import URL

from driftmend.concurrency import Flights
from driftmend.core.wording import brief, closest, listing, printable
from driftmend.source import limits
from driftmend.source.charts.credentials import Credentials, address_of
from driftmend.source.charts.folder import to_fetch
from driftmend.source.charts.http import Http, joined, open_http
from driftmend.source.charts.index import Index, read_index
from driftmend.source.charts.package import Budget, Files, flattened, unpack
from driftmend.source.charts.registry import DIGEST, Registry, digest_of, wrong_digest
from driftmend.source.charts.versions import Range, is_exact, version_of
from driftmend.source.errors import Refusal, SourceError
from driftmend.source.git.url import redact
from driftmend.source.kept import Kept, remove_unused, write_whole

NAME = r"^[A-Za-z0-9_][-A-Za-z0-9_.]*(/[A-Za-z0-9_][-A-Za-z0-9_.]*)*$"


class NotCachedError(SourceError):
    """It would take the network, which is not to be used."""


class Wanted(NamedTuple):
    repo: str
    name: str
    version: str
    """A version, a range or a digest. Empty for the newest."""

    @property
    def is_fixed(self) -> bool:
        return is_exact(self.version) or bool(DIGEST.fullmatch(self.version))

    def __str__(self) -> str:
        return printable(f"chart {self.name} {self.version}".strip()) + f" of {redact(self.repo)}"


class Pin(NamedTuple):
    """One archive."""

    version: str
    digest: str
    """That of its manifest in a registry, and else its own."""
    archive: str
    """Its own digest."""


class ChartStore:
    """Every method raises a SourceError, or a Refusal for what is no valid chart."""

    def __init__(self, folder: Path, *, offline: bool = False, keeps_runs: bool = False) -> None:
        self._folder = folder
        self.runs = Kept(folder.with_name("runs")) if keeps_runs else None
        """What helm and kustomize have printed, for a command that applies none of it."""
        self.is_offline = offline
        self._indexes = LRUCache[tuple[str, URL], Index](32)
        self._reading = Flights[Index]()
        self._fetching = Flights[Pin]()

    async def resolve(self, wanted: Wanted, credentials: Credentials) -> Pin:
        """Chooses the version, and has its archive in the cache."""
        if not re.fullmatch(NAME, wanted.name):
            raise Refusal(f"{brief(wanted.name)} is not a valid name for a chart")
        known = self._recall(wanted, credentials)
        if known and (wanted.is_fixed or self.is_offline):
            return known
        return await self._fetched(wanted, credentials)

    async def files(self, wanted: Wanted, pin: Pin, credentials: Credentials) -> dict[str, bytes]:
        return await asyncio.to_thread(
            _opened, wanted, await self._archive(wanted, pin, credentials)
        )

    async def completed(self, files: Files, credentials: Credentials) -> dict[str, bytes]:
        """A chart's directory with its dependencies."""
        budget = Budget()
        whole = await asyncio.to_thread(flattened, files, budget)
        for at, (folder, each) in enumerate(dict.fromkeys(to_fetch(whole))):
            wanted = Wanted(each.repository, each.name, each.version)
            archive = await self._archive(
                wanted, await self.resolve(wanted, credentials), credentials
            )
            inner = await asyncio.to_thread(_opened, wanted, archive, budget)
            whole |= {f"{folder}charts/fetched-{at}/{path}": data for path, data in inner.items()}
        return whole

    async def _archive(self, wanted: Wanted, pin: Pin, credentials: Credentials) -> bytes:
        place = self._place(wanted, credentials, pin.archive)
        if (data := await asyncio.to_thread(_intact, place, pin.archive)) is None:
            is_oci = wanted.repo.startswith("oci://")
            again = wanted._replace(version=pin.digest if is_oci else pin.version)
            found = await self._fetched(again, credentials)
            if (data := await asyncio.to_thread(_intact, place, pin.archive)) is None:
                raise wrong_digest(str(again), found.archive, pin.archive)
        return data

    async def _fetched(self, wanted: Wanted, credentials: Credentials) -> Pin:
        if self.is_offline:
            raise NotCachedError(f"{wanted} is not in the cache")

        async def fetch() -> Pin:
            source = self._from_registry if wanted.repo.startswith("oci://") else self._from_index
            try:
                async with open_http(credentials.ca) as http:
                    pin = await source(http, wanted, credentials)
            except SourceError as error:
                raise SourceError(f"{wanted}: {error}") from None
            if self._recall(wanted, credentials) != pin:
                place = self._place(wanted, credentials, ascii(wanted[1:]))
                await asyncio.to_thread(self._write, place, json.dumps(pin).encode())
            return pin

        return await self._fetching.join((wanted, credentials), fetch)

    async def _from_index(self, http: Http, wanted: Wanted, credentials: Credentials) -> Pin:
        if DIGEST.fullmatch(wanted.version):
            raise SourceError("only a chart in an OCI registry can be named by its digest")
        repo = address_of(wanted.repo)
        charts = (await self._index(repo, credentials)).charts
        if wanted.name not in charts:
            near = closest(wanted.name, charts)
            raise SourceError(
                "the index has no such chart" + f"; did you mean {near}?" * bool(near)
            )
        version = _chosen(wanted, list(charts[wanted.name]))
        url, listed = charts[wanted.name][version]
        digest = f"sha256:{listed.removeprefix('sha256:').lower()}" if listed else ""
        known = self._recall(wanted, credentials)
        if known and known.version == version and digest in ("", known.archive):
            digest = known.archive
        if not await self._has(wanted, credentials, digest):
            data = await _download(http, joined(repo / "", url), credentials)
            digest = await self._keep(wanted, credentials, data, digest)
        return Pin(version, digest, digest)

    async def _index(self, repo: URL, credentials: Credentials) -> Index:
        slot = (credentials.scope(repo), repo)

        async def read() -> Index:
            async with open_http(credentials.ca) as http:
                found = await read_index(http, repo, credentials, self._indexes.get(slot))
            self._indexes[slot] = found
            return found

        return await self._reading.join((repo, credentials), read)

    async def _from_registry(self, http: Http, wanted: Wanted, credentials: Credentials) -> Pin:
        registry = Registry(http, address_of(wanted.repo) / wanted.name, credentials)
        version = wanted.version
        found = await registry.manifest(version) if wanted.is_fixed else None
        if found is None and not DIGEST.fullmatch(version):
            version = _chosen(wanted, await registry.versions())
            found = await registry.manifest(version)
        if found is None:
            raise SourceError("the registry has no such version")
        digest, archive = found
        if not await self._has(wanted, credentials, archive):
            await self._keep(wanted, credentials, await registry.archive(archive), archive)
        return Pin(version, digest, archive)

    async def _has(self, wanted: Wanted, credentials: Credentials, digest: str) -> bool:
        place = self._place(wanted, credentials, digest)
        return await asyncio.to_thread(_intact, place, digest) is not None

    async def _keep(self, wanted: Wanted, credentials: Credentials, data: bytes, must: str) -> str:
        digest = digest_of(data)
        if must and digest != must:
            raise wrong_digest("the archive", digest, printable(must[:80]))
        await asyncio.to_thread(self._write, self._place(wanted, credentials, digest), data)
        return digest

    def _recall(self, wanted: Wanted, credentials: Credentials) -> Pin | None:
        """What this was last resolved to, if its archive is still here."""
        with suppress(OSError, ValueError, TypeError):  # a cache entry that is lost or damaged
            pin = Pin(*json.loads(self._place(wanted, credentials, ascii(wanted[1:])).read_bytes()))
            return pin if self._place(wanted, credentials, pin.archive).exists() else None
        return None

    def _place(self, wanted: Wanted, credentials: Credentials, entry: str) -> Path:
        scope = credentials.scope(address_of(wanted.repo))
        return (
            self._folder / hashlib.sha256(ascii((scope, wanted.repo, entry)).encode()).hexdigest()
        )

    def _write(self, place: Path, data: bytes) -> None:
        with self._writable():
            write_whole(place, data)
            remove_unused(self._folder)

    @contextmanager
    def _writable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SourceError(f"cannot use the cache {self._folder}: {error.strerror}") from None


async def _download(http: Http, url: URL, credentials: Credentials) -> bytes:
    if url.scheme != "oci":
        return (await http.get(url, limits.ARCHIVE_BYTES, credentials.header)).checked()
    name, _, version = str(url).rpartition(":")  # Bitnami's index points into Docker Hub
    registry = Registry(http, address_of(name), credentials)
    if (found := await registry.manifest(version)) is None:
        raise SourceError("the registry that the index names has no such version")
    if digest_of(data := await registry.archive(found[1])) != found[1]:
        raise wrong_digest("the archive", digest_of(data), found[1])
    return data


def _chosen(wanted: Wanted, versions: list[str]) -> str:
    if found := Range(wanted.version).best(versions):
        return found
    known = sorted(((v, text) for text in versions if (v := version_of(text))), reverse=True)
    newest = listing([text for _, text in known[:3]])
    raise SourceError(
        f"there is no such version; the newest are {newest}" if known else "there is no such chart"
    )


def _intact(place: Path, digest: str) -> bytes | None:
    with suppress(OSError):
        if digest_of(data := place.read_bytes()) == digest:
            place.touch()
            return data
    return None


def _opened(wanted: Wanted, archive: bytes, budget: Budget | None = None) -> dict[str, bytes]:
    budget = budget or Budget()
    try:
        return flattened(unpack(archive, budget), budget)
    except Refusal as refusal:
        raise Refusal(f"{wanted}: {refusal}") from None
