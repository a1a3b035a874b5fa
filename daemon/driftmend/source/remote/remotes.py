"""Fetches, for one owner, the other repositories and the files that its own repository names."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import structlog
from yarl import URL

from driftmend.source import limits
from driftmend.source.charts.http import joined, open_http
from driftmend.source.charts.store import NotCachedError
from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from driftmend.source.git.repository import GitCache, Repository
from driftmend.source.git.url import is_same_host, redact
from driftmend.source.remote.address import Address
from driftmend.source.remote.layer import Mount
from driftmend.source.snapshot import FetchedFiles

log = structlog.get_logger()


@dataclass(eq=False)
class Remotes:
    """A branch stays where it was first found until `refresh`. Its methods raise a SourceError."""

    git: GitCache
    tenant: str | None = None
    home: str = ""
    """The owner's own repository. Its login is sent to the same host, and to no other."""
    log_in: Callable[[], Awaitable[Login | None]] | None = None
    _tips: dict[tuple[str, str | None], str] = field(default_factory=dict)
    _files: dict[str, bytes] = field(default_factory=dict)

    @property
    def is_offline(self) -> bool:
        return self.git.charts.is_offline

    async def files(self, url: str, ref: str | None) -> FetchedFiles:
        repository, revision = await self._repository(url), self._tips.get((url, ref))
        if revision is None:
            revision = self._tips[url, ref] = await self._tip(url, ref)
        elif not await repository.has(revision):
            await repository.ensure(revision)
        return FetchedFiles(repository, revision)

    async def mount(self, address: Address) -> Mount:
        if address.path is None and self.tenant:
            # What the daemon can reach, such as a cloud's metadata, would end up in a ConfigMap.
            raise SourceError("outside driftmend-system, only Git repositories can be remote bases")
        if address.path is None:
            data = await self._download(address.url)
            return Mount(hashlib.sha256(data).hexdigest(), data)
        files = await self.files(address.url, address.ref)
        return Mount(files.revision, files.repository.tree(files.revision))

    async def refresh(self) -> bool:
        """True if a branch or a tag has moved."""
        before = dict(self._tips)
        for url, ref in before:
            try:
                self._tips[url, ref] = await self._tip(url, ref)
            except SourceError as error:
                self._note(error)
        return any(self._tips.get(slot) != tip for slot, tip in before.items())

    async def _tip(self, url: str, ref: str | None) -> str:
        """While the remote is down, the last that was seen: drift must still be corrected."""
        repository, question = await self._repository(url), ascii((self.tenant, url, ref)).encode()
        last = (await asyncio.to_thread(self.git.remote.get, question) or b"").decode()
        try:
            if self.is_offline:
                raise NotCachedError(f"{ref or 'HEAD'} of {redact(url)} is not in the cache")
            revision = await repository.fetch(ref)
        except SourceError as error:
            if not await repository.has(last):
                raise
            self._note(error)
            return last
        if revision != last:
            await asyncio.to_thread(self.git.remote.put, question, revision.encode())
        return revision

    async def _download(self, url: str) -> bytes:
        if url not in self._files:
            question = ascii(url).encode()
            try:
                self._files[url] = await self._get(url)
                await asyncio.to_thread(self.git.remote.put, question, self._files[url])
            except SourceError as error:
                if (last := await asyncio.to_thread(self.git.remote.get, question)) is None:
                    raise
                self._note(error)
                self._files[url] = last
        return self._files[url]

    async def _get(self, url: str) -> bytes:
        if self.is_offline:
            raise NotCachedError(f"{redact(url)} is not in the cache")
        login = await self._login_for(url)
        async with open_http(login.ca if login else None) as http:
            reply = await http.get(joined(URL(), url), limits.FILE_BYTES, lambda _: None)
        return reply.checked()

    def _note(self, error: SourceError) -> None:
        if not self.is_offline:
            log.warning("a remote is read from the cache", cause=str(error))

    async def _repository(self, url: str) -> Repository:
        return self.git.repository(url, await self._login_for(url), self.tenant)

    async def _login_for(self, url: str) -> Login | None:
        return await self.log_in() if self.log_in and is_same_host(url, self.home) else None
