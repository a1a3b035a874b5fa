"""`run --reload`: loads stacks and policies again when their files change."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

import structlog

from driftmend.core.problems import DriftmendError
from driftmend.engine.stamps import stamps
from driftmend.runtime.runtime import Runtime

log = structlog.get_logger()

_INTERVAL = 0.5


async def reload_on_change(runtime: Runtime, loaded: Mapping[Path, object]) -> None:
    """It polls, which also works for a mounted ConfigMap and over a network file system."""
    last = loaded
    while True:
        await asyncio.sleep(_INTERVAL)
        before, last = last, await asyncio.to_thread(stamps, runtime.engine.sources)
        if last == loaded or last != before:  # a file that is half written could prune children
            continue
        loaded = last
        try:
            await runtime.reload()
        except DriftmendError as error:
            log.error("reload failed", cause=str(error))
        else:
            log.info("reloaded", kinds=", ".join(sorted(k.kind for k in runtime.engine.kinds)))
