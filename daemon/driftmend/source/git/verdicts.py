"""Remembers which commits were signed by which keys."""

import time
from collections.abc import Awaitable, Callable, Mapping

import structlog

from driftmend.source.git.signature import fault_of
from driftmend.source.git.signers import parse_signers
from driftmend.source.git.store import digest

_MOST = 256
_SECONDS = 3600.0  # keys expire

log = structlog.get_logger()


class Verdicts:
    def __init__(self) -> None:
        self._known: dict[tuple[str, str], tuple[float, str | None]] = {}

    async def of(
        self, revision: str, keys: Mapping[str, bytes], read: Callable[[], Awaitable[bytes]]
    ) -> str | None:
        slot = revision, digest(ascii(sorted(keys.items())))
        known = self._known.pop(slot, None)
        if known is None or known[0] < time.monotonic():
            signers = parse_signers(keys)
            if signers.skipped:
                log.warning("a signer is not a public key, and is skipped", at=signers.skipped[0])
            known = time.monotonic() + _SECONDS, await fault_of(revision, await read(), signers)
        self._known[slot] = known
        if len(self._known) > _MOST:
            del self._known[next(iter(self._known))]
        return known[1]
