"""Connections to the API server through a SOCKS5 proxy, such as `ssh -D`."""

import ssl
from typing import Any

import aiohttp
import aiohttp_socks
from yarl import URL


class SocksConnector(aiohttp_socks.ProxyConnector):
    def __init__(self, proxy: URL, **options: Any) -> None:
        host, port = proxy.host or "", proxy.port or 1080
        super().__init__(
            host, port, username=proxy.user, password=proxy.password, rdns=True, **options
        )

    async def connect(self, *args: Any, **options: Any) -> aiohttp.connector.Connection:
        """Fails with aiohttp's errors, as any other connector does."""
        try:
            return await super().connect(*args, **options)
        except (aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError) as error:
            raise aiohttp.ClientConnectionError("the SOCKS proxy does not answer") from error
        except ssl.SSLError as error:
            raise aiohttp.ClientConnectionError(f"TLS failed: {error}") from error
        except (aiohttp_socks.ProxyError, EOFError) as error:
            raise aiohttp.ClientConnectionError(f"the SOCKS proxy failed: {error}") from error
