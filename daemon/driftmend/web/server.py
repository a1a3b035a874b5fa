"""Serves the probes and the metrics."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from driftmend.core.problems import DriftmendError
from driftmend.runtime.daemon import Daemon


def probes(daemon: Daemon) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        return _probe_response(daemon.liveness_errors(time.monotonic()))

    async def readyz(_: web.Request) -> web.Response:
        return _probe_response(daemon.readiness_errors())

    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=daemon.metrics.exposition(), headers=headers)

    app = web.Application()
    app.add_routes([web.get(f"/{each.__name__}", each) for each in (healthz, readyz, metrics)])
    return app


def _probe_response(errors: list[str]) -> web.Response:
    return web.Response(status=503 if errors else 200, text="\n".join(errors or ["ok"]) + "\n")


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int, flag: str) -> AsyncIterator[str]:
    """Yields the address as a URL, which holds the chosen port when `port` is 0."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            message = f"cannot listen on {host}:{port}: {str(cause).lower()}; choose another {flag}"
            raise DriftmendError(message) from error
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
