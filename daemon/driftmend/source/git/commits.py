"""Reads and verifies the commits of a repository, wherever its objects lie."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing
from typing import TypeVar

import structlog
from cachetools import TTLCache

from driftmend.core.problems import Origin
from driftmend.core.wording import printable
from driftmend.source.charts.store import ChartStore
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal, SourceError, invalid
from driftmend.source.git.commit import CommitTree
from driftmend.source.git.signature import fault_of
from driftmend.source.git.signers import parse_signers
from driftmend.source.git.store import digest
from driftmend.source.memo import Memo
from driftmend.source.settings import AS_IT_IS, Settings, read_with
from driftmend.source.tree import Tree, plain

COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

T = TypeVar("T")

log = structlog.get_logger()


class Commits(ABC):
    """Every method raises SourceError. A revision is a full commit id."""

    def __init__(self, charts: ChartStore) -> None:
        self._charts = charts
        self._memo = Memo()
        # Signatures are checked again each hour, since keys expire.
        self._signature_faults: TTLCache[tuple[str, str], str] = TTLCache(maxsize=256, ttl=3600)

    @abstractmethod
    async def fetch(self, ref: str | None) -> str:
        """The commit that a branch, a tag, a commit id or HEAD names now, ready to be read."""

    async def read(
        self, revision: str, path: str, exclude: Sequence[str] = (), settings: Settings = AS_IT_IS
    ) -> Contents:
        """Uses no network. A file that did not change gives the very same Documents again."""
        self._check(revision)
        if ".." in path.split("/"):
            cause = "the path must not have '..'; give it from the top of the repository"
            return Contents(problems=(invalid(cause, Origin(printable(path))),))
        top, charts, memo = plain(path), self._charts, self._memo
        return await self._reading(
            revision, lambda tree: read_with(settings, closing(tree), top, exclude, charts, memo)
        )

    async def with_tree(self, revision: str, read: Callable[[Tree], T]) -> T:
        """Uses no network. `read` runs in a thread."""
        self._check(revision)

        def closed_after(tree: CommitTree) -> T:
            with closing(tree):
                return read(tree)

        return await self._reading(revision, lambda tree: asyncio.to_thread(closed_after, tree))

    async def verify(self, revision: str, keys: Mapping[str, bytes]) -> str | None:
        """None if one of the keys signed the commit, or else what is wrong. Uses no network."""
        self._check(revision)
        slot = revision, digest(ascii(sorted(keys.items())))
        if (fault := self._signature_faults.get(slot)) is None:
            signers = parse_signers(keys)
            if signers.skipped:
                log.warning("a signer is not a public key, and is skipped", at=signers.skipped[0])
            try:
                commit = await self._reading(revision, lambda tree: asyncio.to_thread(tree.commit))
            except Refusal:
                raise self._error(f"commit {revision} is too large to verify") from None
            fault = self._signature_faults[slot] = await fault_of(revision, commit, signers) or ""
        return fault or None

    @abstractmethod
    async def _reading(self, revision: str, read: Callable[[CommitTree], Awaitable[T]]) -> T: ...

    def _check(self, revision: str) -> None:
        if not COMMIT.fullmatch(revision):
            raise self._error(f"{revision!r} is not a full commit id")

    @abstractmethod
    def _error(self, cause: str) -> SourceError: ...
