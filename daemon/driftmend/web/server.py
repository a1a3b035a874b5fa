"""Serves the probes and the metrics."""

import os
import socket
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
    """Yields the address as a URL, which holds the chosen port when `port` is 0.

    An empty `host` stands for every address, of IPv4 and IPv6.
    """
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await _site(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise DriftmendError(
                f"cannot listen on {_joined(host, port)}: {str(cause).lower()}; "
                f"choose another {flag}"
            ) from error
        bound_host, bound_port = runner.addresses[0][:2]
        yield f"http://{_joined(host or bound_host, bound_port)}"
    finally:
        await runner.cleanup()


def _site(runner: web.AppRunner, host: str, port: int) -> web.BaseSite:
    if host:
        return web.TCPSite(runner, host, port)
    # asyncio would open a socket for each family, and give them different ports when `port` is 0.
    listener = socket_of_every_family()
    try:
        listener.bind(("", port))
    except OSError:
        listener.close()
        raise
    return web.SockSite(runner, listener)


def socket_of_every_family() -> socket.socket:
    """Unbound. It takes both IPv4 and IPv6, or IPv4 alone if the kernel has no IPv6."""
    if socket.has_dualstack_ipv6():
        listener = socket.socket(socket.AF_INET6)
        listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
    else:
        listener = socket.socket(socket.AF_INET)
    # A restarted container keeps its pod's network, where old connections still hold the port.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    return listener


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
